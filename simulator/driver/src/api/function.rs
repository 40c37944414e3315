//! The names, parameters and attributes of a module's functions and of a library's kernels.

use std::ffi::{c_char, c_int};

use cuda_sys::*;

use super::lookup::not_simulated;
use crate::ffi::Out;
use crate::module::Function;
use crate::profile::Device;
use crate::state::{Id, current, started};
use crate::{Result, ensure};

/// The shared memory carveout of a kernel that has no preference.
const NO_CARVEOUT: c_int = -1;

exports! {
    fn cuFuncGetModule(module: Out<Id>, function: Id) {
        module.set(look_up(function)?.0.module)
    }

    fn cuFuncGetName(name: Out<*const c_char>, function: Id) {
        ensure(function.0 != 0)?;
        name.set(look_up(function)?.0.name.as_ptr())
    }

    fn cuKernelGetName(name: Out<*const c_char>, kernel: Id) {
        ensure(kernel.0 != 0)?;
        name.set(started()?.kernel(kernel)?.name.as_ptr())
    }

    fn cuFuncGetParamInfo(function: Id, index: usize, offset: Out<usize>, size: Out<usize>) {
        describe_param(&look_up(function)?.0, index, offset, size)
    }

    fn cuKernelGetParamInfo(kernel: Id, index: usize, offset: Out<usize>, size: Out<usize>) {
        let mut state = started()?;
        let function = state.kernel(kernel)?.by_device.values().next();
        describe_param(function.ok_or(CUDA_ERROR_INVALID_VALUE)?, index, offset, size)
    }

    fn cuFuncGetAttribute(value: Out<c_int>, attribute: CUfunction_attribute, function: Id) {
        let (function, device) = look_up(function)?;
        value.set(get(&function, device, attribute)?)
    }

    fn cuKernelGetAttribute(
        value: Out<c_int>, attribute: CUfunction_attribute, kernel: Id, ordinal: CUdevice,
    ) {
        let mut state = started()?;
        let device = state.device(ordinal)?;
        value.set(get(state.kernel_on(kernel, ordinal)?, device, attribute)?)
    }

    fn cuFuncSetAttribute(id: Id, attribute: CUfunction_attribute, value: c_int) {
        let (mut state, _) = current()?;
        let context = state.function(id)?.context;
        let device = state.device_of(context);
        set(state.functions.get_mut(&id).expect("it was found above"), device, attribute, value)
    }

    fn cuKernelSetAttribute(
        attribute: CUfunction_attribute, value: c_int, kernel: Id, ordinal: CUdevice,
    ) {
        let mut state = started()?;
        let device = state.device(ordinal)?;
        set(state.kernel_on(kernel, ordinal)?, device, attribute, value)
    }

    /// A preference, which the driver is free to ignore.
    fn cuFuncSetCacheConfig(function: Id, config: CUfunc_cache) {
        look_up(function).and(ensure(config.0 <= CU_FUNC_CACHE_PREFER_EQUAL.0))
    }

    /// A preference, which the driver is free to ignore.
    fn cuKernelSetCacheConfig(kernel: Id, config: CUfunc_cache, device: CUdevice) {
        started()?.kernel_on(kernel, device).and(ensure(config.0 <= CU_FUNC_CACHE_PREFER_EQUAL.0))
    }
}

fn look_up(id: Id) -> Result<(Function, &'static Device)> {
    let (mut state, _) = current()?;
    let function = state.function(id)?;
    let device = state.device_of(function.context);
    Ok((function, device))
}

fn describe_param(of: &Function, index: usize, offset: Out<usize>, size: Out<usize>) -> Result {
    let param = *of.info().params.get(index).ok_or(CUDA_ERROR_INVALID_VALUE)?;
    size.set_if_wanted(param.1);
    offset.set(param.0)
}

fn get(function: &Function, device: &Device, attribute: CUfunction_attribute) -> Result<c_int> {
    if let Some(value) = function.setting(attribute) {
        return Ok(value);
    }
    let constants = function.program.globals().iter().filter(|global| global.constant);
    let cluster = function.info().required_cluster.unwrap_or_default().map(|it| it as usize);
    Ok(match attribute {
        CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK => function.max_threads(device),
        CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES => function.info().shared_bytes,
        CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES => constants.map(|global| global.size).sum(),
        CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES => function.info().local_bytes,
        // Registers are not simulated. This is the largest count that never limits occupancy.
        CU_FUNC_ATTRIBUTE_NUM_REGS => 32,
        CU_FUNC_ATTRIBUTE_PTX_VERSION => function.program.target() as usize,
        CU_FUNC_ATTRIBUTE_BINARY_VERSION => device.architecture() as usize,
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => function.max_dynamic_shared(device),
        CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT => return Ok(NO_CARVEOUT),
        CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET => function.info().needs_cluster.into(),
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH => cluster[0],
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT => cluster[1],
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH => cluster[2],
        CU_FUNC_ATTRIBUTE_CACHE_MODE_CA
        | CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED
        | CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE => 0,
        _ => return not_simulated(&format!("the kernel attribute {}", attribute.0)),
    } as c_int)
}

fn set(
    function: &mut Function,
    device: &Device,
    attribute: CUfunction_attribute,
    value: c_int,
) -> Result {
    ensure(match attribute {
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => {
            let most = device.limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
            value >= 0 && value as usize + function.info().shared_bytes <= most
        }
        // Preferences, which the driver is free to ignore.
        CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT => (NO_CARVEOUT..=100).contains(&value),
        CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE => (0..=2).contains(&value),
        // Accepted, although a launch with a cluster of several blocks is refused later.
        CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED => true,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH
        | CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT
        | CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH => {
            return match function.info().required_cluster {
                Some(_) => Err(CUDA_ERROR_NOT_PERMITTED),
                None => not_simulated("setting a kernel's cluster size"),
            };
        }
        // Any other that exists is read-only.
        _ => get(function, device, attribute).map(|_| false)?,
    })?;
    function.settings.insert(attribute.0, value);
    Ok(())
}
