//! How much memory a graph holds for the buffers that are made in it, alone and shared.

use cuda_rs::*;

use crate::common::steps::{Steps, edges};
use crate::common::{ONE, Rig};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// Makes buffers that have one byte written, and counts the bytes that are alive.
#[derive(Default)]
struct Buffers {
    live: Vec<DeviceBuffer<u8>>,
    bytes: usize,
    peak: usize,
}

impl Buffers {
    fn add(&mut self, stream: &Stream, bytes: usize) -> Result<()> {
        let mut buffer = stream.alloc_unspecified(bytes)?;
        stream.fill(&mut buffer.slice_mut(bytes - 1..)?, 1)?;
        self.live.push(buffer);
        self.bytes += bytes;
        self.peak = self.peak.max(self.bytes);
        Ok(())
    }

    fn remove(&mut self, index: usize) {
        self.bytes -= self.live.remove(index).len();
    }

    fn keep_last(&mut self, count: usize) {
        while self.live.len() > count {
            self.remove(0);
        }
    }
}

/// What a graph of `step` holds, and the most that its buffers have at once.
fn held_and_peak(
    gpu: &Context,
    step: impl FnOnce(&Stream, &mut Buffers) -> Result<()>,
) -> Result<(usize, usize)> {
    let mut buffers = Buffers::default();
    let (mut graph, ()) = gpu.record(|stream| step(stream, &mut buffers))?;
    let stream = gpu.stream()?;
    stream.run_graph(&mut graph)?;
    stream.synchronize()?;
    assert!(graph.temporary_bytes() >= buffers.peak);
    Ok((graph.temporary_bytes(), buffers.peak))
}

#[test]
fn a_graph_holds_at_most_twice_what_is_alive_at_once() -> Result<()> {
    let gpu = &Device::get(0)?.context()?;
    let mut results = Vec::new();
    for size in [KIB, 64 * KIB] {
        let many_alive = held_and_peak(gpu, |stream, buffers| {
            for _ in 0..3000 {
                buffers.add(stream, size)?;
                buffers.keep_last(500);
            }
            Ok(())
        });
        results.push(("many alive", size, many_alive?));
    }
    for size in [4 * KIB, 3 * MIB] {
        let forks = held_and_peak(gpu, |stream, buffers| {
            for _ in 0..300 {
                buffers.add(&stream.fork()?, size)?;
                buffers.keep_last(0);
            }
            Ok(())
        });
        results.push(("forks", size, forks?));
    }
    for size in [4 * KIB, 16 * KIB, 100 * KIB] {
        for alive in [0, 1, 5] {
            let growing = held_and_peak(gpu, |stream, buffers| {
                for step in 1..=300 {
                    buffers.add(stream, step * size)?;
                    buffers.keep_last(alive);
                }
                Ok(())
            });
            results.push(("growing", size, growing?));
        }
    }
    for seed in 0..80 {
        let mut random = fastrand::Rng::with_seed(seed);
        let most = random.usize(2..50);
        let largest = 1 << random.usize(14..25);
        let mixed = held_and_peak(gpu, |stream, buffers| {
            let branches = [stream.clone(), stream.fork()?, stream.fork()?];
            for _ in 0..300 {
                let size = largest >> random.usize(..8);
                let bytes = random.usize(size / 2..size).next_multiple_of(256);
                buffers.add(&branches[if seed % 2 == 0 { 0 } else { random.usize(..3) }], bytes)?;
                if buffers.live.len() > most {
                    buffers.remove(random.usize(..most));
                }
            }
            Ok(())
        });
        results.push(("mixed", seed as usize, mixed?));
    }
    // Memory grows in place only by steps of 2 MiB, so a small graph's can be more fragmented.
    results.retain(|&(_, _, (held, peak))| held > peak * if peak < 4 * MIB { 4 } else { 2 });
    assert_eq!(results, []);
    Ok(())
}

#[test]
fn large_temporaries_take_turns_in_the_least_memory() -> Result<()> {
    let gpu = &Device::get(0)?.context()?;
    let (held, peak) = held_and_peak(gpu, |stream, buffers| {
        for _ in 0..20 {
            buffers.add(stream, 8 * MIB)?;
            buffers.keep_last(1);
        }
        Ok(())
    })?;
    assert_eq!(held, peak);
    Ok(())
}

#[test]
fn two_calls_with_a_temporary_each_stay_independent() -> Result<()> {
    let steps = Steps::new()?;
    let input = steps.stream.upload(&[1])?;
    let (mut graph, outputs) = steps.gpu.record(|stream| {
        let twice = || steps.next(stream, &steps.next(stream, &input)?);
        Ok::<_, Error>([twice()?, twice()?])
    })?;
    assert_eq!(edges(&mut graph)?.len(), 2);
    steps.stream.run_graph(&mut graph)?;
    for output in &outputs {
        assert_eq!(steps.stream.download(output)?, [13]);
    }
    Ok(())
}

#[test]
fn independent_work_takes_different_parts_of_a_large_buffers_memory() -> Result<()> {
    let gpu = Device::get(0)?.context()?;
    let (_, addresses) = gpu.record(|stream| {
        drop(stream.alloc::<u8>(64 * MIB)?);
        let addresses = (0..8).map(|_| Ok(stream.zeros::<u8>(5 * MIB)?.address()));
        Result::<std::collections::BTreeSet<_>>::from_iter(addresses)
    })?;
    assert_eq!(addresses.len(), 8);
    Ok(())
}

#[test]
fn an_output_in_mapped_memory_works_like_any_buffer_after_its_graph_has_gone() -> Result<()> {
    const LEN: usize = 5 * MIB;
    let rig = Rig::new()?;
    let Rig { gpu, stream, .. } = &rig;
    let (mut graph, output) = gpu.record(|stream| {
        drop(stream.zeros::<u8>(3 * MIB)?);
        let large = stream.alloc(LEN)?.fill(stream, 7u8)?;
        stream.upload(&large)
    })?;
    rig.stall(stream)?;
    stream.run_graph(&mut graph)?;
    drop(graph);
    let (left, mut right) = output.split_at(MIB)?;
    let other = gpu.device().create_context()?.stream()?;
    other.fill(&mut right.slice_mut(..1)?, 8)?;
    let copy = other.upload(&left.join(right)?)?;
    let mut expected = vec![7; LEN];
    expected[MIB] = 8;
    assert!(other.download(&copy)? == expected);
    Ok(())
}

#[test]
fn an_update_cannot_use_a_temporary_while_its_memory_is_anothers() -> Result<()> {
    let Steps { gpu, stream, add, .. } = &Steps::new()?;
    let mut x = stream.zeros(1)?;
    let (mut graph, (node, mut output)) = gpu.record(|stream| {
        let early = stream.zeros::<u32>(2 * MIB)?;
        stream.run(add, ONE(), (&mut x, 1))?;
        stream.copy(&early.slice(..1)?, &mut x)?;
        drop(early);
        Ok::<_, Error>((stream.last_node(add)?, stream.zeros::<u32>(2 * MIB)?))
    })?;
    assert_fails!(graph.update(&node, ONE(), (&mut output, 1)), InUse, "made later");

    let (mut graph, (node, mut output)) = gpu.record(|stream| {
        stream.run(add, ONE(), (&mut x, 1))?;
        stream.run_if(&x, |stream| stream.zeros::<u32>(2 * MIB).map(drop))?;
        Ok::<_, Error>((stream.last_node(add)?, stream.zeros::<u32>(2 * MIB)?))
    })?;
    assert_fails!(graph.update(&node, ONE(), (&mut output, 1)), InUse, "made later");
    Ok(())
}

#[test]
fn a_request_that_the_device_cannot_meet_spoils_nothing() -> Result<()> {
    let Rig { gpu, stream, .. } = &Rig::new()?;
    let too_much = gpu.device().total_memory()? + 1;
    let mut output = stream.zeros::<u8>(1)?;
    let mut step = |stream: &Stream| {
        for bytes in [too_much, 1 << 50, isize::MAX as usize] {
            assert_fails!(stream.alloc::<u8>(bytes), OutOfMemory);
        }
        let large = stream.alloc(3 * MIB)?.fill(stream, 5u8)?;
        stream.copy(&large.slice(..1)?, &mut output)
    };
    for (mut graph, ()) in [gpu.record(&mut step)?, gpu.graph_memory()?.record(&mut step)?] {
        assert!(graph.temporary_bytes() <= 4 * MIB);
        stream.run_graph(&mut graph)?;
    }
    assert_eq!(stream.download(&output)?, [5]);
    Ok(())
}

#[test]
fn a_recording_that_runs_out_of_memory_takes_none_to_spare() -> Result<()> {
    let Rig { gpu, stream, .. } = &Rig::new()?;
    let pool = gpu.create_pool_with_limit(64 * MIB)?;
    let (mut graph, ()) = gpu.record(|stream| {
        let _weights = stream.alloc_in::<u8>(&pool, 61 * MIB)?;
        (0..3).try_for_each(|_| stream.alloc_in(&pool, 2 * MIB)?.fill(stream, 1u8).map(drop))
    })?;
    assert_eq!(graph.temporary_bytes(), 63 * MIB);
    stream.run_graph(&mut graph)
}

#[test]
fn batch_sizes_share_the_memory_of_the_largest_and_replay_in_turn() -> Result<()> {
    const ROW: usize = 16 * KIB;
    let Steps { gpu, stream, next, .. } = &Steps::new()?;
    let step = |stream: &Stream, batch: usize, output: &mut DeviceBuffer<u32>| {
        let mut x = stream.alloc(batch * ROW)?.fill(stream, batch as u32)?;
        for width in [3, 1, 4, 1] {
            let mut y = stream.alloc_unspecified(batch * width * ROW)?;
            stream.run(next, ONE(), (&x, &mut y, 200))?;
            x = y;
        }
        stream.copy(&x.slice(..1)?, output)
    };
    let memory = gpu.graph_memory()?;
    let mut graphs = Vec::new();
    for batch in 1..=32 {
        let mut output = stream.zeros(1)?;
        let (graph, ()) = memory.record(|stream| step(stream, batch, &mut output))?;
        graphs.push((batch, graph, output));
    }
    let (alone, ()) = gpu.record(|recording| {
        let mut output = recording.alloc_unspecified(1)?;
        step(recording, 32, &mut output)
    })?;
    assert!(memory.bytes() * 10 <= alone.temporary_bytes() * 12, "{memory:?}");

    let (batch, graph, output) = &mut graphs[0];
    *batch = 20;
    graph.record_again(|stream| step(stream, 20, output))?;
    assert!(memory.bytes() * 10 <= alone.temporary_bytes() * 12, "{memory:?}");
    drop(memory);
    let streams = [gpu.stream()?, gpu.stream()?, gpu.stream()?];
    for (index, (_, graph, _)) in graphs.iter_mut().enumerate() {
        streams[index % 3].run_graph(graph)?;
    }
    for (batch, _, output) in graphs {
        assert_eq!(stream.download(&output)?, [81 * batch as u32 + 40]);
    }
    Ok(())
}

#[test]
fn a_buffer_in_shared_memory_cannot_outlive_its_recording() -> Result<()> {
    let Rig { gpu, stream, .. } = &Rig::new()?;
    let memory = gpu.graph_memory()?;
    assert_fails!(memory.record(|stream| stream.zeros::<u8>(1)), InvalidArgument, "outlived");
    let mut kept = None;
    let refused = memory.record(|stream| stream.zeros::<u8>(1).map(|new| kept = Some(new)));
    assert_fails!(refused, InvalidArgument, "outlived");
    assert_fails!(stream.download(&kept.unwrap()), InUse);

    let pool = gpu.pool()?;
    let (mut graph, own) = memory.record(|stream| stream.alloc_in(&pool, 1)?.fill(stream, 3u8))?;
    stream.run_graph(&mut graph)?;
    assert_eq!(stream.download(&own)?, [3]);
    Ok(())
}
