//! Device code as bytes. The driver takes no length with an image, so it is checked here first.

mod cubin;
mod fatbin;
mod ptx;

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

    /// The parameters of a kernel, in the code that a device of this capability would run.
    pub fn parameters(&self, kernel: &str, capability: ComputeCapability) -> Result<Vec<Slot>> {
        let bytes: &[u8] = &bytemuck::cast_slice(&self.words)[..self.len];
        let found = match bytes.starts_with(fatbin::MAGIC) {
            true => fatbin::contents(bytes, capability).find_map(|code| parameters(&code, kernel)),
            false => parameters(bytes, kernel),
        };
        found.ok_or_else(|| {
            Error::image(format!(
                "the parameters of {kernel:?} cannot be read from it, and only a driver for CUDA \
                 12.4 or later can tell them"
            ))
        })
    }
}

fn parameters(code: &[u8], kernel: &str) -> Option<Vec<Slot>> {
    match code.starts_with(cubin::MAGIC) {
        true => cubin::parameters(code, kernel),
        false => ptx::parameters(code, kernel),
    }
}

impl std::fmt::Debug for Image {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Image({} bytes)", self.len)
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
