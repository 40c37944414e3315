//! A failure follows the data, and each wait reports those of the work that it waited for.

use cuda_rs::*;

use crate::common::{Foreign, ONE, block_on, succeeds, within};

const SOURCE: &str = r#"
extern "C" __global__ void pick(const int *table, unsigned at, int *out) { *out = table[at]; }
extern "C" __global__ void rows(const int *table, const unsigned *at, int *out) {
    unsigned row = blockIdx.y * blockDim.x + threadIdx.x;
    out[row] = table[at[row]];
}
__device__ int counts[2];
__constant__ int weights[2] = {3, 4};
__device__ int unrelated;
extern "C" __global__ void count(unsigned at, unsigned rounds) {
    for (unsigned i = 0; i < rounds; i++) atomicAdd(&counts[at], 1);
}
extern "C" __global__ void weigh(unsigned rounds, int *out) {
    for (unsigned i = 0; i < rounds; i++) atomicAdd(out + 1, 1);
    *out = weights[out[1] != rounds];
}
__device__ int squares[3] = {0, 1, 4};
extern "C" __global__ void square(unsigned at, int *even, int *odd) {
    *(at % 2 ? odd : even) = squares[at];
}"#;

/// Serves requests for an element of `[5, 6, 7]`.
struct Server {
    gpu: Context,
    stream: Stream,
    module: Module,
    pick: CheckedKernel<(In<i32>, u32, InOut<i32>)>,
    table: DeviceBuffer<i32>,
}

impl Server {
    fn new() -> Result<Self> {
        // In the primary context, another test could get the failures that this one leaves.
        let gpu = Device::get(0)?.create_context()?;
        let module = gpu.compile(Program::new(Source::cuda(SOURCE)).checked())?;
        let stream = gpu.stream()?;
        let table = stream.upload(&[5, 6, 7])?;
        Ok(Self { pick: module.checked_kernel("pick")?, gpu, stream, module, table })
    }

    fn pick(
        &self,
        stream: &Stream,
        at: u32,
        out: &mut impl MemoryMut<Element = i32>,
    ) -> Result<()> {
        stream.run(&self.pick, ONE(), (&self.table, at, out))
    }

    fn request(&self, at: u32) -> Result<DeviceBuffer<i32>> {
        let mut out = self.stream.zeros(2)?;
        self.pick(&self.stream, at, &mut out)?;
        Ok(out)
    }
}

/// The index of the violation, or `None` for `Ok`.
#[track_caller]
fn index_of<T>(result: Result<T>) -> Option<i64> {
    match result {
        Ok(_) => None,
        Err(Error::Violation { details, .. }) => Some(details.index.unwrap()),
        Err(other) => panic!("{other}"),
    }
}

/// Polls until a query no longer gives `false`.
fn settled(query: impl Fn() -> Result<bool>) -> Result<bool> {
    std::iter::repeat_with(query).find(|answer| !matches!(answer, Ok(false))).unwrap()
}

#[test]
fn each_of_400_requests_on_one_stream_gets_its_own_verdict() -> Result<()> {
    let server = Server::new()?;
    let index = |request: u32| if request % 4 == 3 { 100 + request } else { request % 3 };
    let mut requests = Vec::new();
    for request in 0..400 {
        let out = server.request(index(request))?;
        requests.push((index(request), server.stream.download_async(&out), out));
    }
    for (at, download, out) in requests.into_iter().rev() {
        for result in [block_on(download), server.stream.download(&out)] {
            match at {
                ..3 => assert_eq!(result?[0], 5 + at as i32),
                _ => assert_eq!(index_of(result), Some(at.into())),
            }
        }
    }
    // The downloads have reported them all.
    server.stream.synchronize()?;
    server.gpu.synchronize()
}

#[test]
fn a_violation_says_which_row_was_at_fault() -> Result<()> {
    let Server { stream, module, table, .. } = Server::new()?;
    let rows = module.checked_kernel::<(In<i32>, In<u32>, InOut<i32>)>("rows")?;
    let at = stream.upload(&[0, 1, 2, 0, 1, 9])?;
    let mut out = stream.zeros(6)?;
    stream.run(&rows, LaunchConfig::new((1, 2), 3), (&table, &at, &mut out))?;
    let Err(Error::Violation { kernel, details, .. }) = stream.download(&out) else {
        panic!("no violation")
    };
    let ViolationDetails { block, thread, argument, index, length, file, line, .. } = *details;
    assert_eq!((&*kernel, block.y, thread.x), ("rows", 1, 2));
    assert_eq!((argument, index, length), (Some(0), Some(9), Some(3)));
    assert_eq!((file.as_deref(), line), (Some("source.cu"), 5));
    Ok(())
}

#[test]
fn every_way_out_gives_the_failure_every_time_and_changes_nothing() -> Result<()> {
    let server = Server::new()?;
    let other = server.gpu.stream()?;
    let folder = tempfile::tempdir().unwrap();
    let [good, new] = ["good", "new"].map(|name| folder.path().join(name));
    std::fs::write(&good, "good").unwrap();
    server.gpu.set_copy_threads(2)?;
    for len in [2, 1 << 20] {
        let mut device = server.stream.zeros(len)?;
        let mut host = server.gpu.managed(len)?;
        let mut slice = vec![1; len];
        server.pick(&server.stream, 9, &mut device)?;
        server.pick(&server.stream, 9, &mut host)?;
        for _ in 0..2 {
            for from in [device.as_slice(), host.as_slice()] {
                let one_row = Pitch::rows(2);
                let results = [
                    other.write_file(&from, &good, 0),
                    other.write_file(&from, &new, 0),
                    other.copy(&from, &mut slice),
                    other.copy_pitched((&from, one_row), (&mut slice, one_row), 2),
                    other.download(&from).map(drop),
                    other.download(&from.slice(1..)?).map(drop),
                    block_on(other.download_async(&from)).map(drop),
                    other.check_failure(&from),
                ];
                assert_eq!(results.map(index_of), [Some(9); 8]);
            }
            assert_eq!(index_of(host.read()), Some(9));
            assert_eq!(index_of(host.write()), Some(9));
            let _ = (server.stream.synchronize(), server.gpu.synchronize());
        }
        assert!(slice.iter().all(|&value| value == 1));
        assert!(std::fs::read(&good).unwrap() == b"good" && !new.exists());
    }
    Ok(())
}

#[test]
fn only_covering_a_whole_buffer_makes_it_sound() -> Result<()> {
    let server = Server::new()?;
    let stream = &server.stream;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, vec![0; 4 << 20]).unwrap();
    server.gpu.set_copy_threads(2)?;
    for len in [4, 1 << 20] {
        let zeros = vec![0; len];
        let on_device = stream.upload(&zeros)?;
        let row = Pitch::rows(len);
        type Cover<'a> = &'a dyn Fn(&mut SliceMut<'_, i32>) -> Result<()>;
        let covers: [Cover<'_>; 6] = [
            &|to| stream.fill(to, 0),
            &|to| stream.copy(&zeros[..to.len()], to),
            &|to| stream.copy(&zeros[..to.len()], to),
            &|to| stream.copy(&on_device.slice(..to.len())?, to),
            &|to| stream.read_file(&file, 0, to),
            &|to| {
                let width = to.len() as u32;
                stream.copy_pitched((&on_device, row), (to, row), width)
            },
        ];
        for cover in covers {
            let mut out = stream.zeros(len)?;
            server.pick(stream, 9, &mut out)?;
            cover(&mut out.slice_mut(1..)?)?;
            stream.copy_pitched((&on_device, row), (&mut out, row), 1)?;
            assert_fails!(stream.clear_failure(&mut out.slice_mut(1..)?), InvalidArgument, "whole");
            assert_eq!(index_of(stream.download(&out)), Some(9));
            cover(&mut out.slice_mut(..)?)?;
            assert!(stream.download(&out)? == zeros);
            stream.synchronize()?;
        }
    }
    Ok(())
}

#[test]
fn parts_and_forks_have_the_failure_and_then_go_their_own_ways() -> Result<()> {
    let server = Server::new()?;
    let stream = &server.stream;
    let mut out = stream.zeros(2)?;
    server.pick(&stream.fork()?, 9, &mut out)?;
    let (mut left, right) = out.split_at(1)?;
    assert_eq!(index_of(stream.download(&left)), Some(9));
    stream.fill(&mut left, 1)?;
    assert_eq!(stream.download(&left)?, [1]);
    assert_eq!(index_of(stream.download(&right)), Some(9));
    assert_eq!(index_of(stream.download(&left.join(right)?)), Some(9));
    Ok(())
}

#[test]
fn no_other_wait_takes_a_failure_from_a_streams_wait() -> Result<()> {
    let server = Server::new()?;
    let Server { gpu, stream, .. } = &server;
    let other = gpu.stream()?;
    let before = (stream.record()?, stream.done());
    let out = server.request(9)?;
    assert_eq!(index_of(gpu.synchronize()), Some(9));
    gpu.synchronize()?;
    before.0.synchronize()?;
    block_on(before.1)?;
    other.synchronize()?;
    server.module.global::<i32>("unrelated")?.get()?;
    drop(stream.done());
    assert_eq!(index_of(settled(|| stream.is_done())), Some(9));
    assert_eq!(index_of(stream.record()?.is_done().and(settled(|| stream.is_done()))), Some(9));
    assert_eq!(index_of(other.download(&out)), Some(9));
    assert_eq!(stream.download(&server.request(0)?)?[0], 5);

    assert_eq!(index_of(stream.synchronize()), Some(9));
    stream.synchronize()?;
    assert!(stream.is_done()?);
    assert_eq!(index_of(stream.download(&out)), Some(9));
    Ok(())
}

#[test]
fn events_and_futures_report_the_work_before_them_in_any_order() -> Result<()> {
    let server = Server::new()?;
    let stream = &server.stream;
    server.request(0)?;
    let sound = (stream.record()?, stream.done());
    server.request(8)?;
    let first = (stream.record()?, stream.done());
    let last = stream.record()?;
    server.request(9)?;

    assert_eq!(index_of(block_on(last.done())), Some(8));
    assert_eq!(index_of(block_on(first.1)), Some(8));
    assert_eq!(index_of(first.0.synchronize()), Some(8));
    assert_eq!(index_of(first.0.is_done()), Some(8));
    sound.0.synchronize()?;
    block_on(sound.1)?;
    assert_eq!(index_of(stream.synchronize()), Some(9));
    stream.record()?.synchronize()?;
    server.gpu.synchronize()
}

#[test]
fn a_wait_reports_what_its_stream_waited_for_on_another() -> Result<()> {
    let server = Server::new()?;
    let [by_event, by_data] = [server.gpu.stream()?, server.gpu.stream()?];
    let out = server.request(9)?;
    by_event.wait_for(&server.stream.record()?)?;
    by_data.upload(&out)?;
    let fork = server.stream.fork()?;
    for stream in [&server.stream, &by_event, &by_data, &fork] {
        assert_eq!(index_of(stream.synchronize()), Some(9));
        stream.synchronize()?;
    }
    Ok(())
}

#[test]
fn a_stream_that_is_adopted_for_each_call_keeps_its_failures() -> Result<()> {
    let server = Server::new()?;
    let foreign = Foreign::new(&server.gpu)?;
    for raw in [foreign.raw, std::ptr::null_mut(), cuda_sys::CU_STREAM_PER_THREAD] {
        // SAFETY: each stream outlives the loop, and has no other user meanwhile.
        let adopt = || unsafe { server.gpu.adopt_stream(raw, Ownership::Borrowed) };
        let mut out = adopt()?.zeros(1)?;
        server.pick(&adopt()?, 9, &mut out)?;
        assert_eq!(index_of(adopt()?.synchronize()), Some(9));
        adopt()?.synchronize()?;
        assert_eq!(index_of(adopt()?.download(&out)), Some(9));
    }
    Ok(())
}

/// The driver gives a new stream the handle of a destroyed one.
#[test]
fn a_new_borrowed_stream_has_no_failure_of_a_destroyed_one() -> Result<()> {
    let server = Server::new()?;
    for _ in 0..20 {
        let foreign = Foreign::new(&server.gpu)?;
        let stream = foreign.adopted();
        stream.synchronize()?;
        server.pick(stream, 9, &mut stream.zeros(1)?)?;
        assert_eq!(index_of(server.gpu.synchronize()), Some(9));
    }
    Ok(())
}

#[test]
fn a_stream_that_is_adopted_during_a_capture_has_its_failures_afterwards() -> Result<()> {
    use cuda_sys::*;

    let server = Server::new()?;
    let [captured, other] = [Foreign::new(&server.gpu)?, Foreign::new(&server.gpu)?];
    server.pick(captured.adopted(), 9, &mut server.stream.zeros(1)?)?;
    let mut graph = std::ptr::null_mut();
    // SAFETY: both streams outlive their adoptions, and the graph is empty.
    let again = within(&server.gpu, || unsafe {
        succeeds(cuStreamBeginCapture(captured.raw, CU_STREAM_CAPTURE_MODE_GLOBAL));
        server.gpu.adopt_stream(other.raw, Ownership::Borrowed)?;
        let again = server.gpu.adopt_stream(captured.raw, Ownership::Borrowed);
        succeeds(cuStreamEndCapture(captured.raw, &mut graph));
        succeeds(cuGraphDestroy(graph));
        again
    })?;
    assert_eq!(index_of(again.synchronize()), Some(9));
    captured.adopted().synchronize()
}

#[test]
fn one_wait_reports_the_failures_of_any_number_of_launches_and_dropped_streams() -> Result<()> {
    let server = Server::new()?;
    let mut out = server.stream.zeros(1)?;
    for _ in 0..1100 {
        server.pick(&server.gpu.stream()?, 8, &mut out)?;
    }
    assert_eq!(index_of(server.gpu.synchronize()), Some(8));
    server.gpu.synchronize()?;
    for _ in 0..1100 {
        server.request(9)?;
    }
    assert_eq!(index_of(server.stream.synchronize()), Some(9));
    server.stream.synchronize()?;
    server.gpu.synchronize()
}

#[test]
#[cfg(feature = "dlpack")]
fn an_export_gives_a_known_failure_and_leaves_the_rest_to_the_next_wait() -> Result<()> {
    let server = Server::new()?;
    let consumer = server.gpu.stream()?;
    match consumer.export_dlpack(server.request(8)?, &[2]) {
        Ok(_tensor) => {
            assert_eq!(index_of(server.stream.synchronize()), Some(8));
            assert_eq!(index_of(consumer.synchronize()), Some(8));
        }
        Err(refused) => assert_eq!(index_of::<()>(Err(refused.error)), Some(8)),
    }
    let out = server.request(9)?;
    assert!(server.stream.synchronize().is_err());
    let out = consumer.export_dlpack(out, &[2]).unwrap_err().value;
    // SAFETY: nothing gets the tensor.
    assert_eq!(index_of(unsafe { consumer.share_dlpack(&out.into(), &[2]) }), Some(9));
    Ok(())
}

#[test]
fn a_callbacks_panic_is_reported_by_the_next_wait_and_damages_no_data() -> Result<()> {
    let server = Server::new()?;
    let stream = &server.stream;
    let before = stream.record()?;
    stream.callback(|| std::panic::resume_unwind(Box::new("no room in the queue")))?;
    assert_eq!(stream.download(&server.request(1)?)?[0], 6);
    before.synchronize()?;
    assert_fails!(stream.synchronize(), CallbackPanicked, "no room in the queue");
    stream.synchronize()
}

#[test]
fn a_variable_is_ordered_with_the_checked_kernels_that_name_it_on_any_stream() -> Result<()> {
    const ROUNDS: u32 = 20_000;
    let Server { gpu, stream, module, .. } = Server::new()?;
    let count = module.checked_kernel::<(u32, u32)>("count")?;
    let weigh = module.checked_kernel::<(u32, InOut<i32>)>("weigh")?;
    let other = gpu.stream()?;
    let mut outs = [stream.zeros(2)?, stream.zeros(2)?, stream.zeros(2)?];
    let [early, late, replayed] = &mut outs;
    let (mut graph, ()) = gpu.record(|stream| stream.run(&weigh, ONE(), (0, replayed)))?;

    // These are queued before the variables have been looked up.
    stream.run(&weigh, ONE(), (ROUNDS, early))?;
    stream.run(&count, ONE(), (1, ROUNDS))?;
    let counts = module.global_array::<i32>("counts")?;
    let mut weights = module.global_array::<i32>("weights")?;
    other.fill(&mut weights, 7)?;
    gpu.stream()?.run(&weigh, ONE(), (0, late))?;
    other.fill(&mut weights, 8)?;
    gpu.stream()?.run_graph(&mut graph)?;
    let reader = gpu.stream()?;
    for (out, weight) in outs.iter().zip([3, 7, 8]).rev() {
        assert_eq!(reader.download(out)?[0], weight);
    }
    stream.run(&count, ONE(), (0, ROUNDS))?;
    assert_eq!(reader.download(&counts)?, [ROUNDS as i32; 2]);
    Ok(())
}

#[test]
fn a_violation_damages_only_the_variables_that_its_kernel_may_write() -> Result<()> {
    let Server { stream, module, .. } = Server::new()?;
    let count = module.checked_kernel::<(u32, u32)>("count")?;
    let weigh = module.checked_kernel::<(u32, InOut<i32>)>("weigh")?;
    stream.run(&count, ONE(), (2, 1))?;
    stream.run(&weigh, ONE(), (0, &mut stream.zeros(1)?))?;
    let mut counts = module.global::<[i32; 2]>("counts")?;
    assert_eq!([counts.get(), counts.get()].map(index_of), [Some(8); 2]);
    assert_eq!(module.global::<[i32; 2]>("weights")?.get()?, [3, 4]);
    counts.set([1, 2])?;
    assert_eq!(counts.get()?, [1, 2]);

    // Its store may go to either argument, but not to the table.
    let square = module.checked_kernel::<(u32, InOut<i32>, InOut<i32>)>("square")?;
    let mut even = stream.zeros(1)?;
    stream.run(&square, ONE(), (4, &mut stream.zeros(1)?, &mut stream.zeros(1)?))?;
    stream.run(&square, ONE(), (2, &mut even, &mut stream.zeros(1)?))?;
    assert_eq!(stream.download(&even)?, [4]);
    Ok(())
}

#[test]
fn a_replay_makes_a_buffer_that_has_grown_sound_only_by_declaring_it() -> Result<()> {
    let server = Server::new()?;
    let Server { gpu, stream, .. } = &server;
    let mut grown = gpu.growable(2)?;
    grown.resize(stream, 1, 0)?;
    let (mut fill, ()) = gpu.record(|stream| stream.fill(&mut grown, 1))?;
    let (mut clear, ()) = gpu.record(|stream| stream.clear_failure(&mut grown))?;
    assert_fails!(gpu.record(|stream| stream.check_failure(&grown)), NotRecordable);
    grown.resize(stream, 2, 2)?;
    server.pick(stream, 9, &mut grown.slice_mut(1..)?)?;
    assert_fails!(stream.run_graph(&mut fill), InvalidArgument, "had 1 elements", "now has 2");
    assert_eq!(index_of(stream.download(&grown)), Some(9));
    stream.run_graph(&mut clear)?;
    assert_eq!(stream.download(&grown)?, [0, 2]);
    Ok(())
}
