//! Decodes a batch by replaying the model's step, which is recorded for each batch size.

use cuda_rs::{Context, DeviceBuffer, Graph, GraphMemory, Stream};

use crate::{Limits, Model, Result, Sequences};

/// The graphs of one batch size.
struct Graphs {
    one_step: Graph,
    to_the_end: Graph,
}

/// One batch at a time, with its stream. Its graphs keep the weights and the kernels alive.
pub struct Engine {
    stream: Stream,
    batch: Sequences,
    /// How many sequences have not ended. It is the flag of the device's loop.
    running: DeviceBuffer<u32>,
    /// The one block that holds the temporaries of all the graphs.
    memory: GraphMemory,
    /// For one sequence, for two, and so on.
    graphs: Vec<Graphs>,
}

impl Engine {
    /// Allocates the caches, and records the graphs.
    pub fn new(gpu: &Context, model: &Model, limits: Limits) -> Result<Self> {
        let stream = gpu.stream()?;
        let mut batch = Sequences::new(&stream, model.config(), limits)?;
        let mut running = stream.zeros(1)?;
        let memory = gpu.graph_memory()?;
        let mut graphs = Vec::new();
        for count in 1..=limits.sequences {
            batch.count = count;
            let mut step =
                |stream: &Stream, running: &mut _| model.step(stream, &mut batch, running);
            let (mut one_step, ()) = memory.record(|stream| step(stream, &mut running))?;
            let (to_the_end, ()) =
                memory.record(|stream| stream.repeat_while(&mut running, step))?;
            stream.upload_graph(&mut one_step)?;
            graphs.push(Graphs { one_step, to_the_end });
        }
        Ok(Self { stream, batch, running, memory, graphs })
    }

    /// Replaces the batch with a sequence for each prompt.
    pub fn start(&mut self, prompts: &[&[u32]]) -> Result<()> {
        self.batch.start(&self.stream, prompts)?;
        Ok(self.stream.fill(&mut self.running, prompts.len() as u32)?)
    }

    /// Takes one step, and gives each sequence's next token, or `None` if the sequence has ended.
    /// The first steps give the rest of a prompt.
    pub fn step(&mut self) -> Result<Vec<Option<u32>>> {
        self.stream.run_graph(&mut self.graphs[self.batch.count - 1].one_step)?;
        self.batch.newest()
    }

    /// Like [`step`](Self::step), but it does not block while the device works.
    pub async fn step_async(&mut self) -> Result<Vec<Option<u32>>> {
        self.stream.run_graph(&mut self.graphs[self.batch.count - 1].one_step)?;
        self.stream.done().await?;
        self.batch.newest()
    }

    /// Lets the device take steps until every sequence has ended, and gives the whole sequences.
    pub fn finish(&mut self) -> Result<Vec<Vec<u32>>> {
        self.stream.run_graph(&mut self.graphs[self.batch.count - 1].to_the_end)?;
        self.batch.download(&self.stream)
    }

    /// The memory that the temporaries of all the graphs take.
    pub fn temporary_bytes(&self) -> usize {
        self.memory.bytes()
    }
}
