//! A checked compile against a plain one, each from the source to a cubin with the cache off.

use std::time::Instant;

use cuda_rs::{Cache, CompileError, Compiled, Context, Program, Source, Target, Untyped};

use super::{simple, tuned};
use crate::api::OURS;
use crate::cases::BASELINE;
use crate::timing::{Contender, Times, compare_times};
use crate::{Bench, Result};

/// C++ with no headers, whose parsing would hide the cost of the checks.
pub fn from_cuda(bench: &Bench) -> Result<Vec<Times>> {
    compare(bench, Source::cuda(simple::SOURCE))
}

/// PTX, for which a plain compile is only the assembler.
pub fn from_ptx(bench: &Bench) -> Result<Vec<Times>> {
    if !tuned::runs_tensor_kernels(bench)? {
        return Ok(Vec::new());
    }
    let compiled = Source::cuda(tuned::TENSOR).compile(Target::of(bench.gpu.device())?)?;
    let ptx = compiled.ptx().ok_or("the compiler gave no PTX for tensor.cu")?;
    compare(bench, Source::ptx(ptx))
}

fn compare(bench: &Bench, source: Source) -> Result<Vec<Times>> {
    let gpu = &bench.gpu;
    // This loads the compilers, which is not to count against either contender.
    let empty = Program::new(Source::cuda("__global__ void empty() {}")).checked();
    match empty.cache(Cache::off()).compile(Target::of(gpu.device())?.cubin()) {
        Ok(_) => {}
        Err(error @ CompileError::NoCompiler { .. }) => {
            eprintln!("note: a checked compile is left out, as it needs nvJitLink: {error}");
            return Ok(Vec::new());
        }
        Err(error) => return Err(error.into()),
    }

    let plain = Program::new(source);
    let checked = plain.clone().checked();
    let compile_checked = || {
        let (compiled, nanoseconds) = time_compile(gpu, &checked)?;
        let module = gpu.load(&compiled)?;
        // A kernel that the pass refused would cost the assembler nothing.
        for name in module.kernels()? {
            module.checked_kernel::<Untyped>(&name)?;
        }
        Ok([nanoseconds])
    };
    let compile_plain = || {
        let (compiled, nanoseconds) = time_compile(gpu, &plain)?;
        gpu.load(&compiled)?;
        Ok([nanoseconds])
    };
    let contenders = [
        Contender::new(OURS, || Ok(compile_checked)),
        Contender::new(BASELINE, || Ok(compile_plain)),
    ];
    Ok(compare_times(bench.three_rounds(), &contenders)?.into())
}

/// Returns a cubin for the device, and the nanoseconds that it took. PTX would leave the assembler's
/// work to the driver, which has a cache of its own.
fn time_compile(gpu: &Context, program: &Program) -> Result<(Compiled, f64)> {
    let target = Target::of(gpu.device())?.cubin();
    let program = program.clone().cache(Cache::off());
    let start = Instant::now();
    let compiled = program.compile(target)?;
    Ok((compiled, start.elapsed().as_secs_f64() * 1e9))
}
