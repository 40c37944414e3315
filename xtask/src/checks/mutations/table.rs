//! The faults that are planted, one at a time, in a copy of `cuda-rs/src`.
//!
//! Each gives a file, a text that occurs in it exactly once, and its replacement. The `random`
//! device test must notice it, unless the entry names other tests by their arguments to
//! `cargo test -p cuda-rs`, as in `.noticed_by("--lib tracking")`.

use super::Mutation;

pub const MUTATIONS: &[Mutation] = &[
    Mutation::new("memory/order.rs", "unsafe { event.hold_up(raw) }", "Ok::<_, crate::Error>(())"),
    Mutation::new(
        "memory/order.rs",
        "Access::Write if !self.readers.0.is_empty()",
        "Access::Write if false",
    ),
    Mutation::new("memory/order.rs", "unsafe { event.hold_up(errands) }", "Ok(())"),
    Mutation::new("memory/order.rs", "self.await_conflicts(Access::Read)", "Ok(())"),
    Mutation::new("memory/order.rs", "self.await_device()?;", ""),
    Mutation::new(
        "memory/order.rs",
        "for queue in self.regulars.dismiss()",
        "for queue in self.regulars.dismiss().into_iter().take(0)",
    ),
    Mutation::new("memory/order.rs", "self.take_in(other);", ""),
    Mutation::new("memory/allocation.rs", "whole.usage.take_in(&self.usage);", ""),
    Mutation::new(
        "memory/copy.rs",
        "let ended = self.synchronize();",
        "let ended: Result<()> = Ok(());",
    ),
];
