//! Device code as bytes. The driver takes no length with an image, so it is checked here first.

pub(crate) mod compiled;
mod cubin;
mod fatbin;
mod format;
pub(crate) mod ptx;

use std::collections::HashMap;
use std::ffi::c_void;
use std::fmt;

pub use compiled::{Compiled, Embedded};
pub(crate) use format::{Format, read};

use crate::error::Result;
use crate::types::{ComputeCapability, Slot};

/// What one piece of an image was compiled for. It prints as `sm_90` or, for PTX, `compute_90`.
///
/// Code for one architecture or family alone, such as `sm_90a`, is listed without that letter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Architecture {
    /// The compute capability.
    pub capability: ComputeCapability,
    /// Whether it is PTX, which the driver compiles for the GPU, or else machine code.
    pub is_ptx: bool,
}

/// Lists the code in a cubin, a fatbin or PTX, after checking that a binary is whole. This needs no
/// driver.
///
/// ```
/// let found = cuda_rs::architectures(b".version 7.0\n.target sm_75\n")?;
/// assert_eq!(found[0].to_string(), "compute_75");
/// # Ok::<(), cuda_rs::Error>(())
/// ```
pub fn architectures(image: &[u8]) -> Result<Vec<Architecture>> {
    Image::new(image).map(|image| image.architectures())
}

impl Architecture {
    fn new(number: usize, is_ptx: bool) -> Self {
        Self { capability: ComputeCapability::from_number(number as u32), is_ptx }
    }

    /// Machine code keeps to its major version.
    pub(crate) fn suits(self, device: ComputeCapability) -> bool {
        self.capability <= device && (self.is_ptx || self.capability.major == device.major)
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ComputeCapability { major, minor } = self.capability;
        write!(f, "{}_{major}{minor}", if self.is_ptx { "compute" } else { "sm" })
    }
}

/// Kernels' parameters, by the kernels' names.
pub(crate) type Signatures = HashMap<Vec<u8>, Vec<Slot>>;

/// A whole image, aligned as the driver needs it and followed by a NUL.
pub(crate) struct Image {
    words: Vec<u64>,
    len: usize,
}

impl Image {
    pub fn new(bytes: &[u8]) -> Result<Self> {
        match Format::of(bytes)? {
            Format::Cubin => cubin::check(bytes).map(|()| Self::copy_of(bytes)),
            Format::Fatbin => fatbin::check(bytes).map(|()| Self::copy_of(bytes)),
            Format::Text => Self::ptx(bytes),
            other => Err(other.instead_of("a cubin, a fatbin or PTX")),
        }
    }

    pub fn ptx(bytes: &[u8]) -> Result<Self> {
        Format::Text.expect(bytes, "PTX")?;
        let mut image = Self::copy_of(&text::clean(bytes)?);
        ptx::prepare(&mut bytemuck::cast_slice_mut(&mut image.words)[..image.len])?;
        Ok(image)
    }

    fn copy_of(bytes: &[u8]) -> Self {
        let mut words = vec![0u64; bytes.len() / 8 + 1];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        Self { words, len: bytes.len() }
    }

    pub fn as_ptr(&self) -> *const c_void {
        self.words.as_ptr().cast()
    }

    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.len]
    }

    pub fn architectures(&self) -> Vec<Architecture> {
        match self.bytes() {
            bytes if bytes.starts_with(fatbin::MAGIC) => fatbin::architectures(bytes),
            bytes if bytes.starts_with(cubin::MAGIC) => Vec::from_iter(cubin::architecture(bytes)),
            text => Vec::from_iter(ptx::architecture(text)),
        }
    }

    /// The parameters of each kernel that can be read in the code that this device would run.
    pub fn signatures(&self, device: ComputeCapability) -> Signatures {
        let bytes = self.bytes();
        let read = |code: &[u8]| match code.starts_with(cubin::MAGIC) {
            true => cubin::signatures(code).unwrap_or_default(),
            false => ptx::signatures(code),
        };
        match bytes.starts_with(fatbin::MAGIC) {
            true => {
                fatbin::contents(bytes, device).next().map(|code| read(&code)).unwrap_or_default()
            }
            false => read(bytes),
        }
    }
}

/// The little-endian number of `N` bytes at `at`.
pub(crate) fn number<const N: usize>(bytes: &[u8], at: usize) -> Option<usize> {
    let mut wide = [0; 8];
    wide[..N].copy_from_slice(bytes.get(at..)?.get(..N)?);
    u64::from_le_bytes(wide).try_into().ok()
}

#[cfg(test)]
mod tests;
pub(crate) mod text;
