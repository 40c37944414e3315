//! Launches in the clusters that a kernel declares, from C++ through a cubin.

use cuda_rs::*;

/// How many threads run when `grid_for` is asked for 600, and how many blocks a cluster has.
fn run(attribute: &str) -> Result<Vec<u32>> {
    let text = r#"extern "C" __global__ void ATTRIBUTE count(unsigned *out) {
        unsigned blocks;
        asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(blocks));
        atomicAdd(out, 1), atomicMax(out + 1, blocks);
    }"#;
    let gpu = Device::get(0)?.context()?;
    let module = gpu.compile(Source::cuda(text).define("ATTRIBUTE", attribute))?;
    let (kernel, stream) = (module.kernel::<(InOut<u32>,)>("count")?, gpu.stream()?);
    let mut out = stream.zeros(2)?;
    // SAFETY: the kernel uses both elements, atomically.
    unsafe { stream.launch(&kernel, kernel.grid_for(600)?, (&mut out,)) }?;
    let ran = stream.download(&out)?;

    let config = kernel.grid_for(600)?;
    let mut recorded = stream.zeros(2)?;
    let (mut graph, node) =
        gpu.record(|stream| crate::common::record_launch(stream, &kernel, config, (&mut out,)))?;
    graph.update(&node, config, (&mut recorded,))?;
    // SAFETY: as above.
    unsafe { stream.replay(&mut graph) }?;
    assert_eq!(stream.download(&recorded)?, ran);
    Ok(ran)
}

#[test]
#[ignore = "needs a real GPU"]
fn grid_for_gives_whole_clusters() -> Result<()> {
    assert_eq!(run("__cluster_dims__(2, 1, 1)")?, [1024, 2]);
    assert_eq!(run("__launch_bounds__(64) __cluster_dims__(2, 3, 1)")?, [768, 6]);
    assert_eq!(run("__cluster_dims__()")?, [768, 1]);
    Ok(())
}

#[test]
#[ignore = "needs a real GPU"]
fn a_declared_cluster_may_exceed_the_portable_size() -> Result<()> {
    assert_eq!(run("__launch_bounds__(32) __cluster_dims__(16, 1, 1)")?, [1024, 16]);
    Ok(())
}

#[test]
#[ignore = "needs a real GPU"]
#[cfg(not(cuda_13))]
fn a_block_size_does_not_compile_before_cuda_13() {
    assert_fails!(run("__block_size__((64, 1, 1), (2, 1, 1))"), Compile);
}

#[test]
#[ignore = "needs a real GPU"]
#[cfg(cuda_13)]
fn the_grid_of_a_kernel_with_a_block_size_counts_clusters() -> Result<()> {
    assert_eq!(run("__block_size__((64, 1, 1), (2, 1, 1))")?, [640, 2]);
    assert_eq!(run("__block_size__((128, 1, 1))")?, [640, 1]);
    Ok(())
}
