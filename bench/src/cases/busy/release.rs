//! Work on idle streams while a free is pending, because the busy stream has yet to read the
//! buffer. Neither later frees nor futures should wait for it.
//!
//! C orders each free after both readers with an event. In place of awaiting a future, it sleeps
//! until a host function wakes it.

use cuda_sys::*;

use super::support::{BusyKernel, compare_busy, executor};
use crate::api::c::{self, call};
use crate::api::{Api, C, IN_C, OURS, Ours, Spin, contenders};
use crate::cases::alloc::MIB;
use crate::cases::launch::Workload;
use crate::ffi::{bench_await, bench_use_on_two};
use crate::timing::{Contender, Times, Trial, time};
use crate::{Bench, Result, data};

const MOST_RESERVED: usize = 64 * MIB;

/// A stream, with a log of the byte that it has read from each buffer.
struct Reader<A: Api> {
    stream: A::Stream,
    log: A::Buffer,
    /// What the log should hold, up to the next entry.
    expected: Vec<u8>,
}

impl<A: Api> Reader<A> {
    const CAPACITY: usize = 128;

    fn new(api: &A) -> Result<Self> {
        let stream = api.stream()?;
        let log = api.zeros(&stream, Self::CAPACITY)?;
        api.synchronize(&stream).map(|()| Self { stream, log, expected: Vec::new() })
    }

    /// The index in the log for a read that should give `value`.
    fn next_entry(&mut self, value: u8) -> usize {
        assert!(self.expected.len() < Self::CAPACITY);
        self.expected.push(value);
        self.expected.len() - 1
    }

    /// Waits for the reads, checks them, and starts the log again.
    fn check(&mut self, api: &A) -> Result<()> {
        let mut found = vec![0; Self::CAPACITY];
        api.download(&self.stream, &self.log, &mut found, 1)?;
        ensure!(found.starts_with(&self.expected), "a stream read the wrong data");
        self.expected.clear();
        Ok(())
    }
}

trait Release: Spin {
    type Pool;

    fn new_pool(&self) -> Result<Self::Pool>;

    fn peak_reserved(pool: &Self::Pool) -> Result<usize>;

    /// Fills a new buffer on the first stream, reads its last byte on both, and drops it.
    fn use_on_two(
        pool: &Self::Pool,
        bytes: usize,
        value: u8,
        readers: [&mut Reader<Self>; 2],
    ) -> Result<()>;
}

impl Release for Ours {
    type Pool = cuda_rs::Pool;

    fn new_pool(&self) -> Result<Self::Pool> {
        Ok(self.gpu.create_pool()?)
    }

    fn peak_reserved(pool: &Self::Pool) -> Result<usize> {
        Ok(pool.statistics()?.peak_reserved)
    }

    fn use_on_two(
        pool: &Self::Pool,
        bytes: usize,
        value: u8,
        [first, second]: [&mut Reader<Self>; 2],
    ) -> Result<()> {
        let buffer = first.stream.alloc_in(pool, bytes)?.fill(&first.stream, value)?;
        for reader in [second, first] {
            let at = reader.next_entry(value);
            reader.stream.copy(&buffer.slice(bytes - 1..)?, &mut reader.log.slice_mut(at..=at)?)?;
        }
        Ok(())
    }
}

impl Release for C {
    type Pool = (c::Pool, Self::Event);

    fn new_pool(&self) -> Result<Self::Pool> {
        Ok((self.pool()?, self.event()?))
    }

    fn peak_reserved((pool, _): &Self::Pool) -> Result<usize> {
        let (name, mut bytes) = (CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH, 0u64);
        // SAFETY: the pool is alive, and the attribute has 64 bits.
        unsafe { call!(cuMemPoolGetAttribute(pool.raw(), name, (&raw mut bytes).cast())) }?;
        Ok(bytes.try_into()?)
    }

    fn use_on_two(
        (pool, event): &Self::Pool,
        bytes: usize,
        value: u8,
        readers: [&mut Reader<Self>; 2],
    ) -> Result<()> {
        let (pool, event) = (pool.raw(), event.raw());
        let [(first, first_to), (second, second_to)] = readers.map(|reader| {
            (reader.stream.raw(), reader.log.address + reader.next_entry(value) as u64)
        });
        // SAFETY: the handles are alive. Each entry lies in a log, which is freed on its stream.
        unsafe {
            call!(bench_use_on_two(pool, event, bytes, value, first, first_to, second, second_to))
        }
    }
}

fn buffer_bytes(bench: &Bench) -> usize {
    bench.size(8 * MIB, 4096)
}

pub fn rounds(bench: &Bench) -> Result<Vec<Times>> {
    let contenders = contenders!(pair bench.libraries, |api| round_trials(bench, api));
    compare_busy(bench, &contenders)
}

fn round_trials<A: Release>(bench: &Bench, api: &A) -> Result<impl Trial<1>> {
    let (pool, bytes) = (api.new_pool()?, buffer_bytes(bench));
    let (mut busy, mut first, mut second) =
        (Reader::new(api)?, Reader::new(api)?, Reader::new(api)?);
    Ok(move || {
        let (mut value, kernel) =
            (data::seed() as u8, BusyKernel::start(bench, api, &busy.stream)?);
        A::use_on_two(&pool, bytes, value, [&mut first, &mut busy])?;
        let once = |_| {
            value = value.wrapping_add(1);
            A::use_on_two(&pool, bytes, value, [&mut first, &mut second])?;
            api.synchronize(&first.stream).and_then(|()| api.synchronize(&second.stream))
        };
        let each = time(bench.size(100, 5), |times| (0..times).try_for_each(once))?;
        kernel.wait(api, &busy.stream)?;
        [&mut busy, &mut first, &mut second].into_iter().try_for_each(|it| it.check(api))?;
        let peak = A::peak_reserved(&pool)?;
        ensure!(peak <= MOST_RESERVED, "the pool reserved {} MiB at its peak", peak / MIB);
        Ok([each])
    })
}

pub fn wake(bench: &Bench) -> Result<Vec<Times>> {
    let (ours, c, executor) = (&bench.libraries.ours, &bench.libraries.c, &executor()?);
    let with_ours = || {
        let wait = |stream: &cuda_rs::Stream| Ok(executor.block_on(stream.done())?);
        wake_trials(bench, ours, cuda_rs::Stream::done, wait)
    };
    // SAFETY: the stream is alive.
    let wait = |stream: &c::Stream| unsafe { call!(bench_await(stream.raw())) };
    let with_c = || wake_trials(bench, c, |_| (), wait);
    compare_busy(bench, &[Contender::new(OURS, with_ours), Contender::new(IN_C, with_c)])
}

/// Times a launch on an idle stream, and `wait` for its end. Meanwhile the busy stream has a
/// pending free, and the pending future from `watch`.
fn wake_trials<A: Release, F>(
    bench: &Bench,
    api: &A,
    watch: impl Fn(&A::Stream) -> F,
    wait: impl Fn(&A::Stream) -> Result<()>,
) -> Result<impl Trial<1>> {
    let (pool, mut workload) = (api.new_pool()?, Workload::new(api)?);
    let (mut busy, mut other) = (Reader::new(api)?, Reader::new(api)?);
    Ok(move || {
        let kernel = BusyKernel::start(bench, api, &busy.stream)?;
        A::use_on_two(&pool, buffer_bytes(bench), data::seed() as u8, [&mut other, &mut busy])?;
        let _pending_future = watch(&busy.stream);
        let once = |_| workload.launch(1).and_then(|()| wait(&workload.stream));
        let each = time(bench.size(10, 2), |times| (0..times).try_for_each(once))?;
        kernel.wait(api, &busy.stream)?;
        busy.check(api)?;
        other.check(api)?;
        workload.check().map(|()| [each])
    })
}
