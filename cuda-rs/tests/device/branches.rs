//! The edges that a recording derives from its buffers, and those that it keeps from its streams.

use std::sync::Arc;

use cuda_rs::*;

use crate::common::steps::{SOURCE, Steps, edges};
use crate::common::{ONE, Rig, foreign_copy};

fn counters<const N: usize>(stream: &Stream) -> [DeviceBuffer<u32>; N] {
    std::array::from_fn(|_| stream.zeros(1).unwrap())
}

#[test]
fn independent_chains_have_no_edges_between_them() -> Result<()> {
    let Steps { gpu, stream, add, .. } = &Steps::new()?;
    let mut all = counters::<8>(stream);
    let (mut graph, ()) = gpu.record(|stream| {
        for counter in &mut all {
            for value in 1..=4 {
                stream.run(add, ONE(), (&mut *counter, value))?;
            }
        }
        Ok::<_, Error>(())
    })?;
    // The chains follow a kernel of the library's, unless the context was too busy to load it.
    assert!([8 * 3, 8 * 3 + 8].contains(&edges(&mut graph)?.len()));
    stream.upload_graph(&mut graph)?;
    assert_eq!(stream.download(&all[0])?, [0]);
    stream.run_graph(&mut graph)?;
    for counter in &all {
        assert_eq!(stream.download(counter)?, [10]);
    }
    Ok(())
}

#[test]
fn work_whose_uses_do_not_show_all_that_it_does_keeps_its_place() -> Result<()> {
    let Steps { gpu, stream, add, .. } = &Steps::new()?;
    let [mut before, mut own, mut after] = counters(stream);
    let input = stream.zeros::<u32>(1)?;
    // With a barrier between two independent launches, there are two edges. Otherwise there are
    // none, or three from the kernel that starts a wide graph.
    let mut is_barrier = |work: &mut dyn FnMut(&Stream) -> Result<()>| -> Result<bool> {
        let (mut graph, ()) = gpu.record(|stream| {
            stream.run(add, ONE(), (&mut before, 1))?;
            work(stream)?;
            stream.run(add, ONE(), (&mut after, 1))
        })?;
        let count = edges(&mut graph)?.len();
        assert!([0, 2, 3].contains(&count));
        Ok(count == 2)
    };

    let kernel = |body: &str| -> Result<Kernel<(u64,)>> {
        let source =
            format!("{body} extern \"C\" __global__ void k(unsigned long long x) {{ f(x); }}");
        gpu.compile(Source::cuda(source))?.kernel("k")
    };
    let plain = kernel("template <class T> __device__ void f(T) {}")?;
    let prints = kernel("template <class T> __device__ void f(T x) { printf(\"%llu\", x); }")?;
    let allocates = kernel("template <class T> __device__ void f(T x) { free((void *)x); }")?;
    let counts = kernel("__device__ int n; template <class T> __device__ void f(T) { n++; }")?;
    for (kernel, config, value, expected) in [
        (&plain, ONE(), 7, false),
        (&plain, ONE(), input.address(), true),
        (&plain, ONE().cooperative(), 7, true),
        (&prints, ONE(), 7, true),
        (&allocates, ONE(), 0, true),
        (&counts, ONE(), 7, true),
    ] {
        // SAFETY: the graph is never replayed.
        let mut launch = |stream: &Stream| unsafe { stream.launch(kernel, config, (value,)) };
        assert_eq!(is_barrier(&mut launch)?, expected, "{config:?}, {value}");
    }

    let mut global = gpu.compile(Source::cuda("__device__ int n;"))?.global::<i32>("n")?;
    assert!(is_barrier(&mut |stream| stream.fill(&mut global, 1))?);
    assert!(is_barrier(&mut |stream| {
        stream.lend((&input, &mut own), |(from, to)| foreign_copy(stream.as_raw(), from, to, 1))
    })?);
    assert!(!is_barrier(&mut |stream| {
        let owner = Arc::new(());
        // SAFETY: the copy touches only what is lent.
        let memory = unsafe { Replayable::new((&input, &mut own), &owner) };
        stream.lend(memory, |(from, to)| foreign_copy(stream.as_raw(), from, to, 1))
    })?);
    Ok(())
}

#[test]
fn an_update_can_give_a_launch_the_buffers_of_work_that_it_was_independent_of() -> Result<()> {
    let Steps { gpu, stream, next, add, .. } = &Steps::new()?;
    let [input, mut first, mut second, mut other, mut last] = counters(stream);
    let (mut graph, node) = gpu.record(|stream| {
        stream.fill(&mut first, 5)?;
        stream.run(next, ONE(), (&input, &mut other, 2000))?;
        stream.copy(&second, &mut last)?;
        stream.run(add, ONE(), (&mut last, 100))?;
        stream.last_node(next)
    })?;
    graph.update(&node, ONE(), (&first, &mut second, 2000))?;
    stream.run_graph(&mut graph)?;
    assert_eq!(stream.download(&last)?, [116]);
    Ok(())
}

#[test]
fn a_launch_that_starts_early_sees_what_the_one_before_it_wrote() -> Result<()> {
    let steps = Steps::new()?;
    let Steps { gpu, stream, next, .. } = &steps;
    let waits = "#if __CUDA_ARCH__ >= 900\nasm volatile(\"griddepcontrol.wait;\" ::: \"memory\");\n\
                 asm volatile(\"griddepcontrol.launch_dependents;\");\n#endif\nunsigned long long start";
    let module = gpu
        .compile(Source::cuda(SOURCE.replace("unsigned long long start", &format!("\n{waits}"))))?;
    let plain = module.kernel::<(In<u32>, Out<u32>, u32)>("next")?;
    let [mut a, mut b] = counters(stream);
    let (mut graph, ()) = gpu.record(|stream| {
        for _ in 0..3 {
            // SAFETY: the kernel waits first, and then keeps to one element.
            unsafe { stream.launch(&plain, ONE().early_start(), (&a, &mut b, 500)) }?;
            stream.run(next, ONE(), (&b, &mut a, 0))?;
        }
        Ok::<_, Error>(())
    })?;
    // SAFETY: as above.
    unsafe { stream.replay(&mut graph) }?;
    assert_eq!(stream.download(&a)?, [364]);
    Ok(())
}

#[test]
fn a_replayable_loan_runs_safely_and_the_graph_keeps_its_owner() -> Result<()> {
    let Rig { gpu, stream, .. } = &Rig::new()?;
    let owner = Arc::new(());
    let input = stream.upload(&[4u32])?;
    let mut output = stream.zeros::<u32>(1)?;
    let copy = |stream: &Stream, (from, to)| foreign_copy(stream.as_raw(), from, to, 1);

    // SAFETY: the copy touches only what is lent.
    let in_tuple = unsafe { (Replayable::new((&input, &mut output), &owner), ()) };
    let (mut graph, ()) =
        gpu.record(|stream| stream.lend(in_tuple, |(both, ())| copy(stream, both)))?;
    assert_fails!(stream.run_graph(&mut graph), InvalidArgument, "Replayable");

    // SAFETY: as above.
    let memory = unsafe { Replayable::new((&input, &mut output), &owner) };
    let (mut graph, ()) = gpu.record(|stream| stream.lend(memory, |both| copy(stream, both)))?;
    stream.run_graph(&mut graph)?;
    assert_eq!(stream.download(&output)?, [4]);
    assert_eq!(Arc::strong_count(&owner), 2);
    drop(graph);
    assert_eq!(Arc::strong_count(&owner), 1);

    // Another thread's loan joins the capture, and nobody has vouched for it.
    let (mut graph, ()) = gpu.record(|stream| {
        let plain_loan = || stream.lend((&input, &mut output), |both| copy(stream, both));
        // SAFETY: this thread queues nothing.
        let memory = unsafe { Replayable::new((), &owner) };
        stream.lend(memory, |()| {
            std::thread::scope(|threads| threads.spawn(plain_loan).join().unwrap())
        })?
    })?;
    assert_fails!(stream.run_graph(&mut graph), InvalidArgument, "Replayable");
    Ok(())
}

#[test]
fn a_loan_keeps_the_edges_that_it_began_with() -> Result<()> {
    let Steps { gpu, stream, add, count_down, .. } = &Steps::new()?;
    let owner = Arc::new(());
    let mut all = counters::<8>(stream);
    let (mut graph, _) = gpu.record(|stream| {
        let fork = stream.fork()?;
        stream.run(count_down, ONE(), (&mut all[0],))?;
        for counter in &mut all[1..] {
            fork.run(add, ONE(), (counter, 1))?;
        }
        // With no chain left, it begins after the first launch. Its fill then moves it to the last.
        // SAFETY: the loan has only a fill of ours.
        let memory = unsafe { Replayable::new((), &owner) };
        stream.lend(memory, |()| stream.fill(&mut all[7], 5))??;
        stream.last_node(count_down)
    })?;
    stream.run_graph(&mut graph)?;
    assert_eq!(stream.download(&all[7])?, [5]);
    Ok(())
}

#[test]
fn a_graph_refuses_a_length_that_its_work_was_not_recorded_with() -> Result<()> {
    let Steps { gpu, stream, add, .. } = &Steps::new()?;
    let mut cache = gpu.growable::<u32>(8)?;
    cache.resize(stream, 2, 0)?;
    let (mut of_slice, ()) = gpu.record(|stream| stream.fill(&mut cache.slice_mut(..1)?, 5))?;
    let (mut of_rest, ()) = gpu.record(|stream| stream.fill(&mut cache.slice_mut(1..)?, 5))?;
    let (mut of_whole, node) = gpu.record(|stream| {
        stream.run(add, LaunchConfig::new(1, 2), (&mut cache, 1))?;
        stream.last_node(add)
    })?;

    cache.resize(stream, 3, 0)?;
    stream.run_graph(&mut of_slice)?;
    assert_fails!(stream.run_graph(&mut of_rest), InvalidArgument, "had 2", "now has 3");
    assert_fails!(stream.run_graph(&mut of_whole), InvalidArgument, "had 2", "now has 3");
    of_whole.update(&node, LaunchConfig::new(1, 3), (&mut cache, 1))?;
    stream.run_graph(&mut of_whole)?;
    assert_eq!(stream.download(&cache)?, [6, 1, 1]);

    cache.resize(stream, 1, 0)?;
    assert_fails!(stream.run_graph(&mut of_slice), InvalidArgument, "had 2", "now has 1");
    Ok(())
}
