//! The release queue: it runs destructors inline where that is allowed, and otherwise on a
//! background thread.
//!
//! Every `Drop` that calls the driver goes through [`run`], which normally runs it at once. Two
//! things put a release in the queue instead:
//!
//! - The thread cannot do it. A stream callback may not call the driver, and the thread that runs
//!   quick releases must not block.
//! - Queued work still uses the resource. The entry then has a [`Fence`], and runs when that fence
//!   has been passed, whatever was queued before it.
//!
//! Waking a future is an entry with a fence too. The queue has four [`Lane`]s, so that no kind of
//! entry waits behind another kind. Each has one thread, which starts on first use.

mod exit;
mod lane;

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

pub(crate) use exit::QueuedHandle;
pub(crate) use lane::{Fence, Lane};

use crate::driver::{IN_CALLBACK, is_forked};

/// Releases that neither block nor run user code.
pub(crate) static QUICK: Lane = Lane::new("cuda-rs release", Cost::Quick, Duration::ZERO);

/// Releases that may run user code, or block briefly.
static BLOCKING: Lane = Lane::new("cuda-rs drop", Cost::Blocking, Duration::ZERO);

/// Releases in which the driver waits for all of a context's work.
static CONTEXT_WAITS: Lane = Lane::new("cuda-rs unload", Cost::ContextWait, Duration::ZERO);

/// The wakers of futures. Its thread spins briefly, because waking from a sleep takes longer than
/// a small kernel runs.
pub(crate) static WAKERS: Lane =
    Lane::new("cuda-rs wakers", Cost::Blocking, Duration::from_micros(200));

/// What a release may do to the thread that runs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cost {
    /// It makes only driver calls that return at once.
    Quick,
    /// It may run user code, or block for something other than a whole context.
    Blocking,
    /// It may wait for all of a context's work.
    ContextWait,
}

thread_local! {
    static MUST_NOT_BLOCK: Cell<bool> = const { Cell::new(false) };
    /// Whether this thread is in a stream capture of ours, which a wait for the context would
    /// spoil.
    pub(crate) static IN_CAPTURE: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread may wait for the device.
pub(crate) fn may_block() -> bool {
    !IN_CALLBACK.get() && !MUST_NOT_BLOCK.get()
}

/// Whether this thread may wait for all of a context's work.
pub(crate) fn may_wait_for_context() -> bool {
    may_block() && !IN_CAPTURE.get()
}

/// Runs a release now if this thread may, and otherwise queues it. A forked child leaks it.
pub(crate) fn run(cost: Cost, release: impl FnOnce() + Send + 'static) {
    match cost {
        _ if is_forked() => std::mem::forget(release),
        Cost::Quick if IN_CALLBACK.get() => QUICK.push((), |_| release()),
        Cost::Blocking if !may_block() => BLOCKING.push((), |_| release()),
        Cost::ContextWait if !may_wait_for_context() => CONTEXT_WAITS.push((), |_| release()),
        _ => release(),
    }
}

/// Runs `drops`, and queues every release in it that would block or run user code.
pub(crate) fn without_blocking(drops: impl FnOnce()) {
    let outer = MUST_NOT_BLOCK.replace(true);
    drops();
    MUST_NOT_BLOCK.set(outer);
}

/// Runs the quick releases whose work has ended, without waiting for their thread to notice. When
/// it returns, no thread of the library is still in a query that began before the call.
pub(crate) fn flush() {
    QUICK.run_ready();
    WAKERS.wait_for_poll();
}

/// Runs user code, and contains its panic. The panic hook has already reported it, and the payload
/// is leaked because its own `Drop` could panic again.
pub(crate) fn catch_panic(run: impl FnOnce()) {
    catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(std::mem::forget);
}
