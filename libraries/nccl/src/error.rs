//! The crate's errors.

/// The result of every fallible function in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. `Debug` shows the message too, as it is what `main` and `unwrap` print.
#[derive(thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message shows what its fields are")]
pub enum Error {
    /// The library could not be loaded, or is too old.
    #[error("{reason}")]
    #[non_exhaustive]
    NoLibrary { reason: &'static str },

    /// A rank, a length, a context or a stream is wrong. Nothing has been queued.
    #[error("{reason}")]
    #[non_exhaustive]
    InvalidArgument { reason: String },

    /// NCCL is set up in a way under which no timeout could end a call.
    #[error(
        "{setting}, under which NCCL waits for a lost peer for ever. Set it to {remedy} in this \
         program's environment"
    )]
    #[non_exhaustive]
    Setting { setting: String, remedy: &'static str },

    /// The other ranks did not take part in time, and the communicator has been aborted.
    #[error(
        "the other ranks did not take part within {timeout:?}. One may have died, or have made \
         other calls. Make a new communicator"
    )]
    #[non_exhaustive]
    Timeout { timeout: std::time::Duration },

    /// NCCL reported a failure, such as a lost peer. A communicator is then aborted.
    #[error("{call} failed: {message}")]
    #[non_exhaustive]
    Library { call: &'static str, message: String },

    /// What arrived from another rank cannot be trusted, and the communicator has been aborted.
    #[error(
        "another rank was aborted or sent damaged data. This rank may have been later than that \
         rank's timeout. Make a new communicator"
    )]
    PeerFailed,

    /// This rank was to send data that has a failure, and the communicator has been aborted. In
    /// another library's graph, all data has one once a communicator of the device has failed.
    #[error(
        "an operation's input had a failure, or another communicator of this device failed after \
         another library had captured the operation. Make a new communicator and new graphs"
    )]
    DamagedInput,

    /// The system would not start a thread.
    #[error("a communicator's thread could not be started: {0}")]
    NoThread(std::io::Error),

    /// An error of `cuda-rs`.
    #[error(transparent)]
    Cuda(#[from] cuda_rs::Error),
}

cuda_rs::impl_from_errors!(Error);

impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

/// Calls a function of the library, and names it in the error.
macro_rules! call {
    ($function:ident $arguments:tt) => {
        $crate::error::check(stringify!($function), $crate::sys::$function $arguments)
    };
}

/// A call that is still in progress has not failed.
pub(crate) fn check(call: &'static str, status: crate::sys::ncclResult_t) -> Result<()> {
    if [crate::sys::ncclSuccess, crate::sys::ncclInProgress].contains(&status) {
        return Ok(());
    }
    // SAFETY: any status is allowed, and the result is a constant string.
    let text = unsafe { std::ffi::CStr::from_ptr(crate::sys::ncclGetErrorString(status)) };
    Err(Error::Library { call, message: text.to_string_lossy().into() })
}

/// Fails with [`Error::InvalidArgument`] unless a condition holds.
macro_rules! require {
    ($holds:expr, $($reason:tt)+) => {
        if !$holds {
            return Err($crate::Error::InvalidArgument { reason: format!($($reason)+) });
        }
    };
}
