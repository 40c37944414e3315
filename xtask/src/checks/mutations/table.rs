//! The faults that are planted, one at a time, in a copy of `cuda-rs/src`.
//!
//! Each gives a file, a text that occurs in it exactly once, and its replacement. The `random`
//! device test must notice it, unless the entry names other tests by their arguments to
//! `cargo test -p cuda-rs`, as in `.noticed_by("--lib tracking")`.

use super::Mutation;

pub const MUTATIONS: &[Mutation] = &[
    Mutation::new("tracking/submit.rs", "for point in plan.waits", "for point in &plan.waits[..0]"),
    Mutation::new("tracking/history.rs", "Write if !self.readers.is_empty()", "Write if false"),
    Mutation::new(
        "tracking/history.rs",
        "insert(&mut self.readers, LastAccess { point, has_event: false });",
        "",
    ),
    Mutation::new("tracking/host.rs", "wait_for_all(&waits)?;", ""),
    Mutation::new("tracking/host.rs", "retry_once(|| wait_for_all(&points)).is_ok()", "true"),
    Mutation::new("tracking/submit.rs", "event());\n        self.merge(points);", "event());"),
    Mutation::new("tracking/tracker.rs", "= replays.last.clone()", "= None::<SyncPoint>"),
    Mutation::new("tracking/tracker.rs", "replays.unlinked.insert(self.key());", ""),
    Mutation::new("stream/timeline.rs", "stream.is_done().unwrap_or(false)", "true"),
    Mutation::new("memory/pool.rs", "when_finished(points,", "when_finished(Vec::new(),"),
    Mutation::new(
        "memory/allocation.rs",
        "whole.tracker.merge(self.tracker.pending_accesses())",
        "{}",
    ),
    Mutation::new(
        "transfer/copy.rs",
        "let ended = stream.wait();",
        "let ended: Result<()> = Ok(());",
    ),
    Mutation::new("transfer/bounce.rs", ".filter(|end| !end.has_finished())", ".filter(|_| false)"),
    Mutation::new("memory/arena.rs", "part.tracker.merge(self.ready.clone());", ""),
    Mutation::new("graph/record.rs", "&tail.nodes, open.uses,", "&tail.nodes, Vec::new(),"),
    Mutation::new("tracking/submit.rs", "(true, Work::Loan) =>", "(true, Work::Loan) if false =>")
        .noticed_by("--test device a_loan_of_one_part"),
    Mutation::new(
        "tracking/tracker.rs",
        "self.unlink_all(state);\n        points.extend",
        "points.extend",
    )
    .noticed_by("--test device a_loan_of_one_part"),
    Mutation::new("tracking/replay.rs", "stream.raw().wait_on(&event)?;", "")
        .noticed_by("--test device follows_the_one_that_it_replaced"),
    Mutation::new("tracking/tracker.rs", "self.graphs.load(Acquire)", "self.graphs.load(Relaxed)")
        .noticed_by("--lib interleavings"),
    Mutation::new("tracking/tracker.rs", "self.last_read.fetch_max(", "self.last_read.swap(")
        .noticed_by("--lib interleavings"),
    // The steps by which a failure follows the data.
    Mutation::new("tracking/logging.rs", "if failure::is_active() {", "if false {"),
    Mutation::new("failure/log.rs", "if !self.failed.is_empty() {", "if false {"),
    Mutation::new("failure/log.rs", "keep_least(&mut self.failed, id, failure);", ""),
    Mutation::new("failure/flow.rs", "_ = labels.remove(&id)", "{}"),
    Mutation::new("memory/allocation.rs", "failure::inherit(&other.key, &self.key);", ""),
    Mutation::new("memory/allocation.rs", "Outcome::of_data(&self.key, None).report()?;", ""),
    Mutation::new("transfer/copy.rs", "bounce.contents.report()?;", ""),
    Mutation::new("transfer/download.rs", "bounce.contents.report()?;", ""),
    Mutation::new("launch/checked/mod.rs", "if is_tracked(variable)", "if false"),
    Mutation::new("graph/failures.rs", "if failure::is_active()", "if false"),
    Mutation::new("graph/failures.rs", "stream.raw().call(write)?;", "let _ = write;"),
    Mutation::new("graph/mod.rs", "failures.change(node.step, uses);", ""),
    Mutation::new("graph/record.rs", "key, Effect::Overwrite)]", "key, Effect::Write)]"),
    // The steps by which a source's listener is told in time.
    Mutation::new(
        "failure/log.rs",
        "self.listeners.get(&entry.number)",
        "self.listeners.get(&u64::MAX)",
    ),
    Mutation::new("failure/log.rs", "filter(|_| is_inherited)", "filter(|_| false)"),
    Mutation::new("failure/log.rs", "queue.started = end.max(queue.started);", ""),
    Mutation::new("failure/global.rs", "check.queue(self).is_err()", "false"),
    Mutation::new("graph/failures.rs", "input_check.queue(stream)?;", ""),
    Mutation::new("graph/record.rs", "if needs_check {", "if false {"),
    Mutation::new("interop/lend.rs", "used.make_write_only();", ""),
];
