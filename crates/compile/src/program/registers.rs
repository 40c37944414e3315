//! Keeps checks from costing a kernel the registers that its launches need.

use std::collections::HashMap;

use cuda_ptx::check::Table;

use crate::image::cubin;

/// A quarter of a multiprocessor has this many registers for each lane, and gives them to a warp in
/// multiples of `UNIT`.
const REGISTERS: u32 = 512;
const UNIT: u32 = 8;
/// The warps in a quarter of the largest block, and of the fullest multiprocessor.
const BLOCK_WARPS: u32 = 8;
const MULTIPROCESSOR_WARPS: u32 = 16;

/// How many warps of a kernel fit in a quarter of a multiprocessor, up to `most`.
fn warps(registers: u32, most: u32) -> u32 {
    (REGISTERS / registers.max(1).next_multiple_of(UNIT)).clamp(1, most)
}

/// A limit for each kernel of a checked cubin that refuses a launch which its plain form takes: a
/// block, or for a kernel that synchronises its grid, a grid. `plain` is called only if need be.
pub fn limits(
    table: &Table,
    checked: &[u8],
    plain: impl FnOnce() -> Option<Vec<u8>>,
) -> HashMap<String, u32> {
    let used = cubin::registers(checked);
    let declared = cubin::symbols(checked).unwrap_or_default().declared;
    let mut doubtful = Vec::new();
    for kernel in &table.kernels {
        let symbol = kernel.symbol.as_bytes();
        let (Ok(form), Some(&registers)) = (&kernel.checked, used.get(symbol)) else { continue };
        // The assembler sees to a block that the kernel declares.
        let has_bound =
            declared.get(symbol).is_some_and(|own| own.block.or(own.max_block).is_some());
        let most = match form.grid_barrier {
            Some(_) => MULTIPROCESSOR_WARPS,
            None if has_bound => continue,
            None => BLOCK_WARPS,
        };
        if warps(registers, most) < most {
            doubtful.push((&kernel.symbol, warps(registers, most), most));
        }
    }
    let mut limits = HashMap::new();
    if doubtful.is_empty() {
        return limits;
    }
    let plain = plain().unwrap_or_default();
    let plain = cubin::registers(&plain);
    for (symbol, fitting, most) in doubtful {
        let needed = plain.get(symbol.as_bytes()).map_or(most, |&registers| warps(registers, most));
        if fitting < needed {
            limits.insert(symbol.clone(), REGISTERS / needed / UNIT * UNIT);
        }
    }
    limits
}
