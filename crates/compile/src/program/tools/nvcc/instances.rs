//! Instantiates templates under nvcc, and learns their symbols.
//!
//! nvcc has no name expressions. So each name initialises a pointer at the end of the source. The
//! PTX then shows its symbol, and the pointer is removed again.

use crate::error::{Error, Result};

const POINTER: &str = "__cuda_rs_instance_";

/// The text to append to the source.
pub(super) fn references(names: &[String]) -> String {
    let pointer = |(index, name)| {
        format!(
            "extern \"C\" {{ __device__ const void *{POINTER}{index} = (const void *)({name}); }}\n"
        )
    };
    // Two line ends, because the source's last line may end in a backslash.
    "\n\n".to_owned() + &String::from_iter(names.iter().enumerate().map(pointer))
}

/// Returns the PTX without the pointers, and the symbol of each name.
pub(super) fn extract(ptx: &[u8], names: &[String]) -> Result<(Vec<u8>, Vec<String>)> {
    let (mut kept, mut symbols) = (Vec::new(), vec![None; names.len()]);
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
    let symbols = symbols.into_iter().zip(names).map(|(symbol, name)| {
        symbol
            .ok_or_else(|| Error::invalid(format!("{name} is not a kernel or a global's address")))
    });
    Ok((kept, symbols.collect::<Result<_>>()?))
}
