//! Picks a device, checks its compute capability, and finds and loads an image.
//!
//! `deviceSelect [-device=N] [-quiet] [-integrated] [-min=MAJOR.MINOR] [-fatbin=FILE]`
#![allow(non_snake_case, reason = "the binary has its original's name")]

use std::process::ExitCode;

use samples::flags::{Flags, atoi};
use samples::{FAILURE, Failure, Outcome, Style, WAIVED, helper};

fn main() -> ExitCode {
    samples::run(Style::DriverHelper, run)
}

fn run() -> Outcome {
    let flags = Flags::read(&["device", "quiet", "integrated", "min", "fatbin"]);
    let device = if flags.has("integrated") {
        helper::find_integrated_device()?
    } else {
        helper::find_device(&flags)?
    };

    if let Some(least) = flags.value("min") {
        let (major, minor) = least.split_once('.').unwrap_or((least, "0"));
        if !helper::check_capability(device, atoi(major), atoi(minor))? {
            return Err(Failure::Exit(WAIVED));
        }
    }

    if let Some(name) = flags.value("fatbin") {
        let path = helper::find_file(name).ok_or(Failure::Exit(FAILURE))?;
        let gpu = device.context()?;
        // SAFETY: whoever names the file vouches for it, as for any program that they run.
        unsafe { gpu.load_file(path) }?;
    }
    Ok(())
}
