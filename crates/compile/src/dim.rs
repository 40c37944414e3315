//! Sizes of up to three dimensions, for launches and copies.

/// The size of a grid, a block or a box of elements. It converts from a `u32` or a tuple of two or
/// three, and the dimensions that are left out are 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Dim {
    pub x: u32,
    pub y: u32,
    pub z: u32,
}

impl Dim {
    /// The product of the three dimensions, which cannot overflow a `u128`.
    #[doc(hidden)]
    pub fn volume(self) -> u128 {
        [self.x, self.y, self.z].map(u128::from).iter().product()
    }

    /// Whether `whole` is a whole number of these along each dimension.
    #[doc(hidden)]
    pub fn divides(self, whole: Self) -> bool {
        let pairs = [(self.x, whole.x), (self.y, whole.y), (self.z, whole.z)];
        pairs.iter().all(|&(each, all)| all.checked_rem(each) == Some(0))
    }
}

impl From<u32> for Dim {
    fn from(x: u32) -> Self {
        Self { x, y: 1, z: 1 }
    }
}

impl From<(u32, u32)> for Dim {
    fn from((x, y): (u32, u32)) -> Self {
        Self { x, y, z: 1 }
    }
}

impl From<(u32, u32, u32)> for Dim {
    fn from((x, y, z): (u32, u32, u32)) -> Self {
        Self { x, y, z }
    }
}
