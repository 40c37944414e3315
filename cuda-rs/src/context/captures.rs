//! Keeps our stream captures and our context-wide waits apart, because such a wait spoils every
//! capture in its context.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};

use cuda_sys::CUcontext;

use crate::driver::lock;
use crate::error::{Error, Result};
use crate::release::{IN_CAPTURE, catch_panic};

/// Admits any number of captures, or any number of waits. Captures go first.
#[derive(Default)]
pub(crate) struct Captures {
    counts: Mutex<Counts>,
    changed: Condvar,
}

#[derive(Default)]
struct Counts {
    /// The captures that are open, or about to be.
    captures: usize,
    waits: usize,
}

/// Keeps context-wide waits from starting while it lives.
pub(crate) struct CaptureGuard<'a> {
    captures: &'a Captures,
    was_in_capture: bool,
    _not_send: PhantomData<*const ()>,
}

impl Captures {
    /// Those of a driver context. It can have several `Context`s: it may have been adopted twice, or
    /// a dropped one may still have a module to unload.
    pub fn of(context: CUcontext) -> Arc<Self> {
        static ALL: Mutex<BTreeMap<usize, Weak<Captures>>> = Mutex::new(BTreeMap::new());
        let mut all = lock(&ALL);
        all.retain(|_, captures| captures.strong_count() > 0);
        let slot = all.entry(context.addr()).or_default();
        let captures = slot.upgrade().unwrap_or_default();
        *slot = Arc::downgrade(&captures);
        captures
    }

    /// Blocks until the waits that are under way have ended.
    pub fn begin(&self) -> CaptureGuard<'_> {
        let mut counts = lock(&self.counts);
        counts.captures += 1;
        drop(self.changed.wait_while(counts, |counts| counts.waits > 0));
        let was_in_capture = IN_CAPTURE.replace(true);
        CaptureGuard { captures: self, was_in_capture, _not_send: PhantomData }
    }

    /// Waits for the context, which must be current, once no capture is open.
    pub fn synchronize(&self) -> Result<()> {
        self.synchronize_and(|| ())
    }

    /// Like `synchronize`. If that succeeds, `then` runs before any capture begins.
    pub fn synchronize_and(&self, then: impl FnOnce()) -> Result<()> {
        require!(!IN_CAPTURE.get(), Error::not_recordable("a wait for a whole context"));
        let counts = self.changed.wait_while(lock(&self.counts), |counts| counts.captures > 0);
        let mut counts = counts.unwrap_or_else(PoisonError::into_inner);
        counts.waits += 1;
        drop(counts);
        // SAFETY: the call asks only for a current context.
        let result = unsafe { call!(cuCtxSynchronize()) };
        if result.is_ok() {
            catch_panic(then);
        }
        lock(&self.counts).waits -= 1;
        self.changed.notify_all();
        result
    }
}

impl Drop for CaptureGuard<'_> {
    fn drop(&mut self) {
        IN_CAPTURE.set(self.was_in_capture);
        lock(&self.captures.counts).captures -= 1;
        self.captures.changed.notify_all();
    }
}
