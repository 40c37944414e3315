//! Compiles `gpt2.cu` with bounds checks, so that safe code can launch its kernels.

use cuda_rs::{CheckedKernel, Context, In, InOut, Out, Program, Source};

/// As in `gpt2.cu`.
pub const HEAD: usize = 64;
pub const WARPS: u32 = 32;
pub const NO_TOKEN: u32 = u32::MAX;

type Update = InOut<u32>;

/// Each type is compared with the kernel's C++ parameters when the kernel is looked up.
#[allow(clippy::type_complexity, reason = "a kernel's type lists its parameters")]
pub struct Kernels {
    pub embed: CheckedKernel<(In<u32>, In<u32>, u32, In<f32>, In<f32>, Out<f32>)>,
    pub layer_norm: CheckedKernel<(In<f32>, In<f32>, In<f32>, Out<f32>)>,
    pub attend: CheckedKernel<(In<f32>, In<u32>, u32, InOut<f32>, Out<f32>)>,
    pub nominate: CheckedKernel<(In<f32>, u32, Out<u64>)>,
    pub advance: CheckedKernel<(In<u64>, u32, u32, u32, Update, Update, Update, Out<u32>, Update)>,
    pub transpose: CheckedKernel<(In<f32>, u32, Out<f32>)>,
}

impl Kernels {
    pub fn compile(gpu: &Context, width: usize) -> cuda_rs::Result<Self> {
        let source = Source::cuda(include_str!("gpt2.cu")).named("gpt2.cu").define("WIDTH", width);
        let module = gpu.compile(Program::new(source).checked())?;
        Ok(Self {
            embed: module.checked_kernel("embed")?,
            layer_norm: module.checked_kernel("layer_norm")?,
            attend: module.checked_kernel("attend")?,
            nominate: module.checked_kernel("nominate")?,
            advance: module.checked_kernel("advance")?,
            transpose: module.checked_kernel("transpose")?,
        })
    }
}
