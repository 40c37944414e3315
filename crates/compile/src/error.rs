//! The crate's error type, and the wording that `cuda_rs::Error` shares with it.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::{ComputeCapability, Version};

/// The result of every fallible function in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why device code could not be read or compiled. The message names the cause and, where one is
/// known, the remedy. `Debug` shows that message too, as it is what `main` and `unwrap` print.
///
/// `?` converts it to the variant of `cuda_rs::Error` that has the same name and fields.
#[derive(thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message shows what its fields are")]
pub enum Error {
    /// The toolkit lacks a feature.
    #[error("{what} needs {part} for CUDA {version} or later")]
    #[non_exhaustive]
    Outdated { what: &'static str, part: &'static str, version: Version },

    /// An argument is invalid.
    #[error("{reason}")]
    #[non_exhaustive]
    InvalidArgument { reason: String },

    /// A file could not be read or written.
    #[error("cannot use the file {}: {error}", path.display())]
    #[non_exhaustive]
    File { path: PathBuf, error: io::Error },

    /// Bytes are not the image or source that they were given as.
    #[error("the device code cannot be used: {reason}")]
    #[non_exhaustive]
    InvalidImage { reason: String },

    /// A compiler's library could not be loaded.
    #[error("{compiler} could not be loaded: {reason}")]
    #[non_exhaustive]
    NoCompiler { compiler: &'static str, reason: String },

    /// The compiler no longer supports a GPU this old.
    #[error("{}", target_too_old(compiler, *target, *oldest))]
    #[non_exhaustive]
    TargetTooOld { compiler: &'static str, target: ComputeCapability, oldest: ComputeCapability },

    /// The compiler does not know the GPU, and what was asked for cannot be PTX for an older one.
    #[error("{}", target_too_new(*target, *newest))]
    #[non_exhaustive]
    TargetTooNew { target: ComputeCapability, newest: ComputeCapability },

    /// A compiler refused a source.
    #[error("{call} failed: {status}{}{}", below(log), below(hint))]
    #[non_exhaustive]
    Compile { call: &'static str, status: String, log: String, hint: String },

    /// The target's driver cannot run anything that a toolkit of this version makes.
    #[error("{}", driver_too_old(*toolkit, *driver))]
    #[non_exhaustive]
    DriverTooOld { toolkit: Version, driver: Version },

    /// Device code calls functions that nothing defines.
    #[error("nothing defines {}. Link the source that does", names.join(", "))]
    #[non_exhaustive]
    Undefined { names: Vec<String> },
}

/// Returns `Error::InvalidArgument`, with a formatted reason, unless a condition holds.
macro_rules! require {
    ($holds:expr, $($reason:tt)+) => {
        if !$holds {
            return Err($crate::error::Error::invalid(format!($($reason)+)));
        }
    };
}

impl Error {
    pub(crate) fn outdated(what: &'static str, version: Version) -> Self {
        Self::Outdated { what, part: "a toolkit", version }
    }

    pub(crate) fn invalid(reason: impl Into<String>) -> Self {
        Self::InvalidArgument { reason: reason.into() }
    }

    pub(crate) fn image(reason: impl Into<String>) -> Self {
        Self::InvalidImage { reason: reason.into() }
    }

    pub(crate) fn no_compiler(compiler: &'static str, reason: impl ToString) -> Self {
        Self::NoCompiler { compiler, reason: reason.to_string() }
    }

    /// The conversion of an error about this file, for `map_err`.
    pub(crate) fn file(path: &Path) -> impl Fn(io::Error) -> Self + Copy {
        move |error| Self::File { path: path.into(), error }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The message of [`Error::TargetTooOld`].
pub fn target_too_old(tool: &str, target: ComputeCapability, oldest: ComputeCapability) -> String {
    let remedy = match (target.major, target.minor) {
        (..3, _) | (3, ..5) => "No toolkit that cuda-rs supports is old enough",
        (3..5, _) => "A CUDA 11.8 toolkit would serve",
        (5..7, _) | (7, ..5) => "A CUDA 12 toolkit would serve",
        _ => "An older toolkit would serve",
    };
    format!("{tool} compiles for compute capability {oldest} and later, not for {target}. {remedy}")
}

/// The message of [`Error::TargetTooNew`].
pub fn target_too_new(target: ComputeCapability, newest: ComputeCapability) -> String {
    format!(
        "the toolkit does not know compute capability {target}, and code for {newest} does not \
         run there if it is specific to an architecture or a family, has a limit on registers, or \
         is linked with PTX or objects. Use a newer toolkit"
    )
}

/// The message of [`Error::DriverTooOld`].
pub fn driver_too_old(toolkit: Version, driver: Version) -> String {
    let major = driver.major;
    format!(
        "the device code is for CUDA {toolkit}, but the driver supports only CUDA {driver}. \
         Upgrade the driver, or use a {major}.x toolkit to make it"
    )
}

/// A log or a hint on lines of its own, to follow a message.
pub fn below(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("\n{text}") }
}
