//! What a kernel declares about its launch, and what it needs of the device.

use cuda_rs::*;

const PTX: &str = include_str!("../common/declared.ptx");

/// The kernels, which need a device with clusters.
fn load() -> Result<Module> {
    Device::get(0)?.context()?.load_ptx(PTX)
}

/// How many threads a launch ran.
fn count(kernel: &Kernel<(InOut<u32>,)>, stream: &Stream, config: LaunchConfig) -> Result<u32> {
    let mut count = stream.zeros(1)?;
    // SAFETY: every thread adds to the one element, atomically.
    unsafe { stream.launch(kernel, config, (&mut count,)) }?;
    Ok(stream.download(&count)?[0])
}

#[test]
fn grid_for_keeps_to_what_a_kernel_declares() -> Result<()> {
    let module = load()?;
    let stream = module.context().stream()?;
    for (name, threads) in [("tiled", 672), ("wide", 1024), ("bounded", 672), ("clustered", 768)] {
        let kernel = module.kernel(name)?;
        assert_eq!(count(&kernel, &stream, kernel.grid_for(600)?)?, threads, "{name}");
    }
    let kernel = |name| module.kernel::<Untyped>(name);
    assert_eq!(kernel("paired")?.grid_for(600)?, LaunchConfig::new(4, 256));
    assert_eq!(kernel("tiled")?.best_occupancy(0)?.block, 96);
    Ok(())
}

#[test]
fn a_launch_against_a_declaration_names_it() -> Result<()> {
    let module = load()?;
    let (stream, shape) = (module.context().stream()?, LaunchConfig::new);
    for (name, config, words) in [
        ("tiled", shape(1, 64), "blocks of 8 x 4 x 3 threads (`__block_size__` or `.reqntid`)"),
        ("bounded", shape(1, 97), "the most is 96, as the kernel declares (`__launch_bounds__`)"),
        ("paired", shape(3, 1), "(`__cluster_dims__`), and a grid of 3 x 1 x 1 is not a whole"),
        ("paired", shape(4, 1).cluster(4), "2 x 1 x 1 blocks (`__cluster_dims__`), not 4 x 1 x 1"),
        ("clustered", shape(4, 1), "give their shape with `LaunchConfig::cluster`"),
        ("clustered", shape(4, 1).cluster(4), "4 blocks in a cluster, but the most is 2"),
    ] {
        let kernel = module.kernel(name)?;
        assert_fails!(count(&kernel, &stream, config), Launch, name, words);
        assert_fails!(
            module.context().record(|stream| count(&kernel, stream, config)),
            Launch,
            words
        );
    }
    Ok(())
}

#[test]
fn a_kernel_tells_its_registers_and_memory() -> Result<()> {
    let module = Device::get(0)?.context()?.compile(Source::cuda(
        r#"extern "C" __global__ void lean() {}
           extern "C" __global__ void heavy(int *x) {
               __shared__ int common[300];
               volatile int own[100];
               common[x[0]] = own[x[1]] = x[2];
               __syncthreads();
               x[0] = common[x[3]] + own[x[4]];
           }"#,
    ))?;
    let [lean, heavy] =
        ["lean", "heavy"].map(|it| module.kernel::<Untyped>(it).unwrap().resources());
    assert_eq!((lean.local_bytes, lean.static_shared_bytes), (0, 0));
    assert_eq!((heavy.local_bytes, heavy.static_shared_bytes), (400, 1200));
    assert!((4..=64).contains(&heavy.registers), "{heavy:?}");
    Ok(())
}
