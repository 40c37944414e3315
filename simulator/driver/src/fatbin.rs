//! Finds the PTX in a fatbin.

use std::io::Read;

use crate::module::runs_on;

pub const MAGIC: [u8; 4] = 0xba55_ed50_u32.to_le_bytes();
pub const HEADER: usize = 16;
const LIMIT: usize = 1 << 30;

/// Reads a little-endian integer of `size` bytes.
fn field(bytes: &[u8], at: usize, size: usize) -> Option<usize> {
    let digits = bytes.get(at..at + size)?.iter().rev();
    Some(digits.fold(0, |number, &byte| number << 8 | usize::from(byte)))
}

/// The length of a whole fatbin, from its header.
pub fn length(header: &[u8]) -> Option<usize> {
    field(header, 6, 2)?.checked_add(field(header, 8, 8)?).filter(|&length| length <= LIMIT)
}

/// The newest PTX that `architecture` can run: `Some(None)` if the fatbin has no such PTX, and
/// `None` if the fatbin is damaged.
pub fn ptx_for(bytes: &[u8], architecture: u32) -> Option<Option<Vec<u8>>> {
    let mut rest = bytes.get(field(bytes, 6, 2)?..length(bytes)?)?;
    let mut usable = Vec::new();
    while !rest.is_empty() {
        let (header, tail) = rest.split_at_checked(field(rest, 4, 4)?)?;
        let (code, next) = tail.split_at_checked(field(header, 8, 8)?)?;
        let (is_ptx, target) = (field(header, 0, 2)? == 1, field(header, 28, 4)?);
        let flags = field(header, 40, 4)?;
        let suffix = (flags & 0x10_0000 != 0, flags & 0x20_0000 != 0);
        let is_usable = is_ptx && runs_on(target as u32, suffix, architecture);
        usable.extend(is_usable.then_some(((target, suffix), header, code)));
        rest = next;
    }
    let Some(&(_, header, code)) = usable.iter().max_by_key(|entry| entry.0) else {
        return Some(None);
    };

    let packed = || Some((code.get(..field(header, 16, 4)?)?, field(header, 56, 8)?.min(LIMIT)));
    let mut text = match field(header, 40, 4)? & 0xa000 {
        0 => code.to_vec(),
        0x2000 => packed().and_then(|(lz4, size)| lz4_flex::block::decompress(lz4, size).ok())?,
        _ => {
            let ((zstd, size), mut text) = (packed()?, Vec::new());
            let decoder = ruzstd::StreamingDecoder::new(zstd).ok()?;
            decoder.take(size as u64).read_to_end(&mut text).ok()?;
            text
        }
    };
    text.truncate(text.iter().position(|&byte| byte == 0).unwrap_or(text.len()));
    Some(Some(text))
}
