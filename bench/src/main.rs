//! Measures cuda-rs on a real GPU.

mod compile;
mod launch;

use cuda_rs::{Device, Result};

fn main() -> Result<()> {
    let device = Device::fastest()?;
    if std::env::args().nth(1).as_deref() == Some(compile::CHILD) {
        return compile::child(device);
    }
    println!("{}, driver for CUDA {}", device.name()?, cuda_rs::driver_version()?);
    launch::run(device)?;
    compile::run();
    Ok(())
}

fn report(contender: &str, mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    let [low, median, high] = [1, 2, 3].map(|quarter| times[times.len() * quarter / 4]);
    println!("{contender:8} {median:10.0} ns  (quartiles {low:.0} to {high:.0})");
    median
}
