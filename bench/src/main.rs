//! Measures cuda-rs on a real GPU, against hand-written C and other Rust crates.

macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+).into());
        }
    };
}

mod api;
mod cases;
mod chart;
mod child;
mod data;
mod ffi;
mod modes;
mod options;
mod python;
mod report;
mod timing;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use cuda_rs::{Context, Device};

use api::Libraries;
use options::Options;
use timing::Plan;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The device, the contenders and the options, which every measurement needs.
struct Bench {
    gpu: Context,
    libraries: Libraries,
    options: Options,
}

impl Bench {
    /// Picks the full-size value, or the small one under `--quick`.
    fn size<T>(&self, full: T, quick: T) -> T {
        if self.options.quick { quick } else { full }
    }

    /// A plan with these set-ups and rounds, and a tenth as many rounds to warm up.
    fn plan(&self, set_ups: usize, rounds: usize) -> Plan {
        let (set_ups, rounds) = self.size((set_ups, rounds), (1, 2));
        Plan { set_ups, warm_up: rounds.div_ceil(10), rounds }
    }

    /// A plan of three rounds with no warm-up, for slow work whose resources are already warm.
    fn three_rounds(&self) -> Plan {
        Plan { set_ups: 1, warm_up: 0, rounds: self.size(3, 1) }
    }
}

fn main() -> ExitCode {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let args: Vec<_> = args.iter().map(String::as_str).collect();
    let result = match &args[..] {
        [child::FLAG, args @ ..] => child::main(args),
        ["--help" | "-h"] => {
            println!("{}", options::usage());
            Ok(())
        }
        args => match Options::parse(args) {
            Ok(options) => run(options),
            Err(error) => {
                eprintln!("error: {error}\n\n{}", options::usage());
                return ExitCode::from(2);
            }
        },
    };
    result
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run(options: Options) -> Result<()> {
    let device = Device::fastest()?;
    let (gpu, cores) = (device.context()?, std::thread::available_parallelism()?);
    let (name, driver) = (device.name()?, cuda_rs::driver_version()?);
    let machine = format!("{name}, driver for CUDA {driver}, {cores} cores");
    let bench = Bench { libraries: Libraries::open(&gpu)?, gpu, options };
    match bench.options.mode {
        Some(mode) => {
            println!("{machine}");
            mode(&bench)
        }
        None => table(&bench, &machine),
    }
}

fn table(bench: &Bench, machine: &str) -> Result<()> {
    let options = &bench.options;
    let show = |text: &str| if options.json { eprintln!("{text}") } else { println!("{text}") };
    show(machine);
    if !cfg!(feature = "peers") {
        show("cudarc and cuda-core are left out: build with bench/cargo to have them");
    }
    show(&report::heading());

    let (mut results, mut failed) = (Vec::new(), Vec::new());
    for group in cases::groups() {
        let wanted = || group.names().filter(|name| options.wants(name));
        if wanted().next().is_none() {
            continue;
        }
        let measured = catch_unwind(AssertUnwindSafe(|| (group.measure)(bench)));
        match measured.unwrap_or_else(|_| Err("it panicked".into())) {
            Ok(times) => {
                for (case, times) in group.cases.iter().zip(times) {
                    if options.wants(case.name) && !times.is_empty() {
                        show(&report::rows(case, &times));
                        results.push((case.name, times));
                    }
                }
            }
            Err(error) => {
                wanted().for_each(|name| show(&format!("{name:22}FAILED: {error}")));
                failed.extend(wanted());
            }
        }
    }

    if options.json {
        println!("{}", report::json(&results));
    }
    if let Some(path) = &options.chart {
        std::fs::write(path, chart::draw(machine, &results))
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    ensure!(failed.is_empty(), "these cases failed: {}", failed.join(" "));
    Ok(())
}
