//! Records a loan. The recording's stream is in the driver's capture for the length of the loan,
//! and what that captures becomes a child graph, which the driver flattens when it instantiates the
//! whole.

use cuda_sys::CU_STREAM_CAPTURE_MODE_RELAXED;

use super::branch::{Branch, State};
use super::draft::{NodePosition, PARTLY_REFUSED, nodes_of, own_graph};
use super::plan::NodeUses;
use crate::error::{Code, Error, Result};
use crate::failure::{FailureSource, capture_input_check};
use crate::tracking::Uses;

const EMPTY_LOAN: &str = "a loan queued nothing on the recording's stream. Bind the library to \
    that stream's `as_raw()` inside the loan: on any other stream, its calls run at once";

/// The capture of a loan. Work that is submitted inside the loan joins it, other loans too.
pub(super) struct OpenCapture {
    pub branch: usize,
    /// How many loans are in it. The last to leave ends it.
    loans: usize,
    pub uses: NodeUses,
    /// How many input checks we have put in it.
    input_checks: usize,
}

impl Branch {
    /// The context must be current.
    pub(super) fn record_loan(
        &self,
        source: Option<&FailureSource>,
        queue: &mut dyn FnMut(),
        uses: &Uses<'_>,
    ) -> Result<()> {
        let _no_context_waits = self.recording.context.raw().captures.begin();
        let mut state = self.recording.state.lock();
        let is_outermost = state.capture.is_none();
        self.enter_capture(&mut state, uses)?;
        let prepared = self.prepare_loan(&mut state, source, uses);
        drop(state);
        if prepared.is_ok() {
            queue();
        }

        let mut state = self.recording.state.lock();
        let left = self.leave_capture(&mut state);
        let draft = state.draft()?;
        let lends_memory = uses.iter().flatten().any(|used| used.region.len > 0);
        match prepared.and(left) {
            Ok(Some(0)) if is_outermost && lends_memory => {
                draft.refusal.get_or_insert(EMPTY_LOAN);
            }
            Ok(_) => {}
            Err(error) => {
                // Calls inside the loan have reported success, so without them the graph is wrong.
                draft.refusal.get_or_insert(PARTLY_REFUSED);
                return Err(error);
            }
        }
        if source.is_none() {
            draft.failures.add(uses);
        }
        Ok(())
    }

    /// Begins a capture, or joins the one that is open.
    fn enter_capture(&self, state: &mut State, uses: &Uses<'_>) -> Result<()> {
        let node_uses = state.hold(self.index, uses)?;
        if let Some(capture) = &mut state.capture {
            capture.uses.extend(node_uses);
            capture.loans += 1;
            return Ok(());
        }
        let stream = self.recording.capture_stream.handle();
        // SAFETY: the stream is ours. This mode forbids nothing on other streams.
        unsafe { call!(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED)) }?;
        state.capture =
            Some(OpenCapture { branch: self.index, loans: 1, uses: node_uses, input_checks: 0 });
        Ok(())
    }

    /// Does what comes between entering the capture and running the loan's closure.
    fn prepare_loan(
        &self,
        state: &mut State,
        source: Option<&FailureSource>,
        uses: &Uses<'_>,
    ) -> Result<()> {
        let draft = state.draft()?;
        draft.unchecked = Some("a loan");
        let Some(source) = source else { return Ok(()) };
        let needs_input_check = draft.failures.needs_input_check(source);
        // As in a run, a fallible loan gets its number before the loans inside it.
        let step = draft.failures.add(uses);
        draft.failures.mark_fallible_loan(step, source);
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
        let stream = self.recording.capture_stream.handle();
        // SAFETY: the stream is ours and in a capture.
        let child = unsafe { get!(cuStreamEndCapture(stream, _)) }.map_err(explain_capture)?;
        // SAFETY: the graph of a capture that has ended is ours alone.
        let child = unsafe { own_graph(&self.recording.context, child) };
        // SAFETY: as above.
        let nodes = unsafe { nodes_of(child.0) }?.len();
        if nodes > 0 {
            // SAFETY: both graphs and the nodes are alive, and the driver copies the child.
            let create = |NodePosition { graph, after, .. }: NodePosition<'_>| unsafe {
                get!(cuGraphAddChildGraphNode(_, graph, after.as_ptr(), after.len(), child.0))
            };
            state.draft()?.add_node(self.index, capture.uses, create).map_err(explain_child)?;
        }
        Ok(Some(nodes.saturating_sub(capture.input_checks)))
    }
}

fn explain_capture(error: Error) -> Error {
    let what = "a call that was made meanwhile, on this or another thread,";
    let remedy = "A loan must not wait for its stream, and no other library for the whole context";
    error.when(Code::STREAM_CAPTURE_INVALIDATED, || Error::NotRecordable { what, remedy })
}

fn explain_child(error: Error) -> Error {
    let what = "a library's own allocation";
    let remedy = "Lend it a workspace, as by `cublasSetWorkspace` after `cublasSetStream`";
    error.when(Code::NOT_SUPPORTED, || Error::NotRecordable { what, remedy })
}
