//! Runs the checks in order. A check is skipped only if something that it needs is missing.

mod bindings;
mod devices;
mod driver;
mod kernels;
mod libraries;
mod remedy;
mod toolkit;
mod versions;

use cuda_rs::Version;
use kernels::{Language, Machine};

use crate::report::{Outcome, Report};

/// The check that the list of devices belongs to.
pub const DEVICES: &str = "devices";

pub fn run() -> Report {
    let built_with = Version::from_number(cuda_sys::CUDA_VERSION);
    let (toolkit, toolkit_outcome) = toolkit::check(built_with);
    let (driver, driver_outcome) = driver::check();
    let driver_version = driver.as_ref().and_then(|driver| driver.version);
    let versions = versions::check(toolkit.map(|toolkit| toolkit.version()), driver_version);
    let (devices, picked, devices_outcome) = match driver_version {
        Some(_) => devices::check(),
        None => (Vec::new(), None, Outcome::Skipped("needs a driver")),
    };

    let driver_is_too_old = matches!(versions, Outcome::Failed { .. });
    let machine = Machine { toolkit, device: picked, driver_is_too_old };
    let [compile_cpp, run_cpp] = kernels::check(Language::Cpp, &machine);
    let [compile_ir, run_ir] = kernels::check(Language::Ir, &machine);

    let abi = match crate::abi::facts() {
        Some(facts) => bindings::check(&facts, built_with),
        None => Outcome::Skipped("built with the bundled bindings, not from installed headers"),
    };

    let checks = vec![
        ("toolkit", toolkit_outcome),
        ("driver", driver_outcome),
        ("versions", versions),
        ("abi", abi),
        (DEVICES, devices_outcome),
        ("compile-cpp", compile_cpp),
        ("run-cpp", run_cpp),
        ("compile-ir", compile_ir),
        ("run-ir", run_ir),
    ];
    Report { built_with, toolkit, driver, devices, libraries: libraries::find(), checks }
}
