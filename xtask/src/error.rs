//! How a command fails, and the exit status that results.

use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Debug)]
pub enum Error {
    /// A failure that has yet to be explained to the user.
    Message(String),
    /// A failure that is already explained, usually by the child process that had this status.
    Status(u8),
}

impl Error {
    /// Passes a child's status on as a shell does: a signal gives 128 plus its number.
    pub fn from_status(status: ExitStatus) -> Self {
        let code = status.code().or(status.signal().map(|signal| 128 + signal));
        Self::Status(code.unwrap_or(1) as u8)
    }

    /// Prints the message, if there is one, and returns the status to exit with.
    pub fn report(self) -> ExitCode {
        match self {
            Self::Message(message) => {
                eprintln!("error: {message}");
                ExitCode::FAILURE
            }
            Self::Status(status) => status.into(),
        }
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        Self::Message(error.to_string())
    }
}

/// Returns an error with a formatted message.
macro_rules! bail {
    ($($message:tt)+) => {
        return Err($crate::error::Error::Message(format!($($message)+)))
    };
}

/// Returns an error with a formatted message, unless a condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            bail!($($message)+);
        }
    };
}
