//! Loads a cubin, fatbin or PTX file, runs its kernel `vector_add`, and checks the result.
//!
//! `vector_add FILE [multiply|add]`

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use cuda_rs::{Code, Device, In, InOut, LaunchConfig};
use samples::{FAILURE, Failure, Outcome, Style, fixed, flags, say};

const LEN: usize = 32;
const SHOWN: usize = 8;

fn main() -> ExitCode {
    samples::run(Style::VectorAdd, run)
}

fn run() -> Outcome {
    let Some(path) = env::args_os().nth(1).map(PathBuf::from) else {
        eprintln!("Usage: {} <path_to_cubin> [multiply|add]", flags::program());
        eprintln!("  add      — expect c[i] = a[i] + b[i]  (default)");
        eprintln!("  multiply — expect c[i] = a[i] * b[i]  (after FADD->FMUL modification)");
        return Err(Failure::Exit(FAILURE));
    };
    let mode = env::args_os().nth(2).unwrap_or("add".into());
    let multiply = mode == "multiply";
    if !multiply && mode != "add" {
        eprintln!("warning: the mode {mode:?} is read as \"add\"");
    }
    say!("=== bare-metal Phase 1: vector_add ===");
    say!("Cubin: {}", path.display());
    say!("Mode:  {}\n", if multiply { "multiply (FMUL)" } else { "add (FADD)" });

    let device = Device::get(0)?;
    say!("Device: {}", device.name()?);
    let capability = device.compute_capability()?;
    let arch = format!("sm_{}{}", capability.major, capability.minor);
    say!("Compute: {arch}\n");
    let gpu = device.create_context()?;

    // SAFETY: whoever names the file vouches for it, as for any program that they run.
    let module = unsafe { gpu.load_file(&path) }.or_else(|error| {
        let text = error.code().and_then(Code::description).unwrap_or("unknown");
        eprintln!("Failed to load cubin '{}': {text}", path.display());
        Failure::with(FAILURE, format!("Make sure the cubin was compiled for {arch}\n{error}"))
    })?;
    let kernel = module.kernel::<(In<f32>, In<f32>, InOut<f32>, i32)>("vector_add")?;
    say!("Kernel 'vector_add' loaded from cubin.\n");

    let a: [f32; LEN] = std::array::from_fn(|i| (i + 1) as f32);
    let b = a.map(|a| a * 10.0);
    let stream = gpu.stream()?;
    let on_a = stream.upload(&a)?;
    let on_b = stream.upload(&b)?;
    let mut on_c = stream.zeros(LEN)?;
    let config = LaunchConfig::new(1, LEN as u32);
    // SAFETY: whoever names the file also vouches that its kernel keeps to these `LEN` elements.
    unsafe { stream.launch(&kernel, config, (&on_a, &on_b, &mut on_c, LEN as i32)) }?;
    let c = stream.download(&on_c)?;

    say!("Results (showing first {SHOWN} elements):");
    say!("  a[i]     b[i]     c[i] (GPU)   expected     status");
    say!("  {}", "-".repeat(51));
    let mut errors = 0;
    for i in 0..LEN {
        let expected = if multiply { a[i] * b[i] } else { a[i] + b[i] };
        let correct = (c[i] - expected).abs() < 1e-3;
        errors += usize::from(!correct);
        if i < SHOWN || !correct {
            let [a, b, c, expected] = [a[i], b[i], c[i], expected].map(fixed);
            say!("  {a:8} {b:8} {c:12} {expected:12} {}", if correct { "OK" } else { "MISMATCH" });
        }
    }
    say!("  ... ({} more elements)\n", LEN - SHOWN);

    if errors > 0 {
        say!("FAIL: {errors}/{LEN} elements incorrect.");
        return Err(Failure::Exit(FAILURE));
    }
    say!("PASS: All {LEN} elements correct.");
    if multiply {
        say!("      FMUL modification confirmed — GPU is multiplying, not adding!");
    } else {
        say!("      Original FADD kernel working correctly.");
    }
    Ok(())
}
