use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use cuda_sys::{CU_STREAM_NON_BLOCKING, CUctx_st, CUstream, CUstream_st};
use once_cell::sync::OnceCell;

use crate::compat::{self, Green};
use crate::device::attribute;
use crate::driver::{Handle, insist, lock};
use crate::error::{Code, Result};
use crate::memory::{RawPool, Staging};
use crate::stream::dropped_after_callbacks;
use crate::types::Device;

/// A device's address space, which owns streams, modules and memory. Clones share it.
///
/// It works on any thread with no bind call, and leaves another library's context current. It ends
/// when the last handle made from it is dropped, and waits for its work then.
#[derive(Clone)]
#[doc(alias = "CUcontext")]
pub struct Context(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    raw: Handle<CUctx_st>,
    device: Device,
    origin: Origin,
    has_pools: bool,
    pool: OnceCell<Arc<RawPool>>,
    staging: Staging,
    /// Green contexts that have no handle left, but may have work.
    retired: Mutex<Vec<Mutex<Green>>>,
    /// The contexts of other devices that may reach this one's memory.
    peers: Mutex<Vec<Weak<Inner>>>,
    /// For frees that wait for several streams, and so may hold up none of them.
    errands: OnceCell<Handle<CUstream_st>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Primary,
    Created,
    Borrowed,
}

impl Device {
    /// The device's primary context, which other CUDA libraries in the process use too.
    #[doc(alias = "cuDevicePrimaryCtxRetain")]
    pub fn context(self) -> Result<Context> {
        static PRIMARY: Mutex<BTreeMap<usize, Weak<Inner>>> = Mutex::new(BTreeMap::new());
        let mut primary = lock(&PRIMARY);
        let slot = primary.entry(self.ordinal()).or_default();
        if let Some(inner) = slot.upgrade() {
            return Ok(Context(inner));
        }
        // SAFETY: the call only writes its output.
        let context =
            self.open(Origin::Primary, || unsafe { get!(cuDevicePrimaryCtxRetain(_, self.raw)) })?;
        *slot = Arc::downgrade(&context.0);
        Ok(context)
    }

    /// A context of its own. Prefer [`context`](Self::context): contexts take turns on the device,
    /// and each call on this kind switches to it and back.
    #[doc(alias = "cuCtxCreate")]
    pub fn create_context(self) -> Result<Context> {
        let context = self.open(Origin::Created, || compat::create_context(self.raw))?;
        // SAFETY: this undoes the push that came with creating it.
        unsafe { get!(cuCtxPopCurrent(_)) }?;
        Ok(context)
    }

    pub(crate) fn open(
        self,
        origin: Origin,
        open: impl Fn() -> Result<*mut CUctx_st>,
    ) -> Result<Context> {
        // A driver from before pools does not know the attribute.
        let has_pools = match self.attribute(attribute::MEMORY_POOLS) {
            Err(error) if error.is(Code::INVALID_VALUE) => false,
            answer => answer?,
        };
        let (raw, (pool, staging, retired, peers, errands)) = (Handle(open()?), Default::default());
        Ok(Context(Arc::new(Inner {
            raw,
            device: self,
            origin,
            has_pools,
            pool,
            staging,
            retired,
            peers,
            errands,
        })))
    }
}

impl Context {
    /// Its device.
    #[inline]
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// Blocks until the work on all its streams has finished.
    #[doc(alias = "cuCtxSynchronize")]
    pub fn synchronize(&self) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the call asks only for a current context.
        unsafe { call!(cuCtxSynchronize()) }
    }

    /// The bytes of device memory that no process is using. An allocation may not get them all, and
    /// what a [`Pool`](crate::Pool) keeps for reuse counts as used.
    #[doc(alias = "cuMemGetInfo")]
    pub fn free_memory(&self) -> Result<usize> {
        let _current = self.enter()?;
        // SAFETY: the call only writes its outputs.
        unsafe { get!(cuMemGetInfo(_, &mut 0)) }
    }

    /// Makes the context current while the result lives.
    #[inline(always)]
    pub(crate) fn enter(&self) -> Result<Current> {
        self.0.enter()
    }

    pub(crate) fn raw(&self) -> *mut CUctx_st {
        self.0.raw.0
    }

    pub(crate) fn is_primary(&self) -> bool {
        self.0.origin == Origin::Primary
    }

    pub(crate) fn is_borrowed(&self) -> bool {
        self.0.origin == Origin::Borrowed
    }

    pub(crate) fn retired(&self) -> MutexGuard<'_, Vec<Mutex<Green>>> {
        lock(&self.0.retired)
    }

    #[inline]
    pub(crate) fn has_pools(&self) -> bool {
        self.0.has_pools
    }

    #[inline]
    pub(crate) fn own_pool(&self) -> &OnceCell<Arc<RawPool>> {
        &self.0.pool
    }

    pub(crate) fn staging(&self) -> &Staging {
        &self.0.staging
    }

    pub(crate) fn is_open_to(&self, peer: &Self) -> bool {
        lock(&self.0.peers).iter().any(|known| known.as_ptr() == Arc::as_ptr(&peer.0))
    }

    pub(crate) fn open_to(&self, peer: &Self) {
        let mut peers = lock(&self.0.peers);
        peers.retain(|known| known.strong_count() > 0 && known.as_ptr() != Arc::as_ptr(&peer.0));
        peers.push(Arc::downgrade(&peer.0));
    }

    pub(crate) fn errands(&self) -> Result<CUstream> {
        self.0.errands.get_or_try_init(|| self.create_raw_stream(0)).map(|stream| stream.0)
    }

    pub(crate) fn create_raw_stream(&self, priority: i32) -> Result<Handle<CUstream_st>> {
        let _current = self.enter()?;
        // SAFETY: the call only writes its output.
        unsafe { get!(cuStreamCreateWithPriority(_, CU_STREAM_NON_BLOCKING.0 as _, priority)) }
            .map(Handle)
    }
}

dropped_after_callbacks!(impl for Context, |context| context.0);

impl PartialEq for Context {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Context {}

/// Puts back the context that was current before.
#[must_use]
pub(crate) struct Current {
    pushed: bool,
    _this_thread: PhantomData<*const ()>,
}

impl Inner {
    #[inline(always)]
    fn enter(&self) -> Result<Current> {
        // SAFETY: the call only writes its output.
        let current = unsafe { get!(cuCtxGetCurrent(_)) }?;
        let pushed = current != self.raw.0 && self.replace(current)?;
        Ok(Current { pushed, _this_thread: PhantomData })
    }

    /// Makes the context current, and tells whether that has to be undone.
    #[inline(never)]
    fn replace(&self, current: *mut CUctx_st) -> Result<bool> {
        // SAFETY: `self` keeps the context alive.
        unsafe {
            if current.is_null() && self.origin == Origin::Primary {
                // A primary context's handle stays valid for good, so it can be left current.
                call!(cuCtxSetCurrent(self.raw.0)).map(|()| false)
            } else {
                call!(cuCtxPushCurrent(self.raw.0)).map(|()| true)
            }
        }
    }
}

impl Drop for Current {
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

impl Drop for Inner {
    fn drop(&mut self) {
        if let Ok(_current) = insist(|| self.enter()) {
            // SAFETY: nothing else holds the stream. The wait lets queued frees take effect.
            unsafe {
                let _ = call!(cuCtxSynchronize());
                let _ = self.errands.get().map(|stream| call!(cuStreamDestroy(stream.0)));
            }
            self.staging.close();
        } else {
            std::mem::forget(std::mem::take(&mut self.staging));
        }
        self.pool.take();
        lock(&self.retired).clear();
        // SAFETY: every handle made from the context holds it, so none is left.
        let _ = unsafe {
            match self.origin {
                Origin::Primary => call!(cuDevicePrimaryCtxRelease(self.device.raw)),
                Origin::Created => call!(cuCtxDestroy(self.raw.0)),
                Origin::Borrowed => Ok(()),
            }
        };
    }
}

impl std::fmt::Debug for Context {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Context")
            .field("device", &self.device().ordinal())
            .field("origin", &self.0.origin)
            .finish_non_exhaustive()
    }
}
