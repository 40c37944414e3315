//! Checks that LLVM bitcode is whole.

use crate::error::{Error, Result};
use crate::image::number;

const MODULE: usize = 8;
const STRINGS: usize = 23;

pub(super) fn check(bytes: &[u8]) -> Result<()> {
    match is_whole(bytes) {
        Some(true) => Ok(()),
        _ => Err(Error::image("it is LLVM bitcode cut short or damaged")),
    }
}

/// Walks the outermost blocks. Each is a word with its id and the width of its records' tags, its
/// length in words, and those words.
fn is_whole(mut bytes: &[u8]) -> Option<bool> {
    if !bytes.starts_with(b"BC") {
        // A wrapper gives the place and length of the bitcode.
        bytes = bytes.get(number::<4>(bytes, 8)?..)?.get(..number::<4>(bytes, 12)?)?;
    }
    let (mut rest, mut whole) = (bytes.strip_prefix(b"BC\xc0\xde")?, false);
    let mut awaits_names = false;
    while rest.iter().any(|&byte| byte != 0) {
        let start = number::<4>(rest, 0).filter(|word| word & 3 == 1)?;
        match start >> 2 & 0xff {
            MODULE => {
                // Its first record is its version. From 2 on, the names are in a later block.
                let version = number::<4>(rest, 8)? >> (start >> 10 & 0xf) >> 12 & 0x3f;
                (whole, awaits_names) = (version < 2, version >= 2);
            }
            STRINGS => whole |= awaits_names,
            _ => {}
        }
        rest = rest.get(8 + 4 * number::<4>(rest, 4)?..)?;
    }
    Some(whole && rest.len() % 4 == 0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_module_of_version_2_needs_its_names() {
        let words: [u32; 7] = [0xdec0_4342, 0xc21, 1, 0x0001_020b, 0xc5d, 1, 0x6161_6161];
        let bytes: &[u8] = bytemuck::cast_slice(&words);
        assert!(super::check(bytes).is_ok());
        (0..bytes.len())
            .for_each(|length| assert!(super::check(&bytes[..length]).is_err(), "{length}"));
    }
}
