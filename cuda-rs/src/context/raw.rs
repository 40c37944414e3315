//! The bare handle of a context, and making it current.

use std::marker::PhantomData;
use std::sync::Arc;

use cuda_sys::{CUcontext, CUctx_st};

use super::captures::Captures;
use crate::driver::Handle;
use crate::error::Result;
use crate::release::{self, Cost};
use crate::types::Device;

/// A driver context, which is destroyed or released with this value.
///
/// The library's own driver objects hold this, not a [`Context`](super::Context), so that they do
/// not delay the wait that dropping the last `Context` promises.
pub(crate) struct RawContext {
    pub(super) handle: Handle<CUctx_st>,
    pub device: Device,
    pub kind: ContextKind,
    pub captures: Arc<Captures>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ContextKind {
    Primary,
    Created,
    /// Another library destroys it.
    Borrowed,
}

/// Restores the context that was current before [`RawContext::enter`].
#[must_use]
pub(crate) struct CurrentGuard {
    pushed: bool,
    _not_send: PhantomData<*const ()>,
}

impl RawContext {
    /// Makes the context current while the result lives.
    #[inline(always)]
    pub fn enter(&self) -> Result<CurrentGuard> {
        // SAFETY: the call only writes its output.
        let current = unsafe { get!(cuCtxGetCurrent(_)) }?;
        let pushed = current != self.handle.0 && self.replace(current)?;
        Ok(CurrentGuard { pushed, _not_send: PhantomData })
    }

    /// Makes the context current, and returns whether it has to be popped.
    #[inline(never)]
    fn replace(&self, current: CUcontext) -> Result<bool> {
        // SAFETY: `self` keeps the context alive.
        unsafe {
            if current.is_null() && self.kind == ContextKind::Primary {
                // A primary context's handle never becomes invalid, so it can be left current.
                call!(cuCtxSetCurrent(self.handle.0)).map(|()| false)
            } else {
                call!(cuCtxPushCurrent(self.handle.0)).map(|()| true)
            }
        }
    }

    pub fn synchronize(&self) -> Result<()> {
        let _current = self.enter()?;
        self.captures.synchronize()
    }
}

impl Drop for CurrentGuard {
    #[inline]
    fn drop(&mut self) {
        if self.pushed {
            pop();
        }
    }
}

#[inline(never)]
fn pop() {
    // SAFETY: this undoes the push in `enter`, on the same thread.
    let _ = unsafe { get!(cuCtxPopCurrent(_)) };
}

impl Drop for RawContext {
    fn drop(&mut self) {
        let Self { device, kind, .. } = *self;
        let handle = Handle(self.handle.0);
        // SAFETY: every object of the context holds this value, so none is left.
        release::run(Cost::ContextWait, move || unsafe {
            let _ = match kind {
                ContextKind::Primary => call!(cuDevicePrimaryCtxRelease(device.raw)),
                ContextKind::Created => call!(cuCtxDestroy(handle.get())),
                ContextKind::Borrowed => Ok(()),
            };
        });
    }
}
