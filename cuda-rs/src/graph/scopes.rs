//! The scopes that are open in a recording, and the order of the nodes that reuse a temporary's
//! memory across them.
//!
//! Work goes into the innermost scope: a loan, or else a body, or else the root. A loan or a body
//! that has ended is a single node of the scope around it. A body's node runs alone, so the work in
//! a body needs no edge to or from the work outside it.

use std::collections::BTreeMap;
use std::hash::Hash;

use cuda_sys::CUgraph;

use super::clock::Clock;
use super::fingerprint::Fingerprint;
use super::plan::{Delay, Needs};
use super::scope::{Body, Scope};

/// Some nodes of one scope. A loan has no nodes of its own, so its set is empty and stands for all
/// its work so far. The default is no work at all.
#[derive(Clone, Copy, Default)]
pub(super) struct ScopedNodes {
    scope: usize,
    nodes: Clock,
}

pub(super) struct Scopes {
    /// The root, and then each body that is being recorded.
    open: Vec<Scope>,
    /// The id of the loan that is being recorded, and what its node will need.
    loan: Option<(usize, Needs)>,
    /// For each loan that has ended: the nodes after which its work has ended.
    ended: BTreeMap<usize, ScopedNodes>,
    next_id: usize,
}

impl Scopes {
    pub fn new(root: CUgraph) -> Self {
        let open = vec![Scope::new(0, root, None)];
        Self { open, loan: None, ended: BTreeMap::new(), next_id: 1 }
    }

    pub fn root(&mut self) -> &mut Scope {
        &mut self.open[0]
    }

    /// The innermost body, or the root.
    pub fn building(&mut self) -> &mut Scope {
        self.open.last_mut().expect("the root stays")
    }

    pub fn is_in_body(&self) -> bool {
        self.open.len() > 1
    }

    /// The id of the scope that work goes into.
    pub fn innermost(&self) -> usize {
        self.loan.as_ref().map_or(self.open[self.open.len() - 1].id, |(id, _)| *id)
    }

    fn new_id(&mut self) -> usize {
        self.next_id += 1;
        self.next_id - 1
    }

    pub fn begin_body(&mut self, graph: CUgraph, fingerprint: Fingerprint) {
        let id = self.new_id();
        let body = Body { needs: Needs::default(), fingerprint };
        self.open.push(Scope::new(id, graph, Some(body)));
    }

    /// Ends the innermost body, and returns what it has gathered.
    pub fn end_body(&mut self) -> Body {
        let scope = self.open.pop().expect("the root stays");
        scope.body.expect("a body has begun")
    }

    pub fn begin_loan(&mut self, needs: Needs) {
        self.loan = Some((self.new_id(), needs));
    }

    /// What the open loan needs so far.
    pub fn loan(&mut self) -> Option<&mut Needs> {
        self.loan.as_mut().map(|(_, needs)| needs)
    }

    pub fn end_loan(&mut self) -> (usize, Needs) {
        self.loan.take().expect("a loan has begun")
    }

    /// Says after which nodes of the innermost scope the work of a loan that has just ended is
    /// over.
    pub fn set_end(&mut self, loan: usize, nodes: Clock) {
        let end = ScopedNodes { scope: self.innermost(), nodes };
        self.ended.insert(loan, end);
    }

    /// The fingerprints that the next work counts in.
    pub fn fingerprints(&mut self) -> impl Iterator<Item = &mut Fingerprint> {
        // The second call of a closure is no part of the work around it.
        let is_second_call = |scope: &Scope| {
            scope.body.as_ref().is_some_and(|body| body.fingerprint.is_of_second_call())
        };
        let first = self.open.iter().position(is_second_call).unwrap_or(0);
        let bodies = self.open[first..].iter_mut().filter_map(|scope| scope.body.as_mut());
        bodies.map(|body| &mut body.fingerprint)
    }

    /// Counts a detail of the next work in the fingerprints.
    pub fn note(&mut self, detail: impl Hash) {
        for fingerprint in self.fingerprints() {
            fingerprint.note(&detail);
        }
    }

    /// The nodes that a later use of a dropped temporary's memory must follow. The temporary was
    /// made within the innermost scope.
    pub fn users_of(&mut self, buffer: usize) -> ScopedNodes {
        let is_in_loan = self.loan.is_some();
        let nodes =
            if is_in_loan { Clock::default() } else { self.building().plan.users_of(buffer) };
        ScopedNodes { scope: self.innermost(), nodes }
    }

    /// The nodes of the innermost body or the root that the next work must follow in order to
    /// follow `users`. It follows an open loan's work, and the work outside its body, by itself.
    fn resolve<'a>(&'a self, users: &'a ScopedNodes) -> &'a Clock {
        let users = self.ended.get(&users.scope).unwrap_or(users);
        let scope = &self.open[self.open.len() - 1];
        if users.scope == scope.id { &users.nodes } else { &scope.last_alone }
    }

    /// Makes the nodes of a new temporary follow the earlier users of its memory.
    pub fn reuse_memory(&mut self, buffer: usize, users: &ScopedNodes) {
        let nodes = *self.resolve(users);
        let Some(loan) = self.loan() else {
            self.building().plan.reuse_memory(buffer, &nodes);
            return;
        };
        // Mutant: skip.
        loan.after.merge(&nodes);
    }

    /// Makes the later nodes of a temporary follow the loan in which it was made.
    pub fn carry_out_of(&mut self, loan: usize, buffer: usize) {
        self.reuse_memory(buffer, &ScopedNodes { scope: loan, nodes: Clock::default() });
    }

    /// What reusing memory would make a branch's next node wait for, by the memory's users.
    pub fn delays(&self, branch: usize) -> impl Fn(&ScopedNodes) -> Delay + '_ {
        let plan = &self.open[self.open.len() - 1].plan;
        let tail = plan.tail(branch);
        move |users| plan.delay(&tail, self.resolve(users))
    }
}
