//! The host's half of a staged copy, in pieces that any thread may take.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::{Direction, FileEnd, Transfer};

const PIECE: usize = 64 << 10;

/// Each piece of a file takes a system call.
const FILE_PIECE: usize = 256 << 10;

/// An upload of this size always uses cached stores. Non-temporal ones are no faster than the link,
/// so the threads might never get ahead with them.
const ALWAYS_CACHED: usize = 256 << 20;

pub(super) struct Job {
    transfer: Transfer,
    file: Option<Arc<FileEnd>>,
    piece: usize,
    /// The ring's address and size.
    ring: (u64, usize),
    pieces: usize,
    pieces_in_chunk: usize,
    /// The pieces below this have been taken.
    taken: AtomicUsize,
    /// The pieces below this may be taken.
    open: AtomicUsize,
    /// How many have been copied, in each chunk and in all.
    copied: Vec<AtomicUsize>,
    all_copied: AtomicUsize,
    pub has_sleepers: AtomicBool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Progress {
    Copied,
    NoneOpen,
    NoneLeft,
}

impl Job {
    /// # Safety
    ///
    /// The ring's size is a multiple of `chunk`, and `chunk` is a multiple of `FILE_PIECE`. Until
    /// `end` has returned, the slice and the ring are valid, and nothing else uses a chunk's place
    /// in either from its opening until it has been copied.
    pub unsafe fn new(
        transfer: Transfer,
        file: Option<Arc<FileEnd>>,
        ring: (u64, usize),
        chunk: usize,
    ) -> Arc<Self> {
        let chunks = transfer.bytes.div_ceil(chunk);
        let piece = if file.is_some() { FILE_PIECE } else { PIECE };
        Arc::new(Self {
            transfer,
            file,
            piece,
            ring,
            pieces: transfer.bytes.div_ceil(piece),
            pieces_in_chunk: chunk / piece,
            taken: AtomicUsize::new(0),
            open: AtomicUsize::new(0),
            copied: (0..chunks).map(|_| AtomicUsize::new(0)).collect(),
            all_copied: AtomicUsize::new(0),
            has_sleepers: AtomicBool::new(false),
        })
    }

    /// Lets the threads copy this many chunks, from the first.
    pub fn open(&self, chunks: usize) {
        self.open.store(chunks * self.pieces_in_chunk, Release);
    }

    pub fn has_copied(&self, chunk: usize) -> bool {
        self.copied[chunk].load(Acquire)
            == self.pieces_in_chunk.min(self.pieces - chunk * self.pieces_in_chunk)
    }

    pub fn is_done(&self) -> bool {
        self.all_copied.load(Acquire) == self.pieces
    }

    /// Copies the next piece, if it is open.
    pub fn copy_piece(&self) -> Progress {
        let next = |piece| (piece < self.pieces.min(self.open.load(Acquire))).then_some(piece + 1);
        let piece = match self.taken.fetch_update(Relaxed, Relaxed, next) {
            Ok(piece) => piece,
            Err(piece) if piece < self.pieces => return Progress::NoneOpen,
            Err(_) => return Progress::NoneLeft,
        };
        let Transfer { host, bytes, direction, .. } = self.transfer;
        let start = piece * self.piece;
        let is_upload = direction == Direction::ToDevice;
        let slice = (host + start as u64) as *mut u8;
        let ring = (self.ring.0 + (start % self.ring.1) as u64) as *mut u8;
        let len = self.piece.min(bytes - start);
        let (from, to) = if is_upload { (slice, ring) } else { (ring, slice) };
        // The device reads fastest from L3, but cached stores are slower, and the lines must have
        // left the core's L2 by then. So they are used only when the threads are half a ring ahead.
        let is_ahead = self.open.load(Relaxed).saturating_sub(piece) <= self.ring.1 / PIECE / 2;
        let is_cached = is_upload && (is_ahead || bytes >= ALWAYS_CACHED);
        // SAFETY: the piece is open and ours alone, and `end` waits for it.
        unsafe {
            if let Some(file) = &self.file {
                let ring = std::slice::from_raw_parts_mut(ring, len);
                let at = host + start as u64;
                let moved = if is_upload { file.read(ring, at) } else { file.write(ring, at) };
                if let Err(error) = moved {
                    file.fail(error);
                }
            } else if is_cached {
                to.copy_from_nonoverlapping(from, len);
            } else {
                copy_non_temporal(from, to, len);
            }
        }
        self.copied[piece / self.pieces_in_chunk].fetch_add(1, Release);
        self.all_copied.fetch_add(1, Release);
        Progress::Copied
    }

    /// Lets no more pieces be taken, and waits for those that have been.
    pub fn end(&self) {
        let taken = self.taken.swap(self.pieces, Relaxed);
        while self.all_copied.load(Acquire) < taken {
            pause();
        }
    }
}

/// Yields in a short wait: what is awaited takes microseconds, but may need this very core.
pub(super) fn pause() {
    std::thread::yield_now();
}

/// Copies without first reading the destination into the cache, which `memcpy` does only for far
/// more bytes.
///
/// # Safety
///
/// As for `copy_nonoverlapping`.
unsafe fn copy_non_temporal(from: *const u8, to: *mut u8, len: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the four ranges make up the caller's. The middle two are aligned, and fenced before
    // any other access.
    unsafe {
        use std::arch::x86_64::{_mm_loadu_si128, _mm_sfence, _mm_stream_si128};

        const PAGE: usize = 4096;
        let start = to.align_offset(64).min(len);
        let end = len - (len - start) % (4 * PAGE);
        to.copy_from_nonoverlapping(from, start);
        // Four pages at a time, as the prefetcher follows each page by itself.
        let blocks = (start..end).step_by(4 * PAGE);
        for line in blocks.flat_map(|block| (block..block + PAGE).step_by(64)) {
            for page in 0..4 {
                for at in [0, 16, 32, 48].map(|offset| line + page * PAGE + offset) {
                    _mm_stream_si128(to.add(at).cast(), _mm_loadu_si128(from.add(at).cast()));
                }
            }
        }
        let lines = len - (len - end) % 64;
        for at in (end..lines).step_by(16) {
            _mm_stream_si128(to.add(at).cast(), _mm_loadu_si128(from.add(at).cast()));
        }
        _mm_sfence();
        to.add(lines).copy_from_nonoverlapping(from.add(lines), len - lines);
    }
    #[cfg(not(target_arch = "x86_64"))]
    // SAFETY: the caller vouches for both ranges.
    unsafe {
        to.copy_from_nonoverlapping(from, len);
    }
}
