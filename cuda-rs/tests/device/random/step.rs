//! What one step of a random program is given. Other files add its methods, by subject.

use std::ops::Range;

use cuda_rs::*;

use super::buffer::{Buffer, LEN};
use super::failures::CheckedKernels;
use crate::common::Rig;

/// One step, which writes a target from `a` and `b`.
pub struct Step<'a> {
    pub rig: &'a Rig,
    pub kernels: &'a CheckedKernels,
    pub stream: &'a Stream,
    /// The same stream, or another of the same context.
    pub other: &'a Stream,
    /// All the program's streams, each with the index of its context.
    pub streams: &'a [(usize, Stream)],
    pub a: &'a Buffer,
    pub b: &'a Buffer,
    /// Where [`Step::half`] starts.
    pub start: usize,
    pub value: u32,
    pub fails: bool,
}

impl Step<'_> {
    /// A range of half a buffer's length.
    pub fn half(&self) -> Range<usize> {
        self.start..self.start + LEN / 2
    }

    /// The stream that a number picks, which may be of another context.
    pub fn any_stream(&self, number: usize) -> &Stream {
        &self.streams[number % self.streams.len()].1
    }

    pub fn has_damaged_input(&self) -> bool {
        self.a.is_damaged || self.b.is_damaged
    }
}
