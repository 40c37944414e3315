//! Drops that may wait for the device, on behalf of a thread that must not.

use std::mem::ManuallyDrop;
use std::sync::RwLock;
use std::thread;

/// Each drop reads it, and the process's exit writes it.
static DROPS: RwLock<()> = RwLock::new(());

/// Has the exit wait for drops. This comes after the driver's start, and before the exit can begin.
pub(super) fn watch_exit() {
    #[cfg(unix)]
    exit::watch();
}

/// Runs what may drop handles on a thread of ours, unless the process is exiting.
pub(super) fn before_exit(drops: impl FnOnce()) {
    let _under_way = DROPS.read();
    drops();
}

/// Drops `value` on a thread of its own. With no thread to be had, it leaks.
pub(super) fn drop_elsewhere(value: impl Send + 'static) {
    watch_exit();
    let kept = ManuallyDrop::new(value);
    let end = move || before_exit(|| drop(ManuallyDrop::into_inner(kept)));
    let _ = thread::Builder::new().name("cuda-rs drop".into()).spawn(end);
}

/// The driver takes itself apart at exit, and a user cannot join these threads before that. Windows
/// ends them first.
#[cfg(unix)]
mod exit {
    use std::sync::Once;
    use std::time::{Duration, Instant};

    /// A drop may be waiting for a kernel that never ends.
    const PATIENCE: Duration = Duration::from_secs(5);

    pub fn watch() {
        static WATCHING: Once = Once::new();
        // SAFETY: the handler does not unwind. It runs before the driver's, which came earlier.
        WATCHING.call_once(|| _ = unsafe { libc::atexit(end_drops) });
    }

    /// Lets the drops that have begun end, and no more begin.
    extern "C" fn end_drops() {
        // A forked child has none of the threads, and a callback would hold up their work.
        if crate::driver::permit("exit").is_err() {
            return;
        }
        let start = Instant::now();
        while super::DROPS.try_write().map(std::mem::forget).is_err() && start.elapsed() < PATIENCE
        {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
