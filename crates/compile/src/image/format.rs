//! Recognises a file's format from its first bytes, and reads files within a size limit.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::{cubin, fatbin, number};
use crate::{Error, Result};

/// Both limits are several times the size of any single image in the largest CUDA libraries.
pub(super) const BINARY_LIMIT: usize = 1 << 30;
const TEXT_LIMIT: usize = 256 << 20;
/// How many bytes of a file are read to recognise its format.
const HEAD: usize = 4096;
/// The `e_machine` of a cubin's ELF header.
const EM_CUDA: usize = 190;
pub(super) const ARCHIVE_MAGIC: &[u8] = b"!<arch>\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Text,
    Cubin,
    Fatbin,
    Bitcode,
    LtoIr,
    /// A static library.
    Archive,
    /// An object file for a CPU, in which nvcc may have put device code.
    HostObject,
    /// Not device code. The string describes it for an error message.
    Other(&'static str),
}

impl Format {
    /// Recognises the format by its magic number. Fails if the bytes exceed that format's limit.
    pub fn of(bytes: &[u8]) -> Result<Self> {
        let for_cpu = Self::Other("a program or library for a CPU");
        let archive = Self::Other("a compressed archive");
        let cut_short = Self::Other("a binary file cut short");
        let format = match bytes {
            _ if bytes.starts_with(cubin::MAGIC) => match number::<2>(bytes, 18) {
                None | Some(EM_CUDA) => Self::Cubin,
                Some(_) if cubin::is_relocatable(bytes) => Self::HostObject,
                Some(_) => for_cpu,
            },
            _ if bytes.starts_with(fatbin::MAGIC) => Self::Fatbin,
            _ if bytes.starts_with(ARCHIVE_MAGIC) => Self::Archive,
            [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => Self::Bitcode,
            [0xed, 0x43, 0x4e, 0x7f, ..] => Self::LtoIr,
            [b'M', b'Z', _, 0, ..] | [0xcf, 0xfa, 0xed, 0xfe, ..] => for_cpu,
            [0x1f, 0x8b, ..] | [b'P', b'K', 3, 4, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => archive,
            [0x7f] | [0x7f, b'E', ..] | [0x50, 0xed, ..] | [b'B', b'C', 0xc0] => cut_short,
            [0, 0, 0, 0, ..] => Self::Other("binary data that starts with NULs"),
            _ => Self::Text,
        };
        format.check_size(bytes.len() as u64)?;
        Ok(format)
    }

    /// Whether the bytes are text, such as PTX, and not a binary image.
    pub fn is_text(bytes: &[u8]) -> bool {
        matches!(Self::of(bytes), Ok(Self::Text))
    }

    /// The error for finding this format where `wanted` was expected.
    pub fn instead_of(self, wanted: &str) -> Error {
        Error::image(format!("it is {}, not {wanted}", self.name()))
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Cubin => "a cubin",
            Self::Fatbin => "a fatbin",
            Self::Bitcode => "LLVM bitcode",
            Self::LtoIr => "LTO-IR",
            Self::Archive => "a static library",
            Self::HostObject => "an object file for a CPU",
            Self::Other(what) => what,
        }
    }

    fn limit(self) -> usize {
        if self == Self::Text { TEXT_LIMIT } else { BINARY_LIMIT }
    }

    fn check_size(self, bytes: u64) -> Result<()> {
        if bytes <= self.limit() as u64 {
            return Ok(());
        }
        let mib = self.limit() >> 20;
        Err(Error::image(format!("it is {} past the limit of {mib} MiB", self.name())))
    }
}

/// Reads a file of device code. A file of another kind, or one past the size limit, is refused
/// early, so that a path such as `/dev/zero` cannot exhaust memory.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let failed = Error::file(path);
    let mut file = File::open(path).map_err(failed)?;
    let mut bytes = Vec::new();
    file.by_ref().take(HEAD as u64).read_to_end(&mut bytes).map_err(failed)?;
    let format = Format::of(&bytes)?;
    if let Format::Other(_) = format {
        return Err(format.instead_of("device code"));
    }
    // Text, even in UTF-16, never has four NULs in a row, except as padding at its end.
    let content = bytes.iter().rposition(|&byte| byte != 0).unwrap_or(0);
    if format == Format::Text && bytes[..content].windows(4).any(|run| run == [0; 4]) {
        return Err(Format::Other("binary data").instead_of("device code"));
    }
    format.check_size(file.metadata().map_err(failed)?.len())?;
    file.take((format.limit() + 1 - bytes.len()) as u64).read_to_end(&mut bytes).map_err(failed)?;
    format.check_size(bytes.len() as u64)?;
    Ok(bytes)
}
