//! Kernels whose body is native code, as those of the stand-in for cuBLASLt are. They are launched,
//! ordered and captured like any other, and their accesses are checked like a kernel's.

use std::ffi::c_void;

use cuda_sim_ptx::{Host, Span};
use cuda_sys::*;

use crate::memory::MemoryView;
use crate::schedule::Outcome;
use crate::state::{self, Id};

/// A kernel's native body. It is called once for a launch, with the packed parameters.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct NativeBody(unsafe extern "C" fn(*const u8, *const Memory));

/// `cuSimMemory` in `docs/simulator.md`.
#[repr(C)]
struct Memory {
    launch: *mut c_void,
    read: unsafe extern "C" fn(&mut Launch<'_>, u64, *mut u8, usize) -> bool,
    write: unsafe extern "C" fn(&mut Launch<'_>, u64, *const u8, usize) -> bool,
}

/// A running launch, and the first of its accesses that was refused.
struct Launch<'a> {
    view: &'a MemoryView,
    fault: Option<String>,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuSimSetBody(function: Id, body: Option<NativeBody>) -> CUresult {
    let mut state = state::lock();
    let Some(found) = state.functions.get_mut(&function) else {
        return state.dead_handle("kernel", function);
    };
    found.native_body = body;
    CUDA_SUCCESS
}

impl NativeBody {
    pub fn run(self, kernel: &str, params: &[u8], view: &MemoryView) -> Outcome {
        let mut launch = Launch { view, fault: None };
        let memory = Memory { launch: (&raw mut launch).cast(), read, write };
        // SAFETY: the caller of `cuSimSetBody` vouched for the body, given the kernel's parameters.
        unsafe { self.0(params.as_ptr(), &memory) };
        let Some(fault) = launch.fault else { return Ok(()) };
        Err((CUDA_ERROR_ILLEGAL_ADDRESS, format!("illegal address in kernel {kernel}: {fault}")))
    }
}

/// The part of an access that lies in one span.
struct Piece {
    span: Span,
    /// Where it starts in the span.
    in_span: usize,
    /// Where it starts in the access.
    in_access: usize,
    len: usize,
}

impl Launch<'_> {
    /// Divides an access among adjacent mappings, or notes why it is refused.
    fn pieces(&mut self, verb: &str, address: u64, len: usize) -> Option<Vec<Piece>> {
        let mut pieces = Vec::new();
        let mut in_access = 0;
        while in_access < len {
            let next = address + in_access as u64;
            let span = match self.view.find(next) {
                Ok(span) => span,
                Err(why) => {
                    let fault =
                        format!("{verb} of {len} bytes at {address:#x}, at {next:#x}: {why}");
                    self.fault.get_or_insert(fault);
                    return None;
                }
            };
            let in_span = (next - span.start) as usize;
            let len = (len - in_access).min(span.len as usize - in_span);
            pieces.push(Piece { span, in_span, in_access, len });
            in_access += len;
        }
        Some(pieces)
    }
}

/// # Safety
///
/// `to` has room for `len` bytes.
unsafe extern "C" fn read(launch: &mut Launch<'_>, address: u64, to: *mut u8, len: usize) -> bool {
    let Some(pieces) = launch.pieces("read", address, len) else { return false };
    for Piece { span, in_span, in_access, len } in pieces {
        // SAFETY: the piece lies within the caller's bytes, and within a span that the view holds.
        unsafe { to.add(in_access).copy_from(span.host.add(in_span), len) };
    }
    true
}

/// # Safety
///
/// `from` has `len` bytes.
unsafe extern "C" fn write(
    launch: &mut Launch<'_>,
    address: u64,
    from: *const u8,
    len: usize,
) -> bool {
    let Some(pieces) = launch.pieces("write", address, len) else { return false };
    for Piece { span, in_span, in_access, len } in pieces {
        // SAFETY: the piece lies within the caller's bytes, and within a span that the view holds.
        unsafe { span.host.add(in_span).copy_from(from.add(in_access), len) };
        if let Some(written) = &span.written {
            written.mark(in_span, len);
        }
    }
    true
}
