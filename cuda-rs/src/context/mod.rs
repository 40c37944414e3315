//! Contexts, and the ownership of the driver objects that belong to one.

mod captures;
mod limits;
mod owned;
mod peer;
mod pool;
mod pool_limit;
mod profile;
mod raw;

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};

pub(crate) use captures::Captures;
use cuda_sys::CUcontext;
pub use limits::Limit;
use once_cell::sync::OnceCell;
use owned::Destroy;
pub(crate) use owned::Owned;
pub(crate) use pool::RawPool;
pub(crate) use pool_limit::PoolLimit;
pub(crate) use raw::{ContextKind, CurrentGuard, RawContext};

use crate::compat;
use crate::device::attribute;
use crate::driver::{Handle, is_forked, lock, retry_once};
use crate::error::{Code, Error, Result};
use crate::release::{self, Cost, QueuedHandle};
use crate::types::Device;

/// A device's address space, which owns streams, modules and memory. Clones share it.
///
/// It works on any thread with no bind call, and leaves another library's context current. It ends
/// when the last handle made from it is dropped, and that drop blocks until its work has ended.
#[derive(Clone)]
#[doc(alias = "CUcontext")]
pub struct Context(Arc<Inner>);

struct Inner {
    raw: Arc<RawContext>,
    has_pools: bool,
    pool: OnceCell<Arc<RawPool>>,
    /// The contexts of other devices that may access this one's memory.
    peers: Mutex<Vec<Weak<Inner>>>,
    extensions: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
}

impl Device {
    /// The device's primary context, which other CUDA libraries in the process use too.
    ///
    /// # Errors
    ///
    /// [`Code::DEVICE_UNAVAILABLE`] if the device's compute mode keeps this process out.
    #[doc(alias = "cuDevicePrimaryCtxRetain")]
    pub fn context(self) -> Result<Context> {
        static PRIMARY: Mutex<BTreeMap<usize, Weak<Inner>>> = Mutex::new(BTreeMap::new());
        let known = lock(&PRIMARY).get(&self.ordinal()).and_then(Weak::upgrade);
        // SAFETY: the call only writes its output.
        let retain = || unsafe { get!(cuDevicePrimaryCtxRetain(_, self.raw)) };
        let ours =
            known.map_or_else(|| self.open(ContextKind::Primary, retain), |it| Ok(Context(it)))?;
        // Retaining is slow, so it is done without the lock, and another thread may have been
        // first.
        let mut primary = lock(&PRIMARY);
        let slot = primary.entry(self.ordinal()).or_default();
        let first = slot.upgrade().unwrap_or_else(|| ours.0.clone());
        *slot = Arc::downgrade(&first);
        Ok(Context(first))
    }

    /// A new context. Prefer [`context`](Self::context): the device runs one context at a time, and
    /// each call on a created context has to push and pop it.
    ///
    /// # Errors
    ///
    /// As for [`context`](Self::context).
    #[doc(alias = "cuCtxCreate")]
    pub fn create_context(self) -> Result<Context> {
        let context = self.open(ContextKind::Created, || compat::create_context(self.raw))?;
        // SAFETY: this undoes the push that came with creating it.
        unsafe { get!(cuCtxPopCurrent(_)) }?;
        Ok(context)
    }

    /// Wraps the handle that `open` returns.
    pub(crate) fn open(
        self,
        kind: ContextKind,
        open: impl Fn() -> Result<CUcontext>,
    ) -> Result<Context> {
        // A driver from before pools does not know the attribute.
        let has_pools = match self.attribute(attribute::MEMORY_POOLS) {
            Err(error) if error.is(Code::INVALID_VALUE) => false,
            answer => answer?,
        };
        let (handle, captures) = (Handle(open()?), Default::default());
        let raw = Arc::new(RawContext { handle, device: self, kind, captures });
        let (pool, peers, extensions) = Default::default();
        Ok(Context(Arc::new(Inner { raw, has_pools, pool, peers, extensions })))
    }
}

impl Context {
    /// Its device.
    pub fn device(&self) -> Device {
        self.0.raw.device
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
    pub(crate) fn enter(&self) -> Result<CurrentGuard> {
        self.0.raw.enter()
    }

    pub(crate) fn raw(&self) -> &Arc<RawContext> {
        &self.0.raw
    }

    pub(crate) fn handle(&self) -> CUcontext {
        self.0.raw.handle.0
    }

    /// See [`RawContext::own`].
    pub(crate) fn own<T: Send>(&self, raw: T, cost: Cost, destroy: Destroy<T>) -> Owned<T> {
        self.0.raw.own(raw, cost, destroy)
    }

    pub(crate) fn has_pools(&self) -> bool {
        self.0.has_pools
    }

    /// The pool that allocations come from by default. It is created on first use.
    #[inline]
    pub(crate) fn default_pool(&self) -> Result<&Arc<RawPool>> {
        self.0.pool.get_or_try_init(|| RawPool::new(self, None))
    }

    /// State that a later layer keeps for each context: one value of each type, created on first
    /// use. It is dropped after the context's last synchronisation, and must not hold a `Context`.
    pub(crate) fn extension<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.extension_with(T::default)
    }

    /// As `extension`. If threads race to create the value, all but one of theirs are dropped.
    pub(crate) fn extension_with<T: Send + Sync + 'static>(
        &self,
        create: impl Fn() -> T,
    ) -> Arc<T> {
        let find = |all: &[Arc<dyn Any + Send + Sync>]| {
            all.iter().find(|it| it.is::<T>()).and_then(|it| it.clone().downcast().ok())
        };
        let known = find(&lock(&self.0.extensions));
        known.unwrap_or_else(|| {
            let (new, mut all) = (Arc::new(create()), lock(&self.0.extensions));
            find(&all).unwrap_or_else(|| {
                all.push(new.clone());
                new.clone()
            })
        })
    }

    /// Drops `value`, and then this handle, without blocking. The exception is a borrowed context,
    /// whose owner may destroy it as soon as our handles have been dropped.
    pub(crate) fn drop_later<T>(self, value: T) {
        match self.0.raw.kind {
            ContextKind::Borrowed => drop((value, self)),
            _ => release::without_blocking(|| drop((value, self))),
        }
    }

    /// This handle, for a queued release to hold. An exit does not count it as the program's.
    pub(crate) fn for_release_queue(self) -> (Self, QueuedHandle) {
        let weak = Arc::downgrade(&self.0);
        (self, QueuedHandle::new(weak))
    }

    /// The error for something of this context that was given to a stream of `other`.
    #[cold]
    pub(crate) fn out_of_reach(&self, what: &str, other: &Self) -> Error {
        let (owner, device) = (self.device().ordinal(), other.device().ordinal());
        let what = match owner == device {
            true => format!("{what} of another context on device {owner}"),
            false => format!("{what} of device {owner}, as it is on device {device}"),
        };
        Error::Unreachable { what }
    }
}

impl PartialEq for Context {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Context {}

impl Drop for Inner {
    fn drop(&mut self) {
        let raw = self.raw.clone();
        let parts = (std::mem::take(&mut self.extensions), self.pool.take());
        // A wait on a thread of the program is the program's to join, or to abandon by exiting.
        let is_queued = !release::may_wait_for_context() && !is_forked();
        let delays_exit = is_queued.then(|| QueuedHandle::new(Weak::<Self>::new()));
        release::run(Cost::ContextWait, move || {
            let _ = retry_once(|| raw.synchronize());
            // Dropped streams have left events in the release queue, which hold `raw`.
            release::flush();
            drop(parts);
            drop(delays_exit);
        });
    }
}

impl_debug!(Context, |context| device: context.device().ordinal(), kind: context.raw().kind);
