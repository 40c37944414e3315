//! Keeps the headers that NVRTC has precompiled in this process.
//!
//! NVRTC checks only that a source opens with the same directives, and not that the headers are
//! unchanged. So each entry has a key for all that is in memory, and a record of its files.
//!
//! A precompiled header can take 100 MB, and only the process that made it can use it. Its file is
//! therefore deleted at once and read through `/proc`, so that nothing is left however the process
//! ends.

use std::collections::VecDeque;
use std::fs::File;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::compile::cache::dependencies::{are_unchanged, record};
use crate::compile::includes::Includes;

/// How many are kept.
const CAPACITY: usize = 4;
/// How many keys are remembered that have no precompiled header.
const REMEMBERED: usize = 64;
/// With fewer of the toolkit's headers than this, precompiling costs more than it saves.
const MIN_HEADERS: usize = 100;

pub(super) type Key = [u8; 32];

/// A precompiled header.
pub(super) struct Precompiled {
    key: Key,
    /// The files that it was made from, as the cache records them.
    inputs: Vec<u8>,
    file: File,
}

struct Store {
    /// The most recently used is last.
    kept: VecDeque<Arc<Precompiled>>,
    /// Keys that came once while the store was full.
    seen: VecDeque<Key>,
    /// Keys whose headers are too few, or cannot be precompiled.
    refused: VecDeque<Key>,
}

/// No other lock is taken under this one, and no compiler runs.
fn store() -> MutexGuard<'static, Store> {
    static STORE: Mutex<Store> = Mutex::new(Store {
        kept: VecDeque::new(),
        seen: VecDeque::new(),
        refused: VecDeque::new(),
    });
    STORE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Returns the precompiled header for a key, and makes it if that is likely to pay.
///
/// `list` gives the files that it would be made from. `create` writes it to a path, and returns
/// whether it is fit to use.
pub(super) fn get_or_create(
    key: Key,
    list: impl FnOnce() -> Includes,
    create: impl FnOnce(&str) -> bool,
) -> Option<Arc<Precompiled>> {
    let kept = store().kept.iter().find(|it| it.key == key).cloned();
    let entry = match kept {
        Some(entry) if are_unchanged(&entry.inputs) => entry,
        None if !store().admits(key) => return None,
        _ => {
            let Some(entry) = Precompiled::new(key, &list(), create) else {
                refuse(key);
                return None;
            };
            Arc::new(entry)
        }
    };
    let mut store = store();
    store.kept.retain(|it| it.key != key);
    push_bounded(&mut store.kept, entry.clone(), CAPACITY);
    Some(entry)
}

/// Stops precompiling for a key.
pub(super) fn refuse(key: Key) {
    let mut store = store();
    store.kept.retain(|it| it.key != key);
    push_bounded(&mut store.refused, key, REMEMBERED);
}

impl Store {
    /// A full store takes only a key that comes again. So a program that gives each kernel other
    /// macros does not pay for headers that it never reuses.
    fn admits(&mut self, key: Key) -> bool {
        if self.refused.contains(&key) {
            return false;
        }
        let is_admitted = self.kept.len() < CAPACITY || self.seen.contains(&key);
        self.seen.retain(|seen| *seen != key);
        if !is_admitted {
            push_bounded(&mut self.seen, key, REMEMBERED);
        }
        is_admitted
    }
}

impl Precompiled {
    fn new(key: Key, includes: &Includes, create: impl FnOnce(&str) -> bool) -> Option<Self> {
        if !cfg!(target_os = "linux") || includes.toolkit.len() < MIN_HEADERS {
            return None;
        }
        let (inputs, folder) = (record(includes)?, tempfile::tempdir().ok()?);
        let path = folder.path().join("headers.pch");
        // A file may have been saved during the compile.
        (create(path.to_str()?) && are_unchanged(&inputs)).then_some(())?;
        Some(Self { key, inputs, file: File::open(path).ok()? })
    }

    /// A path that opens the file for as long as this value lives.
    pub fn path(&self) -> String {
        #[cfg(unix)]
        let descriptor = std::os::fd::AsRawFd::as_raw_fd(&self.file);
        #[cfg(not(unix))]
        let (descriptor, _) = (-1, &self.file);
        format!("/proc/self/fd/{descriptor}")
    }
}

fn push_bounded<T>(queue: &mut VecDeque<T>, item: T, limit: usize) {
    if queue.len() == limit {
        queue.pop_front();
    }
    queue.push_back(item);
}
