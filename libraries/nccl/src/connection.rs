//! NCCL's own communicator, and the thread that aborts it when a peer fails or is too late.
//!
//! The communicator is non-blocking, so no call waits for a peer: it is polled until a deadline.
//! Queued work is watched through the status, which the stream writes before and after each
//! operation. That also covers the replays of a graph, which no call tells us of.

use std::ptr::null_mut;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use cuda_rs::{Context, Stream};

use crate::agreement::Member;
use crate::host_nodes::HostNodes;
use crate::status::Status;
use crate::sys::{ncclComm_t, ncclConfig_t, ncclInProgress, ncclSuccess};
use crate::{Error, Result, UniqueId};

const WATCH_INTERVAL: Duration = Duration::from_millis(10);

/// Ample time for an abort to stop NCCL's threads. It does not return while a graph has one of the
/// communicator's operations.
const ABORT_TIME: Duration = Duration::from_secs(2);

pub(crate) struct Connection {
    state: Mutex<State>,
    changed: Condvar,
    pub status: Status,
    pub host_nodes: HostNodes,
    pub context: Context,
    timeout: Duration,
}

#[derive(Default)]
struct State {
    /// `None` once the watchdog has taken it, to end it.
    raw: Option<Raw>,
    is_closing: bool,
    has_ended: bool,
    was_recorded: bool,
}

#[derive(Clone, Copy)]
struct Raw(ncclComm_t);

// SAFETY: a communicator works on any thread, one at a time, which the lock sees to.
unsafe impl Send for Raw {}

/// Ends a connection when it is dropped, and waits for that.
pub(crate) struct Closer(pub Arc<Connection>);

/// Where a stream's work goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Run,
    /// Into a graph of `cuda-rs`.
    Record,
    /// Into another library's graph, whose replays are not seen.
    Capture,
}

impl Mode {
    pub fn of(stream: &Stream) -> Result<Self> {
        if stream.is_captured_by_owner()? {
            Ok(Self::Capture)
        } else if stream.is_recording()? {
            Ok(Self::Record)
        } else {
            Ok(Self::Run)
        }
    }
}

impl Raw {
    /// Whether its last call is still in progress.
    fn is_busy(self) -> Result<bool> {
        let mut status = ncclSuccess;
        // SAFETY: it is alive, and the call only writes its output.
        unsafe { call!(ncclCommGetAsyncError(self.0, &mut status)) }?;
        crate::error::check("an operation of NCCL", status)?;
        Ok(status == ncclInProgress)
    }
}

impl Connection {
    /// Blocks until all the ranks have joined.
    ///
    /// # Safety
    ///
    /// As for `Communicator::new`.
    pub unsafe fn open(
        context: &Context,
        id: UniqueId,
        member: Member,
        timeout: Duration,
        status: Status,
    ) -> Result<Closer> {
        let connection = Arc::new(Self {
            state: Mutex::default(),
            changed: Condvar::new(),
            status,
            host_nodes: HostNodes::default(),
            context: context.clone(),
            timeout,
        });
        let watched = connection.clone();
        let builder = thread::Builder::new().name("cuda-nccl watch".into());
        builder.spawn(move || watched.watch()).map_err(Error::NoThread)?;
        let closer = Closer(connection);

        // With the size and the version of NCCL 2.14, every later field keeps its default.
        let size = std::mem::offset_of!(ncclConfig_t, blocking) + size_of::<i32>();
        let mut config = ncclConfig_t {
            size,
            magic: 0xcafe_beef,
            version: 21_400,
            blocking: 0,
            ..Default::default()
        };
        let mut raw = null_mut();
        let [rank, ranks] = [member.rank as i32, member.ranks as i32];
        // SAFETY: the context is current, and the caller vouches for the id.
        let started = context.with_current(|| unsafe {
            call!(ncclCommInitRankConfig(&mut raw, ranks, id.raw(), rank, &mut config))
        })?;
        let mut state = closer.0.lock();
        // A handle can come back with an error. The watchdog must then abort it like any other.
        if started.is_ok() || !raw.is_null() {
            state.raw = Some(Raw(raw));
        }
        started.inspect_err(|error| closer.0.fail_locked(&state, error))?;
        drop(state);
        closer.0.finish_call()?;
        Ok(closer)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// NCCL's communicator, unless it has failed.
    fn usable(&self, state: &State) -> Result<Raw> {
        self.status.check()?;
        state.raw.ok_or_else(|| self.timed_out())
    }

    fn timed_out(&self) -> Error {
        Error::Timeout { timeout: self.timeout }
    }

    /// Makes `calls` as one group, and blocks until NCCL has queued them. After an error, NCCL
    /// queues nothing more. Only one thread may be in this at a time.
    pub fn queue(&self, mode: Mode, calls: impl FnOnce(ncclComm_t) -> Result<()>) -> Result<()> {
        let mut state = self.lock();
        let raw = self.usable(&state)?;
        state.was_recorded |= mode != Mode::Run;
        let called = in_group(|| calls(raw.0)).inspect_err(|error| self.fail_locked(&state, error));
        drop(state);
        let Err(error) = called.and_then(|()| self.finish_call()) else { return Ok(()) };

        // Until the abort has stopped it, NCCL's thread could still launch on the buffers.
        let limit = if self.lock().was_recorded { ABORT_TIME } else { Duration::MAX };
        if !self.wait_for_end(limit) {
            // That thread may be loading a kernel, which waits for the context's work.
            let _ = self.context.synchronize();
            self.wait_for_end(limit);
        }
        Err(error)
    }

    /// Polls until the last call is no longer in progress.
    fn finish_call(&self) -> Result<()> {
        let start = Instant::now();
        loop {
            let state = self.lock();
            let elapsed = start.elapsed();
            match self.usable(&state)?.is_busy() {
                Ok(false) => return Ok(()),
                Ok(true) if elapsed < self.timeout => {}
                Ok(true) => self.fail_locked(&state, &self.timed_out()),
                Err(error) => self.fail_locked(&state, &error),
            }
            drop(state);
            if elapsed < Duration::from_millis(1) {
                thread::yield_now();
            } else {
                thread::sleep(Duration::from_micros(200));
            }
        }
    }

    /// Fails every operation that has not ended, and has the watchdog abort the communicator.
    pub fn fail(&self, error: &Error) {
        self.fail_locked(&self.lock(), error);
    }

    /// Under the lock, so that the watchdog cannot miss it.
    fn fail_locked(&self, _state: &State, error: &Error) {
        self.status.stop(error);
        self.changed.notify_all();
    }

    /// Whether the communicator ended within `limit`.
    fn wait_for_end(&self, limit: Duration) -> bool {
        let waited = self.changed.wait_timeout_while(self.lock(), limit, |state| !state.has_ended);
        waited.unwrap_or_else(PoisonError::into_inner).0.has_ended
    }

    /// The watchdog's thread. It alone ends the communicator.
    fn watch(&self) {
        let mut state = self.lock();
        let mut since = Instant::now();
        while self.status.check().is_ok() && !state.is_closing {
            if !self.status.is_in_same_operation() {
                since = Instant::now();
            }
            if let Some(Err(error)) = state.raw.map(Raw::is_busy) {
                self.status.stop(&error);
            } else if since.elapsed() > self.timeout {
                self.status.stop(&self.timed_out());
            } else {
                let waited = self.changed.wait_timeout(state, WATCH_INTERVAL);
                state = waited.unwrap_or_else(PoisonError::into_inner).0;
            }
        }
        let raw = state.raw.take();
        let is_healthy = self.status.check().is_ok();
        drop(state);
        if let Some(raw) = raw {
            // SAFETY: no other thread can reach the communicator any more.
            let _ = self.context.with_current(|| unsafe { self.end(raw, is_healthy) });
        }
        self.lock().has_ended = true;
        self.changed.notify_all();
    }

    /// Lets a healthy communicator deliver what it has sent, and aborts any other.
    ///
    /// # Safety
    ///
    /// The communicator is alive, and is not used again.
    unsafe fn end(&self, raw: Raw, is_healthy: bool) -> Result<()> {
        let start = Instant::now();
        // SAFETY: the caller vouches for it.
        unsafe {
            if is_healthy && call!(ncclCommFinalize(raw.0)).is_ok() {
                while matches!(raw.is_busy(), Ok(true)) && start.elapsed() < self.timeout {
                    thread::sleep(Duration::from_millis(1));
                }
                if matches!(raw.is_busy(), Ok(false)) {
                    return call!(ncclCommDestroy(raw.0));
                }
            }
            call!(ncclCommAbort(raw.0))
        }
    }
}

/// Makes `calls` as one group of NCCL's. The group is ended also after an error.
fn in_group(calls: impl FnOnce() -> Result<()>) -> Result<()> {
    // SAFETY: the group is ended below.
    unsafe { call!(ncclGroupStart()) }?;
    let called = calls();
    // SAFETY: the group was started above.
    called.and(unsafe { call!(ncclGroupEnd()) })
}

impl Drop for Closer {
    fn drop(&mut self) {
        let connection = &self.0;
        let mut state = connection.lock();
        let is_healthy = connection.status.check().is_ok();
        let delivery = if is_healthy { connection.timeout } else { Duration::ZERO };
        state.is_closing = true;
        drop(state);
        connection.changed.notify_all();
        connection.wait_for_end(delivery.saturating_add(ABORT_TIME));
    }
}
