//! Prints what the checks around an operation cost, beside the same calls of NCCL as C makes them.

use std::ffi::{c_int, c_void};
use std::time::Instant;

use cuda_nccl::*;
use cuda_rs::{AsRaw, Context, DeviceBuffer, InOut, LaunchConfig, Program, Source, Stream};

use crate::{TIMEOUT, another_id, in_processes, join};

const FLOAT: c_int = 7;
const SUM: c_int = 0;

type Handle = *mut c_void;
type Init = unsafe extern "C" fn(*mut Handle, c_int, Id, c_int) -> c_int;
type Group = unsafe extern "C" fn() -> c_int;
type Transfer = unsafe extern "C" fn(u64, usize, c_int, c_int, Handle, Handle) -> c_int;
type AllReduce = unsafe extern "C" fn(u64, u64, usize, c_int, c_int, Handle, Handle) -> c_int;

#[repr(C)]
struct Id([u8; 128]);

/// A blocking communicator of NCCL's, which lasts as long as the process.
struct Plain {
    library: &'static libloading::Library,
    handle: Handle,
}

impl Plain {
    fn join(gpu: &Context, id: UniqueId, rank: usize, ranks: usize) -> Result<Self> {
        // SAFETY: the crate has loaded this library already.
        let library = unsafe { libloading::Library::new(library()?.path) }.unwrap();
        let mut plain = Self { library: Box::leak(library.into()), handle: std::ptr::null_mut() };
        // SAFETY: the function has this signature, and every rank calls it.
        let status = gpu.with_current(|| unsafe {
            let init = plain.function::<Init>("ncclCommInitRank");
            init(&mut plain.handle, ranks as c_int, Id(id.to_bytes()), rank as c_int)
        })?;
        assert_eq!(status, 0);
        Ok(plain)
    }

    /// # Safety
    ///
    /// `F` is the function's type.
    unsafe fn function<F: Copy>(&self, name: &str) -> F {
        // SAFETY: the caller vouches for the type.
        *unsafe { self.library.get::<F>(name.as_bytes()) }.unwrap()
    }

    fn all_reduce(&self, stream: &Stream, values: &mut DeviceBuffer<f32>) -> Result<()> {
        let len = values.len();
        // SAFETY: the function has this signature, and every rank calls it with `len` floats.
        let status = stream.lend(values, |values| unsafe {
            let reduce = self.function::<AllReduce>("ncclAllReduce");
            reduce(values as _, values as _, len, FLOAT, SUM, self.handle, stream.as_raw().cast())
        })?;
        assert_eq!(status, 0);
        Ok(())
    }

    fn swap(
        &self,
        stream: &Stream,
        buffers: &mut [DeviceBuffer<f32>; 2],
        peer: usize,
    ) -> Result<()> {
        let [from, to] = buffers;
        let len = from.len();
        let raw = stream.as_raw().cast();
        // SAFETY: the functions have these signatures, and both ranks call them with `len` floats.
        let statuses = stream.lend((&*from, to), |(from, to)| unsafe {
            let send = self.function::<Transfer>("ncclSend");
            let receive = self.function::<Transfer>("ncclRecv");
            [
                self.function::<Group>("ncclGroupStart")(),
                send(from as _, len, FLOAT, peer as c_int, self.handle, raw),
                receive(to as _, len, FLOAT, peer as c_int, self.handle, raw),
                self.function::<Group>("ncclGroupEnd")(),
            ]
        })?;
        assert_eq!(statuses, [0; 4]);
        Ok(())
    }
}

/// The microseconds that one operation takes when so many are queued at once, run and replayed.
fn time(
    stream: &Stream,
    count: u32,
    mut operation: impl FnMut(&Stream) -> Result<()>,
) -> Result<[f64; 2]> {
    let mut batch = |stream: &Stream| -> Result<()> {
        for _ in 0..count {
            operation(stream)?;
        }
        Ok(())
    };
    let median = |queue: &mut dyn FnMut() -> Result<()>| -> Result<f64> {
        let mut times = Vec::new();
        for _ in 0..5 {
            let start = Instant::now();
            queue()?;
            stream.synchronize()?;
            times.push(start.elapsed() / count);
        }
        times.sort();
        Ok(times[2].as_secs_f64() * 1e6)
    };
    let run = median(&mut || batch(stream))?;
    let (mut graph, ()) = stream.context().record(&mut batch)?;
    // SAFETY: the communicators outlive the graph.
    let replayed = median(&mut || Ok(unsafe { stream.replay(&mut graph) }?))?;
    Ok([run, replayed])
}

fn report(what: &str, ours: [f64; 2], plain: [f64; 2]) {
    println!(
        "{what}: run {:.0} µs (NCCL alone {:.0}), replayed {:.0} µs (NCCL alone {:.0})",
        ours[0], plain[0], ours[1], plain[1]
    );
}

#[test]
#[ignore = "needs a real GPU"]
fn sound_operations_pass_their_checks_at_a_cost_that_is_printed() {
    in_processes(2, true, |gpu, id, rank| {
        let stream = gpu.stream()?;
        let ranks = join(gpu, id, rank)?;
        let plain = Plain::join(gpu, another_id(&ranks, &stream)?, rank, 2)?;
        let peer = 1 - rank;
        for (size, len) in [("4 KiB", 1 << 10), ("16 MiB", 1 << 22)] {
            let mut buffers = [stream.zeros::<f32>(len)?, stream.zeros(len)?];
            let values = &mut buffers[0];
            let ours = time(&stream, 3, |stream| ranks.all_reduce(stream, values, Reduction::Sum))?;
            let theirs = time(&stream, 3, |stream| plain.all_reduce(stream, values))?;
            report(&format!("all_reduce of {size}"), ours, theirs);

            stream.fill(values, rank as f32 + 1.0)?;
            let theirs = time(&stream, 3, |stream| plain.swap(stream, &mut buffers, peer))?;
            let [from, to] = &mut buffers;
            stream.fill(to, 0.0)?;
            let ours = time(&stream, 3, |stream| {
                ranks.exchange(stream, Exchange::new().send(from, peer)?.receive(to, peer)?)
            })?;
            report(&format!("exchange of {size}"), ours, theirs);
            assert!(stream.download(to)?.iter().all(|&value| value == peer as f32 + 1.0));
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a real GPU"]
fn one_rank_passes_its_checks_at_a_cost_that_is_printed() {
    in_processes(1, true, |gpu, id, _| {
        let stream = gpu.stream()?;
        // SAFETY: there is only one rank.
        let ranks = unsafe { Communicator::new(gpu, id, 0, 1, TIMEOUT) }?;
        let mut values = stream.upload(&[1.0f32])?;
        let [run, replayed] =
            time(&stream, 100, |stream| ranks.all_reduce(stream, &mut values, Reduction::Sum))?;
        println!("all_reduce of one rank: run {run:.1} µs, replayed {replayed:.1} µs");

        let source = r#"extern "C" __global__ void set(float *x) { *x = 1; }"#;
        let module = gpu.compile(Program::new(Source::cuda(source)).checked())?;
        let set = module.checked_kernel::<(InOut<f32>,)>("set")?;
        let [run, replayed] = time(&stream, 100, |stream| {
            stream.run(&set, LaunchConfig::new(1, 1), (&mut values,))?;
            ranks.all_reduce(stream, &mut values, Reduction::Sum)
        })?;
        println!("the same after a checked launch: run {run:.1} µs, replayed {replayed:.1} µs");
        assert_eq!(stream.download(&values)?, [1.0]);
        Ok(())
    });
}
