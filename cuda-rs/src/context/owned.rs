//! An owning wrapper for a context's driver objects, which share its `Drop`.

use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::Arc;

use super::RawContext;
use crate::driver::retry_once;
use crate::error::Result;
use crate::release::{self, Cost};

pub(super) type Destroy<T> = fn(&T) -> Result<()>;

/// A driver object, which keeps its context alive and is destroyed through `release::run`.
///
/// If destroying it fails, the `T` is leaked with all that it holds.
pub(crate) struct Owned<T: Send + 'static> {
    parts: ManuallyDrop<(T, Arc<RawContext>)>,
    cost: Cost,
    destroy: Destroy<T>,
}

impl RawContext {
    /// Takes ownership of an object of this context. `destroy` is called at most once, after the
    /// result has been dropped, with the context current. That may be on another thread.
    pub fn own<T: Send>(self: &Arc<Self>, raw: T, cost: Cost, destroy: Destroy<T>) -> Owned<T> {
        Owned { parts: ManuallyDrop::new((raw, self.clone())), cost, destroy }
    }
}

impl<T: Send> Owned<T> {
    pub fn context(&self) -> &Arc<RawContext> {
        &self.parts.1
    }
}

impl<T: Send> Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.parts.0
    }
}

impl<T: Send> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let (object, context) = unsafe { ManuallyDrop::take(&mut self.parts) };
        let destroy = self.destroy;
        release::run(self.cost, move || {
            let destroyed = match retry_once(|| context.enter()) {
                Ok(_current) => destroy(&object),
                Err(error) => Err(error),
            };
            if destroyed.is_err() {
                std::mem::forget(object);
                return;
            }
            drop(object);
        });
    }
}

impl<T: Send> std::fmt::Debug for Owned<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("..")
    }
}
