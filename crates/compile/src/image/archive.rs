//! Checks static libraries, which the linker takes device code from.

use super::format::ARCHIVE_MAGIC;
use crate::{Error, Result};

/// Checks that every member lies within `bytes`.
pub(crate) fn check(bytes: &[u8]) -> Result<()> {
    let damaged = || Error::image("it is a static library cut short or damaged");
    let mut rest = bytes.strip_prefix(ARCHIVE_MAGIC).ok_or_else(damaged)?;
    while !rest.is_empty() {
        rest = after_member(rest).ok_or_else(damaged)?;
    }
    Ok(())
}

/// A member is a header of 60 bytes with its size in decimal, and data padded to an even length.
fn after_member(bytes: &[u8]) -> Option<&[u8]> {
    let (header, data) = bytes.split_at_checked(60)?;
    let header = header.strip_suffix(b"`\n")?;
    let size: usize = std::str::from_utf8(&header[48..]).ok()?.trim_end().parse().ok()?;
    Some(data.get(size..)?.get(size % 2..).unwrap_or_default())
}
