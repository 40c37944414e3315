//! Reads cubins: ELF files that hold machine code for one GPU architecture.

use object::LittleEndian;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};

use super::{Architecture, Signatures, number};
use crate::error::{Error, Result};
use crate::types::{ComputeCapability, Slot};

pub(super) const MAGIC: &[u8] = b"\x7fELF";

type Header = FileHeader64<LittleEndian>;
const LE: LittleEndian = LittleEndian;

/// The section types of shared and local memory, which have a size but no bytes in the file.
const NO_FILE_DATA: [usize; 4] = [0x7000_0007, 0x7000_0009, 0x7000_000a, 0x7000_0015];

/// Checks that every table, section and segment lies within `bytes`.
pub(super) fn check(bytes: &[u8]) -> Result<()> {
    let damaged =
        |what: &str| Error::image(format!("it is a cubin cut short or damaged in its {what}"));
    let header = Header::parse(bytes).map_err(|_| damaged("header"))?;
    let sections = header.sections(LE, bytes).map_err(|_| damaged("section table"))?;
    let has_data = |section: &&_| !NO_FILE_DATA.contains(&section_type(section));
    // A name runs up to the next NUL, so if the name that starts last is complete, all are.
    let last_named = sections.iter().max_by_key(|section| section.sh_name(LE));
    if sections.iter().filter(has_data).any(|section| section.data(LE, bytes).is_err())
        || last_named.is_some_and(|section| sections.section_name(LE, section).is_err())
    {
        return Err(damaged("sections"));
    }
    let segments = header.program_headers(LE, bytes).map_err(|_| damaged("segment table"))?;
    match segments.iter().all(|segment| segment.data(LE, bytes).is_ok()) {
        true => Ok(()),
        false => Err(damaged("segments")),
    }
}

pub(super) fn architecture(bytes: &[u8]) -> Option<Architecture> {
    // The SM number is the first byte of `e_flags`, or the second from ABI version 8 on.
    let at = if number::<1>(bytes, 8)? >= 8 { 49 } else { 48 };
    let capability = ComputeCapability::from_number(number::<1>(bytes, at)? as u32);
    Some(Architecture { capability, is_ptx: false })
}

fn section_type(section: &elf::SectionHeader64<LittleEndian>) -> usize {
    number::<4>(object::bytes_of(section), 4).unwrap_or(0)
}

pub(super) fn signatures(bytes: &[u8]) -> Option<Signatures> {
    let sections = Header::parse(bytes).ok()?.sections(LE, bytes).ok()?;
    let read = |section| {
        let name = sections.section_name(LE, section).ok()?.strip_prefix(b".nv.info.")?;
        Some((name.to_vec(), parameters(section.data(LE, bytes).ok()?)?))
    };
    Some(sections.iter().filter_map(read).collect())
}

/// Reads a kernel's parameters from its section `.nv.info.KERNEL`.
///
/// The section is a sequence of records. Each has a format byte, an attribute byte, and two bytes
/// that hold either the value or, in format 4, the length of the value that follows.
fn parameters(mut rest: &[u8]) -> Option<Vec<Slot>> {
    let mut slots = Vec::new();
    while let [format, attribute, ..] = *rest {
        let length = if format == 4 { number::<2>(rest, 2)? } else { 0 };
        let value = rest.get(4..4 + length)?;
        rest = &rest[4 + length..];
        let size = match attribute {
            0x17 => number::<4>(value, 8)? >> 18,
            // Kernels with more than 4 KB of parameters use this attribute instead.
            0x45 => number::<2>(value, 8)?,
            _ => continue,
        };
        slots.push((number::<2>(value, 4)?, Slot { offset: number::<2>(value, 6)?, size }));
    }
    slots.sort_by_key(|&(ordinal, _)| ordinal);
    Some(slots.into_iter().map(|(_, slot)| slot).collect())
}
