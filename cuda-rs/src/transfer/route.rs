//! Chooses how a copy is made. This is a pure function of the facts in a [`Request`].
//!
//! The driver only queues a copy between device memory and pinned memory. It blocks in any copy of
//! ordinary memory, and in a copy from host memory to host memory. Behind queued work, such a copy
//! also holds up other threads' copies. The routes below avoid that where they can.

/// From this many bytes on, a copy of a slice is *large*: too large for a pinned block, and worth
/// waking the staging threads for.
pub(super) const LARGE: usize = 2 << 20;

/// A larger download of a graph's buffer is made directly, as a temporary would crowd the device.
const LARGEST_DOWNLOAD_BY_TEMPORARY: usize = 256 << 20;

/// The kind of memory at one end of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum End {
    /// A borrowed slice of the host's.
    Slice,
    Device,
    Managed,
    /// Pinned or registered memory.
    Pinned,
    Pageable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StreamState {
    /// The copy would start at once: neither the stream nor the buffers have work.
    Idle,
    Busy,
    Recording,
}

/// All that the choice depends on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Request {
    pub from: End,
    pub to: End,
    pub bytes: usize,
    pub stream: StreamState,
    /// Both ends are device buffers of ours, and not both of the stream's context.
    pub is_between_contexts: bool,
    pub is_source_in_graph: bool,
    /// These two are cleared when the memory turns out not to be available.
    pub may_use_pinned_block: bool,
    pub may_use_temporary: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Route {
    /// One copy, which is only queued. A graph can hold no other route.
    Queued,
    /// One queued copy that names the two contexts.
    Peer,
    /// Between a slice and a pinned block by the host, and between that block and the buffer by a
    /// queued copy. A download then waits for the stream, and holds no lock meanwhile.
    PinnedBlock,
    /// Between a slice and a new device buffer, and between that temporary and the buffer by a
    /// queued copy.
    Temporary,
    /// It waits for the stream, and then copies between a slice and device memory.
    Direct,
    /// Like `Direct`, on the staging threads if they have started.
    Staged,
    /// It waits for the stream, and then copies any other memory.
    Blocking,
}

impl Request {
    #[inline]
    pub fn route(&self) -> Route {
        use End::*;

        let is_large = self.bytes >= LARGE;
        let is_busy = self.stream == StreamState::Busy;
        let can_use_block = is_busy && !is_large && self.may_use_pinned_block;
        let can_use_temporary = is_busy && self.may_use_temporary;
        // A direct download would block under the buffer's submission lock, and hold up replays.
        let holds_up_replays = self.is_source_in_graph
            && (LARGE..=LARGEST_DOWNLOAD_BY_TEMPORARY).contains(&self.bytes);

        match (self.from, self.to) {
            (Slice, Device | Managed) | (Device, Slice) if can_use_block => Route::PinnedBlock,
            (Slice, Device | Managed) if can_use_temporary && is_large => Route::Temporary,
            (Slice, Pinned) if can_use_temporary => Route::Temporary,
            (Device, Slice) if can_use_temporary && holds_up_replays => Route::Temporary,
            (Slice, Device) | (Device, Slice) if is_large => Route::Staged,
            (Slice, Device) | (Device, Slice) => Route::Direct,
            (Slice | Pageable, _) | (_, Slice | Pageable) => Route::Blocking,
            (Pinned, Pinned) if self.stream != StreamState::Recording => Route::Blocking,
            _ if self.is_between_contexts => Route::Peer,
            _ => Route::Queued,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::End::*;
    use super::Route::*;
    use super::StreamState::*;
    use super::*;

    fn request(from: End, to: End, bytes: usize, stream: StreamState) -> Request {
        Request {
            from,
            to,
            bytes,
            stream,
            is_between_contexts: false,
            is_source_in_graph: false,
            may_use_pinned_block: true,
            may_use_temporary: true,
        }
    }

    /// For every pair of ends: the routes of a small and of a large copy on an idle stream, and
    /// then of the same two on a busy stream.
    const TABLE: [(End, End, [Route; 4]); 25] = [
        (Slice, Slice, [Blocking; 4]),
        (Slice, Device, [Direct, Staged, PinnedBlock, Temporary]),
        (Slice, Managed, [Blocking, Blocking, PinnedBlock, Temporary]),
        (Slice, Pinned, [Blocking, Blocking, Temporary, Temporary]),
        (Slice, Pageable, [Blocking; 4]),
        (Device, Slice, [Direct, Staged, PinnedBlock, Staged]),
        (Device, Device, [Queued; 4]),
        (Device, Managed, [Queued; 4]),
        (Device, Pinned, [Queued; 4]),
        (Device, Pageable, [Blocking; 4]),
        (Managed, Slice, [Blocking; 4]),
        (Managed, Device, [Queued; 4]),
        (Managed, Managed, [Queued; 4]),
        (Managed, Pinned, [Queued; 4]),
        (Managed, Pageable, [Blocking; 4]),
        (Pinned, Slice, [Blocking; 4]),
        (Pinned, Device, [Queued; 4]),
        (Pinned, Managed, [Queued; 4]),
        (Pinned, Pinned, [Blocking; 4]),
        (Pinned, Pageable, [Blocking; 4]),
        (Pageable, Slice, [Blocking; 4]),
        (Pageable, Device, [Blocking; 4]),
        (Pageable, Managed, [Blocking; 4]),
        (Pageable, Pinned, [Blocking; 4]),
        (Pageable, Pageable, [Blocking; 4]),
    ];

    #[test]
    fn every_pair_of_ends_has_the_routes_in_the_table() {
        let columns = [(LARGE - 1, Idle), (LARGE, Idle), (LARGE - 1, Busy), (LARGE, Busy)];
        for (from, to, expected) in TABLE {
            let routes = columns.map(|(bytes, stream)| request(from, to, bytes, stream).route());
            assert_eq!(routes, expected, "from {from:?} to {to:?}");
        }
    }

    #[test]
    fn with_no_memory_to_spare_a_busy_stream_has_the_routes_of_an_idle_one() {
        for (from, to, [small, large, ..]) in TABLE {
            for (bytes, expected) in [(1, small), (LARGE, large)] {
                let mut request = request(from, to, bytes, Busy);
                request.is_source_in_graph = true;
                request.may_use_pinned_block = false;
                request.may_use_temporary = false;
                assert_eq!(request.route(), expected, "{request:?}");
            }
        }
    }

    /// A route that allocated first would change the recording before it was refused.
    #[test]
    fn a_recording_queues_what_a_graph_can_hold_and_allocates_for_nothing_else() {
        for (from, to, [small, large, ..]) in TABLE {
            for (bytes, when_idle) in [(1, small), (LARGE, large)] {
                let mut request = request(from, to, bytes, Recording);
                request.is_source_in_graph = true;
                let expected = if [from, to] == [Pinned; 2] { Queued } else { when_idle };
                assert_eq!(request.route(), expected, "{request:?}");
            }
        }
    }

    #[test]
    fn a_large_download_of_a_graphs_buffer_takes_a_temporary_up_to_a_limit() {
        let most = LARGEST_DOWNLOAD_BY_TEMPORARY;
        let table =
            [(LARGE - 1, PinnedBlock), (LARGE, Temporary), (most, Temporary), (most + 1, Staged)];
        for (bytes, expected) in table {
            let mut request = request(Device, Slice, bytes, Busy);
            request.is_source_in_graph = true;
            assert_eq!(request.route(), expected, "{bytes}");
        }
    }

    #[test]
    fn device_buffers_of_other_contexts_are_copied_as_peers() {
        for stream in [Idle, Busy, Recording] {
            let request =
                Request { is_between_contexts: true, ..request(Device, Device, 1, stream) };
            assert_eq!(request.route(), Peer);
        }
    }
}
