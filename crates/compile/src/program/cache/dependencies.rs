//! Stores a compile's inputs in a cache entry, and checks that none of them has changed.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::thread::{self, ScopedJoinHandle};

use crate::image::compiled::{join, split};
use crate::program::inputs::{Inputs, Method};

/// One header of libcu++ includes hundreds more, and checking each takes a system call. So a long
/// list is shared among threads, each of which gets enough inputs to repay starting it.
const MAX_THREADS: usize = 4;
const MIN_INPUTS_PER_THREAD: usize = 100;

/// An input is stored as its name, its method and its fingerprint.
const FIELDS: usize = 3;

/// Serialises the inputs. `None` if some are unknown, or have already changed, as when a file was
/// saved during the compile.
pub(crate) fn record(inputs: &Inputs) -> Option<Vec<u8>> {
    if inputs.is_incomplete {
        return None;
    }
    let mut fields = Vec::new();
    for ((method, name), fingerprint) in &inputs.fingerprints {
        fields.extend([name.to_str()?.into(), vec![*method as u8], fingerprint.clone()]);
    }
    let recorded = join(fields);
    are_unchanged(&recorded).then_some(recorded)
}

/// Whether every input in the output of [`record`] still has the same fingerprint.
pub(crate) fn are_unchanged(recorded: &[u8]) -> bool {
    let Some(fields) = split(recorded) else { return false };
    let per_thread = (fields.len() / FIELDS).div_ceil(MAX_THREADS).max(MIN_INPUTS_PER_THREAD);
    let mut shares = fields.chunks(FIELDS * per_thread);
    let first = shares.next().unwrap_or_default();
    thread::scope(|scope| {
        let spawn = |share| thread::Builder::new().spawn_scoped(scope, move || check(share));
        let threads = Vec::from_iter(shares.clone().map(spawn));
        let finish = |(thread, share): (io::Result<ScopedJoinHandle<bool>>, _)| match thread {
            Ok(thread) => thread.join().unwrap_or(false),
            Err(_) => check(share),
        };
        check(first) && threads.into_iter().zip(shares).all(finish)
    })
}

fn check(fields: &[&[u8]]) -> bool {
    let mut folders = Folders::default();
    fields.chunks_exact(FIELDS).all(|input| {
        let &[name, &[number], fingerprint] = input else { return false };
        let Ok(name) = std::str::from_utf8(name).map(Path::new) else { return false };
        match Method::numbered(number) {
            Some(Method::Presence) if !folders.has_parent_of(name) => fingerprint == [0],
            Some(method) => method.fingerprint(name) == fingerprint,
            None => false,
        }
    })
}

/// Whether folders exist. Most paths at which a header was looked for in vain lie in a few folders
/// that do not, and then need no system call of their own.
#[derive(Default)]
struct Folders<'a>(HashMap<&'a OsStr, bool>);

impl<'a> Folders<'a> {
    fn has_parent_of(&mut self, path: &'a Path) -> bool {
        let Some(parent) = path.parent().filter(|parent| parent.file_name().is_some()) else {
            return true;
        };
        if let Some(&exists) = self.0.get(parent.as_os_str()) {
            return exists;
        }
        let exists = self.has_parent_of(parent) && parent.is_dir();
        self.0.insert(parent.as_os_str(), exists);
        exists
    }
}

#[cfg(all(test, feature = "nvrtc"))]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_file_that_changed_during_the_compile_is_not_recorded() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a/b/c.h");
        let mut inputs = Inputs::default();
        inputs.add(Method::Presence, &path);
        fs::create_dir_all(folder.path().join("a/b")).unwrap();
        assert!(record(&inputs).is_some());
        fs::write(path, "").unwrap();
        assert!(record(&inputs).is_none());
    }

    #[test]
    fn a_change_to_any_one_of_many_toolkit_headers_is_noticed() {
        let folder = tempfile::tempdir().unwrap();
        let count = MAX_THREADS * MIN_INPUTS_PER_THREAD + 1;
        let paths = Vec::from_iter((0..count).map(|n| folder.path().join(n.to_string())));
        for path in &paths {
            fs::write(path, "").unwrap();
        }
        for changed in &paths {
            let mut inputs = Inputs::default();
            for path in &paths {
                inputs.add(Method::Metadata, path);
            }
            let recorded = record(&inputs).unwrap();
            assert!(are_unchanged(&recorded));
            fs::write(changed, "changed").unwrap();
            assert!(!are_unchanged(&recorded), "{changed:?}");
        }
    }
}
