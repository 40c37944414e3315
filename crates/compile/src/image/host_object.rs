//! Takes the device code from the object files that `nvcc -dc` writes.

use super::{Format, cubin, fatbin};
use crate::{Error, Result};

/// The section with fatbins of relocatable device code.
const RELOCATABLE: &[u8] = b"__nv_relfatbin";
/// The section with fatbins of device code that is already linked.
const LINKED: &[u8] = b".nv_fatbin";

/// The object's fatbins of relocatable device code, each checked to be complete. An object has one
/// for each source that `ld -r` has merged into it.
///
/// # Errors
///
/// [`Error::InvalidImage`] if the object is truncated, or has no device code that can be linked.
pub(crate) fn fatbins(bytes: &[u8]) -> Result<Vec<&[u8]>> {
    cubin::check(bytes, Format::HostObject)?;
    let mut rest = cubin::section(bytes, RELOCATABLE).unwrap_or_default();
    let mut fatbins = Vec::new();
    // NULs pad each fatbin to the next one's alignment.
    while let Some(start) = rest.iter().position(|&byte| byte != 0) {
        rest = &rest[start..];
        let length = fatbin::length(rest).filter(|_| rest.starts_with(fatbin::MAGIC));
        let split = length.and_then(|length| rest.split_at_checked(length));
        let (first, others) = split
            .ok_or_else(|| Error::image("it is an object file whose device code is damaged"))?;
        fatbin::check(first)?;
        fatbins.push(first);
        rest = others;
    }
    if !fatbins.is_empty() {
        return Ok(fatbins);
    }
    let has = match cubin::section(bytes, LINKED) {
        Some(_) => "whose device code is not relocatable",
        None => "with no device code",
    };
    Err(Error::image(format!("it is an object file {has}. Compile its source with `nvcc -dc`")))
}
