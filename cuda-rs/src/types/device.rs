//! A device as plain data. The methods that ask the driver about it are in `device`.

use std::fmt;

use cuda_sys::CUdevice;

/// A GPU. Asking about one creates no context.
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

/// A processor that managed memory can be near.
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
    /// Its name.
    pub name: String,
    /// Each thing that is wrong with it.
    pub reasons: Vec<String>,
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "device {} ({}): {}", self.device.ordinal, self.name, self.reasons.join("; "))
    }
}
