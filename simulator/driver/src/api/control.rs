//! The `cuSim*` functions, with which tests control and query the simulator, and the reports that
//! it prints at exit.

use cuda_sys::{CUDA_SUCCESS, CUresult};

use super::stream::{LEGACY, LockedStream};
use crate::entry::{BLOCKING_CALLS, calls, plain_name};
use crate::ffi::{Text, TextOut};
use crate::script::{Failure, SCRIPT};
use crate::state::{self, Id, RESOURCE_KINDS};

#[unsafe(no_mangle)]
unsafe extern "C" fn cuSimCallCount(function: Text) -> u64 {
    match function.lossy() {
        Ok(name) => calls().counts.get(plain_name(&name)).copied().unwrap_or(0),
        Err(_) => calls().counts.values().sum(),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuSimFail(function: Text, nth: u64, code: CUresult) {
    let function = function.lossy().ok().map(|name| plain_name(&name).into());
    let mut calls = calls();
    (calls.failure, calls.failed) =
        ((nth > 0).then_some(Failure { function, countdown: nth, code }), "");
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuSimFailed(text: TextOut, size: usize) -> u64 {
    let failed = calls().failed;
    // SAFETY: the size is the caller's.
    let _ = unsafe { text.set(failed, size) };
    (!failed.is_empty()).into()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuSimLeaks(text: TextOut, size: usize) -> u64 {
    let leaks = state::lock().leaks();
    // SAFETY: the size is the caller's.
    let _ = unsafe { text.set(&leaks.join("\n"), size) };
    leaks.len() as u64
}

#[unsafe(no_mangle)]
extern "C" fn cuSimMisuses() -> u64 {
    state::lock().misuses
}

#[unsafe(no_mangle)]
extern "C" fn cuSimSeed(seed: u64) {
    state::lock().schedule.set_seed(seed);
}

#[unsafe(no_mangle)]
extern "C" fn cuSimHold(handle: Id) -> CUresult {
    let held = LockedStream::of(handle)
        .map(|mut target| target.state.schedule.hold(canonical(handle), target.stream));
    held.err().unwrap_or(CUDA_SUCCESS)
}

#[unsafe(no_mangle)]
extern "C" fn cuSimRelease(handle: Id) {
    state::lock().schedule.release(canonical(handle));
}

/// The legacy stream has two handles, 0 and 1.
fn canonical(stream: Id) -> Id {
    if stream.0 == 1 { LEGACY } else { stream }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuSimBlockingCalls(last: TextOut, size: usize) -> u64 {
    let (count, name) = BLOCKING_CALLS.get();
    // SAFETY: the size is the caller's.
    let _ = unsafe { last.set(name, size) };
    count
}

#[unsafe(no_mangle)]
extern "C" fn cuSimStalls() -> u64 {
    state::lock().stalls
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuSimLive(kind: Text) -> u64 {
    let kind = kind.lossy().unwrap_or_default();
    if !RESOURCE_KINDS.contains(&kind.as_str()) {
        report!("cuSimLive: {kind:?} is not one of {}", RESOURCE_KINDS.join(", "));
        return u64::MAX;
    }
    state::lock().all_live_resources().iter().filter(|resource| resource.0 == kind).count() as u64
}

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = at_load;

extern "C" fn at_load() {
    super::lookup::hide_functions();
}

#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = at_exit;

extern "C" fn at_exit() {
    let Ok(script) = &*SCRIPT else { return };
    if script.failure.is_some() && calls().failure.is_some() {
        report!("the call that was to fail never came; CUDA_SIM_REPORT=calls lists the calls made");
    }
    if script.report_calls {
        calls().counts.iter().for_each(|(name, count)| report!("called: {name} {count}"));
    }
    if let Some(state) = script.report_leaks.then(state::started).and_then(Result::ok) {
        let leaks = state.leaks();
        leaks.iter().for_each(|leak| report!("leaked: {leak}"));
        report!("{} leak(s)", leaks.len());
    }
}
