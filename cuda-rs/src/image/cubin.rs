//! Machine code for one architecture, in an ELF file.

use object::LittleEndian;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};

use super::{Architecture, Signatures, Slot, number};
use crate::error::{Error, Result};

pub(super) const MAGIC: &[u8] = b"\x7fELF";

type Header = FileHeader64<LittleEndian>;
const LE: LittleEndian = LittleEndian;

/// Shared and local memory, which have a size but no bytes in the file.
const SPACE_ONLY: [usize; 4] = [0x7000_0007, 0x7000_0009, 0x7000_000a, 0x7000_0015];

pub(super) fn check(bytes: &[u8]) -> Result<()> {
    let cut =
        |what: &str| Error::image(format!("it is a cubin cut short or damaged in its {what}"));
    let header = Header::parse(bytes).map_err(|_| cut("header"))?;
    let sections = header.sections(LE, bytes).map_err(|_| cut("section table"))?;
    for section in sections.iter() {
        let has_bytes = !SPACE_ONLY.contains(&kind_of(section));
        if (has_bytes && section.data(LE, bytes).is_err())
            || sections.section_name(LE, section).is_err()
        {
            return Err(cut("sections"));
        }
    }
    let segments = header.program_headers(LE, bytes).map_err(|_| cut("segment table"))?;
    match segments.iter().all(|segment| segment.data(LE, bytes).is_ok()) {
        true => Ok(()),
        false => Err(cut("segments")),
    }
}

pub(super) fn architecture(bytes: &[u8]) -> Option<Architecture> {
    // It is a byte of the header's flags: the second since version 8 of the format.
    let at = if number::<1>(bytes, 8)? >= 8 { 49 } else { 48 };
    Some(Architecture::new(number::<1>(bytes, at)?, false))
}

fn kind_of(section: &elf::SectionHeader64<LittleEndian>) -> usize {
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

/// The section `.nv.info.KERNEL` is a run of records: a format, an attribute, and two bytes that
/// hold either its value or, in format 4, the length of the value that follows.
fn parameters(mut rest: &[u8]) -> Option<Vec<Slot>> {
    let mut slots = Vec::new();
    while let [format, attribute, ..] = *rest {
        let length = if format == 4 { number::<2>(rest, 2)? } else { 0 };
        let value = rest.get(4..4 + length)?;
        let size = match attribute {
            0x17 => Some(number::<4>(value, 8)? >> 18),
            // The form for kernels with more than 4 KB of parameters.
            0x45 => Some(number::<2>(value, 8)?),
            _ => None,
        };
        if let Some(size) = size {
            slots.push((number::<2>(value, 4)?, Slot { offset: number::<2>(value, 6)?, size }));
        }
        rest = &rest[4 + length..];
    }
    slots.sort_by_key(|&(ordinal, _)| ordinal);
    Some(slots.into_iter().map(|(_, slot)| slot).collect())
}
