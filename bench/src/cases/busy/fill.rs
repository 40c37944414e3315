//! Fills with elements that are wider than the four bytes that the driver can repeat.
//!
//! On a busy stream, C fills pinned memory with a kernel of its own. On an idle one, the reference
//! is the driver's plain fill of as many bytes.

use cuda_rs::bytemuck::cast_slice;
use cuda_rs::{Pod, Stream};

use super::support::{BusyKernel, compare_busy, read};
use crate::api::c::call;
use crate::api::{Api, C, IN_C, OURS, Ours};
use crate::ffi::{bench_fill_4, bench_fill_16};
use crate::timing::{Contender, Times, Trial, compare_times, time};
use crate::{Bench, Result, data};

const PINNED_BUFFERS: u32 = 8;
/// The 16-byte elements in each pinned buffer.
const PINNED_LEN: usize = 256;
/// Fills of device memory in a timed batch.
const BATCH: u32 = 10;

fn element<const WORDS: usize>() -> [u32; WORDS] {
    std::array::from_fn(|_| data::seed() as u32)
}

pub fn pinned(bench: &Bench) -> Result<Vec<Times>> {
    let contenders = [
        Contender::new(OURS, || pinned_with_ours(bench, &bench.libraries.ours)),
        Contender::new(IN_C, || pinned_with_c(bench, &bench.libraries.c)),
    ];
    compare_busy(bench, &contenders)
}

fn pinned_with_ours(bench: &Bench, ours: &Ours) -> Result<impl Trial<1>> {
    let stream = ours.stream()?;
    let buffers = (0..PINNED_BUFFERS).map(|_| ours.gpu.pinned::<[u32; 4]>(PINNED_LEN));
    let mut buffers = buffers.collect::<cuda_rs::Result<Vec<_>>>()?;
    // The first wide fill may load a kernel, which C has done beforehand too.
    stream.fill(&mut buffers[0], element())?;
    stream.synchronize()?;
    Ok(move || {
        let (value, kernel) = (element(), BusyKernel::start(bench, ours, &stream)?);
        let each = time(PINNED_BUFFERS, |_| {
            Ok(buffers.iter_mut().try_for_each(|buffer| stream.fill(buffer, value))?)
        })?;
        kernel.wait(ours, &stream)?;
        for buffer in &buffers {
            ensure!(*buffer.read()? == [value; PINNED_LEN], "a fill is wrong");
        }
        Ok([each])
    })
}

fn pinned_with_c(bench: &Bench, c: &C) -> Result<impl Trial<1>> {
    let stream = c.stream()?;
    let buffers = (0..PINNED_BUFFERS).map(|_| c.pinned(&[0; 16 * PINNED_LEN]));
    let buffers = buffers.collect::<Result<Vec<_>>>()?;
    Ok(move || {
        let (mut value, kernel) = (element::<4>(), BusyKernel::start(bench, c, &stream)?);
        let each = time(PINNED_BUFFERS, |_| {
            buffers.iter().try_for_each(|(buffer, _)| {
                let (to, len) = (buffer.raw(), PINNED_LEN as u32);
                // SAFETY: the buffer has so many elements, and is not read before the wait below.
                unsafe {
                    call!(bench_fill_16(stream.raw(), c.fill_16, to, len, value.as_mut_ptr()))
                }
            })
        })?;
        kernel.wait(c, &stream)?;
        for buffer in &buffers {
            ensure!(c.holds(buffer, cast_slice(&[value; PINNED_LEN]))?, "a fill is wrong");
        }
        Ok([each])
    })
}

/// cuda-rs's time is that of the slowest of three widths.
pub fn wide(bench: &Bench) -> Result<Vec<Times>> {
    let bytes = bench.size(4 << 20, 4 << 10);
    let with_ours = || {
        let stream = bench.gpu.stream()?;
        let mut of_8 = wide_fills::<2>(stream.clone(), bytes)?;
        let mut of_12 = wide_fills::<3>(stream.clone(), bytes)?;
        let mut of_16 = wide_fills::<4>(stream, bytes)?;
        Ok(move || Ok([of_8()?[0].max(of_12()?[0]).max(of_16()?[0])]))
    };
    let with_c = || plain_fills(&bench.libraries.c, bytes);
    let contenders = [Contender::new(OURS, with_ours), Contender::new(IN_C, with_c)];
    Ok(compare_times(bench.plan(3, 15), &contenders)?.into())
}

fn wide_fills<const WORDS: usize>(stream: Stream, bytes: usize) -> Result<impl Trial<1>>
where
    [u32; WORDS]: Pod,
{
    let mut buffer = stream.zeros::<[u32; WORDS]>(bytes / (4 * WORDS))?;
    Ok(move || {
        let value = element();
        let once = |_| stream.fill(&mut buffer, value).and_then(|()| stream.synchronize());
        let each = time(BATCH, |times| Ok((0..times).try_for_each(once)?))?;
        let right = stream.download(&buffer)?.iter().all(|found| *found == value);
        ensure!(right, "a fill with elements of {} bytes is wrong", 4 * WORDS);
        Ok([each])
    })
}

fn plain_fills(c: &C, bytes: usize) -> Result<impl Trial<1>> {
    let (stream, len) = (c.stream()?, bytes / 4);
    let buffer = c.zeros(&stream, bytes)?;
    Ok(move || {
        let [value] = element();
        // SAFETY: the buffer has so many words, and the call waits for its fills.
        let each = time(BATCH, |times| unsafe {
            call!(bench_fill_4(stream.raw(), buffer.address, len, value, times))
        })?;
        let right = read(c, &stream, &buffer, len)?.iter().all(|found| *found == value);
        ensure!(right, "a fill is wrong");
        Ok([each])
    })
}
