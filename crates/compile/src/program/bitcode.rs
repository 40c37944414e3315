//! Checks that LLVM bitcode is not truncated, because libNVVM can crash on bitcode that is.

use crate::image::number;
use crate::{Error, Result};

/// The ids of LLVM's module block and string table block.
const MODULE: usize = 8;
const STRINGS: usize = 23;

pub(super) fn check(bytes: &[u8]) -> Result<()> {
    let damaged = || Error::image("it is LLVM bitcode cut short or damaged");
    if is_complete(bytes) == Some(true) { Ok(()) } else { Err(damaged()) }
}

/// Walks the top-level blocks. Each has a word with its id and abbreviation width, a word with its
/// length in words, and then its contents.
fn is_complete(mut bytes: &[u8]) -> Option<bool> {
    if !bytes.starts_with(b"BC") {
        // This is a wrapper header, which holds the offset and length of the bitcode.
        bytes = bytes.get(number::<4>(bytes, 8)?..)?.get(..number::<4>(bytes, 12)?)?;
    }
    let mut rest = bytes.strip_prefix(b"BC\xc0\xde")?;
    let mut complete = false;
    let mut needs_strings = false;
    while rest.iter().any(|&byte| byte != 0) {
        let start = number::<4>(rest, 0).filter(|word| word & 3 == 1)?;
        match start >> 2 & 0xff {
            MODULE => {
                // The first record is the version. From version 2 on, a string table must follow.
                let version = number::<4>(rest, 8)? >> (start >> 10 & 0xf) >> 12 & 0x3f;
                needs_strings = version >= 2;
                complete = !needs_strings;
            }
            STRINGS => complete |= needs_strings,
            _ => {}
        }
        rest = rest.get(8 + 4 * number::<4>(rest, 4)?..)?;
    }
    Some(complete && rest.len() % 4 == 0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_module_of_version_2_needs_its_names() {
        let words: [u32; 7] = [0xdec0_4342, 0xc21, 1, 0x0001_020b, 0xc5d, 1, 0x6161_6161];
        let bytes: &[u8] = bytemuck::cast_slice(&words);
        assert!(super::check(bytes).is_ok());
        for length in 0..bytes.len() {
            assert!(super::check(&bytes[..length]).is_err(), "{length}");
        }
    }
}
