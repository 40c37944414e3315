//! The simulator's time for ten kernels, with its checks on and off.

use cuda_rs::{Context, Source};

use crate::cases::checked::simple::{SOURCE, works};
use crate::timing::{Contender, compare_times, time};
use crate::{Bench, Result, child, report};

pub fn run(bench: &Bench) -> Result<()> {
    ensure!(bench.gpu.device().name()?.starts_with("Simulated"), "run this under `./x sim`");
    println!("{:28}{:24}{:24}ratio", "", "  checks on (quartiles)", " checks off (quartiles)");
    let (side, mut logarithms) = (bench.size(1024, 64), Vec::new());
    for work in works(side).iter().take(bench.size(usize::MAX, 1)) {
        let args = ["simulator", work.name, &side.to_string()];
        let contenders = ["error", "off"].map(|checks| {
            Contender::new(checks, move || {
                Ok(move || child::measure(child::command(&args)?.env("CUDA_SIM_CHECKS", checks)))
            })
        });
        let [times] = compare_times(bench.plan(1, 7), &contenders)?;
        println!("{}", report::pair(work.name, &times));
        logarithms.push((times[0].1.median / times[1].1.median).ln());
    }
    let mean = logarithms.iter().sum::<f64>() / logarithms.len() as f64;
    println!("{:76}{:.3}", "geometric mean", mean.exp());
    Ok(())
}

pub fn child(gpu: &Context, name: &str, side: u32) -> Result<f64> {
    let work = works(side).into_iter().find(|work| work.name == name).ok_or("no such kernel")?;
    let (stream, kernel) = (gpu.stream()?, gpu.compile(Source::cuda(SOURCE))?.kernel(name)?);
    let prepared = work.prepare(&stream)?;
    let mut output = prepared.output()?;
    stream.synchronize()?;
    time(1, |_| {
        prepared.launch(&kernel, &mut output)?;
        Ok(stream.synchronize()?)
    })
}
