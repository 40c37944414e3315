//! A device as plain data. The methods that ask the driver about it are in `device`.

use std::fmt;

use cuda_sys::CUdevice;

/// A GPU. Querying one creates no context, and does not wait for its work.
///
/// ```
/// use cuda_rs::{Device, attribute};
///
/// for device in Device::all()? {
///     let multiprocessors = device.attribute(attribute::MULTIPROCESSORS)?;
///     println!("{}: {multiprocessors} multiprocessors", device.name()?);
/// }
/// # Ok::<(), cuda_rs::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "CUdevice")]
pub struct Device {
    pub(crate) raw: CUdevice,
    pub(crate) ordinal: usize,
}

/// A processor whose memory can hold the pages of a managed buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Location {
    /// The CPU.
    Host,
    /// A GPU.
    Device(Device),
}

/// A device that does not meet the [`Requirements`](crate::Requirements).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rejection {
    /// The device.
    pub device: Device,
    /// The device's product name.
    pub name: String,
    /// Each requirement that the device fails, as a phrase for people.
    pub reasons: Vec<String>,
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "device {} ({}): {}", self.device.ordinal, self.name, self.reasons.join("; "))
    }
}
