//! One launch of a kernel, described so that its plain and its checked form run in the same way.

use cuda_rs::{ArgList, DeviceBuffer, Kernel, LaunchConfig, Stream, Untyped};

use super::input::Input;
use crate::Result;

/// A kernel's launch. The kernel's parameters are the inputs, the output, and then any size.
pub struct Work {
    pub name: &'static str,
    pub(super) config: LaunchConfig,
    pub(super) inputs: Vec<Input>,
    pub(super) output_words: u32,
    pub(super) size: Option<u32>,
}

/// A [`Work`] whose inputs are on the device.
pub struct Prepared<'a> {
    work: &'a Work,
    stream: &'a Stream,
    inputs: Vec<DeviceBuffer<u32>>,
}

impl Work {
    /// Generates the inputs, and uploads them.
    pub fn prepare<'a>(&'a self, stream: &'a Stream) -> Result<Prepared<'a>> {
        let mut inputs = Vec::new();
        for input in &self.inputs {
            inputs.push(stream.upload(&input.generate())?);
        }
        Ok(Prepared { work: self, stream, inputs })
    }

    /// The kernel's arguments, with these buffers.
    pub(super) fn arguments<'a>(
        &self,
        inputs: &'a [DeviceBuffer<u32>],
        output: &'a mut DeviceBuffer<u32>,
    ) -> ArgList<'a> {
        let mut arguments = ArgList::new();
        for input in inputs {
            arguments.input(input);
        }
        arguments.in_out(output);
        if let Some(size) = self.size {
            arguments.value(size);
        }
        arguments
    }
}

impl Prepared<'_> {
    /// A new output buffer, filled with zeros.
    pub fn output(&self) -> Result<DeviceBuffer<u32>> {
        Ok(self.stream.zeros(self.work.output_words as usize)?)
    }

    /// Queues the work's kernel, in its plain or its checked form.
    pub fn launch(&self, kernel: &Kernel<Untyped>, output: &mut DeviceBuffer<u32>) -> Result<()> {
        let work = self.work;
        ensure!(kernel.name() == work.name, "the inputs are another kernel's");
        ensure!(output.len() == work.output_words as usize, "the output is another kernel's");
        let mut arguments = work.arguments(&self.inputs, output);
        // SAFETY: the kernel and the buffers are this work's. With the work's sizes and inputs, the
        // kernel keeps to those buffers, as its checked form shows.
        unsafe { self.stream.launch(kernel, work.config, &mut arguments) }?;
        Ok(())
    }

    /// Runs the kernel once on a new output, and returns the output's bits.
    pub(super) fn result(&self, kernel: &Kernel<Untyped>) -> Result<Vec<u32>> {
        let mut output = self.output()?;
        self.launch(kernel, &mut output)?;
        Ok(self.stream.download(&output)?)
    }

    /// The nanoseconds that the device takes for one launch.
    pub(super) fn time(
        &self,
        kernel: &Kernel<Untyped>,
        output: &mut DeviceBuffer<u32>,
    ) -> Result<f64> {
        // The first launch keeps the device busy until the second is queued.
        self.launch(kernel, output)?;
        let start = self.stream.record()?;
        self.launch(kernel, output)?;
        let elapsed = self.stream.record()?.elapsed_since(&start)?;
        self.stream.synchronize()?;
        Ok(elapsed.as_secs_f64() * 1e9)
    }
}
