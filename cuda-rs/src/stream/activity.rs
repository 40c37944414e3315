//! Whether any stream of a context has work, for the calls that should wait until none has.

use std::sync::{Arc, Mutex, Weak};

use super::{Epoch, SyncPoint, Timeline};
use crate::driver::lock;
use crate::release::Fence;

/// The timelines of a context's streams. It does not know of other libraries' streams.
#[derive(Default)]
pub(crate) struct Activity(Mutex<Vec<Weak<Timeline>>>);

impl Activity {
    pub(super) fn add(&self, timeline: &Arc<Timeline>) {
        let mut all = lock(&self.0);
        if all.len() == all.capacity() {
            all.retain(|known| known.strong_count() > 0);
            let room = all.len();
            all.reserve(room);
        }
        all.push(Arc::downgrade(timeline));
    }

    /// The end of the work that each stream has now, where that is not known to have been reached.
    pub fn pending_work(&self) -> Vec<SyncPoint> {
        let mut all = lock(&self.0);
        let timelines = Vec::from_iter(all.iter().filter_map(Weak::upgrade));
        let is_open = |timeline: &&Arc<Timeline>| !timeline.has_finished(Epoch::MAX);
        *all = timelines.iter().filter(is_open).map(Arc::downgrade).collect();
        drop(all);
        let ends = timelines.iter().map(|timeline| timeline.at(timeline.latest_epoch()));
        ends.filter(|end| !end.has_finished()).collect()
    }

    /// Some work that the driver says has not ended, or `None` if the context is idle.
    pub fn running_work(&self) -> Option<SyncPoint> {
        self.pending_work().into_iter().find(|end| match &*end.timeline.stream() {
            Some(stream) => matches!(end.timeline.is_done(stream), Ok(false)),
            None => end.poll().is_none(),
        })
    }
}
