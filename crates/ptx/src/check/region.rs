//! The memory that a kernel may access.

use crate::{Space, Variable};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RegionId(pub usize);

/// Contiguous memory that an access can be checked against.
#[derive(Clone, Debug)]
pub struct Region<'t> {
    pub storage: Storage,
    /// Its name in the input, if it has one.
    pub name: &'t str,
    pub space: Space,
    /// In bytes, or 0 if only a launch knows it.
    pub size: u64,
    /// As it is declared. A proof may rely only on `certain_align`.
    pub align: u64,
    pub is_writable: bool,
    /// Whether the kernel uses its address other than as that of an access.
    pub is_address_taken: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// A parameter of the kernel.
    Param,
    /// What the pointer at an offset into a parameter points into.
    Buffer {
        param: usize,
        offset: u64,
    },
    /// Whichever of the launch's buffers and variables an address lies in.
    Lookup,
    /// A variable of the module, in global or constant memory.
    Variable,
    /// Read-only text at this offset into the module's strings.
    Literal(usize),
    /// The word that `grid.sync()` counts in.
    GridBarrier,
    /// A variable in local memory, or in static shared memory.
    Own,
    /// All such variables of one state space, which then lie in one array.
    AllOwn,
    /// A parameter or a result of an inlined call. It becomes registers, or else `Own`.
    CallParam,
    DynamicShared,
    /// Local memory that only the pass's own code can reach.
    Private,
}

impl<'t> Region<'t> {
    /// Writable memory that has no declaration in the input.
    pub fn new(storage: Storage, space: Space, size: u64, align: u64) -> Self {
        Self { storage, name: "", space, size, align, is_writable: true, is_address_taken: false }
    }

    pub fn of(storage: Storage, space: Space, variable: &Variable<'t>) -> Self {
        let unnamed = Self::new(storage, space, variable.size as u64, variable.align as u64);
        Self { name: variable.name, ..unnamed }
    }

    pub fn read_only(self) -> Self {
        Self { is_writable: false, ..self }
    }

    /// Whether its size is known before a launch.
    pub fn has_fixed_size(&self) -> bool {
        !matches!(self.storage, Storage::Buffer { .. } | Storage::Lookup | Storage::DynamicShared)
    }

    /// What its address is certain to be a multiple of. `ptxas` accepts any declared alignment, but
    /// counts it from the start of the kernel's parameters or shared memory, which has less.
    pub fn certain_align(&self) -> u64 {
        let most = if matches!(self.space, Space::Global | Space::Shared) { 128 } else { 16 };
        self.align.min(most)
    }

    /// Whether an access at a constant offset is certain to be allowed.
    pub fn allows(&self, offset: u64, bytes: u64, writes: bool) -> bool {
        let is_inside = offset.checked_add(bytes).is_some_and(|end| end <= self.size);
        let is_aligned = (offset | self.certain_align()) % bytes == 0;
        is_inside && is_aligned && (self.is_writable || !writes)
    }
}

/// Where the `Own` regions of one state space lie in an array that holds them all.
pub struct Layout {
    /// By descending alignment, each with its offset.
    pub members: Vec<(RegionId, u64)>,
    pub size: u64,
    pub align: u64,
}

impl Layout {
    pub fn of(regions: &[Region<'_>], space: Space) -> Self {
        let is_member = |id: &RegionId| {
            let region = &regions[id.0];
            region.storage == Storage::Own && region.space == space
        };
        let mut ids = Vec::from_iter((0..regions.len()).map(RegionId).filter(is_member));
        ids.sort_by_key(|id| std::cmp::Reverse(regions[id.0].align));
        let mut layout = Self { members: Vec::new(), size: 0, align: 1 };
        for id in ids {
            let region = &regions[id.0];
            let offset = layout.size.next_multiple_of(region.align);
            layout.members.push((id, offset));
            layout.size = offset + region.size;
            layout.align = layout.align.max(region.align);
        }
        layout
    }
}
