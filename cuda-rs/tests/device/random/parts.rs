//! The steps of a random program that divide memory into parts, which are used on several streams.

use std::thread;

use cuda_rs::*;

use super::buffer::{Buffer, LEN, Storage};
use super::step::Step;
use crate::common::foreign_copy;

impl Step<'_> {
    /// Splits a device buffer and writes its halves. Returns them joined, unless it drops them.
    pub fn split_and_join(&self, mut target: Buffer) -> Result<Option<Buffer>> {
        let Self { stream, a, b, value, .. } = *self;
        let Storage::Device(whole) = target.storage else { unreachable!() };
        let (mut left, mut right) = whole.split_at(LEN / 2)?;
        stream.copy(&a.part(self.half())?, &mut left)?;
        if value % 2 == 0 {
            self.any_stream(value as usize).copy(&b.part(0..LEN / 2)?, &mut right)?;
            target.model[LEN / 2..].copy_from_slice(&b.model[..LEN / 2]);
            target.is_damaged = b.is_damaged;
        }
        if value % 3 == 0 {
            // The whole is freed after the work on both parts.
            return Ok(None);
        }
        target.model[..LEN / 2].copy_from_slice(&a.model[self.half()]);
        target.is_damaged |= a.is_damaged;
        target.storage = Storage::Device(left.join(right)?);
        Ok(Some(target))
    }

    /// Two threads write a half each, one of them in a loan.
    pub fn halves_on_two_threads(&self, target: &mut Buffer) -> Result<()> {
        let Self { stream, a, value, .. } = *self;
        let other = self.any_stream(value as usize);
        let source = other.upload(&a.part(self.half())?)?;
        let mut whole = target.whole_mut()?;
        let (mut left, right) = whole.split_at_mut(LEN / 2)?;
        thread::scope(|scope| {
            let fill = scope.spawn(|| stream.fill(&mut right.cast::<i32>()?, value as i32));
            let copy = |(from, to)| foreign_copy(other.as_raw(), from, to, LEN / 2);
            other.lend((&source, &mut left), copy).and(fill.join().unwrap())
        })?;
        target.model = [&a.model[self.half()], &[value; LEN / 2]].concat();
        target.is_damaged |= a.is_damaged;
        Ok(())
    }

    /// Returns an arena's second buffer. It has the memory of the first, which is still being read.
    pub fn reuse_arena(&self, target: &mut Buffer) -> Result<Buffer> {
        let Self { stream, a, value, .. } = *self;
        let other = self.any_stream(value as usize);
        let mut arena = stream.arena(4 * LEN)?;
        let first = arena.alloc(LEN)?.copy_from(other, &a.whole()?)?;
        other.copy(&first, &mut target.whole_mut()?)?;
        target.copy_model(a);
        drop(first);
        arena.reset()?;
        let storage = Storage::Device(arena.alloc(LEN)?.fill(stream, value)?);
        Ok(Buffer::sound(storage, vec![value; LEN]))
    }
}
