//! The simulator judges whether generated kernels stay inside their arguments.

use cuda_rs::*;

use crate::control::{misuses, observed};
use crate::faulty::{self, Arguments};

const SEED: u64 = 1;
const KERNELS: usize = 150;
const OVERRUN: &str = "overrun of a shared array";
/// The comments on the lines that make the checks.
const CHECKS: [&str; 10] = [
    "global read",
    "global write",
    "shared read",
    "shared write",
    "local read",
    "local write",
    "param read",
    "alignment",
    "loop wrap",
    "loop step",
];

/// Without the reports of races, which the kernels are full of.
fn printed(output: &std::process::Output) -> String {
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    text.split_inclusive('\n').filter(|line| !line.starts_with("cuda-sim: race")).collect()
}

/// The same PTX, in which one kind of check always passes.
fn without(ptx: &str, check: &str) -> String {
    let line = |line: &str| match line.strip_suffix(&format!("; // {check}")) {
        Some(test) => format!("mov.pred {} 1;\n", test.split(' ').nth(1).unwrap()),
        None => format!("{line}\n"),
    };
    ptx.lines().map(line).collect()
}

/// Launches the kernels by hand, until one faults or escapes.
fn any_escapes(ptx: &str) -> Result<bool> {
    let gpu = Device::get(0)?.context()?;
    let (module, stream) = (gpu.load_ptx(ptx)?, gpu.stream()?);
    let mut record = stream.zeros::<u64>(16)?;
    for index in 0..KERNELS {
        let kernel: Kernel<Untyped> = module.kernel(&format!("k{index}"))?;
        // The first word points to the second half, which is the record.
        let mut empty = [0; 16];
        empty[0] = record.address();
        stream.copy(&empty, &mut record)?;
        let escaped =
            faulty::escape(&stream, |Arguments { input, mut output, table, leaked, forged }| {
                let (mut args, bytes) = (ArgList::new(), 4 * input.len() as u64);
                let bounds = [
                    [record.address(), 64],
                    [bytes, 0],
                    [bytes; 2],
                    [32, 0],
                    [4; 2],
                    [0; 2],
                    [0; 2],
                    [0; 2],
                ];
                args.input(input).in_out(&mut output).input(table).in_out(leaked);
                args.value(forged).value(1i64).value([3u32; 8]).value(bounds);
                // SAFETY: it is not, on purpose. The simulator turns a bad access into an error.
                unsafe { stream.launch(&kernel, faulty::config(), &mut args) }
            });
        if !matches!(escaped, Ok(None)) {
            return Ok(
                escaped.map_or_else(|error| error.code().is_some_and(Code::is_fault), |_| true)
            );
        }
    }
    Ok(false)
}

#[test]
fn no_generated_kernel_escapes_and_each_kind_of_check_is_needed() -> Result<()> {
    // The kernels have races, which must not end the context.
    let reports = ("CUDA_SIM_CHECKS", "report");
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("faulty.ptx");
    let output = observed(&[reports], || -> Result<()> {
        let compiled = faulty::program(SEED, KERNELS).compile(ComputeCapability::new(8, 0))?;
        std::fs::write(&path, compiled.ptx().unwrap()).unwrap();
        let violations = faulty::run_all(&Device::get(0)?.context()?, SEED, &compiled, KERNELS)?;
        assert!(violations > KERNELS * 3 / 4 && misuses() == 0, "{violations} violations");
        Ok(())
    });
    if let Some(output) = output {
        let text = printed(&output);
        assert!(output.status.success() && !text.contains(OVERRUN), "{text}");
    }
    for check in ["none"].into_iter().chain(CHECKS) {
        let output = observed(&[reports, ("WITHOUT", check)], || -> Result<()> {
            let ptx = without(&std::fs::read_to_string(&path).unwrap(), check);
            any_escapes(&ptx).map(|escapes| println!("escapes: {escapes}"))
        });
        let Some(output) = output else { continue };
        let text = printed(&output);
        let escapes = text.contains("escapes: true") || text.contains(OVERRUN);
        assert!(output.status.success() && escapes == (check != "none"), "without {check}: {text}");
    }
    Ok(())
}
