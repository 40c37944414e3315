//! Green contexts, whose streams came with CUDA 12.5.

use cuda_sys::*;

use crate::driver::Handle;
use crate::error::Result;
use crate::types::Device;

#[cfg(cuda_12_5)]
#[derive(Debug)]
pub(crate) struct Green {
    raw: Handle<CUgreenCtx_st>,
    pub multiprocessors: u32,
}

#[cfg(cuda_12_5)]
impl Green {
    /// Up to `count` contexts of at least `size` multiprocessors, and one with those left over.
    pub fn split(device: Device, size: u32, mut count: u32) -> Result<(Vec<Self>, Option<Self>)> {
        let [mut all, mut rest] = [CUdevResource::default(); 2];
        let mut parts = vec![CUdevResource::default(); count as usize];
        // SAFETY: the calls write their outputs, and no more than `count` parts.
        unsafe {
            let kind = CU_DEV_RESOURCE_TYPE_SM;
            call!(cuDeviceGetDevResource(device.raw, &mut all, kind), since(12, 5))?;
            let first = parts.as_mut_ptr();
            let split = call!(
                cuDevSmResourceSplitByCount(first, &mut count, &all, &mut rest, 0, size),
                since(12, 5)
            );
            split?;
        }
        parts.truncate(count as usize);
        let mut contexts = Vec::new();
        for part in &mut parts {
            contexts.extend(Self::new(device, part)?);
        }
        Ok((contexts, Self::new(device, &mut rest)?))
    }

    fn new(device: Device, part: &mut CUdevResource) -> Result<Option<Self>> {
        // SAFETY: the union is plain numbers, and the resource is as the driver wrote it.
        unsafe {
            let multiprocessors = part.__bindgen_anon_1.sm.smCount;
            if part.type_ != CU_DEV_RESOURCE_TYPE_SM || multiprocessors == 0 {
                return Ok(None);
            }
            let description = get!(cuDevResourceGenerateDesc(_, part, 1), since(12, 5))?;
            let flags = CU_GREEN_CTX_DEFAULT_STREAM.0 as _;
            let raw = get!(cuGreenCtxCreate(_, description, device.raw, flags), since(12, 5))?;
            Ok(Some(Self { raw: Handle(raw), multiprocessors }))
        }
    }

    pub fn as_context(&mut self) -> Result<CUcontext> {
        // SAFETY: `self` keeps the context alive, and no other thread is using it.
        unsafe { get!(cuCtxFromGreenCtx(_, self.raw.0), since(12, 5)) }
    }

    pub fn create_stream(&mut self, priority: i32) -> Result<Handle<CUstream_st>> {
        let flags = CU_STREAM_NON_BLOCKING.0 as _;
        // SAFETY: as above.
        unsafe { get!(cuGreenCtxStreamCreate(_, self.raw.0, flags, priority), since(12, 5)) }
            .map(Handle)
    }
}

#[cfg(cuda_12_5)]
impl Drop for Green {
    fn drop(&mut self) {
        // SAFETY: its streams and events hold it, so none is left, and their work has ended.
        let _ = unsafe { call!(cuGreenCtxDestroy(self.raw.0), since(12, 5)) };
    }
}

/// Older toolkits cannot create one. The private field hides that the type is uninhabited, which
/// would cause dead-code warnings in its users.
#[cfg(not(cuda_12_5))]
#[derive(Debug)]
pub(crate) struct Green {
    never: std::convert::Infallible,
    pub multiprocessors: u32,
}

#[cfg(not(cuda_12_5))]
impl Green {
    pub fn split(_: Device, _: u32, _: u32) -> Result<(Vec<Self>, Option<Self>)> {
        super::needs_toolkit("a partition", 12, 5)
    }

    pub fn as_context(&mut self) -> Result<CUcontext> {
        match self.never {}
    }

    pub fn create_stream(&mut self, _: i32) -> Result<Handle<CUstream_st>> {
        match self.never {}
    }
}
