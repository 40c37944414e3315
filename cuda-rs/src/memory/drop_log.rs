//! Tells a recording which of its buffers have been dropped, so that it need not look at them all.

use std::sync::{Arc, Mutex};

use crate::driver::lock;

/// What a recording calls one of its buffers.
type Id = (usize, usize);

#[derive(Debug, Default)]
pub(crate) struct DropLog(Arc<Mutex<Vec<Id>>>);

/// Adds an id to a log when it is dropped.
#[derive(Debug)]
pub(crate) struct DropNotice {
    log: DropLog,
    id: Id,
}

impl DropLog {
    pub fn notice(&self, id: Id) -> Box<DropNotice> {
        Box::new(DropNotice { log: Self(self.0.clone()), id })
    }

    /// The ids that have been added since the last call, in their order.
    pub fn take(&self) -> Vec<Id> {
        std::mem::take(&mut *lock(&self.0))
    }
}

impl Drop for DropNotice {
    fn drop(&mut self) {
        lock(&self.log.0).push(self.id);
    }
}
