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
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use super::library::{Compiled, Invocation, version};
use super::log;
use crate::program::cache::dependencies::{are_unchanged, record};
use crate::program::cpp::{Directives, Tree, preamble};
use crate::program::inputs::{Inputs, digest_of};
use crate::{Error, Result, Version};

/// The first version that can precompile headers.
const FIRST_VERSION: Version = Version::new(12, 8);
/// How many are kept.
const CAPACITY: usize = 4;
/// How many keys are remembered that have no precompiled header.
const REMEMBERED: usize = 64;
/// With fewer of the toolkit's headers than this, precompiling costs more than it saves.
const MIN_HEADERS: usize = 100;

type Key = [u8; 32];

/// A precompiled header.
struct Precompiled {
    key: Key,
    /// The files that it was made from, as the cache records them.
    inputs: Vec<u8>,
    #[cfg_attr(not(unix), expect(dead_code))]
    file: File,
}

#[derive(Default)]
struct Store {
    /// The most recently used is last.
    kept: VecDeque<Arc<Precompiled>>,
    /// Keys that came once while the store was full.
    seen: VecDeque<Key>,
    /// Keys whose headers cannot be precompiled.
    refused: VecDeque<Key>,
}

/// No other lock is taken under this one, and no compiler runs.
fn store() -> MutexGuard<'static, Store> {
    static STORE: LazyLock<Mutex<Store>> = LazyLock::new(Mutex::default);
    STORE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs NVRTC with the preamble's headers precompiled. `None` if they are not.
pub(super) fn run(plain: &Invocation, tree: &Tree) -> Option<Result<Compiled>> {
    if !cfg!(target_os = "linux") || version().ok()? < FIRST_VERSION {
        return None;
    }
    let preamble = preamble(plain.text);
    let key = digest_of((&preamble, tree.folder.as_os_str(), plain.headers, &plain.options));
    let with = |option| {
        let mut extended = plain.clone();
        extended.options.extend([option, "--pch-messages=false".into()]);
        extended
    };

    let mut fault = None;
    let create = |path: &str| {
        // The file is written at the first declaration. This one then fails, which saves
        // generating code for the headers.
        let text = [&preamble[..], b"static_assert(false, \"\");\n"].concat();
        let creating =
            Invocation { text: &text, instances: &[], ..with(format!("--create-pch={path}")) };
        let Err(error) = creating.run() else { return false };
        let Error::Compile { log, .. } = &error else { return false };
        // A header's warning would be missing from the log of each source that used the file.
        let is_clean = log.contains("\n1 error detected") && !log::for_user(log).contains("arning");
        let is_clean = is_clean && log.contains("static assertion failed");
        fault = log::found_host_code(log).then_some(error);
        is_clean
    };
    let Some(file) = get_or_create(key, tree, create) else {
        // The whole source would take as long to fail in the same way.
        return fault.map(Err);
    };

    let result = with(format!("--use-pch={}", file.path())).run();
    let log = result.as_ref().map_or_else(Error::to_string, Compiled::log);
    if log.contains("precompiled header") || log.contains("PCH") {
        refuse(key);
        return None;
    }
    Some(result)
}

/// Whether the source's preamble leads to enough headers to be worth precompiling.
pub(super) fn is_worthwhile(tree: &Tree) -> bool {
    let preamble = preamble(&tree.files[Tree::MAIN].text);
    let count = Directives::of(&preamble).includes.len();
    let included = tree.includes(Tree::MAIN).take(count).filter_map(|(_, lookup)| lookup.file);
    let reached = tree.reached_from(&Vec::from_iter(included)).into_iter();
    reached.filter(|&file| !tree.files[file].is_users()).count() >= MIN_HEADERS
}

/// Returns the precompiled header for a key, and makes it if that is likely to pay.
///
/// `tree` has the files that it would be made from. `create` writes it to a path, and returns
/// whether it is fit to use.
fn get_or_create(
    key: Key,
    tree: &Tree,
    create: impl FnOnce(&str) -> bool,
) -> Option<Arc<Precompiled>> {
    let kept = store().kept.iter().find(|entry| entry.key == key).cloned();
    let entry = match kept {
        Some(entry) if are_unchanged(&entry.inputs) => entry,
        None if !store().admits(key) => return None,
        _ => {
            let Some(entry) = Precompiled::new(key, &tree.possible_inputs(), create) else {
                refuse(key);
                return None;
            };
            Arc::new(entry)
        }
    };
    let mut store = store();
    store.kept.retain(|other| other.key != key);
    push_bounded(&mut store.kept, entry.clone(), CAPACITY);
    Some(entry)
}

/// Stops precompiling for a key.
fn refuse(key: Key) {
    let mut store = store();
    store.kept.retain(|entry| entry.key != key);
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
    fn new(key: Key, inputs: &Inputs, create: impl FnOnce(&str) -> bool) -> Option<Self> {
        let inputs = record(inputs)?;
        let folder = tempfile::tempdir().ok()?;
        let path = folder.path().join("headers.pch");
        // A file may have been saved during the compile.
        if !create(path.to_str()?) || !are_unchanged(&inputs) {
            return None;
        }
        Some(Self { key, inputs, file: File::open(path).ok()? })
    }

    /// A path that opens the file for as long as this value lives.
    fn path(&self) -> String {
        #[cfg(unix)]
        return format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&self.file));
        #[cfg(not(unix))]
        unreachable!("headers are precompiled only on Linux")
    }
}

fn push_bounded<T>(queue: &mut VecDeque<T>, item: T, limit: usize) {
    if queue.len() == limit {
        queue.pop_front();
    }
    queue.push_back(item);
}
