//! A graph that is recorded again gives what a run gives, whatever has changed.

use cuda_rs::*;

use crate::common::{Rig, succeeds};

const KERNELS: &str = r#"
    #define RANKS (unsigned *out) { asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(out[blockIdx.x])); }
    extern "C" __global__ void open RANKS
    extern "C" __global__ void __cluster_dims__(2) pairs RANKS
    extern "C" __global__ void __cluster_dims__(4) fours RANKS
"#;

const BLOCKS: u32 = 12;

type Ranks = Kernel<(Out<u32>,)>;

fn kernels(rig: &Rig) -> Result<[Ranks; 3]> {
    let module = rig.gpu.compile(Source::cuda(KERNELS))?;
    Ok([module.kernel("open")?, module.kernel("pairs")?, module.kernel("fours")?])
}

/// Replays a graph that writes `out`, and checks that its clusters had `size` blocks.
#[track_caller]
fn assert_clusters(rig: &Rig, graph: &mut Graph, out: &DeviceBuffer<u32>, size: u32) -> Result<()> {
    // SAFETY: each block writes its own element.
    unsafe { rig.stream.replay(graph) }?;
    assert_eq!(rig.stream.download(out)?, Vec::from_iter((0..BLOCKS).map(|block| block % size)));
    Ok(())
}

#[test]
#[ignore = "needs a real GPU"]
fn any_cluster_shape_can_follow_any_other() -> Result<()> {
    let rig = Rig::new()?;
    let [open, pairs, fours] = &kernels(&rig)?;
    let plain = LaunchConfig::new(BLOCKS, 1);
    let launches = [
        (open, plain, 1),
        (open, plain.cooperative(), 1),
        (open, plain.cluster(2), 2),
        (open, plain.cluster(3), 3),
        (pairs, plain, 2),
        (fours, plain, 4),
    ];
    let mut out = rig.stream.zeros(BLOCKS as usize)?;
    for (old_index, &(kernel, config, _)) in launches.iter().enumerate() {
        for (new_index, &(new_kernel, new_config, size)) in launches.iter().enumerate() {
            // SAFETY: each block writes its own element.
            let (mut graph, ()) =
                rig.gpu.record(|stream| unsafe { stream.launch(kernel, config, (&mut out,)) })?;
            let executable = graph.as_raw();
            let mut other = rig.stream.zeros(BLOCKS as usize)?;
            // SAFETY: as above.
            graph.record_again(|stream| unsafe {
                stream.launch(new_kernel, new_config, (&mut other,))
            })?;
            assert_clusters(&rig, &mut graph, &other, size)?;
            let is_in_place = graph.as_raw() == executable;
            assert_eq!(is_in_place, old_index == new_index, "{old_index}, then {new_index}");
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a real GPU"]
fn a_loan_can_change_its_clusters_and_its_early_starts() -> Result<()> {
    let rig = Rig::new()?;
    let [open, ..] = &kernels(&rig)?;
    let nothing = rig.module.kernel::<()>("nothing")?;
    let plain = LaunchConfig::new(BLOCKS, 1);
    let step = |stream: &Stream, (second, size): (LaunchConfig, u32)| -> Result<_> {
        let mut out = stream.zeros(BLOCKS as usize)?;
        // SAFETY: the first two launches touch no memory, and each block of the last writes its own
        // element.
        stream.lend((), |()| unsafe {
            stream.launch(&nothing, plain, ())?;
            stream.launch(&nothing, second, ())?;
            stream.launch(open, plain.cluster(size), (&mut out,))
        })??;
        Ok(out)
    };
    let early = plain.early_start();
    let mut last = (plain, 2);
    let (mut graph, _) = rig.gpu.record(|stream| step(stream, last))?;
    for next in [(plain, 2), (plain, 4), (early, 4), (early, 4), (plain, 4), (plain, 3)] {
        let executable = graph.as_raw();
        let out = graph.record_again(|stream| step(stream, next))?;
        assert_clusters(&rig, &mut graph, &out, next.1)?;
        assert_eq!(graph.as_raw() == executable, next == last, "{last:?}, then {next:?}");
        last = next;
    }
    Ok(())
}

#[test]
#[ignore = "needs a real GPU"]
fn a_cluster_shape_that_a_library_sets_on_its_kernel_can_change() -> Result<()> {
    use cuda_sys::*;

    let rig = Rig::new()?;
    let [open, ..] = &kernels(&rig)?;
    let step = |stream: &Stream, size| -> Result<_> {
        let mut out = stream.zeros(BLOCKS as usize)?;
        for (name, value) in [
            (CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, size),
            (CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, 1),
            (CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, 1),
        ] {
            // SAFETY: the kernel is alive. A library may do this to a kernel of its own.
            succeeds(unsafe { cuFuncSetAttribute(open.as_raw(), name, value) });
        }
        // SAFETY: each block writes its own element.
        let launch = |()| unsafe { stream.launch(open, LaunchConfig::new(BLOCKS, 1), (&mut out,)) };
        stream.lend((), launch)??;
        Ok(out)
    };
    let (mut graph, out) = rig.gpu.record(|stream| step(stream, 2))?;
    assert_clusters(&rig, &mut graph, &out, 2)?;
    let out = graph.record_again(|stream| step(stream, 4))?;
    assert_clusters(&rig, &mut graph, &out, 4)
}
