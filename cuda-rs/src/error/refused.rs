//! An error that returns the value which the failed call would have consumed.

use std::fmt;

use crate::error::{Error, Result};

/// An error, with the value that the call would have consumed, so that a failed call loses nothing.
///
/// `?` turns it into an [`Error`], and drops the value. It also goes into a `Box<dyn Error>` or an
/// `anyhow::Error`, and after [`impl_from_errors!`](crate::impl_from_errors) into your own type.
#[derive(thiserror::Error)]
#[error("{error}")]
#[non_exhaustive]
pub struct Refused<T> {
    /// What went wrong.
    pub error: Error,
    /// The value, as it was.
    pub value: T,
}

/// Does the part of a call that can fail, before the part that consumes `value`.
pub fn checked<T, R>(value: T, check: impl FnOnce(&T) -> Result<R>) -> Result<(T, R), Refused<T>> {
    match check(&value) {
        Ok(result) => Ok((value, result)),
        Err(error) => Err(Refused { error, value }),
    }
}

impl<T> From<Refused<T>> for Error {
    fn from(refused: Refused<T>) -> Self {
        refused.error
    }
}

/// Lets `?` turn any [`Refused`], and a [`CompileError`](crate::CompileError), into an error type
/// that can be made from an [`Error`]. Rust's orphan rule keeps this crate from providing those
/// conversions for all such types.
///
/// ```
/// #[derive(Debug, thiserror::Error)]
/// enum AppError {
///     #[error(transparent)]
///     Cuda(#[from] cuda_rs::Error),
/// }
/// cuda_rs::impl_from_errors!(AppError);
///
/// let gpu = cuda_rs::Device::fastest()?.context()?;
/// let pinned = gpu.register(vec![1u32, 2])?;
/// let (first, _) = gpu.stream()?.upload(&pinned)?.split_at(1)?;
/// assert_eq!(first.len(), 1);
/// let compile = || Ok::<_, AppError>(cuda_rs::Source::file("absent.cu")?);
/// assert!(matches!(compile(), Err(AppError::Cuda(cuda_rs::Error::File { .. }))));
/// # Ok::<(), AppError>(())
/// ```
#[macro_export]
macro_rules! impl_from_errors {
    ($error:ty) => {
        impl<Value> ::core::convert::From<$crate::Refused<Value>> for $error {
            #[track_caller]
            fn from(refused: $crate::Refused<Value>) -> Self {
                Self::from(refused.error)
            }
        }

        impl ::core::convert::From<$crate::CompileError> for $error {
            #[track_caller]
            fn from(error: $crate::CompileError) -> Self {
                Self::from($crate::Error::from(error))
            }
        }
    };
}

impl<T> fmt::Debug for Refused<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.error, f)
    }
}
