//! The three libraries. One that is not built in has a stand-in, which says so.
#![cfg_attr(not(all(feature = "nvrtc", feature = "nvvm", linker)), allow(dead_code))]

/// Calls a function of a tool, and turns its status into a result through `$handle.check`.
macro_rules! ask {
    ($handle:expr, $function:ident($($argument:expr),* $(,)?)) => {{
        let status = $function($($argument),*);
        $handle.check(stringify!($function), status)
    }};
}

#[cfg(linker)]
pub(super) mod nvjitlink;
#[cfg(feature = "nvrtc")]
pub(super) mod nvrtc;
#[cfg(feature = "nvvm")]
pub(super) mod nvvm;

use std::ffi::{CString, c_char};

use super::Options;
use crate::driver::c_string;
use crate::error::{Error, Result};
use crate::types::{ComputeCapability, Version};

#[allow(unused_macros)]
macro_rules! stand_in {
    ($module:ident, $name:literal, $reason:literal: $(fn $function:ident($($ty:ty),*) -> $output:ty;)*) => {
        pub(super) mod $module {
            $(pub fn $function($(_: $ty),*) -> crate::error::Result<$output> {
                Err(super::unavailable($name)($reason))
            })*
        }
    };
}

#[cfg(not(feature = "nvrtc"))]
stand_in! { nvrtc, "NVRTC", "cuda-rs was built without its feature `nvrtc`":
    fn version() -> crate::types::Version;
    fn nearest(crate::compile::Target) -> crate::types::ComputeCapability;
    fn compile(&mut super::Job, &crate::compile::Source, super::Output) -> Vec<Vec<u8>>;
}

#[cfg(not(feature = "nvvm"))]
stand_in! { nvvm, "libNVVM", "cuda-rs was built without its feature `nvvm`":
    fn nearest(crate::compile::Target) -> crate::types::ComputeCapability;
    fn compile(&mut super::Job, &[&crate::compile::Source], super::Output) -> Vec<u8>;
}

#[cfg(not(linker))]
stand_in! { nvjitlink, "nvJitLink",
    "cuda-rs was built without its feature `nvjitlink`, or with a toolkit that lacks it, as those \
     before CUDA 12.0 do. It is needed to link, and to make a cubin of IR or PTX, which a driver \
     that is older than the toolkit must be given":
    fn link(&mut super::Job, &[(String, Vec<u8>)], super::Output) -> Vec<u8>;
}

/// From here on NVRTC and nvJitLink start the driver to use its cache, unless they are told not to.
const OWN_CACHE: Version = Version::new(12, 9);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Output {
    Ptx,
    Cubin,
    /// For the linker to optimise.
    Lto,
}

/// What the tools are told, and what they add besides code.
pub(crate) struct Job<'a> {
    pub(super) architecture: ComputeCapability,
    pub(super) options: &'a Options,
    pub(super) names: Vec<(String, String)>,
    pub(super) log: String,
}

impl Job<'_> {
    /// The `90a` of `sm_90a`.
    fn arch(&self) -> String {
        let ComputeCapability { major, minor } = self.architecture;
        format!("{major}{minor}{}", if self.options.architecture_specific { "a" } else { "" })
    }

    /// The compilers of CUDA 11 would only call the architecture invalid.
    fn suit_cuda_11(&self) -> Result<()> {
        match self.options.architecture_specific {
            true => Err(Error::outdated("architecture-specific code", "a toolkit", 12, 0)),
            false => Ok(()),
        }
    }

    /// The options on accuracy, as libNVVM and nvJitLink spell them.
    fn accuracy(&self) -> Vec<String> {
        let fast = ["-ftz=1", "-prec-div=0", "-prec-sqrt=0"]
            .into_iter()
            .filter(|_| self.options.fast_math);
        fast.chain(self.options.unfused.then_some("-fma=0")).map(String::from).collect()
    }

    fn warn(&mut self, log: &str) {
        if !log.is_empty() && !self.log.is_empty() {
            self.log.push('\n');
        }
        self.log += log;
    }
}

/// Strings as C takes a list of them. Each is one option, whatever it holds.
struct Strings {
    _owned: Vec<CString>,
    pointers: Vec<*const c_char>,
}

impl Strings {
    fn new(strings: impl IntoIterator<Item: AsRef<[u8]>>) -> Result<Self> {
        let convert = |bytes: &[u8]| {
            CString::new(bytes).or_else(|_| c_string(&String::from_utf8_lossy(bytes)))
        };
        let _owned =
            strings.into_iter().map(|s| convert(s.as_ref())).collect::<Result<Vec<_>>>()?;
        Ok(Self { pointers: _owned.iter().map(|string| string.as_ptr()).collect(), _owned })
    }

    fn count(&self) -> i32 {
        self.pointers.len() as i32
    }

    /// Some headers ask for a mutable list, but no library writes it.
    fn list(&self) -> *mut *const c_char {
        self.pointers.as_ptr().cast_mut()
    }
}

fn unavailable(compiler: &'static str) -> impl Fn(&str) -> Error {
    move |reason| Error::NoCompiler { compiler, reason: reason.into() }
}

/// Fetches something that a library gives by one call for its size and one for its bytes.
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

/// Each call tells whether it succeeded. A log that cannot be had is empty.
fn fetch_log(
    size: impl FnOnce(&mut usize) -> bool,
    text: impl FnOnce(*mut c_char) -> bool,
) -> String {
    let log = fetch(|n| size(n).then_some(()).ok_or(()), |b| text(b).then_some(()).ok_or(()));
    String::from_utf8_lossy(&without_nul(log.unwrap_or_default())).trim_end().into()
}
