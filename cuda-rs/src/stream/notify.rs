//! What happens when the driver calls us back.
//!
//! A driver's callback may make no CUDA call, and a waker or a drop can. So a future's callback
//! only signals a thread of ours, and in a user's callback our calls fail and our drops are put
//! off.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread;

use cuda_sys::{CUresult, CUstream};
use once_cell::sync::OnceCell;

use super::Queue;
use super::elsewhere::{before_exit, drop_elsewhere, watch_exit};
use crate::driver::lock;
use crate::error::{Error, Result};

type Callback = Box<dyn FnOnce(CUresult) + Send>;
pub(super) type Errand = Box<dyn FnOnce() + Send>;

thread_local! {
    static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
    static PUT_OFF: RefCell<Vec<Box<dyn Any + Send>>> = const { RefCell::new(Vec::new()) };
}

#[inline]
pub(crate) fn in_callback() -> bool {
    IN_CALLBACK.get()
}

/// Gives a handle's `Drop`, if that runs in a callback, a clone that outlives the callback.
macro_rules! dropped_after_callbacks {
    (impl $(<$generic:ident>)? for $handle:ty, |$this:ident| $shared:expr) => {
        impl $(<$generic>)? Drop for $handle {
            #[inline]
            fn drop(&mut self) {
                let $this = &*self;
                crate::stream::put_off(&$shared);
            }
        }
    };
}
pub(crate) use dropped_after_callbacks;

#[inline]
pub(crate) fn put_off(shared: &(impl Clone + Send + 'static)) {
    if in_callback() {
        keep(Box::new(shared.clone()));
    }
}

#[cold]
fn keep(value: Box<dyn Any + Send>) {
    PUT_OFF.with_borrow_mut(|kept| kept.push(value));
}

/// The thread that wakes futures. It starts on first use, and sleeps between errands.
pub(super) fn notifier() -> Result<&'static Sender<Errand>> {
    static NOTIFIER: OnceCell<Sender<Errand>> = OnceCell::new();
    NOTIFIER.get_or_try_init(|| {
        let (sender, errands) = channel::<Errand>();
        // One waker's panic must not leave all other futures asleep.
        let serve = move || errands.into_iter().for_each(|errand| before_exit(|| quietly(errand)));
        let started = thread::Builder::new().name("cuda-rs wakers".into()).spawn(serve);
        started.map(|_| sender).map_err(|error| Error::NoThread { error })
    })
}

/// The panic hook has had its say, and the payload's own `Drop` could panic again.
fn quietly(run: impl FnOnce()) {
    catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(std::mem::forget);
}

impl Queue {
    /// Has the driver call `callback` once, after the work so far or after a fault.
    pub(super) fn call_back(&self, callback: Callback) -> Result<()> {
        let _current = self.context.enter()?;
        watch_exit();
        let callback = Arc::new(Mutex::new(Some(callback)));
        let data = Arc::into_raw(callback.clone()).cast_mut().cast();
        // SAFETY: the stream is alive, and the driver passes `data` on once at most. As it may do
        // so even after an error, that takes back only the closure.
        self.call(true, |raw| unsafe {
            call!(cuStreamAddCallback(raw, Some(called_back), data, 0))
        })
        .inspect_err(|_| drop(take(&callback)))
    }
}

fn take(callback: &Mutex<Option<Callback>>) -> Option<Callback> {
    lock(callback).take()
}

/// # Safety
///
/// `data` is from `call_back`, and is passed once.
unsafe extern "C" fn called_back(_: CUstream, status: CUresult, data: *mut c_void) {
    // SAFETY: the caller vouches for it.
    let callback = unsafe { Arc::from_raw(data.cast()) };
    let Some(callback) = take(&callback) else { return };
    IN_CALLBACK.set(true);
    quietly(|| callback(status));
    IN_CALLBACK.set(false);

    let kept = PUT_OFF.take();
    if !kept.is_empty() {
        drop_elsewhere(kept);
    }
}
