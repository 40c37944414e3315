//! `cublasStatus_t`.

use std::ffi::CStr;

pub type Result<T = ()> = std::result::Result<T, Status>;

/// The code of a call's result.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Status(u32);

impl Status {
    pub const SUCCESS: Self = Self(0);
    pub const NOT_INITIALIZED: Self = Self(1);
    pub const INVALID_VALUE: Self = Self(7);
    pub const EXECUTION_FAILED: Self = Self(13);
    pub const NOT_SUPPORTED: Self = Self(15);

    pub fn name(self) -> &'static CStr {
        match self {
            Self::SUCCESS => c"CUBLAS_STATUS_SUCCESS",
            Self::NOT_INITIALIZED => c"CUBLAS_STATUS_NOT_INITIALIZED",
            Self::INVALID_VALUE => c"CUBLAS_STATUS_INVALID_VALUE",
            Self::EXECUTION_FAILED => c"CUBLAS_STATUS_EXECUTION_FAILED",
            Self::NOT_SUPPORTED => c"CUBLAS_STATUS_NOT_SUPPORTED",
            _ => c"<unknown>",
        }
    }
}

/// Fails unless a condition holds that cuBLASLt itself requires.
pub fn require_valid(is_valid: bool) -> Result {
    if is_valid { Ok(()) } else { Err(Status::INVALID_VALUE) }
}

/// Fails unless a condition holds that the stand-in, or the chosen algorithm, requires.
pub fn require_supported(is_supported: bool) -> Result {
    if is_supported { Ok(()) } else { Err(Status::NOT_SUPPORTED) }
}
