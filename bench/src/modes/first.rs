//! A process's very first copy, which pays for whatever a library sets up lazily.

use cuda_rs::{Context, Out};

use super::{DIRECTIONS, UPLOAD, print_copy};
use crate::api::{self, Api, C, IN_C, OURS, Ours};
use crate::timing::{Contender, compare_times, time};
use crate::{Bench, Result, child, data, report};

/// Each is a multiple of 8 bytes, which the kernel `noise` writes at a time.
const SIZES: &[usize] = &[4 << 20, 16 << 20, 40_000_000, 128 << 20, 1 << 30];

pub fn run(bench: &Bench) -> Result<()> {
    println!("{}", report::pair_heading());
    for &bytes in bench.size(SIZES, &[1 << 20]) {
        for direction in DIRECTIONS {
            let contenders = [OURS, IN_C].map(|name| {
                Contender::new(name, move || {
                    let mut command =
                        child::command(&["first", name, direction, &bytes.to_string()])?;
                    Ok(move || child::measure(&mut command))
                })
            });
            let [times] = compare_times(bench.three_rounds(), &contenders)?;
            print_copy(direction, bytes, &times);
        }
    }
    Ok(())
}

pub fn child(gpu: &Context, contender: &str, direction: &str, bytes: usize) -> Result<f64> {
    let (kernels, stream) = (api::kernels(gpu)?, gpu.stream()?);
    let (module, words) = (gpu.load(&kernels)?, u32::try_from(bytes / 8)?);
    if contender == OURS {
        let noise = module.kernel::<(Out<u8>, u32, u64)>("noise")?;
        copy(&Ours::open(gpu, &kernels)?, direction, bytes, |buffer, seed| {
            // SAFETY: the kernel keeps to the buffer's words.
            unsafe { stream.launch(&noise, noise.grid_for(words)?, (buffer, words, seed)) }?;
            Ok(stream.synchronize()?)
        })
    } else {
        let noise = module.kernel::<(u64, u32, u64)>("noise")?;
        let c = C::open(gpu.device().ordinal(), kernels.ptx().ok_or("there is no PTX")?)?;
        copy(&c, direction, bytes, |buffer, seed| {
            // SAFETY: the kernel keeps to the words of the buffer, which is idle and outlives it.
            unsafe {
                stream.launch(&noise, noise.grid_for(words)?, (buffer.address, words, seed))
            }?;
            Ok(stream.synchronize()?)
        })
    }
}

/// Times the process's first copy. The data for a download comes from the kernel that `fill` runs,
/// because an upload would itself be the first copy.
fn copy<A: Api>(
    api: &A,
    direction: &str,
    bytes: usize,
    fill: impl FnOnce(&mut A::Buffer, u64) -> Result<()>,
) -> Result<f64> {
    let (stream, seed) = (api.stream()?, data::seed());
    let (expected, mut found) = (data::random(bytes, seed), data::random(bytes, data::seed()));
    let mut buffer = api.zeros(&stream, bytes)?;
    api.synchronize(&stream)?;

    let upload = if direction == UPLOAD {
        Some(time(1, |once| api.upload(&stream, &expected, &mut buffer, once))?)
    } else {
        fill(&mut buffer, seed).map(|()| None)?
    };
    let download = time(1, |once| api.download(&stream, &buffer, &mut found, once))?;
    data::compare(&found, &expected).map(|()| upload.unwrap_or(download))
}
