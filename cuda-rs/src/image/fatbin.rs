//! A bundle of cubins and PTX for several architectures.
//!
//! Its header has the magic number, a version, its own length (2 bytes at 6) and that of the rest
//! (8 bytes at 8). Then come entries, each a header and its code.

use std::borrow::Cow;
use std::cmp::Reverse;

use super::format::BINARY_LIMIT;
use super::{Architecture, cubin, number};
use crate::error::{Error, Result};
use crate::types::ComputeCapability;

pub(super) const MAGIC: &[u8] = &0xba55_ed50_u32.to_le_bytes();

const LZ4: usize = 0x2000;
const ZSTD: usize = 0x8000;

struct Entry<'a> {
    /// `None` for an entry that is not for a driver, such as input for a linker.
    architecture: Option<Architecture>,
    flags: usize,
    /// The code, compressed if the flags say so.
    stored: &'a [u8],
    full_len: usize,
}

pub(super) fn check(bytes: &[u8]) -> Result<()> {
    let entries =
        entries(bytes).ok_or_else(|| Error::image("it is a fatbin cut short or damaged"))?;
    let plain = entries.iter().filter(|entry| entry.flags & (LZ4 | ZSTD) == 0);
    plain.filter(|e| e.stored.starts_with(cubin::MAGIC)).try_for_each(|e| cubin::check(e.stored))
}

pub(super) fn architectures(bytes: &[u8]) -> Vec<Architecture> {
    entries(bytes).unwrap_or_default().iter().filter_map(|entry| entry.architecture).collect()
}

/// The code that a device could run, the likeliest first. Entries in zstd are left out: any
/// driver that reads those can tell a kernel's parameters itself.
pub(super) fn contents(
    bytes: &[u8],
    device: ComputeCapability,
) -> impl Iterator<Item = Cow<'_, [u8]>> {
    let mut entries = entries(bytes).unwrap_or_default();
    entries.retain(|entry| {
        entry.architecture.is_some_and(|a| a.suits(device)) && entry.flags & ZSTD == 0
    });
    entries.sort_by_key(|entry| entry.architecture.map(|a| (a.is_ptx, Reverse(a.capability))));
    // LZ4 packs no tighter than 255 to 1, so a damaged length cannot ask for much memory.
    entries.retain(|entry| entry.full_len / 255 <= entry.stored.len());
    entries.into_iter().filter_map(|entry| match entry.flags & LZ4 {
        0 => Some(entry.stored.into()),
        _ => lz4_flex::block::decompress(entry.stored, entry.full_len).ok().map(Cow::Owned),
    })
}

fn entries(bytes: &[u8]) -> Option<Vec<Entry<'_>>> {
    let start = number::<2>(bytes, 6).filter(|&start| start >= 16)?;
    let mut rest = bytes.get(start..)?.get(..number::<8>(bytes, 8)?)?;
    let mut entries = Vec::new();
    while !rest.is_empty() {
        let (header, after) = rest.split_at_checked(number::<4>(rest, 4)?)?;
        let padded;
        (padded, rest) = after.split_at_checked(number::<8>(header, 8)?)?;
        let flags = number::<4>(header, 40)?;
        let (kind, target) = (number::<2>(header, 0)?, number::<4>(header, 28)?);
        let is_compressed = flags & (LZ4 | ZSTD) != 0;
        entries.push(Entry {
            architecture: matches!(kind, 1 | 2).then(|| Architecture::new(target, kind == 1)),
            flags,
            stored: if is_compressed { padded.get(..number::<4>(header, 16)?)? } else { padded },
            full_len: if is_compressed {
                number::<8>(header, 56).filter(|&n| n <= BINARY_LIMIT)?
            } else {
                0
            },
        });
    }
    Some(entries)
}
