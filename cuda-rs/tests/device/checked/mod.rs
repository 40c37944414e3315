//! Checked kernels.

#[forbid(unsafe_code)]
mod arguments;
#[forbid(unsafe_code)]
mod endings;
#[forbid(unsafe_code)]
mod instructions;
mod unchanged;
#[forbid(unsafe_code)]
mod violations;

use cuda_rs::*;

fn program(text: &str) -> Program {
    Program::new(Source::cuda(text).named("saxpy.cu"))
}

fn compile(text: &str) -> Result<(Module, Stream)> {
    let gpu = Device::get(0)?.context()?;
    Ok((gpu.compile(program(text).checked())?, gpu.stream()?))
}
