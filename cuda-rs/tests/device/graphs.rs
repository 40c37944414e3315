use std::time::{Duration, Instant};

use cuda_rs::*;

use crate::common::{ONE, Rig, foreign_copy, record_launch};

const N: usize = 64;
const LEN: u32 = N as u32;

fn replay(stream: &Stream, graph: &mut Graph) -> Result<()> {
    // SAFETY: every launch in these graphs keeps to the `N` elements of its buffers.
    unsafe { stream.replay(graph) }
}

#[test]
fn branches_wait_for_what_they_share_and_for_nothing_else() -> Result<()> {
    let Rig { gpu, stream, sum, .. } = Rig::new()?;
    let (mut a, mut b, mut c) = (stream.zeros::<u32>(N)?, gpu.managed::<u32>(N)?, stream.zeros(N)?);
    let (mut input, mut output) = (gpu.pinned::<u32>(N)?, gpu.pinned::<u32>(N)?);
    let (mut graph, ()) = gpu.record(|stream| {
        let side = stream.fork()?;
        stream.copy(&input, &mut a)?;
        side.fill(&mut b, 2)?;
        record_launch(stream, &sum, ONE(), (&a, &b, &mut c, LEN))?;
        side.fill(&mut b, 9)?;
        stream.wait_for(&side.record()?)?;
        stream.copy(&c, &mut output)
    })?;
    for round in 1..4 {
        input.write()?.fill(round);
        replay(&gpu.stream()?, &mut graph)?;
        assert_eq!((&*output.read()?, &*b.read()?), (&[round + 2; N][..], &[9; N][..]));
    }

    let folder = tempfile::tempdir().unwrap();
    graph.write_dot(folder.path().join("g.dot"))?;
    let dot = std::fs::read_to_string(folder.path().join("g.dot")).unwrap();
    assert!(
        dot.starts_with("digraph") && dot.contains("sum") && dot.matches("->").count() == 4,
        "{dot}"
    );
    assert_fails!(graph.write_dot(folder.path().join("no/g.dot")), File, "no/g.dot");
    Ok(())
}

#[test]
fn a_write_after_replays_that_have_ended_waits_for_none_of_their_streams_work() -> Result<()> {
    let rig = Rig::new()?;
    let mut x = rig.stream.upload(&[3; N])?;
    let mut y = rig.stream.zeros::<u32>(N)?;
    let replaying = rig.gpu.stream()?;
    rig.stream.synchronize()?;
    // Each graph reads `x` on the same stream.
    let mut graphs = Vec::new();
    for _ in 0..2 {
        let (mut graph, ()) = rig.gpu.record(|stream| stream.copy(&x, &mut y))?;
        replay(&replaying, &mut graph)?;
        graphs.push(graph);
    }
    replaying.synchronize()?;
    rig.while_held(&replaying, || {
        rig.stream.fill(&mut x, 5)?;
        rig.stream.synchronize()
    })?;
    assert_eq!((rig.stream.download(&x)?, rig.stream.download(&y)?), (vec![5; N], vec![3; N]));
    Ok(())
}

#[test]
fn any_fill_and_a_cooperative_launch_can_be_recorded() -> Result<()> {
    let Rig { gpu, stream, sum, .. } = Rig::new()?;
    let (mut triples, mut pinned) = (stream.zeros::<[u8; 3]>(9)?, gpu.pinned::<f64>(5)?);
    let (x, mut y) = (stream.upload(&[21; N])?, stream.zeros(N)?);
    let (mut graph, node) = gpu.record(|stream| {
        stream.fill(&mut triples.slice_mut(1..8)?, [1, 2, 3])?;
        stream.fill(&mut triples.slice_mut(..0)?, [7; 3])?;
        stream.fill(&mut pinned, 0.1)?;
        record_launch(stream, &sum, LaunchConfig::new(2, 32).cooperative(), (&x, &x, &mut y, LEN))
    })?;
    assert_fails!(
        graph.update(&node, ONE(), (&x, &x, &mut y, LEN)),
        InvalidArgument,
        "cooperative"
    );
    replay(&stream, &mut graph)?;
    assert_eq!(stream.download(&triples)?, [&[[0; 3]], &[[1, 2, 3]; 7][..], &[[0; 3]]].concat());
    assert_eq!((&*pinned.read()?, stream.download(&y)?), (&[0.1; 5][..], vec![42; N]));
    Ok(())
}

#[test]
fn a_graph_keeps_what_it_uses_and_its_replay_outlives_it() -> Result<()> {
    let gpu = Device::get(0)?.context()?;
    let (stream, other) = (gpu.stream()?, Rig::new()?);
    let (mut output, mut factor) = (stream.zeros::<u32>(N)?, stream.zeros::<u32>(1)?);
    let (mut graph, ()) = gpu.record(|stream| {
        let (rig, input) =
            stream.outside_recording(|now| Ok::<_, Error>((Rig::new()?, now.upload(&[21; N])?)))?;
        record_launch(stream, &rig.sum, ONE(), (&input, &input, &mut output, LEN))?;
        stream.copy(&Rig::new()?.module.global::<u32>("factor")?, &mut factor)
    })?;
    other.stall(&stream)?;
    replay(&stream, &mut graph)?;
    drop(graph);
    assert_eq!(
        (other.stream.download(&output)?, other.stream.download(&factor)?),
        (vec![42; N], vec![2])
    );
    Ok(())
}

#[test]
fn an_update_reaches_only_later_replays_and_cannot_make_a_race() -> Result<()> {
    let rig = Rig::new()?;
    let (stream, sum) = (&rig.stream, &rig.sum);
    let (old, new) = (stream.upload(&[1; N])?, stream.upload(&[5; N])?);
    let [mut first, mut second, mut beside] =
        [stream.zeros(N)?, stream.zeros(N)?, stream.zeros(N)?];
    let (mut graph, node) = rig.gpu.record(|stream| {
        stream.fork()?.fill(&mut beside, 3)?;
        record_launch(stream, sum, ONE(), (&old, &old, &mut first, LEN))
    })?;
    let replayer = rig.gpu.stream()?;
    rig.stall(&replayer)?;
    replay(&replayer, &mut graph)?;
    assert_fails!(
        graph.update(&node, ONE(), (&beside, &new, &mut second, LEN)),
        InUse,
        "another branch"
    );
    graph.update(&node, LaunchConfig::new(2, 16), (&new, &new, &mut second, LEN))?;
    drop(old);
    let _usurper = stream.zeros::<u32>(N)?;
    replay(stream, &mut graph)?;
    assert_eq!((stream.download(&first)?, stream.download(&second)?), (vec![2; N], vec![10; N]));

    let (mut stranger, ()) = rig.gpu.record(|_| Ok::<_, Error>(()))?;
    assert_fails!(
        stranger.update(&node, ONE(), (&new, &new, &mut second, LEN)),
        InvalidArgument,
        "another graph"
    );
    assert_fails!(
        replay(&rig.gpu.device().create_context()?.stream()?, &mut graph),
        Unreachable,
        "a graph"
    );
    replay(stream, &mut stranger)
}

#[test]
fn one_graph_holds_a_loan_temporaries_and_launches_that_are_updated() -> Result<()> {
    let rig = Rig::new()?;
    let Rig { gpu, stream, sum, .. } = &rig;
    let inputs = [stream.upload(&[1; N])?, stream.upload(&[5; N])?];
    let mut output = stream.zeros(N)?;
    let mut step = |stream: &Stream| {
        let [mut doubled, mut copy] = [stream.zeros(N)?, stream.zeros(N)?];
        let first = record_launch(stream, sum, ONE(), (&inputs[0], &inputs[0], &mut doubled, LEN))?;
        stream
            .lend((&doubled, &mut copy), |(from, to)| foreign_copy(stream.as_raw(), from, to, N))?;
        rig.add(stream, (&copy, &copy), &mut output, LEN)?;
        Ok::<_, Error>((first, doubled))
    };
    let (mut graph, (old_node, _)) = gpu.record(&mut step)?;
    // The work is the same, which would be updated in place if it gave no node.
    let (node, mut doubled) = graph.record_again(&mut step)?;
    replay(stream, &mut graph)?;
    assert_eq!(stream.download(&output)?, [4; N]);

    let args = (&inputs[1], &inputs[0], &mut doubled, LEN);
    assert_fails!(graph.update(&old_node, ONE(), args), InvalidArgument, "another graph");
    graph.update(&node, ONE(), (&inputs[1], &inputs[0], &mut doubled, LEN))?;
    replay(stream, &mut graph)?;
    assert_eq!(stream.download(&output)?, [12; N]);
    Ok(())
}

#[test]
fn only_a_launch_that_a_recordings_stream_has_had_outside_loans_has_a_node() -> Result<()> {
    let Rig { gpu, stream: running, module, .. } = Rig::new()?;
    let nothing = module.kernel::<()>("nothing")?;
    assert_fails!(running.last_node(&nothing), InvalidArgument, "Context::record");
    let (_, escaped) = gpu.record(|stream| {
        assert_fails!(stream.last_node(&nothing), InvalidArgument, "has not been launched");
        record_launch(stream, &nothing.clone(), ONE(), ())?;
        assert_fails!(stream.fork()?.last_node(&nothing), InvalidArgument, "on this stream");
        let lent = stream.lend((), |()| record_launch(stream, &nothing, ONE(), ()))?;
        assert_fails!(lent, InvalidArgument, "inside a loan");
        record_launch(stream, &nothing, ONE(), ())?;
        Ok::<_, Error>(stream.clone())
    })?;
    assert_fails!(escaped.last_node(&nothing), InvalidArgument, "has ended");
    Ok(())
}

#[test]
fn a_replay_is_refused_under_a_view_that_it_conflicts_with() -> Result<()> {
    let Rig { gpu, stream, module, .. } = Rig::new()?;
    let (mut from, mut to) = (gpu.managed::<u32>(1)?, gpu.pinned::<u32>(1)?);
    let (mut graph, ()) = gpu.record(|stream| stream.copy(&from, &mut to))?;
    let mut refused = |view: &dyn std::fmt::Debug| match replay(&stream, &mut graph) {
        Err(Error::InUse { .. }) => true,
        other => other.map(|()| false).unwrap_or_else(|error| panic!("{error} under {view:?}")),
    };
    assert!(!refused(&from.read()?));
    assert!(refused(&from.write()?));
    assert!(refused(&from.atomics()?));
    assert!(refused(&to.read()?));
    std::mem::forget(to.read()?);
    assert!(refused(&"a forgotten view"));
    from.write()?[0] = 7;
    drop(to.write()?);
    assert!(!refused(&()));
    assert_eq!(*to.read()?, [7]);

    let (count, cells) = (module.kernel::<(Atomic<u32>,)>("count")?, from.atomics()?);
    assert_fails!(
        gpu.record(|stream| record_launch(stream, &count, ONE(), (&cells,))),
        InvalidArgument,
        "atomics"
    );
    Ok(())
}

#[test]
fn replays_on_one_thread_and_uses_on_another_take_turns() -> Result<()> {
    let rig = Rig::new()?;
    let (mut shared, other) = (rig.stream.zeros::<u32>(N)?, rig.gpu.stream()?);
    let (mut graph, ()) = rig.gpu.record(|stream| {
        stream.fill(&mut shared.slice_mut(..N / 2)?, 1)?;
        stream.fill(&mut shared.slice_mut(N / 2..)?, 1)
    })?;
    std::thread::scope(|scope| {
        let replays = scope.spawn(|| (0..200).try_for_each(|_| replay(&other, &mut graph)));
        for _ in 0..200 {
            rig.stream.fill(&mut shared, 2)?;
            let seen = rig.stream.download(&shared)?;
            assert!(seen == [1; N] || seen == [2; N], "{seen:?}");
        }
        replays.join().unwrap()
    })
}

#[test]
fn a_recording_that_fails_or_panics_leaves_everything_usable() -> Result<()> {
    let Rig { gpu, stream, sum, .. } = Rig::new()?;
    let (x, mut y) = (stream.upload(&[21; N])?, stream.zeros(N)?);
    let other = Rig::on(gpu.device().create_context()?)?;
    let mut pinned = other.gpu.pinned(1)?;
    assert_fails!(
        gpu.record(|stream| stream.fill(&mut pinned, 1u32)),
        Unreachable,
        "another context"
    );
    let too_wide = LaunchConfig::new(1, 2000);
    assert_fails!(
        gpu.record(|stream| record_launch(stream, &sum, too_wide, (&x, &x, &mut y, LEN))),
        Launch,
        "2000 threads"
    );
    let panicked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        gpu.record::<(), Error>(|stream| {
            stream.fill(&mut y, 1)?;
            gpu.synchronize()?;
            std::panic::resume_unwind(Box::new(()))
        })
    }));
    assert!(panicked.is_err());
    assert_eq!(stream.download(&y)?, [0; N]);
    Ok(())
}

/// Without the stream's turns, driver 580 loses about one such wait in a thousand.
#[test]
fn a_wait_is_not_lost_to_a_replay_on_another_thread() -> Result<()> {
    let Rig { gpu, stream, module, sum, .. } = Rig::new()?;
    let (streams, nothing) = ([stream, gpu.stream()?], module.kernel::<()>("nothing")?);
    let (len, end) = (1024, Instant::now() + Duration::from_secs(2));
    let ones = streams[0].upload(&vec![1u32; len])?;
    let pause = |most| {
        let resume = Instant::now() + Duration::from_micros(fastrand::u64(..most));
        while Instant::now() < resume {}
    };
    let replays = |stream: &Stream| -> Result<()> {
        let (mut graph, _) = gpu.record(|stream| record_launch(stream, &nothing, ONE(), ()))?;
        while Instant::now() < end {
            (0..50).try_for_each(|_| replay(stream, &mut graph).map(|()| pause(60)))?;
            stream.synchronize()?;
        }
        Ok(())
    };
    let counts = |first: &Stream, second: &Stream| -> Result<()> {
        let (mut count, mut next, mut rounds) = (first.zeros(len)?, first.zeros(len)?, 0);
        while Instant::now() < end {
            // SAFETY: the kernel keeps to `len` elements. One thread makes it slow.
            unsafe { first.launch(&sum, ONE(), (&count, &ones, &mut next, len as u32)) }?;
            pause(20);
            second.copy(&next, &mut count).and_then(|()| second.synchronize())?;
            rounds += 1;
        }
        assert!(first.download(&count)?.iter().all(|&count| count == rounds));
        Ok(())
    };
    let [a, b] = &streams;
    std::thread::scope(|scope| {
        let threads =
            [scope.spawn(|| replays(a)), scope.spawn(|| replays(b)), scope.spawn(|| counts(a, b))];
        counts(b, a).and(threads.into_iter().try_for_each(|thread| thread.join().unwrap()))
    })
}

#[test]
fn a_loan_refuses_a_replay_that_conflicts_and_holds_up_nothing() -> Result<()> {
    let Rig { gpu, stream, .. } = Rig::new()?;
    let (mut from, mut to) = (stream.upload(&[7u32])?, stream.zeros(1)?);
    let (mut graph, ()) = gpu.record(|stream| stream.copy(&from, &mut to))?;
    stream.lend(&from, |_| replay(&stream, &mut graph))??;
    assert_fails!(stream.lend(&mut from, |_| replay(&stream, &mut graph))?, InUse, "lent");
    assert_fails!(stream.lend(&to, |_| replay(&stream, &mut graph))?, InUse, "lent");
    assert_eq!(stream.lend(&to, |_| stream.download(&to))??, [7]);
    replay(&stream, &mut graph)
}

#[test]
fn an_update_that_unwinds_still_orders_the_new_buffers() -> Result<()> {
    struct Panics([u32; N]);
    impl AsMut<[u32]> for Panics {
        fn as_mut(&mut self) -> &mut [u32] {
            &mut self.0
        }
    }
    impl Drop for Panics {
        fn drop(&mut self) {
            panic!("on purpose");
        }
    }
    let Rig { gpu, stream, sum, .. } = Rig::new()?;
    let (old, mut new) = (gpu.register(Panics([0; N]))?, gpu.pinned::<u32>(N)?);
    let (kept, mut first, mut second) = (stream.zeros(N)?, stream.zeros(N)?, stream.zeros(N)?);
    let (mut graph, node) = gpu.record(|stream| {
        stream.copy(&kept, &mut first)?;
        record_launch(stream, &sum, ONE(), (&old, &kept, &mut second, LEN))
    })?;
    replay(&stream, &mut graph)?;
    drop(old);
    let update = || graph.update(&node, ONE(), (&kept, &new, &mut second, LEN));
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(update)).is_err());
    let _view = new.write()?;
    assert_fails!(replay(&stream, &mut graph), InUse);
    Ok(())
}

#[test]
fn a_view_in_a_callback_fails_rather_than_wait_for_a_copy_behind_it() -> Result<()> {
    let rig = Rig::new()?;
    let (pinned, mut to) = (std::sync::Arc::new(rig.gpu.pinned::<u32>(1)?), rig.stream.zeros(1)?);
    let _graph = rig.gpu.record(|stream| stream.copy(&*pinned, &mut to))?;
    let ((sender, receiver), shared) = (std::sync::mpsc::channel(), pinned.clone());
    rig.stall(&rig.stream)?;
    rig.stream.callback(move || sender.send(shared.read().map(drop)).unwrap())?;
    rig.stream.download(&*pinned)?;
    assert_fails!(receiver.recv().unwrap(), InCallback, "a host view");
    Ok(())
}
