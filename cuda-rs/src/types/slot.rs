//! The layout of a kernel's parameters.

/// Where one parameter lies among a kernel's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Slot {
    pub offset: usize,
    pub size: usize,
}

impl Slot {
    /// Lays out parameters of these sizes and alignments as a device does.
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
