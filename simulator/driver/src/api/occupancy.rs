//! Occupancy: how many blocks of a kernel fit on a multiprocessor.

use std::ffi::c_int;

use cuda_sys::*;

use crate::ffi::Out;
use crate::module::Function;
use crate::profile::Device;
use crate::state::{Id, current};
use crate::{Result, ensure};

exports! {
    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks: Out<c_int>, function: Id, threads: c_int, bytes: usize,
    ) {
        blocks.set(active_blocks(function, threads, bytes)?)
    }

    fn cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        blocks: Out<c_int>, function: Id, threads: c_int, bytes: usize, _: u32,
    ) {
        blocks.set(active_blocks(function, threads, bytes)?)
    }

    fn cuOccupancyMaxPotentialBlockSize(
        grid: Out<c_int>, block: Out<c_int>, function: Id, bytes_for: CUoccupancyB2DSize,
        bytes: usize, limit: c_int,
    ) {
        best_block(grid, block, function, (bytes_for, bytes), limit)
    }

    fn cuOccupancyMaxPotentialBlockSizeWithFlags(
        grid: Out<c_int>, block: Out<c_int>, function: Id, bytes_for: CUoccupancyB2DSize,
        bytes: usize, limit: c_int, _: u32,
    ) {
        best_block(grid, block, function, (bytes_for, bytes), limit)
    }

    fn cuOccupancyAvailableDynamicSMemPerBlock(
        bytes: Out<usize>, function: Id, blocks: c_int, threads: c_int,
    ) {
        let (function, device) = ensure(blocks > 0 && threads > 0).and(look_up(function))?;
        ensure(function.blocks_per_multiprocessor(device, threads as usize, 0) >= blocks as usize)?;
        let all = device.limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
        let reserved = device.limit(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);
        let spare = all / blocks as usize - reserved - function.info().shared_bytes;
        bytes.set(spare.min(function.max_dynamic_shared(device)))
    }
}

/// Looks up a function, or a library's kernel in the current context.
fn look_up(id: Id) -> Result<(Function, &'static Device)> {
    let (mut state, context) = current()?;
    let function = state.function_or_kernel(id, context)?;
    let device = state.device_of(function.context);
    Ok((function, device))
}

fn active_blocks(function: Id, threads: c_int, bytes: usize) -> Result<c_int> {
    let (function, device) = ensure(threads > 0).and(look_up(function))?;
    Ok(function.blocks_per_multiprocessor(device, threads as usize, bytes) as c_int)
}

fn best_block(
    grid: Out<c_int>,
    block: Out<c_int>,
    function: Id,
    (bytes_for, bytes): (CUoccupancyB2DSize, usize),
    limit: c_int,
) -> Result {
    let (function, device) = look_up(function)?;
    let most =
        function.max_threads(device).min(if limit > 0 { limit as usize } else { usize::MAX });
    let blocks_of = |threads: usize| {
        // SAFETY: the caller passed this function to be called with a block size.
        let bytes = bytes_for.map_or(bytes, |bytes_for| unsafe { bytes_for(threads as c_int) });
        (threads, function.blocks_per_multiprocessor(device, threads, bytes))
    };
    let shapes = (32..most).step_by(32).chain([most]).map(blocks_of).filter(|shape| shape.1 > 0);
    let (threads, blocks) =
        shapes.max_by_key(|(threads, blocks)| threads * blocks).unwrap_or_default();
    grid.set((blocks * device.limit(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)) as c_int)?;
    block.set(threads as c_int)
}
