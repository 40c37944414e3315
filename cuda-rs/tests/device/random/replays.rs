//! The steps of a random program that order small graphs against other uses of their buffers.

use cuda_rs::*;

use super::actor::Actor;
use super::buffer::{Buffer, LEN, Storage, sum_of};
use super::step::Step;
use crate::common::{Rig, block_on, foreign_copy, record_launch};

impl Step<'_> {
    /// A fork overwrites a part of a launch's result. The graph is dropped under its replay.
    pub fn replay_with_fork(&self, target: &mut Buffer) -> Result<()> {
        let Self { rig, stream, a, b, value, .. } = *self;
        let [x, y] = [a.whole()?, b.whole()?];
        let (mut graph, added) = stream.context().record(|stream| {
            let side = stream.fork()?;
            let args = (&x, &y, &mut target.whole_mut()?, LEN as u32);
            record_launch(stream, &rig.sum, LaunchConfig::new(1, 32), args)?;
            let mut part = target.part_mut(self.half())?;
            let added = match value % 3 {
                0 => side.fill(&mut part, value),
                1 => side.copy(&x.slice(..LEN / 2)?, &mut part),
                _ => Ok(()),
            };
            match added {
                Err(Error::Unreachable { .. }) => Ok(None),
                added => added.map(|()| Some(value % 3)),
            }
        })?;
        // SAFETY: the kernel keeps to `LEN` elements of each buffer.
        unsafe { stream.replay(&mut graph) }?;
        target.model = sum_of(a, b);
        target.is_damaged |= self.has_damaged_input();
        match added {
            Some(0) => target.model[self.half()].fill(value),
            Some(1) => target.model[self.half()].copy_from_slice(&a.model[..LEN / 2]),
            _ => {}
        }
        Ok(())
    }

    /// The graph and its temporaries are dropped under its replay, but for the one that it returns.
    pub fn replay_with_temporaries(&self, target: &mut Buffer) -> Result<Buffer> {
        let Self { rig, stream, a, b, .. } = *self;
        let [x, y] = [a.whole()?, b.whole()?];
        let mut to = target.whole_mut()?;
        let (mut graph, sum) = stream.context().record(|stream| {
            let side = stream.fork()?;
            let mut sum = stream.zeros(LEN)?;
            rig.add(&side, (&x, &y), &mut sum, LEN as u32)?;
            sum = stream.upload(&sum)?;
            let copy = side.upload(&sum)?;
            let raw = stream.as_raw();
            stream.lend((&copy, &mut to), |(from, to)| foreign_copy(raw, from, to, LEN))?;
            Ok::<_, Error>(sum)
        })?;
        // SAFETY: the kernel and the loan keep to `LEN` elements of each buffer.
        unsafe { stream.replay(&mut graph) }?;
        let is_damaged = self.has_damaged_input();
        target.model = sum_of(a, b);
        target.is_damaged |= is_damaged;
        Ok(Buffer { storage: Storage::Device(sum), model: target.model.clone(), is_damaged })
    }
}

impl Actor<'_> {
    /// Replays one graph on any of its context's streams, between other uses of its buffers.
    pub fn replay_many_times(&mut self, context: usize) -> Result<()> {
        let Rig { gpu, sum, stream: first, .. } = &self.tools[context].rig;
        let mut inputs = [first.upload(&[1u32; LEN])?, first.upload(&[2u32; LEN])?];
        let mut total = first.zeros(LEN)?;
        let mut scratch = first.zeros(LEN)?;
        let config = LaunchConfig::new(1, 32);
        let (mut graph, node) = gpu.record(|stream| {
            let node =
                record_launch(stream, sum, config, (&inputs[0], &total, &mut scratch, LEN as u32));
            stream.copy(&scratch, &mut total).and(node)
        })?;
        let mut values = [1u32, 2];
        let mut chosen = 0;
        let mut expected = 0u32;
        let mut copies = Vec::new();
        for _ in 0..12 {
            let (its_context, stream) = &self.streams[self.random.usize(..self.streams.len())];
            let index = self.random.usize(..2);
            let value = self.random.u32(..);
            match self.random.u8(..11) {
                0 => stream.fill(&mut inputs[index], value).map(|()| values[index] = value)?,
                1 => copies.push((stream.upload(&total)?, expected)),
                2 => {
                    let args = (&inputs[index], &total, &mut scratch, LEN as u32);
                    graph.update(&node, config, args).map(|()| chosen = index)?;
                }
                3 if *its_context == context => {
                    let (part, _) = inputs[index].split_at_mut(LEN)?;
                    let mut copy = stream.zeros(LEN)?;
                    let work = |(from, to)| foreign_copy(stream.as_raw(), from, to, LEN);
                    stream.lend((&part, &mut copy), work)?;
                    copies.push((copy, values[index]));
                }
                _ if *its_context == context => {
                    // Many in a row outlast the event window, so that the buffers are linked.
                    for _ in 0..if value % 4 == 0 { 10 } else { 1 } {
                        // SAFETY: the kernel keeps to `LEN` elements of each buffer.
                        unsafe { stream.replay(&mut graph) }?;
                        expected = expected.wrapping_add(values[chosen]);
                    }
                }
                _ => {}
            }
        }
        drop(graph);
        copies.push((total, expected));
        for (copy, expected) in copies {
            assert_eq!(block_on(first.download_async(&copy))?, [expected; LEN]);
        }
        Ok(())
    }
}
