//! Keeps the cache within its size limit, at a constant cost for each byte written.
//!
//! Listing the folder takes time in proportion to its entries, so that cannot be done for each new
//! one. Instead a counter holds an upper estimate of the cache's size, and the folder is listed
//! only when the counter reaches the limit. Eviction then frees an extra eighth of the limit, so
//! that many more entries fit before the next listing.
//!
//! The counter is the length of a file, in which one byte stands for 1 KiB. Appending is atomic, so
//! processes need no lock. An entry that is added while another process evicts may go uncounted
//! until the next listing.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use super::FORMAT;

const COUNTER: &str = "v2.size";
const COUNTER_UNIT: u64 = 1024;

/// Entries of an earlier format are never read, but they share the limit and are evicted in turn.
const FORMATS: [&str; 2] = ["v1", FORMAT];

/// Up to this many files, listing is cheap, and no extra room is freed.
const FEW_FILES: usize = 64;

/// Counts a new entry of `size` bytes, and evicts others if it would not fit within `limit`.
pub(super) fn make_room(root: &Path, size: u64, limit: u64) -> io::Result<()> {
    let path = root.join(COUNTER);
    if let Ok(mut counter) = File::options().append(true).open(&path) {
        counter.write_all(&vec![0; size.div_ceil(COUNTER_UNIT) as usize])?;
        if counter.metadata()?.len() <= limit / COUNTER_UNIT {
            return Ok(());
        }
    }
    let total = evict(root, size, limit) + size;
    File::create(path)?.set_len(total.div_ceil(COUNTER_UNIT))
}

/// Removes the least recently used files to make room for `size` bytes. Returns the bytes kept.
fn evict(root: &Path, size: u64, limit: u64) -> u64 {
    let listing =
        FORMATS.iter().flat_map(|format| root.join(format).read_dir()).flatten().flatten();
    let mut files = Vec::new();
    for file in listing.filter(|file| file.file_name().to_str().is_some_and(is_entry)) {
        let Ok(metadata) = file.metadata() else { continue };
        files.push((metadata.modified().ok(), metadata.len(), file.path()));
    }
    files.sort();
    let extra = if files.len() > FEW_FILES { limit / 8 } else { 0 };
    let mut kept = files.iter().map(|&(_, len, _)| len).fold(0, u64::saturating_add);
    for (_, len, path) in files {
        if kept <= (limit - extra).saturating_sub(size) {
            break;
        }
        let _ = fs::remove_file(path);
        kept = kept.saturating_sub(len);
    }
    kept
}

/// Whether a file name is a key, or a key with the suffix of a temporary file.
fn is_entry(name: &str) -> bool {
    let is_valid = |(at, byte): (usize, u8)| byte.is_ascii_hexdigit() || (at, byte) == (64, b'.');
    matches!(name.len(), 64 | 81) && name.bytes().enumerate().all(is_valid)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: u64 = 2048;
    const LIMIT: u64 = 400 * SIZE;

    fn add(root: &Path, number: u32) {
        fs::create_dir_all(root.join(FORMAT)).unwrap();
        make_room(root, SIZE, LIMIT).unwrap();
        fs::write(root.join(format!("{FORMAT}/{number:064x}")), [0; SIZE as usize]).unwrap();
    }

    #[test]
    fn a_full_cache_keeps_its_limit_and_is_seldom_listed() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        // The counter does not know this file, and every listing evicts it for its size and age.
        let bait = root.join(format!("v1/{}", "f".repeat(64)));
        fs::create_dir(root.join("v1")).unwrap();
        let mut listings = 0;
        for number in 0..1200 {
            let file = File::create(&bait).unwrap();
            file.set_len(LIMIT).and_then(|()| file.set_modified(std::time::UNIX_EPOCH)).unwrap();
            add(root, number);
            listings += u32::from(!bait.exists());
            let entries = root.join(FORMAT).read_dir().unwrap().count() as u32;
            assert!(((number + 1).min(350)..=400).contains(&entries), "{entries} at {number}");
        }
        // One for the missing counter, and one for each 51 entries after the first 400.
        assert_eq!(listings, 1 + 800u32.div_ceil(51));
    }

    #[test]
    fn a_lost_counter_is_rebuilt() {
        let folder = tempfile::tempdir().unwrap();
        let counter = folder.path().join(COUNTER);
        for number in 0..10 {
            add(folder.path(), number);
        }
        fs::remove_file(&counter).unwrap();
        add(folder.path(), 10);
        assert_eq!(counter.metadata().unwrap().len() * COUNTER_UNIT, 11 * SIZE);
    }
}
