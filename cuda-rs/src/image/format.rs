//! Telling what a file is, and reading no more of it than its kind may have.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::{cubin, fatbin, number};
use crate::error::{Error, Result};

/// The limits are several times what the largest libraries have in one piece.
pub(super) const BINARY_LIMIT: usize = 1 << 30;
const TEXT_LIMIT: usize = 256 << 20;
/// How much of a file is read to tell what it is.
const HEAD: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Text,
    Cubin,
    Fatbin,
    Bitcode,
    LtoIr,
    /// Nothing that a GPU's tools take.
    Other(&'static str),
}

impl Format {
    /// What the first bytes say, if there are not too many for that kind.
    pub fn of(bytes: &[u8]) -> Result<Self> {
        let for_cpu = Self::Other("a program or library for a CPU");
        let format = match bytes {
            _ if bytes.starts_with(cubin::MAGIC) => {
                if number::<2>(bytes, 18).is_none_or(|machine| machine == 190) {
                    Self::Cubin
                } else {
                    for_cpu
                }
            }
            _ if bytes.starts_with(fatbin::MAGIC) => Self::Fatbin,
            [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => Self::Bitcode,
            [0xed, 0x43, 0x4e, 0x7f, ..] => Self::LtoIr,
            [b'M', b'Z', _, 0, ..] | [0xcf, 0xfa, 0xed, 0xfe, ..] => for_cpu,
            [0x1f, 0x8b, ..] | [b'P', b'K', 3, 4, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => {
                Self::Other("a compressed archive")
            }
            [0x7f] | [0x7f, b'E', ..] | [0x50, 0xed, ..] | [b'B', b'C', 0xc0] => {
                Self::Other("a binary file cut short")
            }
            [0, 0, 0, 0, ..] => Self::Other("binary data that starts with NULs"),
            _ => Self::Text,
        };
        format.check_size(bytes.len() as u64).map(|()| format)
    }

    /// Fails unless the bytes are of this format, which the caller knows as `wanted`.
    pub fn expect(self, bytes: &[u8], wanted: &str) -> Result<()> {
        let found = Self::of(bytes)?;
        if found == self { Ok(()) } else { Err(found.instead_of(wanted)) }
    }

    pub fn instead_of(self, wanted: &str) -> Error {
        Error::image(format!("it is {}, not {wanted}", self.name()))
    }

    fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Cubin => "a cubin",
            Self::Fatbin => "a fatbin",
            Self::Bitcode => "LLVM bitcode",
            Self::LtoIr => "LTO-IR",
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
        Err(Error::image(format!(
            "it is {} past the limit of {} MiB",
            self.name(),
            self.limit() >> 20
        )))
    }
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    let failed = |error| Error::File { path: path.into(), error };
    let (mut file, mut bytes) = (File::open(path).map_err(failed)?, Vec::new());
    file.by_ref().take(HEAD as u64).read_to_end(&mut bytes).map_err(failed)?;
    let format = Format::of(&bytes)?;
    if let Format::Other(_) = format {
        return Err(format.instead_of("device code"));
    }
    // Even UTF-16 has no more than two NULs in a row, but for padding at its end.
    let content = bytes.iter().rposition(|&byte| byte != 0).unwrap_or(0);
    if format == Format::Text && bytes[..content].windows(4).any(|run| run == [0; 4]) {
        return Err(Format::Other("binary data").instead_of("device code"));
    }
    format.check_size(file.metadata().map_err(failed)?.len())?;
    file.take((format.limit() + 1 - bytes.len()) as u64).read_to_end(&mut bytes).map_err(failed)?;
    format.check_size(bytes.len() as u64).map(|()| bytes)
}
