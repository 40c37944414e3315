//! How the samples that were written for the runtime API pick their device.

use cuda_rs::Device;

use crate::flags::Flags;
use crate::helper::{announce, fastest, named_device};
use crate::{FAILURE, Failure, Outcome};

/// `findCudaDevice`: the device that `-device` names, or else the fastest.
pub fn find_device() -> Outcome<Device> {
    let ordinal = Flags::read(&["device"]).number("device");
    let caller = if ordinal.is_some() { "gpuDeviceInit" } else { "gpuGetMaxGflopsDeviceId" };
    let fail = |why: &str| Failure::with(FAILURE, format!("{caller}() CUDA error: {why}."));
    match ordinal {
        Some(..0) => {
            say!("Invalid command line parameter");
            Err(Failure::Exit(FAILURE))
        }
        _ if Device::count()? == 0 => fail("no devices supporting CUDA"),
        Some(ordinal) => {
            let prohibited = "<Compute Mode Prohibited>, no threads can use cudaSetDevice()";
            let device = named_device(ordinal, caller, prohibited, FAILURE)?;
            say!("gpuDeviceInit() CUDA Device [{ordinal}]: \"{}", architecture(device)?);
            Ok(device)
        }
        None => match fastest()? {
            Some(device) => announce(device, architecture(device)?),
            None => fail("all devices have compute mode prohibited"),
        },
    }
}

fn architecture(device: Device) -> Outcome<&'static str> {
    Ok(device.compute_capability()?.architecture_name().unwrap_or("Graphics Device"))
}
