//! Nine kernels like those of real programs: on tensor cores, with addresses that depend on loaded
//! values, and from CUB.

use cuda_rs::{ComputeCapability, Error, LaunchConfig, Source};

use super::comparison::{compare, mean};
use super::input::Input::{Columns, Halves, Reals, RowStarts, Sorted, Words};
use super::input::ROW_ENTRIES;
use super::work::Work;
use crate::api::OURS;
use crate::timing::Times;
use crate::{Bench, Result};

pub const TENSOR: &str = include_str!("../../../kernels/tuned/tensor.cu");
const CLASSIC: &str = include_str!("../../../kernels/tuned/classic.cu");
const CUB: &str = include_str!("../../../kernels/tuned/cub.cu");

/// The nine cases, and then their geometric mean. The mean is left out if any of the nine is.
pub fn measure(bench: &Bench) -> Result<Vec<Times>> {
    // Every size follows from this side of a matrix, which is a multiple of 128.
    let side = bench.size(4096, 128);
    let sources = [
        (TENSOR, vec![hgemm(side), flash(side)], runs_tensor_kernels(bench)?),
        (CLASSIC, classic(side), true),
        (CUB, vec![cub("sort", side), cub("scan", side)], compiles_cub(bench)?),
    ];
    let mut all = Vec::new();
    for (source, works, is_supported) in sources {
        if is_supported {
            all.extend(compare(bench, source, &works)?);
        } else {
            all.extend(works.iter().map(|_| Times::new()));
        }
    }
    if !all.iter().any(Times::is_empty) {
        let without_gains: Vec<_> = all.iter().map(without_gain).collect();
        all.push(mean(&without_gains));
    }
    Ok(all)
}

/// Gives a kernel that is faster when checked its plain times, so that it hides no other's cost.
fn without_gain(times: &Times) -> Times {
    let checked = times[0].1;
    let plain = times[1].1;
    let slower = if checked.median < plain.median { plain } else { checked };
    vec![(OURS, slower), times[1]]
}

/// Whether the device has the instructions of `tensor.cu`. If not, this prints a note.
pub fn runs_tensor_kernels(bench: &Bench) -> Result<bool> {
    let is_supported = bench.gpu.device().compute_capability()? >= ComputeCapability::new(8, 0);
    if !is_supported {
        eprintln!("note: the cases of tensor.cu are left out, as they need compute capability 8.0");
    }
    Ok(is_supported)
}

/// Whether the toolkit has a CUB that compiles with no checks. If not, this prints a note.
fn compiles_cub(bench: &Bench) -> Result<bool> {
    match bench.gpu.compile(Source::cuda(CUB)) {
        Ok(_) => Ok(true),
        Err(error @ Error::Compile { .. }) => {
            eprintln!("note: the cases of cub.cu are left out, as they need CUB: {error}");
            Ok(false)
        }
        Err(error) => Err(error.into()),
    }
}

fn hgemm(side: u32) -> Work {
    let elements = side * side;
    Work {
        name: "hgemm",
        config: LaunchConfig::new((side / 128, side / 128), 128).shared_bytes(96 << 10),
        inputs: vec![Halves(elements); 2],
        output_words: elements / 2,
        size: Some(side),
    }
}

fn flash(tokens: u32) -> Work {
    let heads = tokens / 128;
    let elements = heads * tokens * 64;
    Work {
        name: "flash",
        config: LaunchConfig::new((tokens / 64, heads), 128),
        inputs: vec![Halves(elements); 3],
        output_words: elements / 2,
        size: Some(tokens),
    }
}

fn classic(side: u32) -> Vec<Work> {
    let rows = side * side / 32;
    vec![
        lower_bound(side),
        sparse_product("csr_vector", rows, 8),
        sparse_product("csr_scalar", rows, 1),
        convolve(side),
        rope(side * side / 2),
    ]
}

fn lower_bound(values: u32) -> Work {
    let keys = values * values / 2;
    Work {
        name: "lower_bound",
        config: LaunchConfig::new(keys / 256, 256),
        inputs: vec![Sorted(values), Words(keys)],
        output_words: keys,
        size: Some(values),
    }
}

fn sparse_product(name: &'static str, rows: u32, threads_per_row: u32) -> Work {
    Work {
        name,
        config: LaunchConfig::new(rows * threads_per_row / 256, 256),
        inputs: vec![RowStarts { rows }, Columns { rows }, Reals(rows * ROW_ENTRIES), Reals(rows)],
        output_words: rows,
        size: None,
    }
}

fn convolve(side: u32) -> Work {
    Work {
        name: "convolve",
        config: LaunchConfig::new((side / 32, side / 16), (32, 16)),
        inputs: vec![Reals(side * side)],
        output_words: side * side,
        size: Some(side),
    }
}

fn rope(pairs: u32) -> Work {
    Work {
        name: "rope",
        config: LaunchConfig::new(pairs / 256, 256),
        inputs: vec![Reals(2 * pairs)],
        output_words: 2 * pairs,
        size: None,
    }
}

/// Each block has a tile of 4,096 keys.
fn cub(name: &'static str, side: u32) -> Work {
    let keys = side * side;
    Work {
        name,
        config: LaunchConfig::new(keys / 4096, 256),
        inputs: vec![Words(keys)],
        output_words: keys,
        size: None,
    }
}
