//! The cache key: a digest of everything that decides a compile's result, except its inputs on disk
//! and in the environment.
//!
//! The structs derive `Hash`, so a new field is part of the key. `Hash` gives each list its length
//! and each string an end, so two different programs never have the same encoding. `Path` is the
//! exception, as its `Hash` leaves out the separators: every path must go in as an `OsString`.

use std::ffi::OsString;
use std::sync::OnceLock;

use cuda_toolkit::{Part, Toolkit};

use crate::program::inputs::{digest_of, stamp};
use crate::program::{Program, Target};

/// The build script derives this from the crate's sources, which include the stand-in headers.
const REVISION: &str = env!("CUDA_COMPILE_REVISION");

/// The key in hex, or `None` if the toolkit is incomplete. The compilers may then come from the
/// loader's search path, where they cannot be identified.
pub(super) fn of(program: &Program, target: Target) -> Option<String> {
    // A process keeps a library once it is loaded, so it must not use the key of a replacement.
    static TOOLKIT: OnceLock<Option<[u8; 32]>> = OnceLock::new();
    let toolkit = (*TOOLKIT.get_or_init(toolkit_digest))?;
    let Program { sources, options, cache: _ } = program;
    let pass = options.checked.then_some(cuda_ptx::check::REVISION);
    let digest = digest_of((REVISION, pass, toolkit, target, options, sources));
    Some(digest.map(|byte| format!("{byte:02x}")).concat())
}

/// Covers the toolkit's libraries, assembler and include folders, and whether it has nvcc.
fn toolkit_digest() -> Option<[u8; 32]> {
    use Part::*;
    let toolkit = Toolkit::shared().ok().filter(|toolkit| toolkit.missing().is_empty())?;
    let libraries = [Nvrtc, NvrtcBuiltins, Nvvm, NvJitLink, Libdevice, DeviceRuntime].map(|part| {
        let file = toolkit.locate(part).unwrap_or_default();
        (stamp(&file), OsString::from(file))
    });
    let include_dirs = Vec::from_iter(toolkit.include_dirs().into_iter().map(OsString::from));
    let assembler = toolkit.program("ptxas").map(|file| stamp(&file));
    Some(digest_of((libraries, assembler, include_dirs, toolkit.program("nvcc").is_some())))
}
