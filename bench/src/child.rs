//! Measurements that need a new process. The child prints its nanoseconds, and nothing else.

use std::process::Command;

use cuda_rs::Device;

use crate::Result;
use crate::cases::compile;
use crate::modes::{first, simulator};

pub const FLAG: &str = "--child";

pub fn command(args: &[&str]) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg(FLAG).args(args);
    Ok(command)
}

pub fn measure(command: &mut Command) -> Result<[f64; 1]> {
    let output = command.output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "a child ended with {}: {}", output.status, errors.trim());
    Ok([String::from_utf8(output.stdout)?.trim().parse()?])
}

pub fn main(args: &[&str]) -> Result<()> {
    let gpu = Device::fastest()?.context()?;
    let nanoseconds = match *args {
        ["compile"] => compile::child(&gpu)?,
        ["compile-in-turn", which] => compile::child_in_turn(&gpu, which == "second")?,
        ["first", contender, direction, bytes] => {
            first::child(&gpu, contender, direction, bytes.parse()?)?
        }
        ["simulator", kernel, side] => simulator::child(&gpu, kernel, side.parse()?)?,
        _ => return Err(format!("no child does {args:?}").into()),
    };
    println!("{nanoseconds}");
    Ok(())
}
