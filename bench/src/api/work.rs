//! The buffers that the kernels work on. The fields are visible only to the contenders, whose
//! unsafe code relies on the sizes set here.

use std::sync::Arc;

use cuda_rs::bytemuck::{cast_slice, cast_slice_mut};

use super::Api;
use crate::Result;

/// The elements of each operand of `add`, and the threads of its one block.
pub const WORDS: u32 = 32;
/// The threads in a block of `churn`.
pub const BLOCK: u32 = 256;

pub struct Operands<A: Api> {
    pub(super) a: Arc<A::Buffer>,
    pub(super) b: A::Buffer,
    pub(super) c: A::Buffer,
}

impl<A: Api> Operands<A> {
    const BYTES: usize = 4 * WORDS as usize;

    pub fn new(api: &A, stream: &A::Stream, a: &[u32], b: &[u32]) -> Result<Self> {
        let (a, b) = (Self::upload(api, stream, a)?, Self::upload(api, stream, b)?);
        Ok(Self { a: Arc::new(a), b, c: api.zeros(stream, Self::BYTES)? })
    }

    /// Operands for another stream, which share `a` with these.
    pub fn sibling(&self, api: &A, stream: &A::Stream, b: &[u32]) -> Result<Self> {
        let b = Self::upload(api, stream, b)?;
        Ok(Self { a: self.a.clone(), b, c: api.zeros(stream, Self::BYTES)? })
    }

    /// The input that siblings share.
    pub fn shared(&self) -> &A::Buffer {
        &self.a
    }

    pub fn result(&self, api: &A, stream: &A::Stream) -> Result<[u32; WORDS as usize]> {
        let mut c = [0; WORDS as usize];
        api.download(stream, &self.c, cast_slice_mut(&mut c), 1).map(|()| c)
    }

    fn upload(api: &A, stream: &A::Stream, words: &[u32]) -> Result<A::Buffer> {
        let mut buffer = api.zeros(stream, Self::BYTES)?;
        api.upload(stream, cast_slice(words), &mut buffer, 1).map(|()| buffer)
    }
}

/// One half of a double buffer, with the events that follow its three stages.
pub struct Slot<A: Api> {
    pub(super) from: A::Buffer,
    pub(super) to: A::Buffer,
    pub(super) uploaded: A::Event,
    pub(super) computed: A::Event,
    pub(super) downloaded: A::Event,
}

/// The streams and buffers of the `pipeline` case. Each buffer has an element for each thread of
/// `grid` blocks. No work is pending between runs.
pub struct Pipeline<A: Api> {
    pub(super) slots: [Slot<A>; 2],
    pub(super) inputs: Vec<A::Pinned>,
    pub(super) outputs: Vec<A::Pinned>,
    pub(super) up: A::Stream,
    pub(super) compute: A::Stream,
    pub(super) down: A::Stream,
    pub(super) grid: u32,
}

impl<A: Api> Pipeline<A> {
    /// Cuts `input` into chunks of `len` elements.
    pub fn new(api: &A, input: &[u32], len: usize) -> Result<Self> {
        assert_eq!((len % BLOCK as usize, input.len() % len), (0, 0));
        let (up, compute, down) = (api.stream()?, api.stream()?, api.stream()?);
        let slot = || -> Result<_> {
            let (from, to) = (api.zeros(&up, 4 * len)?, api.zeros(&up, 4 * len)?);
            let (uploaded, computed, downloaded) = (api.event()?, api.event()?, api.event()?);
            Ok(Slot { from, to, uploaded, computed, downloaded })
        };
        let slots = [slot()?, slot()?];
        api.synchronize(&up)?;
        let pin =
            || input.chunks(len).map(|chunk| api.pinned(cast_slice(chunk))).collect::<Result<_>>();
        let grid = u32::try_from(len)? / BLOCK;
        Ok(Self { slots, inputs: pin()?, outputs: pin()?, up, compute, down, grid })
    }

    pub fn outputs(&self) -> &[A::Pinned] {
        &self.outputs
    }
}
