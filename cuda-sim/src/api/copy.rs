//! Copies and fills, which block the host exactly where the driver's documentation says they do.

use cuda_sys::*;

use super::context::drain;
use super::stream::{LEGACY, Target};
use super::transfer::{End, Named, Shape, Side, copying, filling, sides};
use crate::ffi::In;
use crate::schedule::Task;
use crate::state::{Id, State, current, started};
use crate::{Result, ensure};

/// The most ordinary memory that is put aside for a later copy. A larger copy blocks instead.
const STAGED: usize = 64 << 20;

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
                fill(End::rows(address, pitch), value, Shape::rows(width, height), None)
            }

            fn $rows_queued(address: u64, pitch: usize, value: $ty, width: usize, height: usize, stream: Id) {
                fill(End::rows(address, pitch), value, Shape::rows(width, height), Some(stream))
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
        let (mut state, context) = current()?;
        state.live_context(to_context).and_then(|()| state.live_context(from_context))?;
        drop([from_context, to_context, context].into_iter().fold(state, drain));
        let (to, from) = (End::row(to, Named::Peer(to_context)), End::row(from, Named::Peer(from_context)));
        copy(to, from, Shape::row(bytes), None)?;
        Target::of(LEGACY)?.synchronize()
    }

    fn cuMemcpyPeerAsync(to: u64, to_context: Id, from: u64, from_context: Id, bytes: usize, stream: Id) {
        [to_context, from_context].into_iter().try_for_each(|id| started()?.live_context(id))?;
        let (to, from) = (End::row(to, Named::Peer(to_context)), End::row(from, Named::Peer(from_context)));
        copy(to, from, Shape::row(bytes), Some(stream))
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

    fn cuMemcpy3D_v2(description: In<CUDA_MEMCPY3D>) {
        copy_3d(description.get()?, None)
    }

    fn cuMemcpy3DAsync_v2(description: In<CUDA_MEMCPY3D>, stream: Id) {
        copy_3d(description.get()?, Some(stream))
    }
}

fn copy_2d(d: CUDA_MEMCPY2D, stream: Option<Id>) -> Result {
    let (source, destination) = ((d.srcHost as u64, d.srcDevice), (d.dstHost as u64, d.dstDevice));
    let from = End::typed(d.srcMemoryType, source, [d.srcXInBytes, d.srcY, 0], (d.srcPitch, 0))?;
    let to = End::typed(d.dstMemoryType, destination, [d.dstXInBytes, d.dstY, 0], (d.dstPitch, 0))?;
    copy(to, from, Shape::rows(d.WidthInBytes, d.Height), stream)
}

fn copy_3d(d: CUDA_MEMCPY3D, stream: Option<Id>) -> Result {
    let Target { state, context, .. } = Target::of(stream.unwrap_or(LEGACY))?;
    let (to, from, shape) = read_3d(&state, context, d)?;
    drop(state);
    copy(to, from, shape, stream)
}

/// The destination, the source and the shape of a 3D copy.
fn read_3d(state: &State, context: Id, d: CUDA_MEMCPY3D) -> Result<(End, End, Shape)> {
    ensure(d.srcLOD == 0 && d.dstLOD == 0 && d.reserved0.is_null() && d.reserved1.is_null())?;
    let shape = Shape { width: d.WidthInBytes, height: d.Height, depth: d.Depth };
    let max_pitch = state.device_of(context).limit(CU_DEVICE_ATTRIBUTE_MAX_PITCH);
    let end = |kind, starts, [x, y, z]: [usize; 3], (pitch, height): (usize, usize)| {
        // A pitch or a height may be left at 0 where nothing steps by it.
        let one_layer = z == 0 && shape.depth == 1;
        let one_row = one_layer && y == 0 && shape.is_row();
        let rows_fit = (x.saturating_add(shape.width)..=max_pitch).contains(&pitch);
        let layers_fit = y.saturating_add(shape.height) <= height;
        let fits =
            (rows_fit || (one_row && pitch == 0)) && (layers_fit || (one_layer && height == 0));
        if !fits && !shape.is_empty() {
            report!(
                "a 3D copy does not suit a pitch of {pitch} bytes and a height of {height} rows"
            );
            return Err(CUDA_ERROR_INVALID_VALUE);
        }
        End::typed(kind, starts, [x, y, z], (pitch, height))
    };
    let (source, destination) = ((d.srcHost as u64, d.srcDevice), (d.dstHost as u64, d.dstDevice));
    let (from_at, to_at) = ([d.srcXInBytes, d.srcY, d.srcZ], [d.dstXInBytes, d.dstY, d.dstZ]);
    let from = end(d.srcMemoryType, source, from_at, (d.srcPitch, d.srcHeight))?;
    Ok((end(d.dstMemoryType, destination, to_at, (d.dstPitch, d.dstHeight))?, from, shape))
}

/// With no stream, it is one of the calls that lack `Async` in their names.
fn copy(to: End, from: End, shape: Shape, stream: Option<Id>) -> Result {
    let mut target = Target::of(stream.unwrap_or(LEGACY))?;
    if shape.is_empty() {
        return Ok(());
    }
    let sides = sides(&target.state, target.context, to, from, shape)?;
    let is_seen = stream.is_none() && [to, from].iter().any(|end| end.is_managed(&target.state));
    let stages = !is_seen
        && sides == (Side::Pageable, Side::Device)
        && shape.is_row()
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

pub fn copy_node(d: CUDA_MEMCPY3D) -> Result<Task> {
    let (state, context) = current()?;
    let (to, from, shape) = read_3d(&state, context, d)?;
    ensure(!shape.is_empty())?;
    Ok(copying(to, from, sides(&state, context, to, from, shape)?, shape, None))
}

/// The shape's width is in elements.
fn fill<T: Copy + Send + Sync + 'static>(
    to: End,
    value: T,
    shape: Shape,
    stream: Option<Id>,
) -> Result {
    let mut target = Target::of(stream.unwrap_or(LEGACY))?;
    if shape.is_empty() {
        return Ok(());
    }
    let (side, task) = filling(&target.state, target.context, to, value, shape)?;
    target.push(Some(Box::new(move |reach| task(reach))));
    let on_host = side == Side::Pinned || to.is_managed(&target.state);
    if stream.is_none() && on_host { target.synchronize() } else { Ok(()) }
}

pub fn fill_node(d: CUDA_MEMSET_NODE_PARAMS) -> Result<Task> {
    let (state, context) = current()?;
    let (to, shape) = (End::rows(d.dst, d.pitch), Shape::rows(d.width, d.height));
    ensure(!shape.is_empty())?;
    let filled = match d.elementSize {
        1 => filling(&state, context, to, d.value as u8, shape),
        2 => filling(&state, context, to, d.value as u16, shape),
        4 => filling(&state, context, to, d.value, shape),
        _ => Err(CUDA_ERROR_INVALID_VALUE),
    };
    filled.map(|(_, task)| task)
}
