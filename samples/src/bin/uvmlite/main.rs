//! Compiles NVVM IR at run time, and shares its two managed globals between the host and a kernel.
//!
//! The IR is `uvmlite64.ll` in the working directory, or else the copy that is built in.

use std::io::ErrorKind;
use std::panic::Location;
use std::process::ExitCode;
use std::sync::atomic::Ordering::SeqCst;

use cuda_rs::{
    CompileError, Device, Error, Global, InOut, LaunchConfig, MemoryKind, Source, Target, attribute,
};
use samples::{FAILURE, Failure, Outcome, Style, say, write_out};

const FILE: &str = "uvmlite64.ll";

fn main() -> ExitCode {
    samples::run(Style::Uvmlite, run)
}

fn run() -> Outcome {
    let device = init_device()?;
    let gpu = device.create_context()?;

    // SAFETY: whoever replaces the IR vouches for it.
    let source = match unsafe { Source::nvvm_ir_file(FILE) } {
        Ok(source) => source,
        Err(CompileError::File { error, .. }) if error.kind() == ErrorKind::NotFound => {
            // SAFETY: it is our own IR.
            unsafe { Source::nvvm_ir(include_str!("uvmlite64.ll")) }.named(FILE)
        }
        Err(error) => return Failure::with(FAILURE, format!("Error reading file {FILE}\n{error}")),
    };
    say!("NVVM IR ll file loaded");
    let compiled = source.compile(Target::of(device)?).or_else(|error| {
        let has_no_compiler = matches!(error, CompileError::NoCompiler { .. });
        let call = if has_no_compiler { "nvvmCreateProgram" } else { "nvvmCompileProgram" };
        Failure::with(FAILURE, format!("{call}: Failed\n{error}"))
    })?;
    say!("PTX generated:\n{}", compiled.ptx().unwrap_or_default());

    let module = gpu.load(&compiled)?;
    let kernel = module.kernel::<(InOut<i32>,)>("test_kernel")?;
    let mut xxx = module.global::<i32>("xxx")?;
    let mut yyy = module.global::<i32>("yyy")?;
    for global in [&xxx, &yyy] {
        let info = gpu.pointer_info(global)?;
        check(info.is_some_and(|info| info.kind == MemoryKind::Managed))?;
    }

    say!("The initial value of xxx initialized by the device = {}", read(&mut xxx)?);
    say!("The initial value of yyy initialized by the device = {}", read(&mut yyy)?);
    check(read(&mut xxx)? == 10)?;
    check(read(&mut yyy)? == 100)?;
    add(&mut xxx, 1)?;
    add(&mut yyy, 11)?;
    say!("The host added 1 and 11 to xxx and yyy.");

    let stream = gpu.stream()?;
    // SAFETY: the one thread touches `xxx` and `yyy` alone. Whoever replaces the IR vouches for it.
    unsafe { stream.launch(&kernel, LaunchConfig::new(1, 1), (&mut xxx,)) }?;
    gpu.synchronize()?;

    say!("kernel added 20 and 30 to xxx and yyy, respectively.");
    let x = read(&mut xxx)?;
    let y = read(&mut yyy)?;
    say!("The final value checked in the host: xxx = {x}, yyy = {y}");
    Ok(())
}

fn init_device() -> Outcome<Device> {
    let none = "cudaDeviceInit error: no devices supporting CUDA";
    let device = match Device::get(0) {
        Err(
            cause @ (Error::NoDriver { .. }
            | Error::NoSuchDevice { .. }
            | Error::Driver { call: "cuInit", .. }),
        ) => return Failure::with(FAILURE, format!("{none}\n{cause}")),
        other => other?,
    };
    say!("Using CUDA Device [0]: {}", device.name()?);
    let capability = device.compute_capability()?;
    say!("compute capability = {capability}");
    if capability.major < 5 {
        return Failure::with(FAILURE, "Device 0 is not sm_50 or later");
    }
    for (feature, what) in [
        (attribute::MANAGED_MEMORY, "managed memory"),
        (attribute::UNIFIED_ADDRESSING, "a unified address space"),
    ] {
        if !device.attribute(feature)? {
            write_out(format_args!("This device does not support {what}."));
            return Err(Failure::Exit(0));
        }
    }
    Ok(device)
}

/// Reads a managed global. With concurrent managed access the host reads it in place, through its
/// host pointer; otherwise the value is copied out.
fn read(global: &mut Global<i32>) -> Outcome<i32> {
    match global.atomics::<i32>() {
        Err(Error::Unsupported { .. }) => {}
        cells => return Ok(cells?[0].load(SeqCst)),
    }
    Ok(global.get()?)
}

/// Adds to a managed global, in place or by copies as in `read`, and returns its previous value.
fn add(global: &mut Global<i32>, amount: i32) -> Outcome<i32> {
    match global.atomics::<i32>() {
        Err(Error::Unsupported { .. }) => {}
        cells => return Ok(cells?[0].fetch_add(amount, SeqCst)),
    }
    let old = global.get()?;
    global.set(old.wrapping_add(amount))?;
    Ok(old)
}

#[track_caller]
fn check(holds: bool) -> Outcome {
    if holds {
        return Ok(());
    }
    let at = Location::caller();
    Failure::with(FAILURE, format!("Failed check at {}:{}", at.file(), at.line()))
}
