//! What a recording's closure would do once, and not in each replay, is refused.
#![forbid(unsafe_code)]

use cuda_rs::*;

use crate::common::{Rig, block_on};

#[test]
fn work_that_would_not_be_replayed_is_refused_unless_it_is_set_up() -> Result<()> {
    let Rig { gpu, stream: outside, module, .. } = &Rig::new()?;
    let mut x = outside.zeros::<u32>(1)?;
    let mut pinned = gpu.pinned::<u32>(1)?;
    let mut factor = module.global::<u32>("factor")?;
    let (mut other_graph, _) = gpu.record(|stream| stream.zeros::<u32>(1))?;
    let mut attempts = || {
        [
            outside.fill(&mut x, 1),
            outside.lend(&mut x, |_| ()),
            outside.upload(&[1u32]).map(drop),
            outside.download(&x).map(drop),
            block_on(outside.download_async(&x)).map(drop),
            outside.clear_failure(&mut x),
            outside.callback(|| ()),
            outside.run_graph(&mut other_graph),
            other_graph.record_again(|stream| stream.zeros::<u32>(2)).map(drop),
            gpu.stream().and_then(|own| own.fill(&mut x, 2)),
            factor.set(3),
            factor.set_on(outside, 3),
            factor.get().map(drop),
            pinned.write().map(|mut view| view[0] = 4),
            pinned.read().map(drop),
            gpu.pinned::<u32>(1).map(drop),
            gpu.register(vec![0u32]).map(drop).map_err(Error::from),
        ]
    };
    let (_, refused) = gpu.record(|_| Ok::<_, Error>(attempts()))?;
    for result in refused {
        assert_fails!(result, NotRecordable, "outside_recording");
    }

    let (_, allowed) = gpu.record(|stream| {
        let allowed = stream.outside_recording(|_| Ok::<_, Error>(attempts()));
        assert_fails!(outside.zeros::<u32>(1), NotRecordable);
        allowed
    })?;
    allowed.into_iter().collect::<Result<()>>()?;
    assert_eq!((outside.download(&x)?[0], factor.get()?, pinned.read()?[0]), (2, 3, 4));
    Ok(())
}

#[test]
fn another_recordings_stream_is_refused_and_other_threads_go_on() -> Result<()> {
    let Rig { gpu, stream: outside, .. } = &Rig::new()?;
    let (mut graph, zeros) = gpu.record(|outer| {
        assert_fails!(gpu.record(|_| outer.zeros::<u32>(1)), NotRecordable);
        let beside = || outside.download(&outside.upload(&[1, 2])?);
        assert_eq!(std::thread::scope(|scope| scope.spawn(beside).join().unwrap())?, [1, 2]);
        outer.zeros::<u32>(1)
    })?;
    outside.run_graph(&mut graph)?;
    assert_eq!(outside.download(&zeros)?, [0]);
    Ok(())
}

#[test]
fn a_closure_that_panics_leaves_its_thread_free() -> Result<()> {
    let Rig { gpu, stream, .. } = &Rig::new()?;
    let record = || gpu.record(|_| -> Result<()> { std::panic::resume_unwind(Box::new(())) });
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(record)).is_err());
    assert_eq!(stream.download(&stream.upload(&[1])?)?, [1]);
    Ok(())
}
