//! User closures that run in a stream's order, on a thread of the driver.
//!
//! That thread may make no driver call. While a closure runs, `call!` refuses every call, and the
//! release queue takes over whatever the closure drops.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use super::{Epoch, Stream};
use crate::driver::{IN_CALLBACK, lock};
use crate::error::{Error, Result};
use crate::failure::{Cause, Check, FailureSource, QueuedEpoch};
use crate::release::{self, Cost};
use crate::tracking::Work;

/// The driver takes the closure to run it. After an error or a fault, we take it to drop it.
type Slot = Mutex<Option<Box<dyn FnOnce() + Send>>>;

/// The check of one callback.
#[derive(Default)]
struct Panic {
    /// The message of the callback's panic, until it has been taken.
    message: Mutex<Option<String>>,
    epoch: QueuedEpoch,
}

impl Stream {
    /// Runs `callback` on a thread of the driver when the work queued so far has ended. The
    /// stream's later work waits for it. After a kernel's fault it is dropped without being run.
    ///
    /// Inside it, calls that need the driver give [`Error::InCallback`],
    /// and handles that are dropped are freed on a thread of the library. It must not wait for any
    /// device work, future or other callback, nor drop a host view.
    ///
    /// A panic ends the callback, and the stream's next wait gives [`Error::CallbackPanicked`].
    ///
    /// ```
    /// # let stream = cuda_rs::Device::fastest()?.context()?.stream()?;
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// stream.callback(move || sender.send("reached").unwrap())?;
    /// assert_eq!(receiver.recv(), Ok("reached"));
    /// # Ok::<(), cuda_rs::Error>(())
    /// ```
    #[doc(alias("cuStreamAddCallback", "cuLaunchHostFunc"))]
    pub fn callback(&self, callback: impl FnOnce() + Send + 'static) -> Result<()> {
        let panic = Arc::new(Panic::default());
        let catcher = panic.clone();
        let mut function = Some(move || catcher.catch(callback));
        let queue = &mut || self.queue_host_function(function.take().expect("it is queued once"));
        // SAFETY: a host function touches no device memory.
        unsafe { self.submit(Work::Unrecordable { what: "a callback", queue }, &[]) }?;
        panic.epoch.set(self);
        self.log_callback(panic);
        Ok(())
    }

    /// Queues a closure whose panic is not reported. The stream is not being recorded.
    pub(crate) fn queue_host_function(&self, run: impl FnOnce() + Send + 'static) -> Result<()> {
        let _current = self.context().enter()?;
        let slot: Arc<Slot> = Arc::new(Mutex::new(Some(Box::new(run))));
        let data = Arc::into_raw(slot.clone()).cast_mut().cast();
        // SAFETY: the stream is alive, and the driver passes `data` on at most once. It may do so
        // even after an error, so we then drop the closure but leak the `Arc` that it was given.
        let queue = |raw| unsafe { call!(cuLaunchHostFunc(raw, Some(run_callback), data)) };
        if let Err(error) = self.raw().call_exclusive(queue) {
            drop(take(&slot));
            return Err(error);
        }
        self.timeline().work_queued();

        // After a fault the driver never calls a host function, so the closure is dropped here.
        let drop_after_fault = move |outcome: Result<()>| {
            if outcome.is_err_and(|error| error.is_fault()) {
                release::run(Cost::Blocking, move || drop(take(&slot)));
            }
        };
        match self.checkpoint() {
            Ok(end) => end.watch(&release::QUICK, drop_after_fault),
            Err(error) => drop_after_fault(Err(error)),
        }
        Ok(())
    }
}

impl Panic {
    fn catch(&self, callback: impl FnOnce()) {
        let Err(payload) = catch_unwind(AssertUnwindSafe(callback)) else { return };
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or(payload.downcast_ref::<&str>().copied());
        *lock(&self.message) = Some(message.unwrap_or("its payload is not text").into());
    }
}

impl Check for Panic {
    fn take_failures(&self, _: usize) -> Vec<(usize, Cause)> {
        let Some(message) = lock(&self.message).take() else { return Vec::new() };
        vec![(0, Box::new(move || Error::CallbackPanicked { message: message.clone() }))]
    }

    fn queued_epoch(&self, _: usize) -> Option<Epoch> {
        self.epoch.get()
    }

    fn can_damage_input_of(&self, _: &FailureSource) -> bool {
        false
    }
}

fn take(slot: &Slot) -> Option<Box<dyn FnOnce() + Send>> {
    lock(slot).take()
}

/// # Safety
///
/// `data` is from `Stream::queue_host_function`, and is passed once.
unsafe extern "C" fn run_callback(data: *mut c_void) {
    // SAFETY: the caller vouches for it.
    let slot = unsafe { Arc::from_raw(data.cast::<Slot>()) };
    if let Some(function) = take(&slot) {
        run_as_callback(function);
    }
}

/// Runs `function` on the driver's thread, with driver calls refused and a panic caught.
pub(crate) fn run_as_callback(function: impl FnOnce()) {
    IN_CALLBACK.set(true);
    release::catch_panic(function);
    IN_CALLBACK.set(false);
}
