//! Device code as bytes. The driver takes no length with an image, so it is checked here first.

mod cubin;
mod fatbin;
mod ptx;

use std::collections::HashMap;
use std::ffi::c_void;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::{ComputeCapability, Error, Result, text};

/// The most bytes in an image or source, several times what the largest libraries have in one.
pub(crate) const LIMIT: usize = 1 << 30;

/// Where one parameter lies among a kernel's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Slot {
    pub offset: usize,
    pub size: usize,
}

impl Slot {
    /// Lays out parameters of these sizes and alignments as a device does.
    pub fn pack(layouts: impl IntoIterator<Item = (usize, usize)>) -> Vec<Self> {
        let mut end = 0usize;
        let place = |(size, align): (usize, usize)| {
            let offset = end.checked_next_multiple_of(align).unwrap_or(end);
            end = offset.saturating_add(size);
            Self { offset, size }
        };
        layouts.into_iter().map(place).collect()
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
        let check = match bytes {
            _ if bytes.starts_with(cubin::MAGIC) => cubin::check,
            _ if bytes.starts_with(fatbin::MAGIC) => fatbin::check,
            _ => return Self::ptx(bytes),
        };
        check_size(bytes.len())?;
        check(bytes).map(|()| Self::copy_of(bytes))
    }

    pub fn ptx(bytes: &[u8]) -> Result<Self> {
        check_size(bytes.len())?;
        if bytes.starts_with(cubin::MAGIC) || bytes.starts_with(fatbin::MAGIC) {
            return Err(Error::image("it is machine code, not PTX"));
        }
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

    /// The parameters of each kernel that can be read in the code that this device would run.
    pub fn signatures(&self, device: ComputeCapability) -> Signatures {
        let bytes: &[u8] = &bytemuck::cast_slice(&self.words)[..self.len];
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

pub(crate) fn check_size(bytes: usize) -> Result<()> {
    if bytes > LIMIT { Err(Error::image("it is larger than the limit of 1 GiB")) } else { Ok(()) }
}

/// Reads a file of device code, and no more of it than the limit.
pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    let failed = |error| Error::File { path: path.into(), error };
    let file = File::open(path).map_err(failed)?;
    check_size(file.metadata().map_err(failed)?.len().try_into().unwrap_or(usize::MAX))?;
    let mut bytes = Vec::new();
    file.take(LIMIT as u64 + 1).read_to_end(&mut bytes).map_err(failed)?;
    check_size(bytes.len()).map(|()| bytes)
}

/// The little-endian number of `N` bytes at `at`.
fn number<const N: usize>(bytes: &[u8], at: usize) -> Option<usize> {
    let mut wide = [0; 8];
    wide[..N].copy_from_slice(bytes.get(at..)?.get(..N)?);
    u64::from_le_bytes(wide).try_into().ok()
}

#[cfg(test)]
mod tests;
