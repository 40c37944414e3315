//! What a wrapper of another library needs besides loans: creating and destroying its handles.

use crate::context::Context;
use crate::error::Result;
use crate::release::{self, Cost};

impl Context {
    /// Runs `calls` with this context current, as a library expects when it creates a handle.
    ///
    /// ```
    /// use cuda_rs::AsRaw;
    /// # let gpu = cuda_rs::Device::fastest()?.context()?;
    /// let mut current = std::ptr::null_mut();
    /// // SAFETY: the call only writes its output.
    /// gpu.with_current(|| unsafe { cuda_sys::cuCtxGetCurrent(&mut current) })?;
    /// assert_eq!(current, gpu.as_raw());
    /// # Ok::<(), cuda_rs::Error>(())
    /// ```
    pub fn with_current<R>(&self, calls: impl FnOnce() -> R) -> Result<R> {
        let _current = self.enter()?;
        Ok(calls())
    }

    /// Blocks until the context's work has ended, and runs `destroy` with the context current. Call
    /// it from the `Drop` of a library's handle.
    ///
    /// `destroy` may itself wait for the context, as `cublasDestroy` does, and spoils no recording.
    /// In a callback, in a recorded loan or under `drop_later`, all this happens later, on a thread
    /// of the library. After a fault or a fork, `destroy` is leaked without being run.
    pub fn destroy_when_idle(&self, destroy: impl FnOnce() + Send + 'static) {
        let context = self.clone();
        let destroy = std::mem::ManuallyDrop::new(destroy);
        release::run(Cost::ContextWait, move || {
            let destroy = || std::mem::ManuallyDrop::into_inner(destroy)();
            let _ = context.with_current(|| context.raw().captures.synchronize_and(destroy));
        });
    }
}
