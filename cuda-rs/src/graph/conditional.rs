//! Records a loop or a condition as a conditional node.
//!
//! A kernel of ours in front of the node sets its condition from the flag, and for a loop another
//! at the end of the body. The closure's first call fills the node's body. Its second call fills a
//! graph that is thrown away, and only gives a [`Fingerprint`] to compare.

use std::ffi::c_void;
use std::mem::offset_of;
use std::sync::Arc;
use std::thread::{self, ThreadId};

use cuda_ptx::check::{Header, Record};
use cuda_sys::{CUfunction, CUgraph, CUgraphNode};

use super::branch::Branch;
use super::draft::{Draft, PARTLY_REFUSED};
use super::failures::Mark;
use super::fingerprint::{Call, Fingerprint};
use super::plan::Needs;
use super::raw::RawGraph;
use super::recording::{State, open};
use super::scope::{DriverNodes, NodeKind, NodePosition};
use crate::compat::{self, ConditionalType};
use crate::driver::Handle;
use crate::error::{Error, Result};
use crate::launch::{Describe, KernelCall, LaunchConfig, ViolationRecords};
use crate::memory::{DeviceBuffer, Memory, Slice};
use crate::tracking::Access;

/// A conditional node that is being recorded. Dropping it before the end of the second call fails
/// the recording.
pub(super) struct Conditional<'a> {
    branch: &'a Branch,
    test: Test,
    /// For a loop: the count of its rounds, and the word that points to the violation records.
    rounds: Option<(DeviceBuffer<u32>, Arc<ViolationRecords>)>,
    body: CUgraph,
    /// The first test and the conditional node, and what that test needs, until the plan has them.
    unplanned: Option<(DriverNodes, Needs)>,
    /// The call that is under way, and the steps before it.
    call: Option<(Call, Mark)>,
    first_fingerprint: u64,
    /// Whether it is no loop, or one whose body may write the flag.
    can_end: bool,
    outer_thread: Option<ThreadId>,
    is_complete: bool,
}

/// The kernel in `condition.ptx`, and the handle whose condition it sets.
#[derive(Clone, Copy)]
struct Test {
    kernel: CUfunction,
    handle: u64,
    /// The address of a loop's count of rounds, or 0.
    rounds: u64,
}

impl Test {
    /// `record` is the word that points to the records and the offset of the loop's, or zeros.
    ///
    /// # Safety
    ///
    /// The graph holds the flag, the count and the records, and has the handle's node.
    unsafe fn add_node(
        self,
        at: NodePosition<'_>,
        flag: Slice<'_, u8>,
        record: (u64, u64),
    ) -> Result<CUgraphNode> {
        let has_violation = offset_of!(Header, has_violation) as u64;
        let published = record.1 + Record::PUBLISHED_OFFSET as u64;
        let size = flag.len() as u64;
        let arguments =
            [self.handle, flag.address(), size, self.rounds, record.0, has_violation, published];
        let values = arguments.each_ref().map(|value| &raw const *value as *mut c_void);
        let config = LaunchConfig::new(1, 1);
        // SAFETY: these are the kernel's parameters, and the caller vouches for the memory.
        unsafe { KernelCall::new(self.kernel, &config, &values).add_node(at) }
    }
}

impl<'a> Conditional<'a> {
    /// Adds the node, with an empty body and no edges yet.
    pub fn begin(branch: &'a Branch, kind: ConditionalType, flag: Slice<'_, u8>) -> Result<Self> {
        branch.check_recording_thread()?;
        compat::require_conditionals()?;
        refuse_loan(&branch.recording.state.lock())?;
        let context = &branch.recording.context;
        let _current = context.enter()?;
        let ptx = concat!(include_str!("condition.ptx"), "\0");
        let kernel = context.resources().condition_kernel.load(context, ptx, c"test_flag")?;
        let mut rounds = None;
        if kind == ConditionalType::While {
            rounds = Some((branch.allocate(None, 1)?.0, branch.records_pointer()?));
        }

        let mut state = branch.recording.state.lock();
        refuse_loan(&state)?;
        let count = rounds.as_ref().map(|(count, _): &(DeviceBuffer<u32>, _)| count.as_slice().0);
        let uses = [flag.0.used(Access::Read), count.and_then(|count| count.used(Access::Write))];
        let needs = state.hold(branch.index, &uses)?;
        let test = Test { kernel, handle: 0, rounds: count.map_or(0, |count| count.address) };
        let draft = state.draft()?;
        let added = add_nodes(draft, kind, test, flag);
        let (test, nodes, body) = added.inspect_err(|_| draft.refusal = Some(PARTLY_REFUSED))?;
        draft.scopes.note(kind as u8);
        draft.failures.begin_conditional(&uses[..1]);
        Ok(Self {
            branch,
            test,
            rounds,
            body,
            unplanned: Some((nodes, needs)),
            call: None,
            first_fingerprint: 0,
            can_end: false,
            outer_thread: state.body_thread.replace(thread::current().id()),
            is_complete: false,
        })
    }

    /// Prepares for the closure's next call, or returns `false` if the node is complete.
    pub fn begin_call(&mut self) -> Result<bool> {
        let mut state = self.branch.recording.state.lock();
        let draft = state.draft()?;
        let call = if self.unplanned.is_some() { Call::First } else { Call::Second };
        // Inside another closure's second call, this closure has been compared already.
        if self.is_complete || (call == Call::Second && draft.graphs.len() > 1) {
            self.is_complete = true;
            draft.failures.end_conditional();
            return Ok(false);
        }
        let mut graph = self.body;
        if call == Call::Second {
            let scratch = RawGraph::new(&draft.context)?;
            graph = scratch.handle();
            draft.graphs.push(scratch);
        }
        draft.scopes.begin_body(graph, Fingerprint::new(call));
        self.call = Some((call, draft.failures.mark()));
        Ok(true)
    }

    /// `flag` is the flag after the call.
    pub fn end_call(&mut self, flag: Slice<'_, u8>) -> Result<()> {
        let _current = self.branch.recording.context.enter()?;
        let mut state = self.branch.recording.state.lock();
        let (call, mark) = self.call.expect("the call has begun");
        let needs = state.hold(self.branch.index, &[flag.0.used(Access::Read)])?;
        let State { draft, temporaries, .. } = &mut *state;
        let draft = open(draft)?;
        if temporaries.has_survivors(&mut draft.scopes) {
            let what = "a buffer that is made in a loop or a condition, and outlives it,";
            return Err(Error::NotRecordable { what, remedy: "Make it before, and write to it" });
        }
        match call {
            Call::First => self.end_first_call(draft, (flag, needs), mark),
            Call::Second => self.end_second_call(draft, mark),
        }
    }

    fn end_first_call(
        &mut self,
        draft: &mut Draft,
        (flag, needs): (Slice<'_, u8>, Needs),
        start: Mark,
    ) -> Result<()> {
        let branch = self.branch.index;
        let mut record = (0, 0);
        if let Some((_, pointer)) = &self.rounds {
            let step = draft.failures.end_loop(start, &[flag.0.used(Access::Read)]);
            let describe: Arc<Describe> = Arc::new(|_: &_| Error::LoopStopped {});
            let place = draft.failures.mark_checked_launch(step, &describe, pointer);
            record = (place.pointer, place.offset);
        }
        // Drivers before CUDA 12.8 are reported to hang on an empty body.
        if self.rounds.is_some() || draft.scopes.building().contents.nodes == 0 {
            // SAFETY: the graph holds the flag, the count and the records.
            let create = |at: NodePosition<'_>| unsafe { self.test.add_node(at, flag, record) };
            draft.add_node(branch, needs, NodeKind::Kernel, create)?;
        }

        let body = draft.scopes.end_body();
        self.call = None;
        self.first_fingerprint = body.fingerprint.finish();
        let writes_flag =
            body.needs.uses.contains(&(flag.0.allocation.tracker.id(), Access::Write));
        self.can_end = self.rounds.is_none() || writes_flag || body.needs.is_barrier;
        let (nodes, mut needs) = self.unplanned.take().expect("there is one first call");
        needs.uses.extend(body.needs.uses);
        draft.scopes.building().add_alone(branch, needs, nodes, &[])?;
        Ok(())
    }

    fn end_second_call(&mut self, draft: &mut Draft, start: Mark) -> Result<()> {
        let body = draft.scopes.end_body();
        self.call = None;
        draft.graphs.pop();
        draft.lengths.truncate(start.steps);
        draft.failures.truncate(start);
        if body.fingerprint.finish() != self.first_fingerprint {
            let what = "a loop or a condition whose closure queues different work at each call";
            let remedy = "The device repeats the work of one call. Keep counters in buffers. In \
                          place of swapping two buffers, copy, or do two steps in each round";
            return Err(Error::NotRecordable { what, remedy });
        }
        let what = "a loop whose closure does not write its flag";
        let remedy = "It would never end. Give the flag to a kernel mutably";
        require!(self.can_end, Error::NotRecordable { what, remedy });
        self.is_complete = true;
        Ok(())
    }
}

impl Drop for Conditional<'_> {
    fn drop(&mut self) {
        let mut state = self.branch.recording.state.lock();
        state.body_thread = self.outer_thread;
        let Some(draft) = &mut state.draft else { return };
        if self.call.is_some() {
            draft.scopes.end_body();
        }
        if !self.is_complete {
            draft.refusal.get_or_insert(PARTLY_REFUSED);
        }
    }
}

fn refuse_loan(state: &State) -> Result<()> {
    let what = "a loop or a condition during a loan";
    require!(
        state.capture.is_none(),
        Error::NotRecordable { what, remedy: "Move it out of the loan" }
    );
    Ok(())
}

/// Adds the first test and the conditional node after it. Returns the test with its new handle,
/// those two nodes, and the body. The context must be current.
fn add_nodes(
    draft: &mut Draft,
    kind: ConditionalType,
    mut test: Test,
    flag: Slice<'_, u8>,
) -> Result<(Test, DriverNodes, CUgraph)> {
    let context = draft.context.handle();
    let scope = draft.scopes.building();
    let graph = scope.graph.0;
    // SAFETY: the graph is alive and ours alone, and holds the flag and the count.
    let (first, (last, body)) = unsafe {
        test.handle = compat::create_condition(graph, context)?;
        let first = test.add_node(NodePosition { graph, after: &[], context }, flag, (0, 0))?;
        (first, compat::add_conditional(graph, context, first, (kind, test.handle))?)
    };
    scope.contents.nodes += 2;
    scope.contents.has_conditionals = true;
    let nodes =
        DriverNodes { first: vec![Handle(first)], last: Handle(last), ends_in_kernel: false };
    Ok((test, nodes, body))
}
