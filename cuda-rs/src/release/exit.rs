//! Keeps the library's threads out of the driver while the process exits.
//!
//! The driver tears itself down in an exit handler, and a user cannot join these threads before
//! that. Windows needs none of this, as it ends all other threads first.

use std::sync::RwLock;

/// The library's threads hold it for reading while they work. The exit takes it for good.
static RUNNING: RwLock<()> = RwLock::new(());

/// Runs `work`, or blocks for ever if the process is exiting.
pub(super) fn unless_exiting<T>(work: impl FnOnce() -> T) -> T {
    let _delays_exit = RUNNING.read();
    work()
}

/// Call it after the driver has been initialised, so that our handler runs before the driver's.
pub(super) fn install_handler() {
    #[cfg(unix)]
    {
        static INSTALLED: std::sync::Once = std::sync::Once::new();
        // SAFETY: the handler does not unwind.
        INSTALLED.call_once(|| _ = unsafe { libc::atexit(stop_threads) });
    }
}

/// Lets the releases that have begun end, and no more begin. It gives up after 5 seconds, as a
/// release may be waiting for a kernel that never ends.
#[cfg(unix)]
extern "C" fn stop_threads() {
    // A forked child has none of the threads, and a callback would block the work they wait for.
    if crate::driver::permit("exit").is_ok() {
        let start = std::time::Instant::now();
        while RUNNING.try_write().map(std::mem::forget).is_err() && start.elapsed().as_secs() < 5 {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
    }
}
