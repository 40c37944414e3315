//! Queues a program on a stream, which may be a recording's.

use std::sync::Arc;

use cuda_rs::*;

use super::equipment::{Common, Equipment, Mix, Storage};
use super::program::{
    Conditional, Formula, Kind, Launch, Launcher, Op, UNSEEN_LEN, Unseen, Window,
};
use crate::common::{ONE, foreign_copy};

struct Queuer<'a> {
    common: &'a Common,
    equipment: &'a mut Equipment,
    /// The node of each updatable launch, if the stream is a recording's.
    nodes: Vec<Node<Mix>>,
    /// The stream of an updatable launch whose node has not been asked for. That is put off, so
    /// that the work recorded meanwhile needs new edges.
    unasked: Option<Stream>,
}

/// Returns the nodes of the updatable launches, if the stream is a recording's.
pub fn queue(
    stream: &Stream,
    program: &[Op],
    common: &Common,
    equipment: &mut Equipment,
) -> Result<Vec<Node<Mix>>> {
    let mut queuer = Queuer { common, equipment, nodes: Vec::new(), unasked: None };
    queuer.list(stream, program, None)?;
    queuer.ask_for_node()?;
    Ok(queuer.nodes)
}

/// Gives a recorded launch the buffers that `launch` names.
pub fn update(
    graph: &mut Graph,
    node: &Node<Mix>,
    launch: &Launch,
    common: &Common,
    equipment: &mut Equipment,
) -> Result<()> {
    let mut queuer = Queuer { common, equipment, nodes: Vec::new(), unasked: None };
    queuer.writing(&launch.to, |queuer, to| {
        let from = queuer.part(&launch.from)?;
        let [from_len, to_len] = lens(launch);
        let args = (&from, from_len, to, to_len, launch.salt, launch.mask, &common.zero);
        graph.update(node, LaunchConfig::new(1, to_len + 1), args)
    })
}

fn lens(launch: &Launch) -> [u32; 2] {
    [&launch.from, &launch.to].map(|window| window.range.len() as u32)
}

impl Queuer<'_> {
    /// `flag` is that of the loop whose body this is.
    fn list(
        &mut self,
        stream: &Stream,
        ops: &[Op],
        mut flag: Option<&mut SliceMut<'_, u32>>,
    ) -> Result<()> {
        let mut lanes = vec![stream.clone()];
        for Op { lane, kind } in ops {
            let stream = &lanes[*lane].clone();
            match kind {
                Kind::Fork => lanes.push(stream.fork()?),
                Kind::WaitFor { lane } => stream.wait_for(&lanes[*lane].record()?)?,
                Kind::Alloc { slot, used } => {
                    let buffer = Storage::Device(stream.alloc_unspecified(used.end)?);
                    self.equipment.buffers.insert(*slot, buffer);
                }
                Kind::Drop { slot } => drop(self.equipment.buffers.remove(slot)),
                Kind::Fill { to, value } => self.writing(to, |_, to| stream.fill(to, *value))?,
                Kind::Copy { from, to } => {
                    self.writing(to, |queuer, to| stream.copy(&queuer.part(from)?, to))?
                }
                Kind::Launch(launch) => {
                    self.writing(&launch.to, |queuer, to| queuer.launch(stream, launch, to))?
                }
                Kind::Unseen { how, to } => {
                    self.writing(to, |queuer, to| queuer.unseen(stream, *how, to))?
                }
                Kind::Loan { is_replayable, from, to, nested } => {
                    self.writing(to, |queuer, to| {
                        queuer.writing(from, |queuer, from| {
                            queuer.loan(stream, *is_replayable, (from, to), nested)
                        })
                    })?
                }
                Kind::If(Conditional { flag, body_lane, body }) => {
                    self.writing(flag, |queuer, flag| {
                        stream.run_if(&*flag, |_| queuer.list(&lanes[*body_lane], body, None))
                    })?
                }
                Kind::While(Conditional { flag, body_lane, body }) => {
                    self.writing(flag, |queuer, flag| {
                        let first = &lanes[*body_lane];
                        stream.repeat_while(flag, |_, flag| queuer.list(first, body, Some(flag)))
                    })?
                }
                Kind::Tick { witness } => {
                    let flag = flag.take().unwrap();
                    let args = (flag, &self.part(witness)?, !self.common.fuel.address());
                    // SAFETY: the kernel writes the flag's one element, and the fuel atomically.
                    unsafe { stream.launch(&self.common.tick, ONE(), args) }?;
                }
            }
        }
        Ok(())
    }

    fn part(&self, window: &Window) -> Result<Slice<'_, u32>> {
        self.equipment.buffers[&window.slot].part(window)
    }

    /// Borrows one buffer exclusively, while `work` may use the others.
    fn writing(
        &mut self,
        window: &Window,
        work: impl FnOnce(&mut Self, &mut SliceMut<'_, u32>) -> Result<()>,
    ) -> Result<()> {
        let mut buffer = self.equipment.buffers.remove(&window.slot).unwrap();
        let result = work(self, &mut buffer.part_mut(window)?);
        self.equipment.buffers.insert(window.slot, buffer);
        result
    }

    fn launch(
        &mut self,
        stream: &Stream,
        launch: &Launch,
        to: &mut SliceMut<'_, u32>,
    ) -> Result<()> {
        let Launch { launcher, formula, salt, mask, .. } = *launch;
        if launcher == Launcher::Updatable && stream.is_recording()? {
            self.ask_for_node()?;
            self.unasked = Some(stream.clone());
        }
        let common = self.common;
        let mix = if launcher == Launcher::Updatable { &common.updatable } else { &common.mix };
        let from = self.part(&launch.from)?;
        let [from_len, to_len] = lens(launch);
        let extra =
            if launcher == Launcher::Failing { &self.equipment.overrun } else { &common.zero };
        let args = (&from, from_len, to, to_len, salt, mask, extra);
        let config = LaunchConfig::new(1, to_len + 1);
        let is_checked = matches!(launcher, Launcher::Checked | Launcher::Failing);
        match formula {
            Formula::Derive if is_checked => stream.run(&common.checked_derive, config, args)?,
            Formula::Mix if is_checked => stream.run(&common.checked_mix, config, args)?,
            // SAFETY: with an `extra` of 0, the kernel keeps to the lengths that it is given.
            Formula::Derive => unsafe { stream.launch(&common.derive, config, args) }?,
            // SAFETY: as above.
            Formula::Mix => unsafe { stream.launch(mix, config, args) }?,
        }
        Ok(())
    }

    fn ask_for_node(&mut self) -> Result<()> {
        if let Some(stream) = self.unasked.take() {
            self.nodes.push(stream.last_node(&self.common.updatable)?);
        }
        Ok(())
    }

    fn unseen(&self, stream: &Stream, how: Unseen, to: &mut SliceMut<'_, u32>) -> Result<()> {
        let Self { common, equipment, .. } = self;
        let exposed = equipment.exposed_address;
        let (kernel, address) = match how {
            Unseen::WithVariable => (&equipment.variable_exchange, exposed),
            Unseen::Printing => (&common.printing_exchange, exposed),
            Unseen::Cooperative | Unseen::InLoan | Unseen::RawAddress => {
                (&common.exchange, exposed)
            }
            Unseen::Peek => (&common.peek, equipment.variable_address),
            Unseen::Ticket => (&common.exchange, common.tickets.address()),
        };
        let address = if how == Unseen::RawAddress { address } else { !address };
        let config = LaunchConfig::new(1, UNSEEN_LEN as u32);
        let config = if how == Unseen::Cooperative { config.cooperative() } else { config };
        // SAFETY: both buffers have `UNSEEN_LEN` elements, and the program orders their accesses.
        let mut launch = || unsafe { stream.launch(kernel, config, (&mut *to, address)) };
        if how == Unseen::InLoan { stream.lend((), |()| launch())? } else { launch() }
    }

    fn loan(
        &mut self,
        stream: &Stream,
        is_replayable: bool,
        memory: (&SliceMut<'_, u32>, &mut SliceMut<'_, u32>),
        nested: &[Op],
    ) -> Result<()> {
        let len = memory.0.len();
        let work = |(from, to)| {
            foreign_copy(stream.as_raw(), from, to, len);
            self.list(stream, nested, None)
        };
        if !is_replayable {
            return stream.lend(memory, work)?;
        }
        let owner = Arc::new(());
        // SAFETY: the copy touches only what it is lent, and needs nothing to stay alive.
        stream.lend(unsafe { Replayable::new(memory, &owner) }, work)?
    }
}
