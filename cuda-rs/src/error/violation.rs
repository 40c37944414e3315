//! Where a checked kernel went wrong, as data.

use crate::types::Dim;

/// Which thread failed a check, and on which access. It is a field of
/// [`Error::Violation`](crate::Error::Violation), boxed so that every `Result` stays small.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ViolationDetails {
    /// The `blockIdx` of the thread at fault.
    pub block: Dim,
    /// Its `threadIdx`.
    pub thread: Dim,
    /// The position of the argument that it accessed, from 0. It is `None` for other memory, for an
    /// address that cannot be traced to one argument, and for an `assert`.
    pub argument: Option<usize>,
    /// What it accessed: an element of that argument, or else a byte of a variable.
    pub index: Option<i64>,
    /// How many of those elements or bytes there are.
    pub length: Option<usize>,
    /// The name of the source file, without its folder. It is `None` for PTX with no line
    /// information.
    pub file: Option<String>,
    /// The line in that file, or else in the PTX.
    pub line: u32,
}
