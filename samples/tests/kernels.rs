//! Tests the samples' kernels, with inputs that expose more faults than the originals' inputs do.

use cuda_rs::{
    Atomic, CheckedKernel, ComputeCapability, Device, InOut, LaunchConfig, Out, Result, Source,
    Target, include_kernels,
};

#[test]
fn each_atomic_does_its_own_operation_on_the_device() -> Result<()> {
    let gpu = Device::get(0)?.context()?;
    let module = gpu.load_embedded(include_kernels!("atomics"))?;
    let kernel: CheckedKernel<(Atomic<i32>, i32, i32)> = module.checked_kernel("mix")?;
    let stream = gpu.stream()?;
    let mut slots = gpu.managed(10)?;
    // One step by the thread numbered 37, from values on each side of every condition.
    for (before, after) in [
        ([5, 9, -40, -40, 3, 9, 36, 0xf3, 3, 0x0f], [15, 37, 37, -40, 4, 8, 37, 0x51, 35, 0x2a]),
        ([-20, 0, 99, 99, 17, 0, 35, -1, 32, 37], [-10, 37, 99, 37, 0, 137, 35, 81, 32, 0]),
        ([0, 0, 37, 37, -1, 200, 37, 0, -64, -1], [10, 37, 37, 37, 0, 137, 37, 0, -32, -38]),
    ] {
        slots.write()?.copy_from_slice(&before);
        stream.run(&kernel, LaunchConfig::new(1, 1), (&slots.atomics()?, 37, 1))?;
        assert_eq!(*slots.read()?, after);
    }
    Ok(())
}

#[test]
fn both_vectors_are_normalised_to_within_one_ulp() -> Result<()> {
    type Params = (InOut<f32>, InOut<f32>, Out<f64>, i32);

    let gpu = Device::get(0)?.context()?;
    let module = gpu.load_embedded(include_kernels!("barrier"))?;
    let kernel: CheckedKernel<Params> = module.checked_kernel("normVecByDotProductAWBarrier")?;
    // As in the sample, the largest grid that fits on the device at once.
    let block = kernel.best_occupancy(0)?.block;
    let shared_bytes = (block / 32 + 1) * size_of::<f64>() as u32;
    let grid = kernel.blocks_per_multiprocessor(block, shared_bytes)?
        * gpu.device().attribute(cuda_rs::attribute::MULTIPROCESSORS)?;
    let config = LaunchConfig::new(grid, block).shared_bytes(shared_bytes).cooperative();

    let stream = gpu.stream()?;
    for len in [3, 1_200_001] {
        let wave = |step: usize| (0..len).map(move |i| (i * step % 1009) as f32 / 64.0 - 1.5);
        let inputs = [wave(7).collect::<Vec<_>>(), wave(31).collect()];
        let dot: f64 = inputs[0].iter().zip(&inputs[1]).map(|(a, b)| f64::from(a * b)).sum();

        let mut a = stream.upload(&inputs[0])?;
        let mut b = stream.upload(&inputs[1])?;
        let mut block_sums = stream.alloc(grid as usize)?;
        stream.run(&kernel, config, (&mut a, &mut b, &mut block_sums, len as i32))?;
        for (input, output) in inputs.iter().zip([stream.download(&a)?, stream.download(&b)?]) {
            for (index, (&x, got)) in input.iter().zip(output).enumerate() {
                let want = (f64::from(x) / dot.sqrt()) as f32;
                assert!(want.to_bits().abs_diff(got.to_bits()) <= 1, "{got} for {want} at {index}");
            }
        }
    }
    Ok(())
}

/// A Hopper multiprocessor has 65,536 registers, so two blocks of 1,024 threads fit only if each
/// thread needs at most 32. The simulator's occupancy ignores registers, so this asks `ptxas`.
#[test]
fn the_barrier_kernel_has_few_enough_registers_for_full_occupancy() -> Result<()> {
    let compiled = Source::cuda(include_str!("../src/bin/simpleAWBarrier/barrier.cu"))
        .raw_option("--ptxas-options=--verbose")
        .compile(Target::from(ComputeCapability::new(9, 0)).cubin())?;
    let log = compiled.log();
    let registers = log.split("Used ").nth(1).and_then(|rest| rest.split(' ').next()?.parse().ok());
    assert!(matches!(registers, Some(1..=32)), "{log}");
    Ok(())
}
