//! The layout of a kernel's parameters.

/// The position of one parameter in a kernel's parameter buffer, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    /// Its distance from the start of the buffer.
    pub offset: usize,
    /// Its size, without padding.
    pub size: usize,
}

impl Slot {
    /// Lays out parameters, each given as `(size, alignment)`, in order and with C's padding.
    pub fn pack(layouts: impl IntoIterator<Item = (usize, usize)>) -> Vec<Self> {
        let mut end = 0usize;
        let place = |(size, align): (usize, usize)| {
            let offset = end.checked_next_multiple_of(align).unwrap_or(end);
            end = offset.saturating_add(size);
            Self { offset, size }
        };
        layouts.into_iter().map(place).collect()
    }
}
