//! Copies and fills, which block the host exactly where the driver's documentation says they do.

use std::sync::Arc;

use cuda_sys::*;

use super::context::drain;
use super::lookup::refuse;
use super::stream::{LEGACY, Target};
use crate::ffi::In;
use crate::memory::{DEVICE_BASE, Kind, Reach};
use crate::schedule::Task;
use crate::state::{Id, State, current};
use crate::{Result, ensure};

/// The most ordinary memory that is put aside for a later copy. A larger copy blocks instead.
const STAGED: usize = 64 << 20;

/// What a function's name says of one end.
#[derive(Clone, Copy, PartialEq)]
enum Named {
    Device,
    Any,
}

/// What one end is.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Device,
    Pinned,
    Pageable,
}

#[derive(Clone, Copy)]
struct End {
    address: u64,
    pitch: usize,
    named: Named,
}

#[derive(Clone, Copy)]
struct Shape {
    width: usize,
    height: usize,
}

macro_rules! copies {
    ($(fn $blocking:ident, fn $queued:ident: $to:ident <- $from:ident;)*) => {
        exports! {$(
            fn $blocking(to: u64, from: u64, bytes: usize) {
                copy(End::row(to, Named::$to), End::row(from, Named::$from), Shape::row(bytes), None)
            }

            fn $queued(to: u64, from: u64, bytes: usize, stream: Id) {
                let (to, from) = (End::row(to, Named::$to), End::row(from, Named::$from));
                copy(to, from, Shape::row(bytes), Some(stream))
            }
        )*}
    };
}
copies! {
    fn cuMemcpy, fn cuMemcpyAsync: Any <- Any;
    fn cuMemcpyHtoD_v2, fn cuMemcpyHtoDAsync_v2: Device <- Any;
    fn cuMemcpyDtoH_v2, fn cuMemcpyDtoHAsync_v2: Any <- Device;
    fn cuMemcpyDtoD_v2, fn cuMemcpyDtoDAsync_v2: Device <- Device;
}

macro_rules! fills {
    ($($ty:ty: fn $row:ident, fn $row_queued:ident, fn $rows:ident, fn $rows_queued:ident;)*) => {
        exports! {$(
            fn $row(to: u64, value: $ty, count: usize) {
                fill(End::row(to, Named::Device), value, Shape::row(count), None)
            }

            fn $row_queued(to: u64, value: $ty, count: usize, stream: Id) {
                fill(End::row(to, Named::Device), value, Shape::row(count), Some(stream))
            }

            fn $rows(address: u64, pitch: usize, value: $ty, width: usize, height: usize) {
                fill(End { address, pitch, named: Named::Device }, value, Shape { width, height }, None)
            }

            fn $rows_queued(address: u64, pitch: usize, value: $ty, width: usize, height: usize, stream: Id) {
                let to = End { address, pitch, named: Named::Device };
                fill(to, value, Shape { width, height }, Some(stream))
            }
        )*}
    };
}
fills! {
    u8: fn cuMemsetD8_v2, fn cuMemsetD8Async, fn cuMemsetD2D8_v2, fn cuMemsetD2D8Async;
    u16: fn cuMemsetD16_v2, fn cuMemsetD16Async, fn cuMemsetD2D16_v2, fn cuMemsetD2D16Async;
    u32: fn cuMemsetD32_v2, fn cuMemsetD32Async, fn cuMemsetD2D32_v2, fn cuMemsetD2D32Async;
}

exports! {
    /// It comes after all the work of the contexts at both ends.
    fn cuMemcpyPeer(to: u64, to_context: Id, from: u64, from_context: Id, bytes: usize) {
        let (state, context) = current()?;
        drop([from_context, to_context, context].into_iter().fold(state, drain));
        copy(End::row(to, Named::Device), End::row(from, Named::Device), Shape::row(bytes), None)?;
        Target::of(LEGACY)?.synchronize()
    }

    fn cuMemcpyPeerAsync(to: u64, _: Id, from: u64, _: Id, bytes: usize, stream: Id) {
        copy(End::row(to, Named::Device), End::row(from, Named::Device), Shape::row(bytes), Some(stream))
    }

    fn cuMemcpy2D_v2(description: In<CUDA_MEMCPY2D>) {
        copy_2d(description.get()?, None)
    }

    fn cuMemcpy2DUnaligned_v2(description: In<CUDA_MEMCPY2D>) {
        copy_2d(description.get()?, None)
    }

    fn cuMemcpy2DAsync_v2(description: In<CUDA_MEMCPY2D>, stream: Id) {
        copy_2d(description.get()?, Some(stream))
    }
}

impl Shape {
    fn row(width: usize) -> Self {
        Self { width, height: 1 }
    }
}

impl End {
    fn row(address: u64, named: Named) -> Self {
        Self { address, pitch: 0, named }
    }

    /// An end as the structures of 2D and 3D copies give it.
    fn typed(
        kind: CUmemorytype,
        host: u64,
        device: u64,
        (x, y): (usize, usize),
        pitch: usize,
    ) -> Result<Self> {
        let (start, named) = match kind {
            CU_MEMORYTYPE_HOST => (host, Named::Any),
            CU_MEMORYTYPE_DEVICE => (device, Named::Device),
            CU_MEMORYTYPE_UNIFIED => (device, Named::Any),
            _ => return refuse("a copy of an array"),
        };
        let address = start.saturating_add(y.saturating_mul(pitch).saturating_add(x) as u64);
        Ok(Self { address, pitch, named })
    }

    fn is_managed(self, state: &State) -> bool {
        state.space.live(self.address).is_some_and(|allocation| allocation.kind == Kind::Managed)
    }

    /// Checks that a shape which is not empty fits here.
    fn side(self, state: &State, shape: Shape) -> Result<Side> {
        ensure(self.address != 0 && (shape.height == 1 || shape.width <= self.pitch))?;
        let extent = self.pitch.saturating_mul(shape.height - 1).saturating_add(shape.width);
        let end = self.address.saturating_add(extent as u64);
        let mistake = match state.space.holding(self.address) {
            Some(a) if a.freed.is_some() => format!("lies in {a}, which the program has freed"),
            Some(a) if end > a.end() => format!("runs past the end of {a}"),
            Some(a) => return Ok(if a.is_page_locked() { Side::Pinned } else { Side::Device }),
            None if self.named == Named::Any && end < DEVICE_BASE => return Ok(Side::Pageable),
            None => "lies in no allocation".into(),
        };
        report!("a copy or fill of {extent} bytes at {:#x} {mistake}", self.address);
        Err(CUDA_ERROR_INVALID_VALUE)
    }

    fn locate(self, side: Side, reach: &Reach) -> std::result::Result<*mut u8, (CUresult, String)> {
        if side == Side::Pageable {
            Ok(self.address as *mut u8)
        } else {
            reach.locate(self.address)
        }
    }
}

fn copy_2d(d: CUDA_MEMCPY2D, stream: Option<Id>) -> Result {
    let from = End::typed(
        d.srcMemoryType,
        d.srcHost as u64,
        d.srcDevice,
        (d.srcXInBytes, d.srcY),
        d.srcPitch,
    )?;
    let to = End::typed(
        d.dstMemoryType,
        d.dstHost as u64,
        d.dstDevice,
        (d.dstXInBytes, d.dstY),
        d.dstPitch,
    )?;
    copy(to, from, Shape { width: d.WidthInBytes, height: d.Height }, stream)
}

/// With no stream, it is one of the calls that lack `Async` in their names.
fn copy(to: End, from: End, shape: Shape, stream: Option<Id>) -> Result {
    let mut target = Target::of(stream.unwrap_or(LEGACY))?;
    if shape.width == 0 || shape.height == 0 {
        return Ok(());
    }
    let sides = (from.side(&target.state, shape)?, to.side(&target.state, shape)?);
    let is_seen = stream.is_none() && [to, from].iter().any(|end| end.is_managed(&target.state));
    let stages = !is_seen
        && sides == (Side::Pageable, Side::Device)
        && shape.height == 1
        && shape.width <= STAGED
        && (stream.is_some() || target.state.schedule.unkind.is_some());
    let blocks = match sides {
        (Side::Device, Side::Device) => is_seen,
        (Side::Device, Side::Pinned) | (Side::Pinned, Side::Device) => stream.is_none(),
        _ => !stages,
    };
    if stages && stream.is_none() {
        target.synchronize()?;
        target = Target::of(LEGACY)?;
    }
    let staged = stages.then(|| {
        // SAFETY: the caller gave that many bytes.
        unsafe { std::slice::from_raw_parts(from.address as *const u8, shape.width) }.to_vec()
    });
    let task = copying(to, from, sides, shape, staged);
    target.push(Some(Box::new(move |reach| task(reach))));
    if blocks { target.synchronize() } else { Ok(()) }
}

fn copying(to: End, from: End, sides: (Side, Side), shape: Shape, staged: Option<Vec<u8>>) -> Task {
    Arc::new(move |reach| {
        let source = match &staged {
            Some(bytes) => bytes.as_ptr(),
            None => from.locate(sides.0, reach)?,
        };
        let destination = to.locate(sides.1, reach)?;
        for row in 0..shape.height {
            // SAFETY: the shape fits in each allocation, and the program keeps its own memory for it.
            unsafe {
                destination.add(row * to.pitch).copy_from(source.add(row * from.pitch), shape.width)
            };
        }
        Ok(())
    })
}

pub fn copy_node(state: &State, d: CUDA_MEMCPY3D) -> Result<Task> {
    let offsets = [d.srcXInBytes, d.srcY, d.srcZ, d.dstXInBytes, d.dstY, d.dstZ];
    if (d.Height, d.Depth, offsets) != (1, 1, [0; 6]) {
        return refuse("a copy node of more than one row, or with offsets,");
    }
    let from = End::typed(d.srcMemoryType, d.srcHost as u64, d.srcDevice, (0, 0), 0)?;
    let to = End::typed(d.dstMemoryType, d.dstHost as u64, d.dstDevice, (0, 0), 0)?;
    let shape = ensure(d.WidthInBytes > 0).map(|()| Shape::row(d.WidthInBytes))?;
    Ok(copying(to, from, (from.side(state, shape)?, to.side(state, shape)?), shape, None))
}

/// The shape's width is in elements.
fn fill<T: Copy + Send + Sync + 'static>(
    to: End,
    value: T,
    shape: Shape,
    stream: Option<Id>,
) -> Result {
    let mut target = Target::of(stream.unwrap_or(LEGACY))?;
    if shape.width == 0 || shape.height == 0 {
        return Ok(());
    }
    let (side, task) = filling(&target.state, to, value, shape)?;
    target.push(Some(Box::new(move |reach| task(reach))));
    let on_host = side == Side::Pinned || to.is_managed(&target.state);
    if stream.is_none() && on_host { target.synchronize() } else { Ok(()) }
}

fn filling<T: Copy + Send + Sync + 'static>(
    state: &State,
    to: End,
    value: T,
    shape: Shape,
) -> Result<(Side, Task)> {
    ensure(to.address as usize % size_of::<T>() == 0 && to.pitch % size_of::<T>() == 0)?;
    let side =
        to.side(state, Shape { width: shape.width.saturating_mul(size_of::<T>()), ..shape })?;
    let task: Task = Arc::new(move |reach| {
        let first = reach.locate(to.address)?;
        for (row, index) in
            (0..shape.height).flat_map(|row| (0..shape.width).map(move |index| (row, index)))
        {
            // SAFETY: the shape fits in the allocation, and each row is aligned.
            unsafe { first.add(row * to.pitch).cast::<T>().add(index).write(value) };
        }
        Ok(())
    });
    Ok((side, task))
}

pub fn fill_node(state: &State, d: CUDA_MEMSET_NODE_PARAMS) -> Result<Task> {
    let (to, shape) = (
        End { address: d.dst, pitch: d.pitch, named: Named::Device },
        Shape { width: d.width, height: d.height },
    );
    ensure(d.width > 0 && d.height > 0)?;
    let filled = match d.elementSize {
        1 => filling(state, to, d.value as u8, shape),
        2 => filling(state, to, d.value as u16, shape),
        4 => filling(state, to, d.value, shape),
        _ => Err(CUDA_ERROR_INVALID_VALUE),
    };
    filled.map(|(_, task)| task)
}
