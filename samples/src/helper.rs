//! The helpers of `helper_cuda_drvapi.h`. Its `getCudaAttribute` is [`Device::attribute`], and its
//! `checkCudaErrors` is `?`.

use std::env;
use std::path::PathBuf;

use cuda_rs::attribute::{self, ComputeMode};
use cuda_rs::{Code, ComputeCapability, Device, Error};

use crate::flags::Flags;
use crate::{FAILURE, Failure, Outcome};

/// Rounds half away from zero.
pub fn ftoi(value: f32) -> i32 {
    (f64::from(value) + 0.5_f64.copysign(value.into())) as i32
}

/// `findCudaDeviceDRV`: the device that `-device` names, or else the fastest.
pub fn find_device(flags: &Flags) -> Outcome<Device> {
    if let Some(ordinal) = flags.number("device") {
        if Device::count()? == 0 {
            return Failure::with(FAILURE, "cudaDeviceInit error: no devices supporting CUDA");
        }
        let prohibited = "<CU_COMPUTEMODE_PROHIBITED>, no threads can use this CUDA Device";
        let device = named_device(ordinal, "cudaDeviceInit", prohibited, 0)?;
        if !flags.has("quiet") {
            say!("gpuDeviceInitDRV() Using CUDA Device [{}]: {}", device.ordinal(), device.name()?);
        }
        return Ok(device);
    }
    let fail = |why| Failure::with(FAILURE, format!("gpuGetMaxGflopsDeviceIdDRV error: {why}"));
    if count_without_init_check()? == 0 {
        return fail("no devices supporting CUDA");
    }
    let Some(device) = fastest()? else { return fail("all devices have compute mode prohibited.") };
    say!("> Using CUDA Device [{}]: {}", device.ordinal(), device.name()?);
    Ok(device)
}

/// `findIntegratedGPUDrv`.
pub fn find_integrated_device() -> Outcome<Device> {
    if count_without_init_check()? == 0 {
        return Failure::with(FAILURE, "CUDA error: no devices supporting CUDA.");
    }
    match Device::integrated() {
        Ok(device) => announce(device, &device.name()?),
        Err(cause @ Error::NoSuitableDevice { .. }) => {
            let message = "CUDA error: No Integrated CUDA capable GPU found.";
            Failure::with(FAILURE, format!("{message}\n{cause}"))
        }
        Err(error) => Err(error.into()),
    }
}

/// `checkCudaCapabilitiesDRV`.
pub fn check_capability(device: Device, major: i32, minor: i32) -> Outcome<bool> {
    let name = device.name()?;
    let has = device.compute_capability()?;
    let enough = (i64::from(has.major), i64::from(has.minor)) >= (major.into(), minor.into());
    if enough {
        say!("> Device {}: <{name:>16} >, Compute SM {has} detected", device.ordinal());
    } else {
        say!("No GPU device was found that can support CUDA compute capability {major}.{minor}.");
    }
    Ok(enough)
}

/// `findFatbinPath`, without the reading: looks in `./`, in `./data/`, beside the sources if cargo
/// runs the program, and beside the program.
pub fn find_file(name: &str) -> Option<PathBuf> {
    let package = env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from);
    let sources = package.map(|package| package.join("src/bin/deviceSelect"));
    let binary = env::current_exe().ok().map(|program| program.with_file_name(""));
    let folders = [".", "./data"].map(PathBuf::from).into_iter().chain(sources).chain(binary);
    let found = folders.map(|folder| folder.join(name)).find(|path| path.is_file());
    match &found {
        Some(path) => say!("> findModulePath found file at <{}>", path.display()),
        None => say!("> findModulePath file not found: <{name}> "),
    }
    found
}

/// Counts the devices. The original helpers ignore a failure of `cuInit` and report the next
/// call's, so such a failure gets the code of that call.
fn count_without_init_check() -> Outcome<usize> {
    Device::count().map_err(|error| match error {
        Error::NoDriver { .. } | Error::Driver { call: "cuInit", .. } => {
            Failure::reported_as(Code::NOT_INITIALIZED, error)
        }
        other => other.into(),
    })
}

/// The device with this ordinal. If it cannot be used, the program says so and ends with `status`.
pub(crate) fn named_device(
    ordinal: i32,
    caller: &str,
    prohibited: &str,
    status: u8,
) -> Outcome<Device> {
    match Device::get(ordinal.max(0) as usize) {
        Err(Error::NoSuchDevice { count, .. }) => {
            eprintln!("\n>> {count} CUDA capable GPU device(s) detected. <<");
            eprintln!(">> {caller} (-device={ordinal}) is not a valid GPU device. <<\n");
        }
        Ok(device) if is_prohibited(device)? => {
            eprintln!("Error: device is running in {prohibited}.");
        }
        other => return Ok(other?),
    }
    say!("exiting...");
    Err(Failure::Exit(status))
}

/// The fastest device, or `None` if all are prohibited.
pub(crate) fn fastest() -> Outcome<Option<Device>> {
    for device in Device::all()? {
        let capability = device.compute_capability()?;
        let is_known = capability.cores_per_multiprocessor().is_some()
            || capability == ComputeCapability::new(9999, 9999);
        if !is_known && !is_prohibited(device)? {
            say!("MapSMtoCores for SM {capability} is undefined.  Default to use 128 Cores/SM");
        }
    }
    match Device::fastest() {
        Err(Error::NoSuitableDevice { .. }) => Ok(None),
        other => Ok(Some(other?)),
    }
}

pub(crate) fn announce(device: Device, name: &str) -> Outcome<Device> {
    let capability = device.compute_capability()?;
    say!("GPU Device {}: \"{name}\" with compute capability {capability}\n", device.ordinal());
    Ok(device)
}

fn is_prohibited(device: Device) -> Outcome<bool> {
    Ok(device.attribute(attribute::COMPUTE_MODE)? == ComputeMode::Prohibited)
}

#[cfg(test)]
mod tests {
    #[test]
    fn ftoi_adds_its_half_in_double() {
        let values = [0.499_999_97, 0.5, -0.5, 2.4, -2.6, 8_388_609.0];
        assert_eq!(values.map(super::ftoi), [0, 1, -1, 2, -3, 8_388_609]);
    }
}
