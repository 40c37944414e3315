//! Module management, kernel attributes and occupancy.

use std::ffi::{CStr, OsStr, c_int};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;

use cuda_sys::*;

use super::context::{Blocks, drain_implicitly};
use super::lookup::not_simulated;
use crate::ffi::{Out, Text, TextOut, array};
use crate::module::{Function, Module, compile};
use crate::profile::Device;
use crate::state::{Id, State, current};
use crate::{Result, ensure, fatbin};

exports! {
    fn cuModuleLoad(module: Out<Id>, path: Text) {
        let mut image = Vec::new();
        let file = std::fs::File::open(OsStr::from_bytes(path.get()?));
        file.and_then(|file| file.take(1 << 30).read_to_end(&mut image)).map_err(|_| CUDA_ERROR_FILE_NOT_FOUND)?;
        load(module, &image, |log| report!("{log}"))
    }

    fn cuModuleLoadData(module: Out<Id>, image: *const u8) {
        // SAFETY: the caller gave an image.
        load(module, unsafe { extent(image) }?, |log| report!("{log}"))
    }

    fn cuModuleLoadFatBinary(module: Out<Id>, image: *const u8) {
        // SAFETY: the caller gave an image.
        load(module, unsafe { extent(image) }?, |log| report!("{log}"))
    }

    /// Only the log options have an effect. The others tune a JIT compiler, and there is none.
    fn cuModuleLoadDataEx(
        module: Out<Id>, image: *const u8, count: u32, options: *const CUjit_option, values: *mut usize,
    ) {
        // SAFETY: the caller gave an image, and `count` options and values.
        let (image, options) = unsafe { (extent(image)?, array(options, count as usize)?) };
        ensure(count == 0 || !values.is_null())?;
        let write = |text: &str, buffer, size| {
            let value = |wanted| options.iter().position(|&o| o == wanted).map(|at| values.wrapping_add(at));
            let (buffer, size) = value(buffer).zip(value(size))?;
            // SAFETY: these values are the address and size of a buffer, and the size is an output.
            unsafe { TextOut::at(*buffer).set(text, *size as u32 as usize).map(|length| *size = length).ok() }
        };
        write("", CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES);
        let mut log = String::new();
        let loaded = load(module, image, |text| log = text);
        if write(&log, CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES).is_none() && !log.is_empty() {
            report!("{log}");
        }
        loaded
    }

    fn cuModuleUnload(id: Id) {
        let (mut state, _) = current()?;
        let context = state.module(id)?.context;
        drain_implicitly(state, context, Blocks::Caller).unload(id);
        Ok(())
    }

    fn cuModuleGetFunction(function: Out<Id>, module: Id, name: Text) {
        let ((mut state, _), name) = (current()?, name.lossy()?);
        let module = state.module(module)?;
        let index = module.program.kernels().iter().position(|kernel| kernel.name == name);
        function.set(module.functions[index.ok_or(CUDA_ERROR_NOT_FOUND)?])
    }

    fn cuModuleGetGlobal_v2(address: Out<u64>, bytes: Out<usize>, module: Id, name: Text) {
        let ((mut state, _), name) = (current()?, name.lossy()?);
        let module = state.module(module)?;
        let mut globals = module.program.globals().iter().zip(module.globals.iter());
        let (global, &start) = globals.find(|(global, _)| global.name == name).ok_or(CUDA_ERROR_NOT_FOUND)?;
        address.set_if_wanted(start);
        bytes.set_if_wanted(global.size);
        Ok(())
    }

    fn cuFuncGetModule(module: Out<Id>, function: Id) {
        module.set(look_up(function)?.0.module)
    }

    fn cuFuncGetParamInfo(function: Id, index: usize, offset: Out<usize>, size: Out<usize>) {
        let param = *look_up(function)?.0.info().params.get(index).ok_or(CUDA_ERROR_INVALID_VALUE)?;
        size.set_if_wanted(param.1);
        offset.set(param.0)
    }

    fn cuFuncGetAttribute(value: Out<c_int>, attribute: CUfunction_attribute, function: Id) {
        let (function, device) = look_up(function)?;
        let constants = function.program.globals().iter().filter(|global| global.constant);
        let cluster = function.info().required_cluster.unwrap_or_default().map(|it| it as usize);
        value.set(match attribute {
            CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK => function.max_threads(device),
            CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES => function.info().shared_bytes,
            CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES => constants.map(|global| global.size).sum(),
            CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES => function.info().local_bytes,
            // Registers are not simulated. This is the largest count that never limits occupancy.
            CU_FUNC_ATTRIBUTE_NUM_REGS => 32,
            CU_FUNC_ATTRIBUTE_PTX_VERSION => function.program.target() as usize,
            CU_FUNC_ATTRIBUTE_BINARY_VERSION => device.architecture() as usize,
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => function.max_dynamic_shared,
            CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET => function.info().needs_cluster.into(),
            CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH => cluster[0],
            CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT => cluster[1],
            CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH => cluster[2],
            _ => return not_simulated(&format!("the kernel attribute {}", attribute.0)),
        } as c_int)
    }

    fn cuFuncSetAttribute(id: Id, attribute: CUfunction_attribute, value: c_int) {
        let (function, device) = look_up(id)?;
        match attribute {
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => {
                let most = device.limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
                ensure(value >= 0 && value as usize + function.info().shared_bytes <= most)?;
                current()?.0.functions.entry(id).and_modify(|f| f.max_dynamic_shared = value as usize);
                Ok(())
            }
            // A preference, which the driver is free to ignore.
            CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT => ensure((-1..=100).contains(&value)),
            // Accepted, although a launch with a cluster of several blocks is refused later.
            CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED => Ok(()),
            _ => not_simulated(&format!("setting the kernel attribute {}", attribute.0)),
        }
    }

    /// A preference, which the driver is free to ignore.
    fn cuFuncSetCacheConfig(function: Id, config: CUfunc_cache) {
        look_up(function).and(ensure(config.0 <= CU_FUNC_CACHE_PREFER_EQUAL.0))
    }

    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: Out<c_int>, function: Id, threads: c_int, bytes: usize) {
        blocks.set(active_blocks(function, threads, bytes)?)
    }

    fn cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        blocks: Out<c_int>, function: Id, threads: c_int, bytes: usize, _: u32,
    ) {
        blocks.set(active_blocks(function, threads, bytes)?)
    }

    fn cuOccupancyMaxPotentialBlockSize(
        grid: Out<c_int>, block: Out<c_int>, function: Id, bytes_for: CUoccupancyB2DSize, bytes: usize, limit: c_int,
    ) {
        best_block(grid, block, function, (bytes_for, bytes), limit)
    }

    fn cuOccupancyMaxPotentialBlockSizeWithFlags(
        grid: Out<c_int>, block: Out<c_int>, function: Id, bytes_for: CUoccupancyB2DSize, bytes: usize, limit: c_int,
        _: u32,
    ) {
        best_block(grid, block, function, (bytes_for, bytes), limit)
    }
}

impl State {
    fn module(&mut self, id: Id) -> Result<&Module> {
        if !self.modules.contains_key(&id) {
            return Err(self.dead_handle("module", id));
        }
        Ok(&self.modules[&id])
    }
}

/// The bytes of an image, whose length the caller does not pass: all of a fatbin or of PTX, and
/// enough of a cubin to recognise it.
///
/// # Safety
///
/// `image` is null, a whole cubin or fatbin, or NUL-terminated.
unsafe fn extent<'a>(image: *const u8) -> Result<&'a [u8]> {
    ensure(!image.is_null())?;
    // SAFETY: both kinds of binary have a NUL in their headers, and a fatbin's tells its length.
    unsafe {
        let text = CStr::from_ptr(image.cast()).to_bytes();
        if !text.starts_with(&fatbin::MAGIC) {
            return Ok(text);
        }
        array(image, fatbin::length(array(image, fatbin::HEADER)?).ok_or(CUDA_ERROR_INVALID_IMAGE)?)
    }
}

fn load(module: Out<Id>, image: &[u8], log: impl FnOnce(String)) -> Result {
    let module = module.checked()?;
    let device = current().map(|(state, context)| state.device_of(context))?;
    let program = compile(image, device).map_err(|(code, text)| {
        log(text);
        code
    })?;
    let (state, context) = current()?;
    let mut state = drain_implicitly(state, context, Blocks::AllLaunches);
    state.check(context)?;
    module.set(state.load(context, program)?)
}

fn look_up(id: Id) -> Result<(Function, &'static Device)> {
    let (mut state, _) = current()?;
    let function = state.function(id)?;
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
