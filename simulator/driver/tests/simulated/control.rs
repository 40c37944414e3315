//! Helpers with which a test configures the simulator and queries it.
#![allow(dead_code, reason = "each test program uses a part")]

use std::ffi::{CStr, CString, c_char};
use std::process::{Command, ExitCode, Output, Termination};

use cuda_sys::{CUDA_SUCCESS, CUresult, CUstream};

/// Runs a test's body in a process of its own, with these variables and a seed.
pub fn alone<T: Termination>(variables: &[(&str, &str)], body: impl FnOnce() -> T) {
    if let Some(output) = observed(variables, body) {
        let [out, err] =
            [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert!(
            output.status.success() && out.contains(" 1 passed"),
            "{}\n{out}{err}",
            output.status
        );
    }
}

/// Runs the body as [`alone`] does, and returns the child process's output for the test to check.
/// Inside the child, it returns `None`.
pub fn observed<T: Termination>(
    variables: &[(&str, &str)],
    body: impl FnOnce() -> T,
) -> Option<Output> {
    if let Some(asked) = std::env::var_os("TEST_ALONE") {
        // A test may ask for several processes.
        if asked == *format!("{variables:?}") {
            assert_eq!(body().report(), ExitCode::SUCCESS);
        }
        return None;
    }
    let test = std::thread::current().name().expect("a test's thread has its name").to_owned();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", &test, "--nocapture"]).env("TEST_ALONE", format!("{variables:?}"));
    Some(command.env("CUDA_SIM_SEED", "1").envs(variables.iter().copied()).output().unwrap())
}

/// # Safety
///
/// `F` is the type of the simulator's function of this name.
unsafe fn function<F: Copy>(name: &str) -> F {
    let address =
        cuda_sys::lazy::symbol(name).expect("this test needs the simulator: use `./x sim`");
    // SAFETY: the caller vouches for the type.
    unsafe { std::mem::transmute_copy(&address) }
}

/// The count that one of the simulator's functions returns, and the text that it writes.
fn count_and_text(name: &str) -> (u64, String) {
    let mut text = vec![0u8; 1 << 16];
    // SAFETY: all such functions have this type, and write no more than the size.
    let count = unsafe {
        function::<unsafe extern "C" fn(*mut u8, usize) -> u64>(name)(text.as_mut_ptr(), text.len())
    };
    (count, CStr::from_bytes_until_nul(&text).unwrap().to_str().unwrap().into())
}

fn lines(name: &str) -> Vec<String> {
    count_and_text(name).1.lines().map(String::from).collect()
}

pub fn leaks() -> Vec<String> {
    lines("cuSimLeaks")
}

/// The function whose call was made to fail, once it has been.
pub fn failed() -> Option<String> {
    lines("cuSimFailed").pop()
}

pub fn call_count(name: Option<&str>) -> u64 {
    let name = name.map(|name| CString::new(name).unwrap());
    let name = name.as_ref().map_or(std::ptr::null(), |name| name.as_ptr());
    // SAFETY: the type is right, and the name is null or NUL-terminated.
    unsafe { function::<unsafe extern "C" fn(*const c_char) -> u64>("cuSimCallCount")(name) }
}

/// Makes the `nth` call from now fail.
pub fn fail(nth: u64, code: u32) {
    // SAFETY: the type is right, and null stands for any function.
    unsafe {
        function::<unsafe extern "C" fn(*const c_char, u64, u32)>("cuSimFail")(
            std::ptr::null(),
            nth,
            code,
        )
    }
}

pub fn misuses() -> u64 {
    // SAFETY: the type is right.
    unsafe { function::<extern "C" fn() -> u64>("cuSimMisuses")() }
}

/// Keeps the work that is queued on a stream from now on from starting, until [`release`].
pub fn hold(stream: CUstream) {
    // SAFETY: the type is right, and the simulator only looks the handle up.
    let status = unsafe { function::<extern "C" fn(CUstream) -> CUresult>("cuSimHold")(stream) };
    assert_eq!(status, CUDA_SUCCESS, "the stream cannot be held");
}

/// Ends a stream's holds. It needs no current context, and the stream may have been destroyed.
pub fn release(stream: CUstream) {
    // SAFETY: the type is right, and the simulator only looks the handle up.
    unsafe { function::<extern "C" fn(CUstream)>("cuSimRelease")(stream) }
}

/// How many of this thread's calls would have waited on a real driver, and the name of the last.
pub fn blocking_calls() -> (u64, String) {
    count_and_text("cuSimBlockingCalls")
}

/// How many calls, of any thread, would have blocked other threads' launches on a real driver.
pub fn stalls() -> u64 {
    // SAFETY: the type is right.
    unsafe { function::<extern "C" fn() -> u64>("cuSimStalls")() }
}

/// How many objects of a kind, such as `"stream"`, are alive.
pub fn live(kind: &str) -> u64 {
    let name = CString::new(kind).unwrap();
    // SAFETY: the type is right, and the name is NUL-terminated.
    let count = unsafe {
        function::<unsafe extern "C" fn(*const c_char) -> u64>("cuSimLive")(name.as_ptr())
    };
    assert_ne!(count, u64::MAX, "{kind:?} is not a kind of object");
    count
}

/// How many of this process's threads have a name that starts with `prefix`. Linux keeps 15 bytes
/// of a name, so no more are compared. A new thread has its parent's name until it has started.
pub fn threads_named(prefix: &str) -> usize {
    let prefix = &prefix.as_bytes()[..prefix.len().min(15)];
    let threads = std::fs::read_dir("/proc/self/task").unwrap();
    // A thread may exit between the listing and the read.
    let names = threads.filter_map(|thread| std::fs::read(thread.ok()?.path().join("comm")).ok());
    names.filter(|name| name.starts_with(prefix)).count()
}
