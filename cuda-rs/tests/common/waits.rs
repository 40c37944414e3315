//! Checks that this thread makes no driver call that waits for queued work.

use std::ffi::CStr;

/// Fails when it is dropped, if such a call has been made meanwhile. Only the simulator can tell,
/// so on a GPU it checks nothing.
pub struct NoWaits {
    what: String,
    before: Option<u64>,
}

/// How many of this thread's calls have waited, and the name of the last.
fn blocking_calls() -> Option<(u64, String)> {
    let (address, mut last) = (cuda_sys::lazy::symbol("cuSimBlockingCalls")?, [0u8; 64]);
    // SAFETY: that is the function's type, and it writes no more than the size.
    let count = unsafe {
        let count: unsafe extern "C" fn(*mut u8, usize) -> u64 = std::mem::transmute(address);
        count(last.as_mut_ptr(), last.len())
    };
    Some((count, CStr::from_bytes_until_nul(&last).unwrap().to_string_lossy().into()))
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
