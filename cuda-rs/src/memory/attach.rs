//! Managed memory on a device without concurrent managed access.
//!
//! There the host faults on any managed memory while any kernel runs, unless that memory is
//! attached to the host, and then the device may not touch it. So it is attached to one side at a
//! time, and neither side may take it while the other is using it.

use std::sync::Mutex;

use cuda_sys::{CU_MEM_ATTACH_GLOBAL, CU_MEM_ATTACH_HOST};

use super::allocation::Allocation;
use crate::driver::lock;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Side {
    Host,
    Device,
}

#[derive(Debug)]
pub(crate) struct Attachment(Mutex<State>);

#[derive(Debug)]
struct State {
    /// `None` after a move that failed half way.
    side: Option<Side>,
    /// The host views that are alive, or the device uses that are being submitted.
    holders: usize,
}

/// Keeps the memory on its side.
#[derive(Debug)]
pub(super) struct Hold<'a>(&'a Attachment);

impl Attachment {
    pub(super) fn on_host() -> Self {
        Self(Mutex::new(State { side: Some(Side::Host), holders: 0 }))
    }
}

impl Allocation {
    /// Moves the memory to `side` if it has to be moved, and keeps it there.
    pub(super) fn hold(&self, side: Side) -> Result<Option<Hold<'_>>> {
        let Some(attachment) = self.attachment() else { return Ok(None) };
        let mut state = lock(&attachment.0);
        if state.side != Some(side) {
            if state.holders > 0 {
                let reason = "this device cannot share managed memory with a view on the host";
                return Err(Error::InUse { reason });
            }
            if side == Side::Host {
                self.usage.await_device()?;
            }
            state.side = None;
            let flags = if side == Side::Host { CU_MEM_ATTACH_HOST } else { CU_MEM_ATTACH_GLOBAL };
            // A stream of its own, which has nothing else to wait for.
            let (_current, stream) = (self.context.enter()?, self.context.stream()?);
            // SAFETY: the memory is managed, a length of 0 means all of it, and the side that it
            // leaves has done with it.
            unsafe {
                call!(cuStreamAttachMemAsync(stream.0.raw(), self.address, 0, flags.0 as _))
            }?;
            stream.synchronize()?;
            state.side = Some(side);
        }
        state.holders += 1;
        Ok(Some(Hold(attachment)))
    }

    /// With `&mut`, any holder that is still counted was forgotten.
    pub(super) fn drop_forgotten_holds(&mut self) {
        if let Some(attachment) = self.attachment() {
            lock(&attachment.0).holders = 0;
        }
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        lock(&self.0.0).holders -= 1;
    }
}
