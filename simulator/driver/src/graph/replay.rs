//! One launch of an executable graph, which runs the nodes one at a time.
//!
//! With a seed, unordered nodes run out of order, so that a missing edge gives a wrong result. The
//! first launch runs the newest nodes first. For later launches, and for later rounds of a loop,
//! the seed chooses among other orders.

use std::sync::Arc;

use cuda_sys::*;

use super::plan::Step;
use super::{Action, Conditional, ConditionalKind, Executable, Plan, order};
use crate::memory::MemoryView;
use crate::schedule::Outcome;
use crate::state::{self, Id};

pub struct Replay {
    plan: Arc<Plan>,
    /// `Some` if there is a seed.
    random: Option<fastrand::Rng>,
    /// Whether each part of the plan has run before, in this launch or an earlier one.
    has_run: Vec<bool>,
}

impl Replay {
    pub fn new(executable: &Executable, random: Option<fastrand::Rng>) -> Self {
        let has_run = vec![executable.launches > 0; executable.plan.parts.len()];
        Self { plan: executable.plan.clone(), random, has_run }
    }

    pub fn run(mut self, view: &MemoryView) -> Outcome {
        *view.conditions() = self.plan.conditions.clone();
        self.run_part(0, view)
    }

    fn run_graph(&mut self, graph: Id, view: &MemoryView) -> Outcome {
        self.run_part(self.plan.part_of[&graph], view)
    }

    fn run_part(&mut self, part: usize, view: &MemoryView) -> Outcome {
        let plan = self.plan.clone();
        let steps = &plan.parts[part];
        for index in self.choose_order(part, steps) {
            self.run_action(&steps[index].action, view)?;
        }
        Ok(())
    }

    fn choose_order(&mut self, part: usize, steps: &[Step]) -> Vec<usize> {
        let Some(random) = &mut self.random else { return order::oldest_first(steps) };
        if !std::mem::replace(&mut self.has_run[part], true) {
            return order::newest_first(steps);
        }
        if random.bool() { order::oldest_last(steps) } else { order::shuffled(steps, random) }
    }

    fn run_action(&mut self, action: &Action, view: &MemoryView) -> Outcome {
        match action {
            Action::Kernel(kernel) => {
                let seed = self.random.as_mut().map(|random| random.u64(..));
                kernel.run(seed, view)
            }
            Action::Copy(task) | Action::Fill(task) | Action::Host(task) => task(view),
            Action::Empty => Ok(()),
            Action::Child(child) => self.run_graph(*child, view),
            Action::Conditional(conditional) => self.run_conditional(conditional, view),
            Action::Allocate(address) => state::lock().back_graph_allocation(*address),
            Action::Free(address) => {
                state::lock().space.unback_graph_allocation(*address);
                Ok(())
            }
        }
    }

    fn run_conditional(&mut self, conditional: &Conditional, view: &MemoryView) -> Outcome {
        loop {
            let value = view.conditions()[&(conditional.handle.0 as u64)];
            let Some(value) = value else {
                let mistake = "a conditional node has read a condition that has no default value, \
                    and that no kernel of this launch has set";
                return Err((CUDA_ERROR_LAUNCH_FAILED, mistake.into()));
            };
            let Some(body) = conditional.body_for(value) else { return Ok(()) };
            self.run_graph(body, view)?;
            if conditional.kind != ConditionalKind::While {
                return Ok(());
            }
        }
    }
}
