//! Checks that this thread makes no driver call that waits for queued work.

/// Fails when it is dropped, if such a call has been made meanwhile. Only the simulator can tell,
/// so on a GPU it checks nothing.
pub struct NoWaits {
    what: String,
    before: Option<u64>,
}

/// How many of this thread's calls have waited, and the name of the last. A GPU does not say.
fn blocking_calls() -> Option<(u64, String)> {
    cuda_sim_control::is_simulator().then(cuda_sim_control::blocking_calls)
}

impl NoWaits {
    pub fn begin(what: impl Into<String>) -> Self {
        Self { what: what.into(), before: blocking_calls().map(|(count, _)| count) }
    }
}

impl Drop for NoWaits {
    fn drop(&mut self) {
        if let Some((count, last)) = blocking_calls().filter(|_| !std::thread::panicking()) {
            assert!(Some(count) == self.before, "{} waited in {last}", self.what);
        }
    }
}
