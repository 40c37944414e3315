//! How a sample ends early: with its original's error line, and then the cause.

use std::panic::Location;
use std::process::ExitCode;

use cuda_rs::{Code, Error};

/// The exit status of a run that failed.
pub const FAILURE: u8 = 1;
/// The exit status of a run that was skipped because the device lacks something that it needs.
pub const WAIVED: u8 = 2;

/// The result of a sample, or of a step in one.
pub type Outcome<T = ()> = Result<T, Failure>;

/// Why a sample stops. It is returned up to `main`, so that everything is freed on the way.
#[derive(Debug)]
pub enum Failure {
    /// The message has already been printed, and this is the exit status.
    Exit(u8),
    /// A CUDA call failed.
    Cuda {
        /// The cause.
        error: Box<Error>,
        /// The code that the original reports.
        code: Code,
        /// The place in the sample's source that the error line names.
        at: &'static Location<'static>,
    },
}

/// Which original's format to use for the error line.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Style {
    Uvmlite,
    VectorAdd,
    DriverHelper,
    Runtime,
}

impl Failure {
    /// Prints a message on standard error, and stops with this status.
    pub fn with<T>(status: u8, message: impl std::fmt::Display) -> Outcome<T> {
        eprintln!("{message}");
        Err(Self::Exit(status))
    }

    /// An error that the original reports under this code.
    #[track_caller]
    pub fn reported_as(code: Code, error: Error) -> Self {
        Self::Cuda { error: Box::new(error), code, at: Location::caller() }
    }
}

cuda_rs::impl_from_errors!(Failure);

impl From<Error> for Failure {
    #[track_caller]
    fn from(error: Error) -> Self {
        let fallback = match error {
            Error::NoDriver { .. } => Code::NO_DEVICE,
            _ => Code::INVALID_VALUE,
        };
        Self::reported_as(error.code().unwrap_or(fallback), error)
    }
}

/// Runs a sample, and reports how it ended.
pub fn run(style: Style, sample: fn() -> Outcome) -> ExitCode {
    let (error, code, at) = match sample() {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Failure::Exit(status)) => return status.into(),
        Err(Failure::Cuda { error, code, at }) => (error, code, at),
    };
    let (file, line) = (at.file(), at.line());
    let number = code.number();
    let text = code.description().unwrap_or(match code {
        Code::NO_DEVICE => "no CUDA-capable device is detected",
        Code::NOT_INITIALIZED => "initialization error",
        _ => "unknown error",
    });
    let place = format!("from file <{file}>, line {line}.");
    match style {
        Style::Uvmlite => {
            let name = code.name().unwrap_or("Unknown");
            eprintln!("CUDA API Error {number:04}: \"{name}\" {place}");
        }
        Style::VectorAdd => eprintln!("CUDA Driver API error at {file}:{line} — {text}"),
        Style::DriverHelper => {
            eprintln!("checkCudaErrors() Driver API error = {number:04} \"{text}\" {place}");
        }
        Style::Runtime => eprintln!("CUDA error at {file}:{line} {} ", runtime_error(&error, code)),
    }
    eprintln!("{error}");
    ExitCode::from(if matches!(style, Style::Uvmlite) { number as u8 } else { FAILURE })
}

/// An error's number and name in the runtime API, and the call that failed.
fn runtime_error(error: &Error, code: Code) -> String {
    let call = match *error {
        Error::NoDriver { .. } => return "code=35(cudaErrorInsufficientDriver) \"cuInit\"".into(),
        Error::Driver { call, .. }
        | Error::Launch { call, .. }
        | Error::OutOfMemory { call, .. } => call,
        _ => "",
    };
    format!("code={}({}) \"{call}\"", code.number(), runtime_name(code))
}

/// The runtime API's name for a code, which is mostly the driver's in camel case.
fn runtime_name(code: Code) -> String {
    let capitalised = |word: &str| word[..1].to_owned() + &word[1..].to_lowercase();
    let name = match code {
        Code::OUT_OF_MEMORY => "MEMORY_ALLOCATION",
        Code::NOT_INITIALIZED => "INITIALIZATION_ERROR",
        Code::DEINITIALIZED => "CUDART_UNLOADING",
        Code::DEVICE_UNAVAILABLE => "DEVICES_UNAVAILABLE",
        Code::INVALID_IMAGE => "INVALID_KERNEL_IMAGE",
        Code::INVALID_CONTEXT => "DEVICE_UNINITIALIZED",
        Code::NO_BINARY_FOR_GPU => "NO_KERNEL_IMAGE_FOR_DEVICE",
        Code::INVALID_HANDLE => "INVALID_RESOURCE_HANDLE",
        Code::NOT_FOUND => "SYMBOL_NOT_FOUND",
        Code::LAUNCH_FAILED => "LAUNCH_FAILURE",
        _ => code.name().map_or("UNKNOWN", |name| name.trim_start_matches("CUDA_ERROR_")),
    };
    "cudaError".to_owned() + &name.split('_').map(capitalised).collect::<String>()
}
