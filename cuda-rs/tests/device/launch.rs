use cuda_rs::*;

use crate::common::{ONE, Rig};

#[test]
fn saxpy_reaches_every_element() -> Result<()> {
    let Rig { stream, module, .. } = Rig::new()?;
    let saxpy: Kernel<(f32, In<f32>, InOut<f32>, u32)> = module.kernel("saxpy")?;
    let n = 1001u32;
    let xs: Vec<f32> = (0..n).map(|i| i as f32).collect();
    let (x, mut y) = (stream.upload(&xs)?, stream.alloc(xs.len())?.fill(&stream, 0.5)?);
    // SAFETY: the kernel touches only the first `n` elements of `x` and `y`.
    unsafe { stream.launch(&saxpy, saxpy.grid_for(n)?, (2.0, &x, &mut y, n)) }?;
    assert_eq!(stream.download(&y)?, xs.iter().map(|x| 2.0 * x + 0.5).collect::<Vec<_>>());

    let blocks = |threads: u64| saxpy.grid_for(threads).map(|config| config.grid().x);
    assert_eq!((blocks(0)?, blocks(256)?, blocks(257)?), (1, 1, 2));
    assert_fails!(blocks(u64::MAX), InvalidArgument);
    assert_fails!(saxpy.grid_for(-1), InvalidArgument);
    Ok(())
}

#[test]
fn values_of_every_size_arrive_typed_or_in_a_list() -> Result<()> {
    #[derive(Clone, Copy, bytemuck::NoUninit)]
    #[repr(C)]
    struct Pair(f64, [u32; 2]);

    let Rig { stream, module, .. } = Rig::new()?;
    let typed = module.kernel::<(u8, Pair, i16, Out<f64>)>("mixed")?;
    let untyped = module.kernel::<Untyped>("mixed")?;
    let (mut first, mut second) = (stream.alloc(1)?, stream.alloc::<f64>(1)?);
    let pair = Pair(0.25, [9, 4000]);
    let mut list = ArgList::new();
    // SAFETY: the kernel writes its one output. The first two lists are refused.
    let outputs = unsafe {
        stream.launch(&typed, ONE(), (200, pair, -30, &mut first))?;
        assert_fails!(stream.launch(&untyped, ONE(), &mut list), SignatureMismatch, "not 0");
        list.value(200u8).value(pair).value(-30i16).value(0u32);
        assert_fails!(stream.launch(&untyped, ONE(), &mut list), SignatureMismatch, "parameter 3");
        let mut list = ArgList::new();
        list.bytes(&[200]).value(pair).value(-30i16).output(&mut second);
        stream.launch(&untyped, ONE(), &mut list)?;
        [first.assume_init(), second.assume_init()]
    };
    outputs.iter().try_for_each(|out| stream.download(out).map(|out| assert_eq!(out, [4170.25])))
}

#[test]
fn grids_and_blocks_have_three_dimensions() -> Result<()> {
    let Rig { stream, module, .. } = Rig::new()?;
    let place: Kernel<(Out<u32>,)> = module.kernel("place")?;
    let mut out = stream.zeros(24 * 30)?;
    // SAFETY: each thread writes its own element.
    unsafe { stream.launch(&place, LaunchConfig::new((2, 3, 4), (5, 2, 3)), (&mut out,)) }?;
    let expected: Vec<u32> = (0..24 * 30).map(|i| i / 30 * 100 + i % 30).collect();
    assert_eq!(stream.download(&out)?, expected);
    Ok(())
}

#[test]
fn all_the_shared_memory_can_be_had() -> Result<()> {
    let Rig { stream, module, .. } = Rig::new()?;
    let reverse: Kernel<(InOut<u32>, u32)> = module.kernel("reverse")?;
    let bytes = reverse.max_shared_bytes();
    assert!(bytes > 48 << 10);
    let mut x = stream.upload(&Vec::from_iter(0..bytes / 4))?;
    let config = LaunchConfig::new(1, 256).shared_bytes(bytes);
    // SAFETY: the one block stages all of `x`, which just fits.
    unsafe { stream.launch(&reverse, config, (&mut x, bytes / 4)) }?;
    assert_eq!(stream.download(&x)?, Vec::from_iter((0..bytes / 4).rev()));
    Ok(())
}

#[test]
fn a_shape_that_is_refused_says_which_limit_it_broke() -> Result<()> {
    let Rig { gpu, stream, module, .. } = Rig::new()?;
    let nothing: Kernel<()> = module.kernel("nothing")?;
    let Occupancy { block, grid, .. } = nothing.best_occupancy(0)?;
    let each = nothing.blocks_per_multiprocessor(block, 0)?;
    assert_eq!(grid, each * gpu.device().attribute(attribute::MULTIPROCESSORS)?);
    assert_eq!(nothing.blocks_per_multiprocessor(nothing.max_block() + 1, 0)?, 0);

    // SAFETY: the kernel does nothing.
    let launch = |config| unsafe { stream.launch(&nothing, config, ()) };
    for (config, words) in [
        (LaunchConfig::new(1, 1025), "1025 threads in a block, but the most is 1024"),
        (LaunchConfig::new(1, (1, 1, 65)), "block's z"),
        (LaunchConfig::new((1, 65536), 1), "grid's y"),
        (LaunchConfig::new(0, 1), "may be 0"),
        (ONE().shared_bytes(1 << 20), "shared memory"),
        (LaunchConfig::new(grid + 1, block).cooperative(), &format!("the most is {grid}")),
    ] {
        assert_fails!(launch(config), Launch, "\"nothing\"", words);
    }
    launch(LaunchConfig::new(grid, block).cooperative())?;
    stream.synchronize()
}
