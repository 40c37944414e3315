//! What a batch of sequences keeps on the device, so that every step is the same work.

use cuda_rs::{DeviceBuffer, HostBuffer, Stream};

use crate::kernels::NO_TOKEN;
use crate::{Config, Result};

/// How many sequences a batch can have, and where each of them ends.
#[derive(Clone, Copy)]
pub struct Limits {
    pub sequences: usize,
    /// A sequence ends when it has this many tokens, with those of its prompt.
    pub tokens: usize,
    /// It also ends when the model picks this token.
    pub end_token: Option<u32>,
}

/// A batch. Each buffer has a row or an element for each sequence that the limits allow.
pub struct Sequences {
    pub(crate) limits: Limits,
    /// The sequences in use, which are the first ones.
    pub(crate) count: usize,
    /// The prompt, the picked tokens, and then `NO_TOKEN`.
    pub(crate) tokens: DeviceBuffer<u32>,
    /// The index of the token that the next step reads.
    pub(crate) positions: DeviceBuffer<u32>,
    pub(crate) steps_left: DeviceBuffer<u32>,
    /// The token that the last step moved on to. It is pinned, so the host reads it with no copy.
    pub(crate) newest: HostBuffer<u32>,
    /// The keys and values of each layer.
    pub(crate) caches: Vec<DeviceBuffer<f32>>,
    vocabulary: usize,
}

impl Sequences {
    /// A batch of as many sequences as the limits allow, all of which have ended.
    pub fn new(stream: &Stream, config: Config, limits: Limits) -> Result<Self> {
        if limits.sequences == 0 || !(2..=config.positions).contains(&limits.tokens) {
            let most = config.positions;
            return Err(format!("a batch needs a sequence, of 2 to {most} tokens").into());
        }
        let rows = limits.sequences.saturating_mul(limits.tokens);
        let cache = |_| stream.alloc_unspecified(rows.saturating_mul(2 * config.width));
        Ok(Self {
            limits,
            count: limits.sequences,
            tokens: stream.zeros(rows)?,
            positions: stream.zeros(limits.sequences)?,
            steps_left: stream.zeros(limits.sequences)?,
            newest: stream.context().pinned(limits.sequences)?,
            caches: (0..config.layers).map(cache).collect::<cuda_rs::Result<_>>()?,
            vocabulary: config.vocabulary,
        })
    }

    /// Replaces the batch with a sequence for each prompt.
    pub fn start(&mut self, stream: &Stream, prompts: &[&[u32]]) -> Result<()> {
        let Limits { sequences, tokens: capacity, .. } = self.limits;
        if !(1..=sequences).contains(&prompts.len()) {
            return Err(format!("a batch has from 1 to {sequences} prompts").into());
        }
        let mut tokens = vec![NO_TOKEN; self.tokens.len()];
        for (index, prompt) in prompts.iter().enumerate() {
            let is_known = prompt.iter().all(|&token| (token as usize) < self.vocabulary);
            if !is_known || !(1..capacity).contains(&prompt.len()) {
                return Err(
                    format!("prompt {index} is empty, too long, or has an unknown token").into()
                );
            }
            tokens[index * capacity..][..prompt.len()].copy_from_slice(prompt);
        }
        stream.copy(&tokens[..], &mut self.tokens)?;
        stream.fill(&mut self.positions, 0)?;
        stream.fill(&mut self.steps_left, capacity as u32 - 1)?;
        self.count = prompts.len();
        Ok(())
    }

    /// Waits for the last step, and gives the token that each sequence moved on to, unless it had
    /// ended.
    pub fn newest(&self) -> Result<Vec<Option<u32>>> {
        let newest = self.newest.read()?;
        Ok(newest[..self.count].iter().map(|&token| (token != NO_TOKEN).then_some(token)).collect())
    }

    /// Waits for the last step, and gives each sequence with its prompt.
    pub fn download(&self, stream: &Stream) -> Result<Vec<Vec<u32>>> {
        let tokens = stream.download(&self.tokens)?;
        let known =
            |row: &[u32]| row.iter().copied().take_while(|&token| token != NO_TOKEN).collect();
        Ok(tokens.chunks(self.limits.tokens).take(self.count).map(known).collect())
    }
}
