//! The steps of a random program in which the host writes a buffer through a view.

use std::mem::forget;
use std::sync::atomic::Ordering::Relaxed;

use cuda_rs::*;

use super::Tools;
use super::buffer::{Buffer, Storage, expect};
use super::step::Step;
use crate::common::ONE;

/// A host buffer's memory and its model.
fn on_host(buffer: &mut Buffer) -> (&mut HostBuffer<u32>, &mut Vec<u32>) {
    let Storage::Host(memory) = &mut buffer.storage else { unreachable!() };
    (memory, &mut buffer.model)
}

impl Step<'_> {
    pub fn view_damaged(&self, target: &mut Buffer) -> Result<()> {
        let (memory, _) = on_host(target);
        expect(memory.write().map(|view| view.to_vec()), &[], true)?;
        target.check_and_clear(self.stream)
    }

    pub fn write_view(&self, target: &mut Buffer) -> Result<()> {
        let (memory, model) = on_host(target);
        let mut view = memory.write()?;
        assert_eq!(*view, **model);
        view[self.start] = self.value;
        model[self.start] = self.value;
        Ok(())
    }

    /// The host adds to the first cell, and so does a launch on each of `streams`.
    pub fn add_atomically(
        &self,
        target: &mut Buffer,
        streams: &[(usize, Stream)],
        tools: &[Tools],
    ) -> Result<()> {
        let (memory, model) = on_host(target);
        forget(memory.read()?);
        let cells = match memory.atomics() {
            Err(Error::Unsupported { .. }) => return Ok(()),
            cells => cells?,
        };
        for (context, stream) in streams {
            // SAFETY: the kernel adds to the first cell, atomically.
            unsafe { stream.launch(&tools[*context].count, ONE(), (&cells,)) }?;
        }
        cells[0].fetch_add(self.value, Relaxed);
        model[0] = model[0].wrapping_add(self.value).wrapping_add(streams.len() as u32);
        Ok(())
    }

    /// A view is a borrowed slice that the driver knows to be pinned or managed.
    pub fn copy_to_view(&self, target: &mut Buffer) -> Result<()> {
        let Self { stream, a, .. } = *self;
        let (memory, model) = on_host(target);
        let mut view = memory.write()?;
        let copied = stream.copy(&a.whole()?, &mut *view);
        expect(copied.map(|()| view.to_vec()), &a.model, a.is_damaged)?;
        if !a.is_damaged {
            model.clone_from(&a.model);
        }
        assert_eq!(*view, **model);
        Ok(())
    }
}
