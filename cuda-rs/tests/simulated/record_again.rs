//! When `record_again` lets the driver update a graph in place.

use cuda_rs::*;

use crate::common::{ONE, Rig};
use crate::control::{alone, call_count};

/// Whether the driver is asked to update a recording of `old` to one of `new`.
fn is_updated<T>(
    gpu: &Context,
    step: impl Fn(&Stream, T) -> Result<()>,
    [old, new]: [T; 2],
) -> Result<bool> {
    let (mut graph, ()) = gpu.record(|stream| step(stream, old))?;
    let before = call_count(Some("cuGraphExecUpdate"));
    graph.record_again(|stream| step(stream, new))?;
    Ok(call_count(Some("cuGraphExecUpdate")) > before)
}

#[test]
fn only_a_change_of_parameters_is_made_in_place() {
    alone(&[], || -> Result<()> {
        let Rig { gpu, module, .. } = &Rig::new()?;
        let nothing = module.kernel::<()>("nothing")?;
        let other = gpu.load_ptx(crate::common::ptx())?.kernel::<()>("nothing")?;
        // SAFETY: the kernels do nothing.
        let launch =
            |stream: &Stream, (kernel, config)| unsafe { stream.launch(kernel, config, ()) };
        let plain = (&nothing, ONE());
        let clustered = (&nothing, ONE().cluster(1));
        let wider = LaunchConfig::new(2, 32);
        assert!(is_updated(gpu, launch, [plain, (&nothing, wider)])?);
        assert!(is_updated(gpu, launch, [clustered, (&nothing, wider.cluster(1))])?);
        for different in [clustered, (&nothing, ONE().cooperative()), (&other, ONE())] {
            assert!(!is_updated(gpu, launch, [plain, different])?);
            assert!(!is_updated(gpu, launch, [different, plain])?);
            let second_in_loan = |stream: &Stream, second| {
                stream.lend((), |()| launch(stream, plain).and_then(|()| launch(stream, second)))?
            };
            assert!(is_updated(gpu, second_in_loan, [different, different])?);
            assert!(!is_updated(gpu, second_in_loan, [plain, different])?);
        }

        // The driver would pair the first launch of one recording with the second of the other.
        let two_branches = |stream: &Stream, order: [usize; 2]| {
            let branches = [stream.fork()?, stream.fork()?];
            launch(&branches[0], plain)?;
            launch(&branches[1], clustered)?;
            order.iter().try_for_each(|&index| launch(&branches[index], plain))
        };
        assert!(is_updated(gpu, two_branches, [[0, 1], [0, 1]])?);
        assert!(!is_updated(gpu, two_branches, [[0, 1], [1, 0]])?);
        Ok(())
    });
}

#[test]
fn a_graph_that_a_refused_update_may_have_changed_is_not_replayed() {
    let variables = [
        ("CUDA_SIM_HIDE", "cuGraphExecUpdate"),
        ("CUDA_SIM_FAIL", "cuGraphInstantiateWithFlags:2:2"),
    ];
    alone(&variables, || -> Result<()> {
        let Rig { gpu, stream, .. } = &Rig::new()?;
        let mut buffer = stream.zeros::<u32>(1)?;
        let (mut graph, ()) = gpu.record(|stream| stream.fill(&mut buffer, 1))?;
        let error = graph.record_again(|stream| stream.fill(&mut buffer, 2)).unwrap_err();
        assert_eq!(error.code(), Some(Code::OUT_OF_MEMORY));
        assert!(stream.run_graph(&mut graph).is_err());

        graph.record_again(|stream| stream.fill(&mut buffer, 3))?;
        stream.run_graph(&mut graph)?;
        assert_eq!(stream.download(&buffer)?, [3]);
        Ok(())
    });
}

#[test]
fn a_graph_keeps_its_work_if_a_new_one_cannot_be_made() {
    alone(&[("CUDA_SIM_FAIL", "cuGraphInstantiateWithFlags:2:2")], || -> Result<()> {
        let Rig { gpu, stream, .. } = &Rig::new()?;
        let mut buffer = stream.zeros::<u32>(1)?;
        let (mut graph, ()) = gpu.record(|stream| stream.fill(&mut buffer, 1))?;
        let error = graph.record_again(|stream| stream.upload(&buffer)).unwrap_err();
        assert_eq!(error.code(), Some(Code::OUT_OF_MEMORY));
        stream.run_graph(&mut graph)?;
        assert_eq!(stream.download(&buffer)?, [1]);
        Ok(())
    });
}
