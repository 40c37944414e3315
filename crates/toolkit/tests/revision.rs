//! The revision of a folder follows its files.

use std::collections::HashSet;
use std::fs;

use cuda_toolkit::revision;

/// The revision of a new folder with these files.
fn revision_of(files: &[(&str, &str)]) -> String {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    revision::of(folder.path()).unwrap()
}

#[test]
fn a_changed_added_moved_or_removed_file_changes_the_revision() {
    let trees: [&[_]; 7] = [
        &[("lib.rs", "a"), ("check/emit.rs", "b")],
        &[("lib.rs", "a"), ("check/emit.rs", "c")],
        &[("lib.rs", ""), ("check/emit.rs", "ba")],
        &[("lib.rs", "a"), ("check/emit.rs", "b"), ("check/new/empty.ptx", "")],
        &[("lib.rs", "a"), ("check/merge.rs", "b")],
        &[("check/lib.rs", "a"), ("check/emit.rs", "b")],
        &[("lib.rs", "a")],
    ];
    let revisions = HashSet::<_>::from_iter(trees.map(revision_of));
    assert_eq!(revisions.len(), trees.len());
}

#[test]
fn the_folders_place_the_order_of_writing_and_an_editors_files_do_not_count() {
    let first = revision_of(&[("a.rs", "a"), ("b.rs", "b")]);
    let second = revision_of(&[("b.rs", "b"), (".a.rs.swp", "c"), ("a.rs", "a")]);
    assert_eq!(first, second);
}
