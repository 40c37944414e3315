//! Instantiates templates under nvcc, and learns their symbols.
//!
//! nvcc has no name expressions. So each name initialises a pointer at the end of the source. The
//! PTX then shows its symbol, and the pointer is removed again.

use crate::{Error, Result};

const POINTER: &str = "__cuda_rs_instance_";

/// The text to append to the source.
pub(super) fn references(names: &[String]) -> String {
    // Two line ends, because the source's last line may end in a backslash.
    let mut text = String::from("\n\n");
    for (index, name) in names.iter().enumerate() {
        let pointer = format!("__device__ const void *{POINTER}{index}");
        text += &format!("extern \"C\" {{ {pointer} = (const void *)({name}); }}\n");
    }
    text
}

/// Returns the PTX without the pointers, and the symbol of each name.
pub(super) fn extract(ptx: &[u8], names: &[String]) -> Result<(Vec<u8>, Vec<String>)> {
    let mut kept = Vec::new();
    let mut symbols = vec![None; names.len()];
    for line in ptx.split_inclusive(|&byte| byte == b'\n') {
        let pointer = std::str::from_utf8(line).ok().and_then(|line| {
            let (index, value) = line.split_once(POINTER)?.1.split_once(" = ")?;
            let symbol = value.trim_start_matches("generic(").split([')', ';']).next()?;
            Some((index.parse().ok().filter(|&index: &usize| index < names.len())?, symbol))
        });
        match pointer {
            Some((index, symbol)) => symbols[index] = Some(symbol.to_owned()),
            None => kept.extend(line),
        }
    }
    if let Some(index) = symbols.iter().position(Option::is_none) {
        let name = &names[index];
        return Err(Error::invalid(format!("{name} is not a kernel or a global's address")));
    }
    Ok((kept, symbols.into_iter().flatten().collect()))
}
