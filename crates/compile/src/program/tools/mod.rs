//! Wrappers around NVRTC, nvcc, libNVVM and nvJitLink, and the helpers that they share.
//!
//! A library whose feature is off is replaced by a stub module, whose functions return an error
//! that names the feature. So the pipeline needs no `cfg`.

/// Calls a function of a tool. Every tool returns 0 for success, and `$handle.error` describes any
/// other status.
macro_rules! call_tool {
    ($handle:expr, $function:ident($($argument:expr),* $(,)?)) => {{
        let status = $function($($argument),*);
        if status.0 == 0 { Ok(()) } else { Err($handle.error(stringify!($function), status)) }
    }};
}

/// Fetches a tool's output through its pair of functions: one for the size, one for the bytes.
macro_rules! fetch_output {
    ($handle:expr, $size:ident, $bytes:ident) => {
        $crate::program::tools::fetch(
            |size| call_tool!($handle, $size($handle.0, size)),
            |buffer| call_tool!($handle, $bytes($handle.0, buffer.cast())),
        )
    };
}

/// Implements `log` and `Drop` for the owner of a tool's handle, which is null until it is created.
macro_rules! impl_log_and_drop {
    ($owner:ident, $log_size:ident, $log_text:ident, $destroy:ident) => {
        impl $owner {
            /// The tool's messages so far. It is empty if they cannot be fetched.
            fn log(&self) -> String {
                if self.0.is_null() {
                    return String::new();
                }
                let check = |status| if status == 0 { Ok(()) } else { Err(()) };
                let log = $crate::program::tools::fetch(
                    // SAFETY: the handle is alive, and the call only writes its output.
                    |size| check(unsafe { $log_size(self.0, size) }.0),
                    // SAFETY: the handle is alive, and the buffer has the size that the tool gave.
                    |buffer| check(unsafe { $log_text(self.0, buffer) }.0),
                );
                let log = $crate::program::tools::without_nul(log.unwrap_or_default());
                String::from_utf8_lossy(&log).trim_end().into()
            }
        }

        impl Drop for $owner {
            fn drop(&mut self) {
                if !self.0.is_null() {
                    // SAFETY: the handle is ours, and is not used again.
                    let _ = unsafe { $destroy(&mut self.0) };
                }
            }
        }
    };
}

#[cfg(feature = "nvrtc")]
pub(super) mod cpp;
#[cfg(feature = "nvrtc")]
mod diagnostics;
#[cfg(feature = "nvrtc")]
mod nvcc;
#[cfg(linker)]
pub(super) mod nvjitlink;
#[cfg(feature = "nvrtc")]
pub(super) mod nvrtc;
#[cfg(feature = "nvvm")]
pub(super) mod nvvm;

use std::ffi::{CString, c_char};

use super::Options;
use super::inputs::Inputs;
use crate::error::{Error, Result};
use crate::{ComputeCapability, Specific, Version};

#[allow(unused_macros)]
macro_rules! stub {
    ($module:ident, $name:literal, $reason:literal: $(fn $function:ident($($ty:ty),*) -> $output:ty;)*) => {
        pub(super) mod $module {
            $(pub fn $function($(_: $ty),*) -> crate::error::Result<$output> {
                Err(crate::Error::no_compiler($name, $reason))
            })*
        }
    };
}

#[cfg(not(feature = "nvrtc"))]
stub! { nvrtc, "NVRTC", "the program was built without the feature `nvrtc`":
    fn version() -> crate::Version;
    fn nearest(crate::program::Target) -> crate::ComputeCapability;
}

#[cfg(not(feature = "nvrtc"))]
stub! { cpp, "NVRTC", "the program was built without the feature `nvrtc`":
    fn compile(&mut super::Job, &crate::program::Source, super::Output) -> Vec<Vec<u8>>;
}

#[cfg(not(feature = "nvvm"))]
stub! { nvvm, "libNVVM", "the program was built without the feature `nvvm`":
    fn nearest(crate::program::Target) -> crate::ComputeCapability;
    fn compile(&mut super::Job, &[&crate::program::Source], super::Output) -> Vec<u8>;
}

#[cfg(not(linker))]
stub! { nvjitlink, "nvJitLink",
    "the program was built without the feature `nvjitlink`, or with a toolkit that lacks it, as those \
     before CUDA 12.0 do. It is needed to link, and to make a cubin of IR or PTX, which a driver \
     that is older than the toolkit must be given":
    fn link(&mut super::Job, &[(String, Vec<u8>)], super::Output) -> Vec<u8>;
}

/// From this version on, NVRTC and nvJitLink start the driver to use its cache, unless told not to.
const USES_DRIVER_CACHE: Version = Version::new(12, 9);

/// The kind of code that a tool is asked to produce.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Output {
    Ptx,
    Cubin,
    /// LTO-IR, which the linker optimises across sources.
    Lto,
}

/// One compile: the settings that every tool reads, and the symbols and warnings that they add.
pub(crate) struct Job<'a> {
    pub(super) architecture: ComputeCapability,
    pub(super) options: &'a Options,
    pub(super) names: Vec<(String, String)>,
    pub(super) log: String,
    /// What the result depends on, besides the program.
    pub(super) inputs: Inputs,
}

impl<'a> Job<'a> {
    pub(super) fn new(architecture: ComputeCapability, options: &'a Options) -> Self {
        Self {
            architecture,
            options,
            names: Vec::new(),
            log: String::new(),
            inputs: Inputs::default(),
        }
    }

    /// The architecture as options spell it, such as `90a` in `sm_90a`.
    fn arch(&self) -> String {
        let ComputeCapability { major, minor } = self.architecture;
        format!("{major}{minor}{}", Specific::suffix(self.options.specific))
    }

    /// Refuses options that need CUDA 12. The compilers would only say "invalid architecture".
    fn check_for_cuda_11(&self) -> Result<()> {
        match self.options.specific.is_some() {
            true => Err(Error::outdated("architecture-specific code", Version::new(12, 0))),
            false => Ok(()),
        }
    }

    /// The floating-point options, as libNVVM and nvJitLink spell them.
    fn float_options(&self) -> Vec<String> {
        let fast: &[&str] = &["-ftz=1", "-prec-div=0", "-prec-sqrt=0"];
        let fast = fast.iter().copied().filter(|_| self.options.fast_math);
        fast.chain(self.options.unfused.then_some("-fma=0")).map(String::from).collect()
    }

    fn warn(&mut self, log: &str) {
        if !log.is_empty() && !self.log.is_empty() {
            self.log.push('\n');
        }
        self.log += log;
    }
}

/// An array of C strings, as the tools take their options and headers.
struct CStrings {
    _owned: Vec<CString>,
    pointers: Vec<*const c_char>,
}

impl CStrings {
    fn new(strings: impl IntoIterator<Item: AsRef<[u8]>>) -> Result<Self> {
        let mut owned = Vec::new();
        for string in strings {
            let has_nul = |_| {
                let text = String::from_utf8_lossy(string.as_ref());
                Error::invalid(format!("{text:?} holds a NUL character"))
            };
            owned.push(CString::new(string.as_ref()).map_err(has_nul)?);
        }
        Ok(Self { pointers: owned.iter().map(|string| string.as_ptr()).collect(), _owned: owned })
    }

    fn count(&self) -> i32 {
        self.pointers.len() as i32
    }

    /// The pointer is mutable because some headers declare it so. No library writes through it.
    fn list(&self) -> *mut *const c_char {
        self.pointers.as_ptr().cast_mut()
    }
}

/// Calls `size` for the length of some output, and then `bytes` with a buffer that can hold it.
fn fetch<E>(
    size: impl FnOnce(&mut usize) -> Result<(), E>,
    bytes: impl FnOnce(*mut c_char) -> Result<(), E>,
) -> Result<Vec<u8>, E> {
    let mut length = 0;
    size(&mut length)?;
    // Some sizes leave out the NUL that is written after a text.
    let mut buffer = vec![0u8; length + 1];
    bytes(buffer.as_mut_ptr().cast())?;
    buffer.truncate(length);
    Ok(buffer)
}

fn without_nul(mut text: Vec<u8>) -> Vec<u8> {
    text.truncate(text.iter().position(|&byte| byte == 0).unwrap_or(text.len()));
    text
}
