//! The kernels and buffers that programs work with.

use std::collections::BTreeMap;

use cuda_rs::*;

use super::program::{EXPOSED, LEN, ORDINARY, Slot, UNSEEN_LEN, VARIABLE, Window};

pub type Derive = (In<u32>, u32, Out<u32>, u32, u32, u32, In<u32>);
pub type Mix = (In<u32>, u32, InOut<u32>, u32, u32, u32, In<u32>);
pub type Exchange = (InOut<u32>, u64);

/// What all programs share.
pub struct Common {
    pub derive: Kernel<Derive>,
    pub mix: Kernel<Mix>,
    /// `mix` from a module of its own, so that its last launch is always an updatable one.
    pub updatable: Kernel<Mix>,
    pub checked_derive: CheckedKernel<Derive>,
    pub checked_mix: CheckedKernel<Mix>,
    pub exchange: Kernel<Exchange>,
    pub printing_exchange: Kernel<Exchange>,
    pub peek: Kernel<Exchange>,
    pub tick: Kernel<(InOut<u32>, In<u32>, u64)>,
    /// The `extra` of the launches that never fail.
    pub zero: DeviceBuffer<u32>,
    /// How many more rounds all loops together may run. Kernels reach it only by its address.
    pub fuel: DeviceBuffer<i32>,
    /// The counter whose value shows the order of replays. Kernels reach it only by its address.
    pub tickets: DeviceBuffer<u32>,
}

/// What one program has for itself.
pub struct Equipment {
    pub buffers: BTreeMap<Slot, Storage>,
    /// The `extra` of the launches that can fail.
    pub overrun: DeviceBuffer<u32>,
    pub variable_exchange: Kernel<Exchange>,
    pub exposed_address: u64,
    pub variable_address: u64,
}

pub enum Storage {
    Device(DeviceBuffer<u32>),
    Variable(GlobalArray<u32>),
}

/// The kernels' source, with a macro defined.
fn program(defined: &str) -> Program {
    Program::new(Source::cuda(format!("#define {defined}\n{}", include_str!("kernels.cu"))))
}

fn load(gpu: &Context, program: Program) -> Result<Module> {
    gpu.load(&program.compile(ComputeCapability::new(7, 5))?)
}

impl Common {
    pub fn new(stream: &Stream) -> Result<Self> {
        let gpu = stream.context();
        let plain = load(gpu, program("PLAIN"))?;
        let checked = load(gpu, program("CHECKED").checked())?;
        Ok(Self {
            derive: plain.kernel("derive")?,
            mix: plain.kernel("mix")?,
            updatable: load(gpu, program("PLAIN"))?.kernel("mix")?,
            checked_derive: checked.checked_kernel("derive")?,
            checked_mix: checked.checked_kernel("mix")?,
            exchange: plain.kernel("exchange")?,
            printing_exchange: load(gpu, program("PRINTING"))?.kernel("exchange")?,
            peek: plain.kernel("peek")?,
            tick: plain.kernel("tick")?,
            zero: stream.zeros(1)?,
            fuel: stream.zeros(1)?,
            tickets: stream.zeros(UNSEEN_LEN)?,
        })
    }
}

impl Equipment {
    pub fn new(stream: &Stream) -> Result<Self> {
        let module = load(stream.context(), program("VARIABLE"))?;
        let variable = module.global_array("variable")?;
        let variable_address = variable.address();
        let exposed = stream.zeros(LEN)?;
        let exposed_address = exposed.address();
        let mut buffers = BTreeMap::new();
        buffers.insert(VARIABLE, Storage::Variable(variable));
        buffers.insert(EXPOSED, Storage::Device(exposed));
        for slot in ORDINARY {
            buffers.insert(slot, Storage::Device(stream.zeros(LEN)?));
        }
        Ok(Self {
            buffers,
            overrun: stream.zeros(1)?,
            variable_exchange: module.kernel("exchange")?,
            exposed_address,
            variable_address,
        })
    }
}

impl Storage {
    pub fn part(&self, window: &Window) -> Result<Slice<'_, u32>> {
        match self {
            Self::Device(buffer) => buffer.slice(window.range.clone()),
            Self::Variable(variable) => variable.slice(window.range.clone()),
        }
    }

    pub fn part_mut(&mut self, window: &Window) -> Result<SliceMut<'_, u32>> {
        match self {
            Self::Device(buffer) => buffer.slice_mut(window.range.clone()),
            Self::Variable(variable) => variable.slice_mut(window.range.clone()),
        }
    }
}
