//! Lets a test configure the simulator and query it.
//!
//! The simulator's state belongs to the whole process, so a test that changes it or counts its calls
//! runs [`alone`]. The functions that call the simulator panic if another driver is loaded.

use std::ffi::{CStr, CString, c_char};
use std::process::{Command, ExitCode, Output, Termination};
use std::{env, fs, mem, ptr, thread};

use cuda_sys::{CUDA_SUCCESS, CUresult, CUstream};

/// Runs a test's body in a process of its own, with these variables and a seed.
pub fn alone<T: Termination>(variables: &[(&str, &str)], body: impl FnOnce() -> T) {
    let Some(output) = observed(variables, body) else { return };
    let stdout = String::from_utf8_lossy(&output.stdout);
    let stderr = String::from_utf8_lossy(&output.stderr);
    let passed = output.status.success() && stdout.contains(" 1 passed");
    assert!(passed, "{}\n{stdout}{stderr}", output.status);
}

/// Runs the body as [`alone`] does, and returns the child process's output for the test to check.
/// Inside the child, it returns `None`.
pub fn observed<T: Termination>(
    variables: &[(&str, &str)],
    body: impl FnOnce() -> T,
) -> Option<Output> {
    // A test may start several processes, which their variables tell apart.
    let key = format!("{variables:?}");
    if let Ok(asked) = env::var("TEST_ALONE") {
        if asked == key {
            assert_eq!(body().report(), ExitCode::SUCCESS);
        }
        return None;
    }
    let test = thread::current().name().expect("a test's thread has its name").to_owned();
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--exact", &test, "--include-ignored", "--nocapture"]);
    child.env("TEST_ALONE", key).env("CUDA_SIM_SEED", "1").envs(variables.iter().copied());
    Some(child.output().unwrap())
}

/// Whether the loaded driver is the simulator.
pub fn is_simulator() -> bool {
    cuda_sys::lazy::symbol("cuSimMisuses").is_some()
}

/// Calls a control function. The types are those of its declaration in `docs/simulator.md`.
macro_rules! call {
    ($name:ident($($argument:expr => $type:ty),*) -> $result:ty) => {{
        let address = cuda_sys::lazy::symbol(stringify!($name));
        let address = address.expect("this test needs the simulator: use `./x sim`");
        // SAFETY: each use below gives the function's own types. Its pointers are null, strings
        // that end in a NUL, buffers with their size, or handles that the simulator only looks up.
        unsafe {
            let function: unsafe extern "C" fn($($type),*) -> $result = mem::transmute(address);
            function($($argument),*)
        }
    }};
}

/// Calls a control function that returns a count and writes a text, and gives both.
macro_rules! count_and_text {
    ($name:ident) => {{
        let mut text = vec![0; 1 << 16];
        let count = call!($name(text.as_mut_ptr() => *mut u8, text.len() => usize) -> u64);
        (count, CStr::from_bytes_until_nul(&text).unwrap().to_string_lossy().into_owned())
    }};
}

/// A description of each object that the program has yet to free.
pub fn leaks() -> Vec<String> {
    let (_, text) = count_and_text!(cuSimLeaks);
    text.lines().map(String::from).collect()
}

/// Makes the `nth` call from now fail with a status code.
pub fn fail(nth: u64, code: u32) {
    call!(cuSimFail(ptr::null() => *const c_char, nth => u64, code => u32) -> ())
}

/// The function whose call was made to fail, once it has been.
pub fn failed() -> Option<String> {
    let (count, function) = count_and_text!(cuSimFailed);
    (count > 0).then_some(function)
}

/// How often a driver function has been called. `None` counts the calls of all functions.
pub fn call_count(function: Option<&str>) -> u64 {
    let name = function.map(|name| CString::new(name).unwrap());
    let name = name.as_deref().map_or(ptr::null(), CStr::as_ptr);
    call!(cuSimCallCount(name => *const c_char) -> u64)
}

/// How many faults, uses of dead handles and bad frees there have been.
pub fn misuses() -> u64 {
    call!(cuSimMisuses() -> u64)
}

/// Keeps the work that is queued on a stream from now on from starting, until [`release`].
pub fn hold(stream: CUstream) {
    let status = call!(cuSimHold(stream.addr() => usize) -> CUresult);
    assert_eq!(status, CUDA_SUCCESS, "the stream cannot be held");
}

/// Ends a stream's holds. It needs no current context, and the stream may have been destroyed.
pub fn release(stream: CUstream) {
    call!(cuSimRelease(stream.addr() => usize) -> ())
}

/// How many of this thread's calls would have waited on a real driver, and the name of the last.
pub fn blocking_calls() -> (u64, String) {
    count_and_text!(cuSimBlockingCalls)
}

/// How many calls, of any thread, would have blocked other threads' launches on a real driver.
pub fn stalls() -> u64 {
    call!(cuSimStalls() -> u64)
}

/// How many objects of a kind, such as `"stream"`, are alive.
pub fn live(kind: &str) -> u64 {
    let name = CString::new(kind).unwrap();
    let count = call!(cuSimLive(name.as_ptr() => *const c_char) -> u64);
    assert_ne!(count, u64::MAX, "{kind:?} is not a kind of object");
    count
}

/// How many of this process's threads have a name that starts with `prefix`. Linux keeps 15 bytes
/// of a name, so no more are compared. A new thread has its parent's name until it has started.
pub fn threads_named(prefix: &str) -> usize {
    let prefix = &prefix.as_bytes()[..prefix.len().min(15)];
    let threads = fs::read_dir("/proc/self/task").unwrap();
    // A thread may exit between the listing and the read.
    let names = threads.filter_map(|thread| fs::read(thread.ok()?.path().join("comm")).ok());
    names.filter(|name| name.starts_with(prefix)).count()
}
