//! The checked kernels of `steps.cu`, and the edges of a graph.

use std::sync::OnceLock;

use cuda_rs::*;

pub const SOURCE: &str = include_str!("steps.cu");

pub struct Steps {
    pub gpu: Context,
    pub stream: Stream,
    pub next: CheckedKernel<(In<u32>, Out<u32>, u32)>,
    pub add: CheckedKernel<(InOut<u32>, u32)>,
    pub count_down: CheckedKernel<(InOut<u32>,)>,
    pub gather: CheckedKernel<(In<u32>, In<u32>, Out<u32>)>,
}

impl Steps {
    pub fn new() -> Result<Self> {
        static COMPILED: OnceLock<Compiled> = OnceLock::new();
        let gpu = Device::get(0)?.context()?;
        let target = gpu.device().compute_capability()?;
        let compile = || Program::new(Source::cuda(SOURCE)).checked().compile(target).unwrap();
        let module = gpu.load(COMPILED.get_or_init(compile))?;
        Ok(Self {
            stream: gpu.stream()?,
            next: module.checked_kernel("next")?,
            add: module.checked_kernel("add")?,
            count_down: module.checked_kernel("count_down")?,
            gather: module.checked_kernel("gather")?,
            gpu,
        })
    }

    /// A new buffer, whose first element is 3 times that of `from`, plus 1.
    pub fn next(&self, stream: &Stream, from: &DeviceBuffer<u32>) -> Result<DeviceBuffer<u32>> {
        let mut to = stream.alloc_unspecified(from.len())?;
        stream.run(&self.next, super::ONE(), (from, &mut to, 0))?;
        Ok(to)
    }
}

/// The lines of a graph's drawing that are edges.
pub fn edges(graph: &mut Graph) -> Result<Vec<String>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    graph.write_dot(file.path())?;
    let text = std::fs::read_to_string(file.path()).unwrap();
    Ok(text.lines().filter(|line| line.contains(" -> ")).map(String::from).collect())
}
