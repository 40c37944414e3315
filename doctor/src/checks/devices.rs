//! Lists the devices, and checks that a program could pick one.

use std::env;

use cuda_rs::{Code, Device, Error, Result};

use super::remedy;
use crate::report::{self, Outcome};
use crate::text;

const VISIBLE: &str = "CUDA_VISIBLE_DEVICES";

const UNHIDE: &str = "\
Unset CUDA_VISIBLE_DEVICES, or set it to ordinals or UUIDs that `nvidia-smi -L` lists.";

const NO_GPU: &str = "\
Check that `nvidia-smi` lists a GPU, and that this user may open /dev/nvidia*.
In a container, pass the GPU in (`docker run --gpus all`).";

/// Returns the devices that could be queried, the one to run the kernels on, and the outcome.
pub fn check() -> (Vec<report::Device>, Option<Device>, Outcome) {
    let visible = env::var_os(VISIBLE).map(text::line);
    let all = match Device::all() {
        Ok(all) => all,
        Err(error) => return (Vec::new(), None, explain(&error, visible.as_deref())),
    };
    let fastest = Device::fastest();
    let picked = fastest.as_ref().ok().copied();

    let (mut devices, mut failure) = (Vec::new(), fastest.err().as_ref().map(remedy::failure));
    for device in all {
        match describe(device, picked) {
            Ok(description) => devices.push(description),
            Err(error) => {
                let detail = format!("device {}: {error}", device.ordinal());
                failure.get_or_insert(Outcome::failed(detail, remedy::of(&error)));
            }
        }
    }
    let limit = visible.map(|value| format!(", with {VISIBLE}=\"{value}\"")).unwrap_or_default();
    let outcome = failure.unwrap_or(Outcome::Passed(format!("{} found{limit}", devices.len())));
    (devices, picked, outcome)
}

fn describe(device: Device, picked: Option<Device>) -> Result<report::Device> {
    Ok(report::Device {
        ordinal: device.ordinal(),
        name: device.name()?,
        capability: device.compute_capability()?,
        memory: device.total_memory()?,
        picked: picked == Some(device),
    })
}

/// Explains an empty device list. The driver returns the same code for hidden devices as for none.
fn explain(error: &Error, visible: Option<&str>) -> Outcome {
    match (error.code(), visible) {
        (Some(Code::NO_DEVICE | Code::INVALID_DEVICE), Some(value)) => {
            Outcome::failed(format!("{VISIBLE}=\"{value}\" hides every device"), UNHIDE)
        }
        (Some(Code::NO_DEVICE), None) => Outcome::failed("the driver sees no device", NO_GPU),
        _ => remedy::failure(error),
    }
}
