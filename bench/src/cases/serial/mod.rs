//! Plain serial code, whose graph should beat what C gets from the same calls.
//!
//! cuda-rs's side is safe code, with checked kernels. C launches the plain ones, on buffers that
//! cuda-rs has allocated. Every trial's result must have the bits that the host computes.

pub mod branches;
pub mod rounds;

use cuda_rs::{Context, Module, Program, Source};

use crate::Result;

/// The kernels in both forms.
struct Modules {
    checked: Module,
    plain: Module,
}

impl Modules {
    fn compile(gpu: &Context) -> Result<Self> {
        let source = || Source::cuda(include_str!("../../../kernels/serial.cu"));
        let checked = gpu.compile(Program::new(source()).checked())?;
        Ok(Self { checked, plain: gpu.compile(source())? })
    }
}
