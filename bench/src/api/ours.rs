//! cuda-rs, through its ordinary API with its defaults.

use cuda_rs::{
    Compiled, Context, DeviceBuffer, HostBuffer, In, InOut, Kernel, LaunchConfig, Out, Stream,
};

use super::work::{BLOCK, Slot};
use super::{Api, OURS, Operands, Pipeline, Replay, Spin, WORDS};
use crate::Result;

type Add = (In<u8>, In<u8>, InOut<u8>, u32);
type Buffer = DeviceBuffer<u8>;

pub struct Ours {
    pub gpu: Context,
    add: Kernel<Add>,
    churn: Kernel<(In<u8>, Out<u8>, u32, u32)>,
    spin: Kernel<(u32,)>,
    pub increment: Kernel<(InOut<u8>,)>,
    pub tally: Kernel<(Out<u8>, InOut<u8>)>,
}

impl Ours {
    pub fn open(gpu: &Context, kernels: &Compiled) -> Result<Self> {
        let module = gpu.load(kernels)?;
        Ok(Self {
            gpu: gpu.clone(),
            add: module.kernel("add")?,
            churn: module.kernel("churn")?,
            spin: module.kernel("spin")?,
            increment: module.kernel("increment")?,
            tally: module.kernel("tally")?,
        })
    }
}

impl Spin for Ours {
    fn spin(&self, stream: &Stream, nanoseconds: u32) -> Result<()> {
        // SAFETY: the kernel touches no memory.
        Ok(unsafe { stream.launch(&self.spin, LaunchConfig::new(1, 1), (nanoseconds,)) }?)
    }
}

impl Api for Ours {
    type Stream = Stream;
    type Buffer = Buffer;
    type Pinned = HostBuffer<u8>;
    type Event = ();

    fn name(&self) -> &'static str {
        OURS
    }

    fn stream(&self) -> Result<Stream> {
        Ok(self.gpu.stream()?)
    }

    fn synchronize(&self, stream: &Stream) -> Result<()> {
        Ok(stream.synchronize()?)
    }

    fn event(&self) -> Result<()> {
        Ok(())
    }

    fn zeros(&self, stream: &Stream, bytes: usize) -> Result<Buffer> {
        Ok(stream.zeros(bytes)?)
    }

    fn pinned(&self, contents: &[u8]) -> Result<Self::Pinned> {
        let mut pinned = self.gpu.pinned(contents.len())?;
        pinned.write()?.copy_from_slice(contents);
        Ok(pinned)
    }

    fn holds(&self, pinned: &Self::Pinned, contents: &[u8]) -> Result<bool> {
        Ok(*pinned.read()? == *contents)
    }

    fn allocate(&self, stream: &Stream, bytes: usize, sync: bool, times: u32) -> Result<()> {
        for _ in 0..times {
            drop(stream.alloc::<u8>(bytes)?);
            if sync {
                stream.synchronize()?;
            }
        }
        Ok(())
    }

    // On an idle stream, a copy from or to a slice returns when it has ended.
    fn upload(&self, stream: &Stream, from: &[u8], to: &mut Buffer, times: u32) -> Result<()> {
        Ok((0..times).try_for_each(|_| stream.copy(from, to))?)
    }

    fn download(&self, stream: &Stream, from: &Buffer, to: &mut [u8], times: u32) -> Result<()> {
        Ok((0..times).try_for_each(|_| stream.copy(from, to))?)
    }

    fn launch(&self, stream: &Stream, operands: &mut Operands<Self>, times: u32) -> Result<()> {
        let Operands { a, b, c } = operands;
        for _ in 0..times {
            let config = LaunchConfig::new(1, WORDS);
            // SAFETY: the kernel keeps to the `WORDS` elements of each operand.
            unsafe { stream.launch(&self.add, config, (&**a, &*b, &mut *c, WORDS)) }?;
        }
        Ok(())
    }

    unsafe fn graph(
        &self,
        stream: &Stream,
        operands: &mut Operands<Self>,
        launches: u32,
    ) -> Result<Replay> {
        let (mut graph, ()) = self.gpu.record(|stream| self.launch(stream, operands, launches))?;
        let stream = stream.clone();
        Ok(Box::new(move |times| {
            for _ in 0..times {
                // SAFETY: the kernel keeps to the `WORDS` elements of each operand.
                unsafe { stream.replay(&mut graph) }?;
                stream.synchronize()?;
            }
            Ok(())
        }))
    }

    fn pipeline(&self, pipeline: &mut Pipeline<Self>, factor: u32, steps: u32) -> Result<()> {
        let Pipeline { slots, inputs, outputs, up, compute, down, grid } = pipeline;
        for (chunk, (input, output)) in inputs.iter().zip(outputs).enumerate() {
            let Slot { from, to, .. } = &mut slots[chunk % 2];
            up.copy(input, from)?;
            let config = LaunchConfig::new(*grid, BLOCK);
            // SAFETY: both buffers have an element for each thread.
            unsafe { compute.launch(&self.churn, config, (&*from, &mut *to, factor, steps)) }?;
            down.copy(to, output)?;
        }
        Ok(down.synchronize()?)
    }
}
