//! Records a loan. The recording's stream is in the driver's capture for the length of the loan.
//!
//! A capture has one of two targets, and each has a drawback on driver 580:
//!
//! - **A new graph,** which becomes a child. A child can hold no allocation and no conditional
//!   node, and has no programmatic edge to its neighbours. If the first such loan's graph has
//!   either kind of node, it becomes the root instead, and the work before it becomes its child.
//! - **The graph that is being built.** Such a capture takes time for each node that the graph has,
//!   and destroys the graph if it fails. All captures into one graph have the same id, which
//!   misleads a library that keeps state for each capture, as NCCL does.
//!
//! So a capture is in place only for a replayable loan in a small graph, and for any other loan
//! where the graph could not become a child. A fallible loan always has a new graph.

mod insert;

use std::sync::Arc;
use std::thread::{self, ThreadId};

use cuda_sys::*;

use super::branch::Branch;
use super::draft::PARTLY_REFUSED;
use super::raw::RawGraph;
use super::recording::{State, open};
use super::scope::Scope;
use crate::compat;
use crate::driver::Handle;
use crate::error::{Code, Error, Result};
use crate::failure::{FailureSource, capture_input_check};
use crate::tracking::{ReplayTerms, Uses};

const EMPTY_LOAN: &str = "a loan queued nothing on the recording's stream. Bind the library to \
    that stream's `as_raw()` inside the loan: on any other stream, its calls run at once";

/// A capture into a graph of this many nodes takes about 70 µs.
const SMALL_GRAPH: usize = 4096;

/// The capture of a loan. Work that is submitted inside the loan joins it, other loans too.
pub(super) struct OpenCapture {
    pub branch: usize,
    /// The thread of each replayable loan in it. Such a loan covers all that its thread submits
    /// inside it, and nothing of another thread's.
    pub vouching_threads: Vec<ThreadId>,
    /// For a capture in place: the nodes that it began after.
    began_after: Option<Vec<Handle<CUgraphNode_st>>>,
    /// How many loans are in it. The last to leave ends it.
    loans: usize,
    /// How many input checks we have put in it.
    input_checks: usize,
}

/// What a capture that has ended has made.
enum Outcome {
    /// The last nodes of a capture in place, and those that it began after.
    InPlace {
        ends: Vec<CUgraphNode>,
        before: Vec<CUgraphNode>,
    },
    NewGraph(RawGraph),
}

/// A loan's source if it can fail, and its terms if it is replayable.
type Terms<'a> = (Option<&'a FailureSource>, Option<&'a ReplayTerms>);

impl OpenCapture {
    pub fn is_in_place(&self) -> bool {
        self.began_after.is_some()
    }
}

impl Branch {
    /// The context must be current.
    pub(super) fn record_loan(
        &self,
        terms: Terms<'_>,
        queue: &mut dyn FnMut(),
        uses: &Uses<'_>,
    ) -> Result<()> {
        let _no_context_waits = self.recording.context.raw().captures.begin();
        let mut state = self.recording.state.lock();
        let is_outermost = state.capture.is_none();
        self.enter_capture(&mut state, &terms, uses)?;
        let prepared = self.prepare_loan(&mut state, &terms, uses);
        drop(state);
        if prepared.is_ok() {
            queue();
        }

        let mut state = self.recording.state.lock();
        if let (Some(_), Some(capture)) = (terms.1, &mut state.capture) {
            let threads = &mut capture.vouching_threads;
            let ours = threads.iter().position(|&thread| thread == thread::current().id());
            threads.swap_remove(ours.expect("`prepare_loan` has added it"));
        }
        let left = self.leave_capture(&mut state);
        let lends_memory = uses.iter().flatten().any(|used| used.region.len > 0);
        match prepared.and(left) {
            Ok(Some(0)) if is_outermost && lends_memory => {
                state.draft()?.refusal.get_or_insert(EMPTY_LOAN);
            }
            Ok(_) => {}
            Err(error) => {
                // Calls inside the loan have reported success, so without them the graph is wrong.
                if let Some(draft) = &mut state.draft {
                    draft.refusal.get_or_insert(PARTLY_REFUSED);
                }
                return Err(error);
            }
        }
        let draft = state.draft()?;
        if let (None, replayable) = terms {
            let step = draft.failures.add(uses);
            if replayable.is_some() {
                draft.lengths.set(step, uses);
            }
        }
        Ok(())
    }

    /// Begins a capture, or joins the one that is open.
    fn enter_capture(&self, state: &mut State, terms: &Terms<'_>, uses: &Uses<'_>) -> Result<()> {
        let (source, replayable) = terms;
        if source.is_some() && state.draft()?.scopes.is_in_body() {
            let what = "inside a loop or a condition, a loan that can fail, such as a collective,";
            return Err(Error::NotRecordable { what, remedy: "Test the flag on the host instead" });
        }
        let mut needs = state.hold(self.index, uses)?;
        let is_replayable = replayable.is_some() || state.is_in_replayable_loan();
        // Mutant: skip.
        needs.is_barrier |= source.is_some() || !is_replayable;
        let draft = open(&mut state.draft)?;
        if let (Some(capture), Some(outer)) = (&mut state.capture, draft.scopes.loan()) {
            outer.include(needs);
            capture.loans += 1;
            return Ok(());
        }

        let stream = self.recording.capture_stream.handle();
        let scope = draft.scopes.building();
        let mut began_after = None;
        if is_captured_in_place(scope, terms) {
            let dependencies = scope.plan.place(self.index, &needs).dependencies;
            // Work inside the loan can give it another place, but these edges stay.
            for &node in &dependencies {
                needs.after.merge(&scope.plan.only(node));
            }
            let after = scope.ends(&dependencies);
            // SAFETY: the stream and the graph are ours. Until the capture ends, the graph gets
            // nodes only through it.
            unsafe { compat::begin_capture_to(stream, scope.graph.0, &after) }?;
            began_after = Some(Vec::from_iter(after.into_iter().map(Handle)));
        } else {
            // SAFETY: the stream is ours. This mode forbids nothing on other streams.
            unsafe { call!(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED)) }?;
        }
        draft.scopes.begin_loan(needs);
        state.capture = Some(OpenCapture {
            branch: self.index,
            vouching_threads: Vec::new(),
            began_after,
            loans: 1,
            input_checks: 0,
        });
        Ok(())
    }

    /// Does what comes between entering the capture and running the loan's closure.
    fn prepare_loan(&self, state: &mut State, terms: &Terms<'_>, uses: &Uses<'_>) -> Result<()> {
        let (source, replayable) = terms;
        if let (Some(_), Some(capture)) = (replayable, &mut state.capture) {
            capture.vouching_threads.push(thread::current().id());
        }
        let is_replayable = state.is_in_replayable_loan();
        let draft = state.draft()?;
        if !is_replayable {
            draft.unchecked = Some("a loan that is not `Replayable`");
        }
        if let Some(replayable) = replayable {
            let address = Arc::as_ptr(&replayable.owner).addr();
            draft.owners.entry(address).or_insert_with(|| replayable.owner.clone());
            draft.scopes.note(replayable.values);
        }
        let Some(source) = source else { return Ok(()) };
        let needs_input_check = draft.failures.needs_input_check(source);
        // As in a run, a fallible loan gets its number before the loans inside it.
        let step = draft.failures.add(uses);
        draft.failures.mark_fallible_loan(step, source);
        if replayable.is_some() {
            draft.lengths.set(step, uses);
        }
        // Mutant: skip.
        if needs_input_check {
            // SAFETY: the stream is being captured, and its context is current.
            unsafe { capture_input_check(self.recording.capture_stream.handle()) }?;
            state.capture.as_mut().expect("the loan has entered it").input_checks += 1;
        }
        Ok(())
    }

    /// Leaves the capture. The last loan to do so adds it to the graph, and gets the number of
    /// nodes that user code has put in it.
    fn leave_capture(&self, state: &mut State) -> Result<Option<usize>> {
        if let Some(capture) = &mut state.capture {
            capture.loans -= 1;
        }
        let Some(capture) = state.capture.take_if(|capture| capture.loans == 0) else {
            return Ok(None);
        };
        let outcome = self.end_capture(&capture);
        let draft = state.draft()?;
        let (scope, needs) = draft.scopes.end_loan();
        if outcome.is_err() && capture.is_in_place() {
            draft.abandon();
        }
        let mut end = needs.after;
        let (node, count) = match outcome? {
            Outcome::InPlace { ends, before } => self.add_in_place(draft, needs, &ends, &before)?,
            Outcome::NewGraph(graph) => self.add_graph(state, needs, graph)?,
        };

        let scopes = &mut open(&mut state.draft)?.scopes;
        if let Some(node) = node {
            end = scopes.building().plan.only(node);
        }
        // Mutant: `scopes.set_end(scope, Default::default())`.
        scopes.set_end(scope, end);
        for buffer in state.temporaries.made_in(scope) {
            // Mutant: skip.
            scopes.carry_out_of(scope, buffer);
        }
        Ok(Some(count.saturating_sub(capture.input_checks)))
    }

    fn end_capture(&self, capture: &OpenCapture) -> Result<Outcome> {
        let stream = self.recording.capture_stream.handle();
        // SAFETY: the stream is ours and in a capture.
        let end = || unsafe { get!(cuStreamEndCapture(stream, _)) }.map_err(explain_capture);
        let Some(before) = &capture.began_after else {
            // SAFETY: the graph of a capture that has ended is ours alone.
            return Ok(Outcome::NewGraph(unsafe {
                RawGraph::own(&self.recording.context, end()?)
            }));
        };
        // SAFETY: the stream is ours, and no loan is queuing work on it.
        let ends = unsafe { compat::capture_ends(stream) };
        end()?;
        Ok(Outcome::InPlace { ends: ends?, before: before.iter().map(Handle::get).collect() })
    }
}

fn is_captured_in_place(scope: &Scope, (source, replayable): &Terms<'_>) -> bool {
    let is_preferred = match replayable {
        Some(_) => scope.contents.nodes < SMALL_GRAPH,
        None => scope.body.is_some() || !scope.contents.can_be_child(),
    };
    is_preferred && source.is_none() && compat::has_edge_data()
}

fn explain_capture(error: Error) -> Error {
    let (what, remedy) = match error.code() {
        Some(Code::STREAM_CAPTURE_INVALIDATED) => (
            "a call that was made meanwhile, on this or another thread,",
            "A loan must not wait for its stream, and no other library for the whole context",
        ),
        Some(Code::STREAM_CAPTURE_UNJOINED) => (
            "a loan's work on another stream, which the lent stream has not waited for,",
            "Make the lent stream wait for an event of that stream before the loan ends",
        ),
        _ => return error,
    };
    Error::NotRecordable { what, remedy }
}
