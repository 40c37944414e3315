//! Parses and prints the identifiers of a device that are the same in every process: its UUID and
//! its PCI address.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};

/// The unique identifier of a GPU or of a MIG instance.
///
/// It parses with the prefix `GPU-`, `MIG-` or none. The 16 bytes do not say which kind of device
/// they identify, so it always prints with `GPU-`. For the text that `nvidia-smi -L` shows and
/// `CUDA_VISIBLE_DEVICES` takes, use [`Device::uuid_string`](crate::Device::uuid_string).
///
/// ```
/// let uuid: cuda_rs::Uuid = "00112233-4455-6677-8899-AABBCCDDEEFF".parse()?;
/// assert_eq!(uuid.to_string(), "GPU-00112233-4455-6677-8899-aabbccddeeff");
/// # Ok::<(), cuda_rs::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Uuid(pub [u8; 16]);

impl FromStr for Uuid {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.trim().to_ascii_lowercase();
        let bare = lower.strip_prefix("gpu-").or(lower.strip_prefix("mig-")).unwrap_or(&lower);
        let digits = bare.replace('-', "");
        match hex(&digits) {
            Some(number) if digits.len() == 32 => Ok(Self(number.to_be_bytes())),
            _ => Err(Error::invalid(format!("{text:?} is not a UUID of 32 hex digits"))),
        }
    }
}

impl fmt::Display for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let d = format!("{:032x}", u128::from_be_bytes(self.0));
        write!(f, "GPU-{}-{}-{}-{}-{}", &d[..8], &d[8..12], &d[12..16], &d[16..20], &d[20..])
    }
}

/// A UUID with the prefix that `nvidia-smi` gives the device of this product name.
///
/// The driver has no attribute for MIG, but adds the profile to an instance's name, as in
/// `NVIDIA A100-SXM4-40GB MIG 1g.5gb`.
pub(super) fn prefixed(uuid: Uuid, device_name: &str) -> String {
    let is_mig = device_name.split_whitespace().any(|word| word == "MIG");
    uuid.to_string().replace("GPU", if is_mig { "MIG" } else { "GPU" })
}

/// Parses an address, as `lspci` or `nvidia-smi` prints it, into domain, bus, device and function.
pub(super) fn parse_pci_address(text: &str) -> Result<[u128; 4]> {
    let (slot, function) = text.trim().split_once('.').unwrap_or((text.trim(), "0"));
    let numbers: Option<Vec<_>> = slot.split(':').chain([function]).map(hex).collect();
    match numbers.as_deref() {
        Some(&[domain, bus, device, function]) => Ok([domain, bus, device, function]),
        Some(&[bus, device, function]) => Ok([0, bus, device, function]),
        _ => Err(Error::invalid(format!("{text:?} is not a PCI address such as 0000:3b:00.0"))),
    }
}

fn hex(digits: &str) -> Option<u128> {
    u128::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pci_addresses_are_read_as_each_tool_prints_them() {
        for text in ["0000:3b:00.0", "00000000:3B:00.0", "3b:00.0", "0:3b:0", " 3b:00.0\r\n"] {
            assert_eq!(parse_pci_address(text).unwrap(), [0, 0x3b, 0, 0], "{text}");
        }
        for text in ["", "3b", "3b:zz.0", "0:0:3b:00.0", "3b:00.", "+3b:00.0"] {
            assert!(parse_pci_address(text).is_err(), "{text}");
        }
    }

    #[test]
    fn only_a_mig_instance_has_the_mig_prefix() {
        let uuid = Uuid([0xab; 16]);
        let digits = "abababab-abab-abab-abab-abababababab";
        for (name, prefix) in [("NVIDIA H100 80GB HBM3 MIG 3g.40gb", "MIG"), ("NVIDIA H200", "GPU")]
        {
            let text = prefixed(uuid, name);
            assert_eq!((text.parse::<Uuid>().unwrap(), text), (uuid, format!("{prefix}-{digits}")));
        }
    }

    #[test]
    fn a_uuid_needs_all_its_digits() {
        let digits = "00112233445566778899aabbccddeeff";
        assert_eq!(format!("MIG-{digits}\n").parse::<Uuid>().unwrap().0[15], 0xff);
        for text in ["", "GPU-0011", &format!("{digits}0"), &digits.replace("ff", "é")] {
            assert!(text.parse::<Uuid>().is_err(), "{text}");
        }
    }
}
