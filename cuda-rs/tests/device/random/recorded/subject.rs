//! One program with its buffers and its model, which are compared after each run and replay.

use cuda_rs::*;
use fastrand::Rng;

use super::equipment::{Common, Equipment, Mix};
use super::model::Model;
use super::program::{Kind, Launcher, ORDINARY, Op, Slot, Window};
use super::queue::{queue, update};

pub struct Subject<'a> {
    pub program: Vec<Op>,
    pub model: Model,
    pub equipment: &'a mut Equipment,
    common: &'a Common,
    nodes: Vec<Node<Mix>>,
}

impl<'a> Subject<'a> {
    /// Gives the buffers random contents, which also makes them sound.
    pub fn new(
        program: Vec<Op>,
        common: &'a Common,
        equipment: &'a mut Equipment,
        stream: &Stream,
        random: &mut Rng,
    ) -> Result<Self> {
        let model = Model::random(random);
        for (&slot, buffer) in &mut equipment.buffers {
            stream.copy(&model.values[&slot], &mut buffer.part_mut(&Window::whole(slot))?)?;
        }
        stream.fill(&mut equipment.overrun, 0)?;
        Ok(Self { program, model, equipment, common, nodes: Vec::new() })
    }

    pub fn queue(&mut self, stream: &Stream) -> Result<()> {
        self.nodes = queue(stream, &self.program, self.common, self.equipment)?;
        Ok(())
    }

    /// Gives each updatable launch two other buffers. Only a fork can make the graph refuse them.
    pub fn update(&mut self, graph: &mut Graph, random: &mut Rng) -> Result<()> {
        let has_forks = self.program.iter().any(|op| matches!(op.kind, Kind::Fork));
        let launches = self.program.iter_mut().filter_map(|op| match &mut op.kind {
            Kind::Launch(launch) if launch.launcher == Launcher::Updatable => Some(launch),
            _ => None,
        });
        for (launch, node) in launches.zip(&self.nodes) {
            let mut slots = Vec::from_iter(ORDINARY);
            random.shuffle(&mut slots);
            let mut changed = launch.clone();
            changed.from = Window::whole(slots[0]);
            changed.to = Window::whole(slots[1]);
            match update(graph, node, &changed, self.common, self.equipment) {
                Ok(()) => *launch = changed,
                Err(Error::InUse { .. }) if has_forks => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Compares the buffers with the model, on the stream of the last run or replay. Some damaged
    /// buffers are cleared and compared too, and the others stay damaged for the next replay.
    pub fn check(&mut self, stream: &Stream, random: &mut Rng) -> Result<()> {
        let slots = Vec::from_iter(self.equipment.buffers.keys().copied());
        for slot in slots {
            let mut is_damaged = self.check_buffer(stream, slot)?;
            if is_damaged && random.bool() {
                let buffer = self.equipment.buffers.get_mut(&slot).unwrap();
                stream.clear_failure(&mut buffer.part_mut(&Window::whole(slot))?)?;
                self.model.note_damage(slot, false);
                is_damaged = self.check_buffer(stream, slot)?;
            }
            self.model.note_damage(slot, is_damaged);
        }
        Ok(())
    }

    /// Returns whether the buffer is damaged.
    fn check_buffer(&self, stream: &Stream, slot: Slot) -> Result<bool> {
        let Self { model, equipment, .. } = self;
        match stream.download(&equipment.buffers[&slot].part(&Window::whole(slot))?) {
            Ok(values) => {
                assert!(
                    !model.must_be_damaged.0.contains(&slot),
                    "damaged buffer {slot} gave `Ok`"
                );
                assert_eq!(values, model.values[&slot], "in buffer {slot}");
                Ok(false)
            }
            Err(Error::Violation { .. }) => {
                assert!(
                    model.may_be_damaged.0.contains(&slot),
                    "sound buffer {slot} gave a failure"
                );
                Ok(true)
            }
            Err(other) => Err(other),
        }
    }
}

impl Drop for Subject<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("a program of this seed:");
            print_list(&self.program, 1);
        }
    }
}

fn print_list(ops: &[Op], depth: usize) {
    for Op { lane, kind } in ops {
        let text = format!("{kind:?}");
        let (without_inner, _) = text.split_once('[').unwrap_or((&text, ""));
        println!("{}lane {lane}: {without_inner}", "    ".repeat(depth));
        print_list(kind.inner(), depth + 1);
    }
}
