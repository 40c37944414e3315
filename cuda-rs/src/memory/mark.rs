//! What an allocation remembers of one use, and how to wait for that.

use std::sync::Arc;

use crate::error::Result;
use crate::stream::{Marker, Queue, Ticket};

/// One use on one stream.
#[derive(Clone, Debug)]
pub(super) struct Mark {
    pub queue: Arc<Queue>,
    pub ticket: Ticket,
    /// An event at or after the use. With none, waiting for the use means waiting for the stream,
    /// or for the context if the stream is borrowed.
    pub event: Option<Arc<Marker>>,
}

/// The last use on each of some streams, in the order of the streams' ids.
#[derive(Debug, Default)]
pub(super) struct Marks(pub Vec<Mark>);

impl Marks {
    pub fn find(&self, queue: &Queue) -> Result<usize, usize> {
        self.0.binary_search_by_key(&queue.id, |mark| mark.queue.id)
    }

    pub fn add(&mut self, mark: Mark) {
        // Memory that only ever gets read would else keep every stream alive.
        if self.0.len() >= self.0.capacity().max(8) && self.find(&mark.queue).is_err() {
            self.0.retain(|known| !known.is_done());
            self.0.reserve(self.0.len());
        }
        match self.find(&mark.queue) {
            Ok(at) if self.0[at].ticket > mark.ticket => {}
            Ok(at) => self.0[at] = mark,
            Err(at) => self.0.insert(at, mark),
        }
    }
}

impl Mark {
    /// An event to wait for. Where none can be had, this waits for the use, and gives `None`.
    pub fn event(&mut self) -> Result<Option<&Marker>> {
        if self.event.is_none() {
            match self.queue.is_borrowed() {
                true => self.wait()?,
                false => self.event = Some(Arc::new(Marker::record(&self.queue, false)?)),
            }
        }
        Ok(self.event.as_deref())
    }

    pub fn wait(&self) -> Result<()> {
        match &self.event {
            Some(event) => event.synchronize(),
            None if self.queue.is_borrowed() => self.queue.context.synchronize(),
            None => self.queue.synchronize(),
        }
    }

    fn is_done(&self) -> bool {
        let ask = || match &self.event {
            Some(event) => event.is_done(),
            None if self.queue.is_borrowed() => Ok(false),
            None => self.queue.is_done(),
        };
        self.queue.has_finished(self.ticket) || ask().unwrap_or(false)
    }
}
