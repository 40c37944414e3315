//! The work of `simpleAWBarrier`: dividing two vectors by the square root of their dot product.

use cuda_rs::{Context, DeviceBuffer, InOut, Kernel, LaunchConfig, Out, Result, Stream, attribute};

/// Why the kernel could not be compiled, if that is so.
pub const BUILD_FAILURE: Option<&str> = option_env!("BARRIER_BUILD_FAILURE");

type Params = (InOut<f32>, InOut<f32>, Out<f64>, i32);

/// The kernel, with the largest grid that fits on its device at once.
#[derive(Debug)]
pub struct Normalizer {
    kernel: Kernel<Params>,
    /// The shape of its launch.
    pub config: LaunchConfig,
}

impl Normalizer {
    /// Loads the kernel.
    pub fn new(gpu: &Context) -> Result<Self> {
        let module = gpu.load_embedded(cuda_rs::include_kernels!("barrier"))?;
        let kernel = module.kernel("normVecByDotProductAWBarrier")?;

        let block = kernel.best_occupancy(0)?.block;
        let shared_bytes = (block / 32 + 1) * size_of::<f64>() as u32;
        let grid = kernel.blocks_per_multiprocessor(block, shared_bytes)?
            * gpu.device().attribute(attribute::MULTIPROCESSORS)?;
        let config = LaunchConfig::new(grid, block).shared_bytes(shared_bytes).cooperative();
        Ok(Self { kernel, config })
    }

    /// Queues the kernel on as many elements as both vectors have, up to 2³⁰.
    pub fn run(
        &self,
        stream: &Stream,
        a: &mut DeviceBuffer<f32>,
        b: &mut DeviceBuffer<f32>,
    ) -> Result<()> {
        let len = a.len().min(b.len()).min(1 << 30) as i32;
        let mut sums = stream.alloc(self.config.grid().x as usize)?;
        // SAFETY: the kernel accesses only `len` elements of each vector, and it writes a sum for
        // each block before it reads any.
        unsafe { stream.launch(&self.kernel, self.config, (a, b, &mut sums, len)) }
    }
}

/// The index of the first value that is not within 0.00001 of `expected`.
pub fn first_mismatch(values: &[f32], expected: f32) -> Option<usize> {
    let is_near = |value: f32| (value - expected).abs() <= 0.00001;
    values.iter().position(|&value| !is_near(value))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_check_rejects_values_too_large_too_small_and_nan() {
        let expected = 0.000_316;
        assert_eq!(super::first_mismatch(&[expected, 0.000_32], expected), None);
        for wrong in [0.0, -1.0, 0.001, f32::NAN, f32::INFINITY] {
            assert_eq!(super::first_mismatch(&[expected, wrong], expected), Some(1), "{wrong}");
        }
    }
}
