//! Helpers with which a test configures the simulator and queries it.
#![allow(dead_code, reason = "each test program uses a part")]

use std::ffi::{CStr, CString, c_char};
use std::process::{Command, ExitCode, Output, Termination};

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

/// The lines that one of the simulator's functions writes.
fn lines(name: &str) -> Vec<String> {
    let mut text = vec![0u8; 1 << 16];
    // SAFETY: both such functions have this type, and write no more than the size.
    unsafe {
        function::<unsafe extern "C" fn(*mut u8, usize) -> u64>(name)(text.as_mut_ptr(), text.len())
    };
    CStr::from_bytes_until_nul(&text).unwrap().to_str().unwrap().lines().map(String::from).collect()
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
