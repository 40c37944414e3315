//! The ends of a copy or a fill: whether they are valid, and the work of moving their bytes.

use std::sync::Arc;

use cuda_sys::*;

use super::lookup::refuse;
use crate::memory::{Access, Allocation, DEVICE_BASE, Kind, Reach};
use crate::schedule::Task;
use crate::state::{Id, State};
use crate::{Result, ensure};

/// What a function's name says of one end.
#[derive(Clone, Copy, PartialEq)]
pub enum Named {
    Device,
    Any,
    /// Memory of the device of this context, which needs no access from any other.
    Peer(Id),
}

/// What one end is.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Device,
    Pinned,
    Pageable,
}

#[derive(Clone, Copy)]
pub struct End {
    pub address: u64,
    /// The bytes from one row to the next.
    pitch: usize,
    /// The bytes from one layer to the next.
    layer_pitch: usize,
    named: Named,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub width: usize,
    pub height: usize,
    pub depth: usize,
}

impl Shape {
    pub fn row(width: usize) -> Self {
        Self::rows(width, 1)
    }

    pub fn rows(width: usize, height: usize) -> Self {
        Self { width, height, depth: 1 }
    }

    pub fn is_empty(self) -> bool {
        [self.width, self.height, self.depth].contains(&0)
    }

    pub fn is_row(self) -> bool {
        (self.height, self.depth) == (1, 1)
    }
}

impl End {
    pub fn row(address: u64, named: Named) -> Self {
        Self { address, pitch: 0, layer_pitch: 0, named }
    }

    pub fn rows(address: u64, pitch: usize) -> Self {
        Self { pitch, ..Self::row(address, Named::Device) }
    }

    /// An end as the structures of 2D and 3D copies give it. `height` is that of a layer.
    pub fn typed(
        kind: CUmemorytype,
        (host, device): (u64, u64),
        [x, y, z]: [usize; 3],
        (pitch, height): (usize, usize),
    ) -> Result<Self> {
        let (start, named) = match kind {
            CU_MEMORYTYPE_HOST => (host, Named::Any),
            CU_MEMORYTYPE_DEVICE => (device, Named::Device),
            CU_MEMORYTYPE_UNIFIED => (device, Named::Any),
            _ => return refuse("a copy of an array"),
        };
        let first =
            Self { address: start, pitch, layer_pitch: pitch.saturating_mul(height), named };
        Ok(Self { address: first.at([x, y, z]), ..first })
    }

    fn at(self, [x, y, z]: [usize; 3]) -> u64 {
        let offsets = [x, y.saturating_mul(self.pitch), z.saturating_mul(self.layer_pitch)];
        offsets.into_iter().fold(self.address, |sum, offset| sum.saturating_add(offset as u64))
    }

    /// The address of each row.
    fn row_starts(self, shape: Shape) -> impl Iterator<Item = u64> {
        (0..shape.depth).flat_map(move |z| (0..shape.height).map(move |y| self.at([0, y, z])))
    }

    pub fn is_managed(self, state: &State) -> bool {
        state.space.live(self.address).is_some_and(|allocation| allocation.kind == Kind::Managed)
    }

    /// Checks that a shape which is not empty fits here, and that a context may use it so.
    pub fn side(self, state: &State, context: Id, shape: Shape, needs: Access) -> Result<Side> {
        ensure(self.address != 0 && (shape.height == 1 || shape.width <= self.pitch))?;
        let end = self.at([shape.width, shape.height - 1, shape.depth - 1]);
        let (user, is_peer) = match self.named {
            Named::Peer(owner) => (state.contexts[&owner].ordinal, true),
            _ => (state.contexts[&context].ordinal, false),
        };
        let objection = |a: &Allocation| {
            if a.freed.is_some() {
                Some(format!("lies in {a}, which the program has freed"))
            } else if is_peer && a.kind != Kind::Mapped && a.is_on_device() && a.ordinal != user {
                Some(format!("lies in {a}, which is not on the device of its context"))
            } else if state.space.access(a, user) < needs {
                Some(format!("lies in {a}, to which device {user} has no such access"))
            } else {
                None
            }
        };
        let parts = || state.space.adjoining(self.address, end);
        let mistake = match (parts().find_map(objection), parts().last()) {
            (Some(mistake), _) => mistake,
            (_, Some(a)) if end > a.end() => format!("runs past the end of {a}"),
            (_, Some(a)) => {
                return Ok(if a.is_page_locked() { Side::Pinned } else { Side::Device });
            }
            _ if self.named == Named::Any && end < DEVICE_BASE => return Ok(Side::Pageable),
            _ => "lies in no allocation".into(),
        };
        report!("a copy or fill of {} bytes at {:#x} {mistake}", end - self.address, self.address);
        Err(CUDA_ERROR_INVALID_VALUE)
    }
}

/// Finds the bytes of one end as its work runs. They may lie in several mappings.
struct Cursor<'a> {
    reach: &'a Reach,
    /// The addresses that were found last, and where the first of them lies.
    known: (std::ops::Range<u64>, *mut u8),
}

impl<'a> Cursor<'a> {
    fn new(reach: &'a Reach, side: Side) -> Self {
        let own = if side == Side::Pageable { DEVICE_BASE } else { 0 };
        Self { reach, known: (0..own, std::ptr::null_mut()) }
    }

    /// Where an address lies, and how many bytes lie there with it.
    fn find(&mut self, address: u64) -> std::result::Result<(*mut u8, usize), (CUresult, String)> {
        if !self.known.0.contains(&address) {
            let span = self.reach.locate(address)?;
            self.known = (span.start..span.start + span.len, span.host);
        }
        let (range, first) = &self.known;
        Ok((
            (*first as usize + (address - range.start) as usize) as _,
            (range.end - address) as usize,
        ))
    }
}

/// What the source and the destination of a copy are.
pub fn sides(state: &State, context: Id, to: End, from: End, shape: Shape) -> Result<(Side, Side)> {
    let source = from.side(state, context, shape, Access::Read)?;
    Ok((source, to.side(state, context, shape, Access::ReadWrite)?))
}

/// `staged` stands in for a source that is one row of ordinary memory.
pub fn copying(
    to: End,
    from: End,
    sides: (Side, Side),
    shape: Shape,
    staged: Option<Vec<u8>>,
) -> Task {
    Arc::new(move |reach| {
        let from =
            staged.as_ref().map_or(from, |bytes| End::row(bytes.as_ptr() as u64, Named::Any));
        let (mut reader, mut writer) = (Cursor::new(reach, sides.0), Cursor::new(reach, sides.1));
        for (to, from) in to.row_starts(shape).zip(from.row_starts(shape)) {
            let mut done = 0;
            while done < shape.width {
                let (source, readable) = reader.find(from + done as u64)?;
                let (destination, writable) = writer.find(to + done as u64)?;
                let len = (shape.width - done).min(readable).min(writable);
                // SAFETY: both have that many bytes, and the program keeps its own memory for this.
                unsafe { destination.copy_from(source, len) };
                done += len;
            }
        }
        Ok(())
    })
}

/// The shape's width is in elements.
pub fn filling<T: Copy + Send + Sync + 'static>(
    state: &State,
    context: Id,
    to: End,
    value: T,
    shape: Shape,
) -> Result<(Side, Task)> {
    let size = size_of::<T>();
    ensure(to.address as usize % size == 0 && to.pitch % size == 0)?;
    let in_bytes = Shape { width: shape.width.saturating_mul(size), ..shape };
    let side = to.side(state, context, in_bytes, Access::ReadWrite)?;
    let task: Task = Arc::new(move |reach| {
        let mut writer = Cursor::new(reach, side);
        for row in to.row_starts(shape) {
            let mut done = 0;
            while done < in_bytes.width {
                let (first, writable) = writer.find(row + done as u64)?;
                let len = (in_bytes.width - done).min(writable);
                // SAFETY: it has that many bytes, and rows and mappings are aligned.
                (0..len / size)
                    .for_each(|index| unsafe { first.cast::<T>().add(index).write(value) });
                done += len;
            }
        }
        Ok(())
    });
    Ok((side, task))
}
