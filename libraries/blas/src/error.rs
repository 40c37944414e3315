//! The crate's errors.

/// The result of every fallible function in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. `Debug` shows the message too, as it is what `main` and `unwrap` print.
#[derive(thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message shows what its fields are")]
pub enum Error {
    /// The library could not be loaded.
    #[error("{reason}")]
    #[non_exhaustive]
    NoLibrary { reason: &'static str },

    /// An operand does not fit its buffer, or the other operands. It is `a`, `b`, `output`, `bias`,
    /// `scales`, `alpha`, `beta` or `stream`.
    #[error("the product's operand `{operand}` {reason}")]
    #[non_exhaustive]
    InvalidOperand { operand: &'static str, reason: String },

    /// cuBLASLt has no kernel for a valid product, on this device.
    #[error("cuBLASLt has no kernel for {product} on this device")]
    #[non_exhaustive]
    Unsupported { product: String },

    /// A call of cuBLASLt failed.
    #[error("{call} failed: {status}")]
    #[non_exhaustive]
    Library { call: &'static str, status: String },

    /// An error of `cuda-rs`.
    #[error(transparent)]
    Cuda(#[from] cuda_rs::Error),
}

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

#[inline]
pub(crate) fn check(call: &'static str, status: crate::sys::cublasStatus_t) -> Result<()> {
    if status == crate::sys::CUBLAS_STATUS_SUCCESS {
        return Ok(());
    }
    // SAFETY: any status is allowed, and the result is a constant string.
    let name = unsafe { std::ffi::CStr::from_ptr(crate::sys::cublasLtGetStatusName(status)) };
    Err(Error::Library { call, status: name.to_string_lossy().into() })
}

/// Fails, and blames an operand.
macro_rules! refuse {
    ($operand:expr, $($reason:tt)+) => {{
        let reason = format!($($reason)+);
        return Err($crate::Error::InvalidOperand { operand: $operand, reason });
    }};
}

/// Fails, and blames an operand, unless a condition holds.
macro_rules! require {
    ($holds:expr, $operand:expr, $($reason:tt)+) => {
        if !$holds {
            refuse!($operand, $($reason)+);
        }
    };
}
