//! Random programs that are run, and then recorded and replayed, held against a sequential model.
//!
//! A recording derives its edges from what each operation reads and writes, so a program's result
//! depends on every kind of edge. Under a seed, the simulator runs unordered nodes out of order.

mod damage;
mod equipment;
mod features;
mod generate;
mod model;
mod program;
mod queue;
mod scope;
mod subject;
mod temporaries;

use cuda_rs::*;
use equipment::{Common, Equipment};
use fastrand::Rng;
use generate::Generator;
use program::UNSEEN_LEN;
use subject::Subject;

use crate::waits::NoWaits;

/// How often the graphs of a seed are replayed and checked.
const ROUNDS: usize = 3;
/// More rounds than all the loops of one seed should run.
const FUEL: i32 = 2_000;

/// One program, or several whose graphs share their memory.
struct Family<'a> {
    subjects: Vec<Subject<'a>>,
    memory: Option<GraphMemory>,
    /// The model of the counter that they share.
    tickets: [u32; UNSEEN_LEN],
    streams: &'a [Stream],
    random: Rng,
}

impl<'a> Family<'a> {
    fn new(
        seed: u64,
        common: &'a mut Common,
        equipment: &'a mut [Equipment],
        streams: &'a [Stream],
    ) -> Result<Self> {
        let stream = &streams[0];
        stream.fill(&mut common.fuel, FUEL)?;
        stream.fill(&mut common.tickets, 0)?;
        let common = &*common;
        let mut random = Rng::with_seed(seed);
        let shares = seed % 5 == 0;
        let mut subjects = Vec::new();
        for equipment in equipment.iter_mut().take(if shares { 3 } else { 1 }) {
            let generator = Generator::new(random.fork());
            let program =
                if shares { generator.program_with_ticket() } else { generator.program() };
            subjects.push(Subject::new(program, common, equipment, stream, &mut random)?);
        }
        // Nothing else orders the unseen accesses after those fills and copies.
        stream.record()?.synchronize().or_else(ignore_violation)?;
        let memory = if shares { Some(stream.context().graph_memory()?) } else { None };
        Ok(Self { subjects, memory, tickets: [0; UNSEEN_LEN], streams, random })
    }

    /// Runs each program with no failure, as a loop on the host cannot go on with a damaged flag.
    fn run(&mut self) -> Result<()> {
        for subject in &mut self.subjects {
            let stream = self.random.choice(self.streams).unwrap();
            subject.queue(stream)?;
            subject.model.run(&subject.program, false, &mut self.tickets);
            subject.check(stream, &mut self.random)?;
        }
        Ok(())
    }

    fn record(&mut self) -> Result<Vec<Graph>> {
        let mut graphs = Vec::new();
        for subject in &mut self.subjects {
            let queue = |stream: &Stream| subject.queue(stream);
            let (graph, ()) = match &self.memory {
                Some(memory) => memory.record(queue)?,
                None => self.streams[0].context().record(queue)?,
            };
            graphs.push(graph);
        }
        Ok(graphs)
    }

    /// Replays each graph once or twice, on any streams. Returns the index of each graph with the
    /// stream of its last replay, in the order of those replays.
    fn replay(&mut self, graphs: &mut [Graph]) -> Result<Vec<(usize, &'a Stream)>> {
        let _no_waits = NoWaits::begin("a replay");
        let mut order = Vec::from_iter(0..graphs.len());
        order.extend(self.random.choice(0..graphs.len()).filter(|_| self.random.bool()));
        self.random.shuffle(&mut order);
        let mut replayed = Vec::new();
        for index in order {
            let subject = &mut self.subjects[index];
            let stream = self.random.choice(self.streams).unwrap();
            let fails = self.random.bool();
            stream.fill(&mut subject.equipment.overrun, u32::from(fails))?;
            // SAFETY: `queue` vouches for each launch and loan, and the equipment outlives them.
            unsafe { stream.replay(&mut graphs[index]) }?;
            subject.model.run(&subject.program, fails, &mut self.tickets);
            replayed.retain(|&(earlier, _)| earlier != index);
            replayed.push((index, stream));
        }
        Ok(replayed)
    }

    /// The last replay is waited for first, so that it passes the others if it can.
    fn check(&mut self, replayed: Vec<(usize, &Stream)>) -> Result<()> {
        for (index, stream) in replayed.into_iter().rev() {
            self.subjects[index].check(stream, &mut self.random)?;
        }
        Ok(())
    }

    fn change(&mut self, graphs: &mut [Graph]) -> Result<()> {
        for (subject, graph) in self.subjects.iter_mut().zip(graphs) {
            subject.update(graph, &mut self.random)?;
            if self.random.u8(..6) == 0 {
                graph.record_again(|stream| subject.queue(stream))?;
            }
        }
        Ok(())
    }

    fn test(mut self) -> Result<()> {
        self.run()?;
        let mut graphs = self.record()?;
        for _ in 1..ROUNDS {
            let replayed = self.replay(&mut graphs)?;
            self.change(&mut graphs)?;
            self.check(replayed)?;
        }
        let replayed = self.replay(&mut graphs)?;
        let no_waits = NoWaits::begin("dropping graphs under their replays");
        self.memory = None;
        for graph in graphs {
            graph.drop_later();
        }
        drop(no_waits);
        self.check(replayed)
    }
}

/// A wait reports the violations of earlier seeds, whose buffers have already been checked.
fn ignore_violation(error: Error) -> Result<()> {
    if matches!(error, Error::Violation { .. }) { Ok(()) } else { Err(error) }
}

#[test]
fn recorded_programs_give_what_they_would_one_step_at_a_time() -> Result<()> {
    let gpu = Device::get(0)?.create_context()?;
    let streams = [gpu.stream()?, gpu.stream()?, gpu.stream()?];
    let mut common = Common::new(&streams[0])?;
    let mut equipment = Vec::new();
    for _ in 0..3 {
        equipment.push(Equipment::new(&streams[0])?);
    }
    for seed in 0..5 * super::program_count() {
        println!("seed {seed}");
        Family::new(seed, &mut common, &mut equipment, &streams)?.test()?;
    }
    Ok(())
}
