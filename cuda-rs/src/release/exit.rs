//! Finishes the queued releases when the process exits, and then keeps the library's threads out of
//! the driver.
//!
//! A queued release can hold a user's value, whose drop has effects, and a handle of its context,
//! which puts off the context's last synchronisation: the one that runs the remaining callbacks and
//! writes out the kernels' `printf` output. Each callback has an entry in the queue too.
//!
//! The driver tears itself down in an exit handler, and a user cannot join our threads before that.
//! Windows ends all other threads first, and has no handler here.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Mutex, RwLock, Weak};

use crate::driver::lock;

/// The library's threads hold it for reading while they work. The exit takes it for good.
static RUNNING: RwLock<()> = RwLock::new(());

/// Each entry of the release queue holds a clone until it has run. An exit waits for the clones.
pub(super) static UNFINISHED: LazyLock<Arc<()>> = LazyLock::new(Arc::default);

/// The contexts that have a [`QueuedHandle`], by address.
static QUEUED_HANDLES: Mutex<BTreeMap<usize, Handles>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// Whether this thread holds `RUNNING`.
    static IS_RUNNING: Cell<bool> = const { Cell::new(false) };
}

struct Handles {
    #[cfg_attr(not(unix), allow(dead_code, reason = "only the exit handler reads it"))]
    context: Weak<dyn Send + Sync>,
    /// How many of the context's handles the release queue holds.
    queued: usize,
}

/// Stands for a handle of a context that the release queue holds, or for the context's queued end.
///
/// If a context has no other handles, the program has dropped its last one, and that drop would
/// have waited for the context with no time limit. So the exit does.
pub(crate) struct QueuedHandle {
    address: usize,
}

impl QueuedHandle {
    pub fn new(context: Weak<dyn Send + Sync>) -> Self {
        let address = context.as_ptr().addr();
        let mut all = lock(&QUEUED_HANDLES);
        all.entry(address).or_insert(Handles { context, queued: 0 }).queued += 1;
        Self { address }
    }
}

impl Drop for QueuedHandle {
    fn drop(&mut self) {
        let mut all = lock(&QUEUED_HANDLES);
        let Some(handles) = all.get_mut(&self.address) else { return };
        handles.queued -= 1;
        if handles.queued == 0 {
            all.remove(&self.address);
        }
    }
}

/// Runs `work`, or blocks for ever if the process is exiting.
pub(super) fn unless_exiting<T>(work: impl FnOnce() -> T) -> T {
    let _delays_exit = RUNNING.read();
    IS_RUNNING.set(true);
    let result = work();
    IS_RUNNING.set(false);
    result
}

/// Call it after the driver has been initialised, so that our handler runs before the driver's.
pub(super) fn install_handler() {
    #[cfg(unix)]
    {
        static INSTALLED: std::sync::Once = std::sync::Once::new();
        // SAFETY: the handler does not unwind.
        INSTALLED.call_once(|| _ = unsafe { libc::atexit(handler::at_exit) });
    }
}

#[cfg(unix)]
mod handler {
    use std::thread::sleep;
    use std::time::{Duration, Instant};

    use super::{Arc, IS_RUNNING, QUEUED_HANDLES, RUNNING, UNFINISHED, lock};

    /// The limit of each of the two waits. A program that exits with its handles alive may be
    /// fleeing a kernel that never ends.
    const PATIENCE: Duration = Duration::from_secs(5);

    const POLL: Duration = Duration::from_millis(1);

    pub extern "C" fn at_exit() {
        // A forked child has none of the threads, and a callback would block the work they wait for.
        if crate::driver::permit("exit").is_err() {
            return;
        }
        // A release that exits would wait for itself.
        if !IS_RUNNING.get() {
            finish_releases();
        }
        stop_threads();
    }

    fn finish_releases() {
        let mut start = Instant::now();
        while Arc::strong_count(&UNFINISHED) > 1 && start.elapsed() < PATIENCE {
            sleep(POLL);
            if is_any_context_dropped() {
                start = Instant::now();
            }
        }
    }

    /// Whether the program has dropped all its handles of a context that has not ended yet.
    fn is_any_context_dropped() -> bool {
        let all = lock(&QUEUED_HANDLES);
        all.values().any(|handles| handles.context.strong_count() <= handles.queued)
    }

    /// Lets the releases that have begun end, and no more begin.
    fn stop_threads() {
        let start = Instant::now();
        while start.elapsed() < PATIENCE {
            if let Ok(for_good) = RUNNING.try_write() {
                return std::mem::forget(for_good);
            }
            sleep(POLL);
        }
    }
}
