//! Wrappers around NVRTC, nvcc, libNVVM, nvJitLink and ptxas, and the helpers that they share.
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
mod diagnostics;
#[cfg(feature = "nvrtc")]
mod nvcc;
#[cfg(linker)]
pub(super) mod nvjitlink;
#[cfg(feature = "nvrtc")]
mod nvrtc;
#[cfg(feature = "nvvm")]
pub(super) mod nvvm;
#[cfg(linker)]
pub(super) mod ptxas;

use std::ffi::{CString, c_char};
use std::path::PathBuf;

use cuda_toolkit::{Part, Toolkit};

use super::inputs::Inputs;
use super::{Options, Source, Target};
use crate::image::Instances;
use crate::{ComputeCapability, Error, Result, Specific, Version};

#[allow(unused_macros)]
macro_rules! stub {
    ($module:ident, $name:literal, $reason:literal: $(fn $function:ident($($ty:ty),*) -> $output:ty;)*) => {
        pub(super) mod $module {
            $(pub fn $function($(_: $ty),*) -> crate::Result<$output> {
                Err(crate::Error::no_compiler($name, $reason))
            })*
        }
    };
}

#[cfg(not(feature = "nvrtc"))]
stub! { cpp, "NVRTC", "the program was built without the feature `nvrtc`":
    fn version() -> crate::Version;
    fn nearest(crate::program::Target) -> crate::ComputeCapability;
    fn compile(&mut super::Job, &crate::program::Source, super::Output) -> Vec<Vec<u8>>;
}

#[cfg(not(feature = "nvvm"))]
stub! { nvvm, "libNVVM", "the program was built without the feature `nvvm`":
    fn nearest(crate::program::Target) -> crate::ComputeCapability;
    fn compile(&mut super::Job, &[&crate::program::Source], super::Output) -> Vec<u8>;
}

#[cfg(not(linker))]
stub! { nvjitlink, "nvJitLink",
    "the program was built without the feature `nvjitlink`, or with a toolkit that lacks it, as \
     those before CUDA 12.0 do. It is needed to link, and to make a cubin of IR or PTX, which a \
     driver that is older than the toolkit must be given":
    fn link(&mut super::Job, &[super::Piece], super::Output) -> Vec<u8>;
}

/// Without a linker, a checked program stays PTX.
#[cfg(not(linker))]
pub(super) mod ptxas {
    pub fn assemble(_: &super::Job, _: &[u8]) -> Option<Vec<u8>> {
        None
    }
}

/// From this version on, NVRTC and nvJitLink start the driver to use its cache, unless told not to.
const USES_DRIVER_CACHE: Version = Version::new(12, 9);

/// Code for the linker, with the name that its messages give it.
pub(super) type Piece = (String, Vec<u8>);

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
    /// Its capability is one that the compilers know, which may be older than the GPU's.
    pub(super) target: Target,
    pub(super) options: &'a Options,
    pub(super) names: Instances,
    pub(super) log: String,
    /// What the result depends on, besides the program.
    pub(super) inputs: Inputs,
}

impl<'a> Job<'a> {
    pub(super) fn new(target: Target, options: &'a Options) -> Self {
        Self {
            target,
            options,
            names: Instances::new(),
            log: String::new(),
            inputs: Inputs::default(),
        }
    }

    /// The architecture as options spell it, such as `90a` in `sm_90a`.
    fn arch(&self) -> String {
        let ComputeCapability { major, minor } = self.target.capability;
        format!("{major}{minor}{}", Specific::suffix(self.target.specific))
    }

    /// Refuses options that need CUDA 12. The compilers would only say "invalid architecture".
    fn check_for_cuda_11(&self) -> Result<()> {
        let outdated = Error::outdated("architecture-specific code", Version::new(12, 0));
        if self.target.specific.is_some() { Err(outdated) } else { Ok(()) }
    }

    /// The options that NVRTC and nvcc spell alike.
    #[cfg(feature = "nvrtc")]
    fn cpp_options(&self, source: &Source, output: Output) -> Vec<String> {
        let mut options = flags([
            (self.options.fast_math, "--use_fast_math"),
            (self.options.unfused, "--fmad=false"),
            (self.options.line_info, "--generate-line-info"),
            (output == Output::Lto, "--relocatable-device-code=true"),
        ]);
        options.extend(source.standard_option());
        options.extend(self.options.max_registers.map(|count| format!("--maxrregcount={count}")));
        options
    }

    /// The floating-point options, as libNVVM and nvJitLink spell them.
    fn float_options(&self) -> Vec<String> {
        let fast =
            ["-ftz=1", "-prec-div=0", "-prec-sqrt=0"].map(|flag| (self.options.fast_math, flag));
        flags(fast.into_iter().chain([(self.options.unfused, "-fma=0")]))
    }

    fn warn(&mut self, log: &str) {
        if !log.is_empty() && !self.log.is_empty() {
            self.log.push('\n');
        }
        self.log += log;
    }
}

/// The flags whose conditions hold.
fn flags<'a>(table: impl IntoIterator<Item = (bool, &'a str)>) -> Vec<String> {
    table.into_iter().filter(|&(holds, _)| holds).map(|(_, flag)| flag.into()).collect()
}

/// Whether a log has any of these signs.
pub(super) fn contains_any(log: &str, signs: &[&str]) -> bool {
    signs.iter().any(|sign| log.contains(sign))
}

/// The file of a part of the toolkit, which an error calls `name`.
pub(super) fn locate(part: Part, name: &'static str) -> Result<PathBuf> {
    let toolkit = Toolkit::shared().map_err(|error| Error::no_compiler(name, error))?;
    toolkit.locate(part).map_err(|error| Error::no_compiler(name, error))
}

/// An array of C strings, as the tools take their options and headers.
struct CStrings {
    _owned: Vec<CString>,
    pointers: Vec<*const c_char>,
}

impl CStrings {
    fn new(strings: impl IntoIterator<Item: AsRef<[u8]>>) -> Result<Self> {
        let owned = strings.into_iter().map(|string| c_string(string.as_ref()));
        let owned = owned.collect::<Result<Vec<_>>>()?;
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

fn c_string(bytes: &[u8]) -> Result<CString> {
    let text = || String::from_utf8_lossy(bytes);
    CString::new(bytes).map_err(|_| Error::invalid(format!("{:?} holds a NUL character", text())))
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
