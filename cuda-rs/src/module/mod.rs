mod global;

use std::collections::HashMap;
use std::ffi::c_void;
use std::path::Path;
use std::sync::{Arc, Mutex};

use cuda_sys::{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CUmod_st, CUmodule};
pub use global::Global;

use crate::driver::{Handle, insist, text_in};
use crate::image::{self, Image, Signatures, Slot};
use crate::memory::Allocation;
use crate::{Context, Error, Result};

/// Device code that is loaded into a context. Clones share it.
///
/// It is unloaded with the last of its kernels and globals, which waits for all the context's work.
#[derive(Clone, Debug)]
#[doc(alias = "CUmodule")]
pub struct Module(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    raw: Handle<CUmod_st>,
    context: Context,
    signatures: Signatures,
    /// Each global that has been looked up, by address. It is `None` while a handle has it.
    globals: Mutex<HashMap<u64, Option<Allocation>>>,
}

impl Context {
    /// Loads PTX, which the driver compiles for the device.
    ///
    /// The text may be as any editor saves it: with a byte-order mark, in UTF-16, or with accents.
    #[doc(alias("cuModuleLoadData", "cuModuleLoadDataEx"))]
    pub fn load_ptx(&self, ptx: impl AsRef<[u8]>) -> Result<Module> {
        let image = Image::ptx(ptx.as_ref())?;
        // SAFETY: the driver takes text that starts as this does for PTX, which it checks.
        unsafe { self.load(image) }
    }

    /// Loads a cubin, a fatbin or PTX.
    ///
    /// # Safety
    ///
    /// A cubin or fatbin is what a compiler wrote. Its extents are checked, but the driver trusts
    /// the rest, as the system's loader trusts a shared library.
    #[doc(alias = "cuModuleLoadFatBinary")]
    pub unsafe fn load_image(&self, image: &[u8]) -> Result<Module> {
        // SAFETY: the caller vouches for the image.
        unsafe { self.load(Image::new(image)?) }
    }

    /// Loads a file that holds a cubin, a fatbin or PTX.
    ///
    /// # Safety
    ///
    /// As for [`load_image`](Self::load_image).
    #[doc(alias = "cuModuleLoad")]
    pub unsafe fn load_file(&self, path: impl AsRef<Path>) -> Result<Module> {
        // SAFETY: the caller vouches for the image.
        unsafe { self.load_image(&image::read(path.as_ref())?) }
    }

    /// # Safety
    ///
    /// The image is PTX, or what a compiler wrote.
    unsafe fn load(&self, image: Image) -> Result<Module> {
        let signatures = image.signatures(self.device().compute_capability()?);
        let _current = self.enter()?;
        let mut log = vec![0u8; 16 << 10];
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), log.len() as *mut c_void];
        let (options, values) = (options.as_mut_ptr(), values.as_mut_ptr());
        // SAFETY: the image is aligned, whole and NUL-terminated, and the log has the size given.
        let raw = match unsafe { get!(cuModuleLoadDataEx(_, image.as_ptr(), 2, options, values)) } {
            Err(Error::Driver { code, .. }) => {
                return Err(Error::Load { code, log: text_in(&log).trim().into() });
            }
            other => Handle(other?),
        };
        let (context, globals) = (self.clone(), Mutex::default());
        Ok(Module(Arc::new(Inner { raw, context, signatures, globals })))
    }
}

impl Module {
    /// Its context.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    pub(crate) fn raw(&self) -> CUmodule {
        self.0.raw.0
    }

    /// A kernel's parameters, if they could be read from the image.
    pub(crate) fn signature(&self, kernel: &str) -> Option<&[Slot]> {
        self.0.signatures.get(kernel.as_bytes()).map(Vec::as_slice)
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        if let Ok(_current) =
            insist(|| self.context.synchronize().and_then(|()| self.context.enter()))
        {
            // SAFETY: no kernel or global of the module is left, and no work on one.
            let _ = unsafe { call!(cuModuleUnload(self.raw.0)) };
        }
    }
}
