//! The files that a cache entry depends on, and the check that none of them has changed.
//!
//! The user's files are compared by contents. The toolkit has too many headers for that, so they
//! are compared by size and times. A result of nvcc also depends on environment variables.

use std::path::Path;
use std::time::{Duration, SystemTime};
use std::{env, fs, thread};

use sha2::{Digest, Sha256};

use crate::compile::includes::Includes;
use crate::image;
use crate::image::compiled::{join, split};

/// How an entry records that a fingerprint was made from a file's contents, or from its metadata.
const BY_CONTENTS: u8 = 1;
const BY_METADATA: u8 = 0;
/// The path is the name of an environment variable.
const BY_VALUE: u8 = 2;

/// How far a file's times can lag behind the clock.
const CLOCK_LAG: Duration = Duration::from_millis(20);

/// One header of libcu++ includes hundreds more, and checking each takes a system call. So a long
/// list is shared among threads, each of which gets enough files to repay starting it.
const MAX_THREADS: usize = 4;
const MIN_FILES_PER_THREAD: usize = 100;

/// Serialises each file's path, fingerprint method and fingerprint. `None` if some file is unknown.
pub(in crate::compile) fn record(includes: &Includes) -> Option<Vec<u8>> {
    let user = includes.user.iter().map(|path| (&**path, BY_CONTENTS));
    let all = user.chain(includes.toolkit.iter().map(|path| (&**path, BY_METADATA)));
    let all = all.chain(includes.variables.iter().map(|name| (Path::new(name), BY_VALUE)));
    let files: Option<Vec<_>> = all
        .map(|(path, method)| {
            Some([path.to_str()?.into(), vec![method], fingerprint(path, method)])
        })
        .collect();
    Some(join(files.filter(|_| !includes.is_incomplete)?.into_iter().flatten()))
}

/// As [`record`], for files that became known during a compile. `None` also if one of them has
/// changed since its `start`, because the compiler may have read the earlier text.
pub(super) fn record_after(includes: &Includes, start: SystemTime) -> Option<Vec<u8>> {
    let recorded = record(includes)?;
    let is_recent = |file: fs::Metadata| {
        #[cfg(unix)]
        let changed = {
            use std::os::unix::fs::MetadataExt;
            let age = Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32);
            Some(SystemTime::UNIX_EPOCH + age)
        };
        #[cfg(not(unix))]
        let changed = file.modified().ok();
        file.is_file() && changed.is_none_or(|changed| changed + CLOCK_LAG >= start)
    };
    let mut files = includes.user.iter().chain(&includes.toolkit).flat_map(fs::metadata);
    (!files.any(is_recent)).then_some(recorded)
}

/// Whether every file in the output of [`record`] still has the same fingerprint.
pub(in crate::compile) fn are_unchanged(recorded: &[u8]) -> bool {
    let Some(fields) = split(recorded) else { return false };
    let is_unchanged = |file: &[&[u8]]| match (std::str::from_utf8(file[0]), file[1]) {
        (Ok(path), &[method]) => fingerprint(path.as_ref(), method) == file[2],
        _ => false,
    };
    let check = |fields: &[&[u8]]| fields.chunks_exact(3).all(is_unchanged);
    let files_per_thread = (fields.len() / 3).div_ceil(MAX_THREADS).max(MIN_FILES_PER_THREAD);
    let mut shares = fields.chunks(3 * files_per_thread);
    let first = shares.next().unwrap_or_default();
    thread::scope(|scope| {
        let start =
            |share| (share, thread::Builder::new().spawn_scoped(scope, move || check(share)));
        let others = Vec::from_iter(shares.map(start));
        check(first)
            && others.into_iter().all(|(share, started)| match started {
                Ok(thread) => thread.join().unwrap_or(false),
                Err(_) => check(share),
            })
    })
}

fn fingerprint(path: &Path, method: u8) -> Vec<u8> {
    match method {
        BY_CONTENTS if !path.is_file() => Vec::new(),
        BY_CONTENTS => image::read(path).map_or(vec![0], |bytes| Sha256::digest(bytes).to_vec()),
        BY_VALUE => join(env::var_os(path).map(|value| value.into_encoded_bytes())),
        _ => stamp(path),
    }
}

/// A file's size and times, or nothing if it does not exist.
pub(super) fn stamp(path: &Path) -> Vec<u8> {
    let Ok(metadata) = fs::metadata(path) else { return Vec::new() };
    // A package manager can set any modification time, but not the inode's change time.
    #[cfg(unix)]
    let changed = {
        use std::os::unix::fs::MetadataExt;
        (metadata.ctime(), metadata.ctime_nsec())
    };
    #[cfg(not(unix))]
    let changed = metadata.created().ok();
    format!("{} {:?} {changed:?}", metadata.len(), metadata.modified().ok()).into_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_changed_during_the_compile_is_not_recorded() {
        let (folder, mut includes) = (tempfile::tempdir().unwrap(), Includes::default());
        let (path, start) = (folder.path().join("a.h"), SystemTime::now());
        includes.toolkit.insert(path.clone());
        assert!(record_after(&includes, start).is_some());
        fs::write(path, "").unwrap();
        assert!(record_after(&includes, start).is_none());
        assert!(record_after(&includes, SystemTime::now() + 2 * CLOCK_LAG).is_some());
    }

    #[test]
    fn a_change_to_any_one_of_many_toolkit_headers_is_noticed() {
        let (folder, mut includes) = (tempfile::tempdir().unwrap(), Includes::default());
        let count = MAX_THREADS * MIN_FILES_PER_THREAD + 1;
        includes.toolkit.extend((0..count).map(|n| folder.path().join(n.to_string())));
        includes.toolkit.iter().for_each(|path| fs::write(path, "").unwrap());
        for path in &includes.toolkit {
            let recorded = record(&includes).unwrap();
            assert!(are_unchanged(&recorded));
            fs::write(path, "changed").unwrap();
            assert!(!are_unchanged(&recorded), "{path:?}");
        }
    }
}
