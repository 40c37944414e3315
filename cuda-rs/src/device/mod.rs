//! Finds devices and queries their properties.
//!
//! Nothing here creates a context or waits for a device's work. The type [`Device`] is defined in
//! `types`, because errors carry it.

pub mod attribute;
mod identity;
mod pick;

use attribute::Attribute;
use cuda_sys::*;
pub use identity::Uuid;
use once_cell::sync::OnceCell;
pub use pick::Requirements;

use crate::driver::{self, text_in};
use crate::error::{Error, Result};
use crate::types::{ComputeCapability, Device};

impl Device {
    /// The number of devices that the driver sees.
    ///
    /// The first call in a process blocks while the driver starts, which can take seconds. So does
    /// every other function that finds a device.
    ///
    /// # Errors
    ///
    /// [`Error::NoDriver`] if no driver can be loaded, and the driver's [`Code::NO_DEVICE`] if
    /// there is no device: the count is never 0.
    ///
    /// [`Code::NO_DEVICE`]: crate::Code::NO_DEVICE
    #[doc(alias("cuDeviceGetCount", "cuInit"))]
    pub fn count() -> Result<usize> {
        driver::init()?;
        // SAFETY: the call only writes its output.
        unsafe { get!(cuDeviceGetCount(_)) }.map(|count| count as usize)
    }

    /// Every device, in order of ordinal.
    ///
    /// # Errors
    ///
    /// As for [`count`](Self::count).
    pub fn all() -> Result<Vec<Self>> {
        (0..Self::count()?).map(Self::get).collect()
    }

    /// The device with this ordinal.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchDevice`] if the ordinal is not below [`count`](Self::count).
    #[doc(alias = "cuDeviceGet")]
    pub fn get(ordinal: usize) -> Result<Self> {
        let count = Self::count()?;
        require!(ordinal < count, Error::NoSuchDevice { wanted: ordinal.to_string(), count });
        // SAFETY: the call only writes its output.
        Ok(Self { raw: unsafe { get!(cuDeviceGet(_, ordinal as i32)) }?, ordinal })
    }

    /// The device with this UUID.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuchDevice`] if no visible device has it.
    pub fn by_uuid(uuid: Uuid) -> Result<Self> {
        Self::find(uuid.to_string(), |device| Ok(device.uuid()? == uuid))
    }

    /// The device at a PCI address such as `0000:3b:00.0`. The domain may be left out.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] for a malformed address, and [`Error::NoSuchDevice`] if no
    /// visible device is there.
    #[doc(alias = "cuDeviceGetByPCIBusId")]
    pub fn by_pci_address(address: &str) -> Result<Self> {
        let wanted = identity::parse_pci_address(address)?;
        Self::find(format!("at {}", address.trim()), |device| {
            Ok(identity::parse_pci_address(&device.pci_address()?)? == wanted)
        })
    }

    /// The device with the highest product of core count and clock rate. A tie goes to the lowest
    /// ordinal. [`Requirements`] can narrow the choice.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuitableDevice`] if the compute mode of every device is prohibited.
    pub fn fastest() -> Result<Self> {
        Requirements::new().fastest()
    }

    /// The first usable device that shares the host's memory, as a Jetson's does.
    ///
    /// # Errors
    ///
    /// [`Error::NoSuitableDevice`] if there is none.
    pub fn integrated() -> Result<Self> {
        Requirements::new().feature(attribute::INTEGRATED).first()
    }

    fn find(wanted: String, matches: impl Fn(Self) -> Result<bool>) -> Result<Self> {
        let all = Self::all()?;
        for &device in &all {
            if matches(device)? {
                return Ok(device);
            }
        }
        Err(Error::NoSuchDevice { wanted, count: all.len() })
    }

    /// The device's index among those that this process sees.
    pub fn ordinal(self) -> usize {
        self.ordinal
    }

    /// The device's product name.
    #[doc(alias = "cuDeviceGetName")]
    pub fn name(self) -> Result<String> {
        let mut name = [0u8; 256];
        // SAFETY: the driver writes no more than the length given.
        unsafe { call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, self.raw)) }?;
        Ok(text_in(&name))
    }

    /// The device's UUID. For a MIG instance it is the instance's own, not that of its GPU.
    #[doc(alias = "cuDeviceGetUuid")]
    pub fn uuid(self) -> Result<Uuid> {
        // SAFETY: the call only writes its output. Only `_v2` tells MIG instances apart.
        let uuid = unsafe { get!(cuDeviceGetUuid_v2(_, self.raw), since(11, 4)) }?;
        Ok(Uuid(bytemuck::cast(uuid.bytes)))
    }

    /// The device's UUID as `nvidia-smi -L` shows it and `CUDA_VISIBLE_DEVICES` takes it: `MIG-…`
    /// for a MIG instance, and `GPU-…` otherwise.
    pub fn uuid_string(self) -> Result<String> {
        Ok(identity::prefixed(self.uuid()?, &self.name()?))
    }

    /// The device's PCI address, such as `0000:3B:00.0`.
    #[doc(alias = "cuDeviceGetPCIBusId")]
    pub fn pci_address(self) -> Result<String> {
        let mut id = [0u8; 32];
        // SAFETY: the driver writes no more than the length given.
        unsafe { call!(cuDeviceGetPCIBusId(id.as_mut_ptr().cast(), id.len() as i32, self.raw)) }?;
        Ok(text_in(&id))
    }

    /// The size of the device's memory, in bytes.
    #[doc(alias = "cuDeviceTotalMem")]
    pub fn total_memory(self) -> Result<usize> {
        // SAFETY: the call only writes its output.
        unsafe { get!(cuDeviceTotalMem(_, self.raw)) }
    }

    /// The device's compute capability.
    pub fn compute_capability(self) -> Result<ComputeCapability> {
        let major = self.raw_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = self.raw_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        Ok(ComputeCapability::new(major as u32, minor as u32))
    }

    /// Queries one of the properties in [`attribute`].
    ///
    /// # Errors
    ///
    /// [`Error::Driver`] if the driver does not know the attribute, as an older one may not.
    #[doc(alias = "cuDeviceGetAttribute")]
    pub fn attribute<T>(self, attribute: Attribute<T>) -> Result<T> {
        self.raw_attribute(attribute.raw).map(attribute.decode)
    }

    pub(crate) fn raw_attribute(self, attribute: CUdevice_attribute) -> Result<i32> {
        // SAFETY: the call only writes its output.
        unsafe { get!(cuDeviceGetAttribute(_, attribute, self.raw)) }
    }

    /// Fails unless the device is of the Hopper generation or later, which `what` needs.
    pub(crate) fn require_hopper(self, what: &'static str) -> Result<()> {
        if self.compute_capability()?.major >= 9 {
            return Ok(());
        }
        Err(Error::Unsupported { what, feature: "compute capability 9.0", ordinal: self.ordinal })
    }

    /// Whether every device has concurrent managed access. On one without it, the host must not
    /// touch managed memory while any kernel runs.
    pub(crate) fn all_share_managed_memory() -> Result<bool> {
        static ANSWER: OnceCell<bool> = OnceCell::new();
        let shares = |all: bool, device: Self| {
            Ok(all && device.attribute(attribute::CONCURRENT_MANAGED_ACCESS)?)
        };
        ANSWER.get_or_try_init(|| Self::all()?.into_iter().try_fold(true, shares)).copied()
    }

    /// Fails unless the device has `feature`, which `what` needs.
    pub(crate) fn require(self, feature: Attribute<bool>, what: &'static str) -> Result<()> {
        if self.attribute(feature)? {
            return Ok(());
        }
        Err(Error::Unsupported { what, feature: feature.meaning, ordinal: self.ordinal })
    }
}
