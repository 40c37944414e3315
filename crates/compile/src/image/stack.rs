//! A stack that holds the recursion of NVIDIA's compilers, within `cuda_ptx::driver_limits`.

use std::panic::resume_unwind;
use std::thread;

/// Only the pages that are touched use memory.
const STACK_BYTES: usize = 512 << 20;

/// Runs `work` on a new thread with a 512 MiB stack, and blocks until it returns. Everything that
/// compiles C++, IR or PTX needs this: a few thousand `else if`s overflow a default stack.
///
/// The thread inherits no thread-local state, such as the current context. If the system refuses
/// the thread, `work` runs on the caller's stack, which is enough for ordinary code.
pub fn with_large_stack<T: Send>(work: impl Fn() -> T + Sync) -> T {
    beside(work, || ()).0
}

/// Runs `work` as [`with_large_stack`] does, and meanwhile `other` on this thread.
pub(crate) fn beside<T: Send, U>(work: impl Fn() -> T + Sync, other: impl FnOnce() -> U) -> (T, U) {
    thread::scope(|scope| {
        let builder = thread::Builder::new().name("cuda-rs compile".into()).stack_size(STACK_BYTES);
        let spawned = builder.spawn_scoped(scope, &work);
        let second = other();
        let first = match spawned {
            Ok(thread) => thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
            Err(_) => work(),
        };
        (first, second)
    })
}

#[cfg(test)]
mod tests {
    use cuda_ptx::driver_limits::MAX_SYMBOLS;

    use super::*;

    #[test]
    fn the_large_stack_holds_a_kibibyte_for_each_allowed_symbol() {
        fn recurse(start: usize) -> usize {
            let frame = [0u8; 1 << 16];
            let used = start.abs_diff(std::hint::black_box(&frame).as_ptr().addr());
            if used > MAX_SYMBOLS << 10 { used } else { std::hint::black_box(recurse(start)) }
        }
        let used = with_large_stack(|| {
            let start = 0u8;
            recurse((&raw const start).addr())
        });
        assert!((MAX_SYMBOLS << 10..STACK_BYTES).contains(&used));
    }
}
