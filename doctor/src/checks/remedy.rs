//! The remedy for each library error, for checks that have no more specific advice.

use cuda_rs::{Code, Error};

use crate::report::Outcome;

const NEWER_DRIVER: &str = "Upgrade the driver, or use a toolkit that is no newer than it.";

pub fn failure(error: &Error) -> Outcome {
    Outcome::failed(error.to_string(), of(error))
}

pub fn of(error: &Error) -> &'static str {
    match error {
        Error::NoSuitableDevice { .. } => "Allow compute work: `nvidia-smi -c DEFAULT`, as root.",
        Error::TargetTooOld { .. } => "Set CUDA_HOME to a toolkit that supports this GPU.",
        // These kernels need the linker only to make machine code for an older driver.
        Error::NoCompiler { compiler: "nvJitLink", .. }
        | Error::DriverTooOld { .. }
        | Error::Outdated { .. } => NEWER_DRIVER,
        Error::NoCompiler { .. }
        | Error::Compile { .. }
        | Error::Undefined { .. }
        | Error::File { .. } => "Reinstall the toolkit with all its parts from one release.",
        _ => of_code(error.code()),
    }
}

fn of_code(code: Option<Code>) -> &'static str {
    match code {
        Some(
            Code::UNSUPPORTED_PTX_VERSION
            | Code::SHARED_OBJECT_SYMBOL_NOT_FOUND
            | Code::CALL_REQUIRES_NEWER_DRIVER,
        ) => NEWER_DRIVER,
        Some(Code::OUT_OF_MEMORY | Code::DEVICE_UNAVAILABLE) => {
            "Run `nvidia-smi` to see what holds the device, or set CUDA_VISIBLE_DEVICES."
        }
        Some(Code::SYSTEM_DRIVER_MISMATCH) => "Reboot, so that the matching kernel module loads.",
        _ => "Look for the cause in `nvidia-smi` and `dmesg`. Reboot, or reinstall the driver.",
    }
}
