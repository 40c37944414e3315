//! Ten common kinds of kernel, written plainly.

use cuda_rs::LaunchConfig;

use super::comparison::{compare, mean};
use super::input::Input::{Reals, Words};
use super::work::Work;
use crate::timing::Times;
use crate::{Bench, Result};

pub const SOURCE: &str = include_str!("../../../kernels/checked.cu");

/// The ten cases, and then their geometric mean.
pub fn measure(bench: &Bench) -> Result<Vec<Times>> {
    let mut all = compare(bench, SOURCE, &works(side(bench)))?;
    all.push(mean(&all));
    Ok(all)
}

/// The side of the largest matrices in the table's cases.
pub fn side(bench: &Bench) -> u32 {
    bench.size(8192, 64)
}

/// The ten kernels. The largest buffers are matrices of `side`, which is a multiple of 64.
pub fn works(side: u32) -> [Work; 10] {
    let all = side * side;
    let small = side / 4;
    let each = |name, blocks| work(name, all, all, LaunchConfig::new(blocks, 256));
    let square = |name, n: u32, (x, y), block: (u32, u32)| {
        work(name, n, n * n, LaunchConfig::new((n / x, n / y), block))
    };
    let rows = |name| work(name, side, all, LaunchConfig::new(side, 256));
    [
        each("saxpy", all / 256),
        each("gather", all / 256),
        each("histogram", side / 4),
        square("stencil", side, (32, 8), (32, 8)),
        square("transpose", side, (32, 32), (32, 8)),
        rows("softmax"),
        rows("gemv"),
        square("tiled_matmul", small, (16, 16), (16, 16)),
        square("naive_matmul", small, (16, 16), (16, 16)),
        work("n_body", 4 * side, 16 * side, LaunchConfig::new(side / 64, 256)),
    ]
}

/// All ten kernels have the same parameters, and each buffer has `len` elements.
fn work(name: &'static str, size: u32, len: u32, config: LaunchConfig) -> Work {
    let inputs = vec![Reals(len), Reals(len), Words(len)];
    Work { name, config, inputs, output_words: len, size: Some(size) }
}
