//! Which nodes of a graph come after which, and what they use.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use cuda_sys::{CUgraphNode, CUgraphNode_st};

use crate::driver::Handle;
use crate::error::{Error, Result};
use crate::memory::{Access, Captured, Shared};
use crate::module::Module;

#[derive(Debug)]
struct Step {
    raw: Handle<CUgraphNode_st>,
    branch: usize,
    /// For each branch, one more than the index of its last step that this one is or comes after.
    clock: Vec<usize>,
    uses: Vec<Captured>,
    _module: Option<Module>,
}

/// The steps that last used one allocation.
#[derive(Debug, Default)]
struct Users {
    writer: Option<usize>,
    readers: Vec<usize>,
}

#[derive(Debug)]
pub(super) struct Plan {
    pub id: u64,
    steps: Vec<Step>,
    pub branches: usize,
    /// By the allocations' identities. It serves only the capture.
    users: HashMap<usize, Users>,
    /// The strongest use of each allocation, as a step and a place among its uses, once worked out.
    summary: Option<Vec<(usize, usize)>>,
}

fn identity(used: &Captured) -> usize {
    Shared::as_ptr(&used.allocation) as usize
}

impl Plan {
    pub fn new() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self { id, steps: Vec::new(), branches: 1, users: HashMap::new(), summary: None }
    }

    fn precedes(&self, earlier: usize, later: usize) -> bool {
        self.steps[later].clock.get(self.steps[earlier].branch).is_some_and(|&end| end > earlier)
    }

    /// Adds a step after `tail` and after those that its uses conflict with. `create` gets those of
    /// them that no other implies.
    pub fn add(
        &mut self,
        (branch, tail): (usize, &[usize]),
        (uses, _module): (Vec<Captured>, Option<Module>),
        create: impl FnOnce(&[CUgraphNode]) -> Result<CUgraphNode>,
    ) -> Result<usize> {
        let mut before = tail.to_vec();
        for (used, users) in
            uses.iter().filter_map(|used| Some((used, self.users.get(&identity(used))?)))
        {
            before.extend(users.writer);
            before.extend(users.readers.iter().filter(|_| used.access == Access::Write));
        }
        before.sort_unstable();
        let mut direct: Vec<usize> = Vec::new();
        for &step in before.iter().rev() {
            if !direct.iter().any(|&later| self.precedes(step, later)) {
                direct.push(step);
            }
        }
        let raw =
            Handle(create(&Vec::from_iter(direct.iter().map(|&step| self.steps[step].raw.0)))?);

        let (index, mut clock) = (self.steps.len(), vec![0; self.branches]);
        for &step in &direct {
            clock
                .iter_mut()
                .zip(&self.steps[step].clock)
                .for_each(|(ours, its)| *ours = *its.max(ours));
        }
        clock[branch] = index + 1;
        for used in &uses {
            let users = self.users.entry(identity(used)).or_default();
            match used.access {
                Access::Read => users.readers.push(index),
                _ => *users = Users { writer: Some(index), readers: Vec::new() },
            }
        }
        self.steps.push(Step { raw, branch, clock, uses, _module });
        Ok(index)
    }

    fn has_same_uses(&self, index: usize, uses: &[Captured]) -> bool {
        let key = |used: &Captured| (identity(used), used.access);
        self.steps[index].uses.iter().map(key).eq(uses.iter().map(key))
    }

    /// Gives a step's node, unless these uses would make it race with another step.
    pub fn check_change(&self, index: usize, uses: &[Captured]) -> Result<CUgraphNode> {
        let clashes = |its: &Captured| {
            uses.iter().any(|ours| {
                identity(ours) == identity(its)
                    && [ours.access, its.access].contains(&Access::Write)
            })
        };
        let races = |(other, step): (usize, &Step)| {
            !self.precedes(other.min(index), other.max(index)) && step.uses.iter().any(clashes)
        };
        if self.branches > 1
            && !self.has_same_uses(index, uses)
            && self.steps.iter().enumerate().any(races)
        {
            return Err(Error::in_use("another branch of the graph uses it at the same time"));
        }
        Ok(self.steps[index].raw.0)
    }

    /// The old buffers' own records know of the replays that are queued, and so outlast those.
    pub fn change(&mut self, index: usize, uses: Vec<Captured>) {
        if !self.has_same_uses(index, &uses) {
            // Dropping the old ones can run a user's code, and unwind, so that comes last.
            self.summary = None;
            self.steps[index].uses = uses;
        }
    }

    /// One use for each allocation: a write if any step writes it.
    pub fn uses(&mut self) -> impl Iterator<Item = &Captured> {
        let steps = &self.steps;
        let summary = self.summary.get_or_insert_with(|| {
            let places = steps
                .iter()
                .enumerate()
                .flat_map(|(at, step)| (0..step.uses.len()).map(move |n| (at, n)));
            let mut places: Vec<_> = places.collect();
            places.sort_by_key(|&(at, n)| {
                (identity(&steps[at].uses[n]), steps[at].uses[n].access == Access::Read)
            });
            places.dedup_by_key(|&mut (at, n)| identity(&steps[at].uses[n]));
            places
        });
        summary.iter().map(move |&(at, n)| &steps[at].uses[n])
    }
}
