/// The size of a grid in blocks, or of a block in threads. It is made from one, two or three `u32`s.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Dim {
    pub x: u32,
    pub y: u32,
    pub z: u32,
}

impl Dim {
    pub(super) fn volume(self) -> u128 {
        [self.x, self.y, self.z].map(u128::from).iter().product()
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

/// The shape of a launch: what C puts between `<<<` and `>>>`.
///
/// ```
/// let tiles = cuda_rs::LaunchConfig::new((40, 30), (16, 16)).shared_bytes(64 << 10);
/// assert_eq!(tiles.grid().y, 30);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct LaunchConfig {
    pub(super) grid: Dim,
    pub(super) block: Dim,
    pub(super) shared_bytes: u32,
    pub(super) cooperative: bool,
}

impl LaunchConfig {
    /// A grid of blocks of threads.
    pub fn new(grid: impl Into<Dim>, block: impl Into<Dim>) -> Self {
        Self { grid: grid.into(), block: block.into(), shared_bytes: 0, cooperative: false }
    }

    /// Dynamic shared memory for each block. All that the device has may be asked for, past 48 KB
    /// too.
    pub fn shared_bytes(self, shared_bytes: u32) -> Self {
        Self { shared_bytes, ..self }
    }

    /// Lets the kernel synchronise its whole grid, which must then fit on the device at once.
    #[doc(alias = "cuLaunchCooperativeKernel")]
    pub fn cooperative(self) -> Self {
        Self { cooperative: true, ..self }
    }

    pub(crate) fn is_cooperative(&self) -> bool {
        self.cooperative
    }

    /// The blocks in the grid.
    pub fn grid(&self) -> Dim {
        self.grid
    }

    /// The threads in a block.
    pub fn block(&self) -> Dim {
        self.block
    }
}
