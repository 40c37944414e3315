//! The cases that show whether cuda-rs waits, keeps memory or slows down where C would not: on a
//! device that is busy, and with many streams, nodes or buffers.
//!
//! Only cuda-rs and C take part. A module has its cases' checks and cuda-rs's side of them, and the
//! C file beside it has C's side. A stream is kept busy by a kernel of one thread that runs for
//! 20 ms. Most of the timed calls take microseconds, so one that waits for the kernel misses its
//! target by far.

mod fill;
mod graph_read;
mod graphs;
mod pinned;
mod queue;
mod release;
mod serve;
mod staging;
mod streams;
mod support;

pub use support::{compare_long, executor};

use super::target::Target::AtMostC;
use super::{Group, case};

pub const GROUPS: &[Group] = &[
    Group { cases: &[case("busy_pinned", &[AtMostC(2.0)])], measure: pinned::measure },
    Group { cases: &[case("busy_upload", &[AtMostC(2.0)])], measure: queue::uploads },
    Group { cases: &[case("busy_futures", &[AtMostC(2.0)])], measure: queue::futures },
    Group { cases: &[case("busy_fill_pinned", &[AtMostC(3.0)])], measure: fill::pinned },
    Group { cases: &[case("busy_graph_read", &[AtMostC(3.0)])], measure: graph_read::measure },
    Group { cases: &[case("busy_release", &[AtMostC(2.0)])], measure: release::rounds },
    Group { cases: &[case("busy_wake", &[AtMostC(2.0)])], measure: release::wake },
    Group { cases: &[case("dropped_streams", &[AtMostC(2.0)])], measure: streams::measure },
    Group { cases: &[case("graph_forks", &[AtMostC(2.0)])], measure: graphs::forks },
    Group { cases: &[case("graph_update", &[AtMostC(2.0)])], measure: graphs::update },
    Group { cases: &[case("graph_buffers", &[AtMostC(1.10)])], measure: graphs::buffers },
    Group { cases: &[case("fill_wide", &[AtMostC(2.0)])], measure: fill::wide },
    // It changes the context's copy threads for good, so no case with large copies comes after it.
    Group { cases: &[case("busy_staging_cpu", &[AtMostC(2.0)])], measure: staging::measure },
    Group { cases: &[case("serve", &[AtMostC(1.10)])], measure: serve::measure },
];
