//! An error that returns the value which the failed call would have consumed.

use std::fmt;

use crate::error::{Error, Result};

/// An error, with the value that the call would have consumed. In a function that returns this
/// crate's [`Result`], `?` turns it into an [`Error`]. For another error type,
/// `.map_err(Error::from)?` drops the value first.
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

impl<T> fmt::Debug for Refused<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.error, f)
    }
}
