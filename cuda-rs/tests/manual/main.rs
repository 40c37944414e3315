//! Holds the generated parts of the manual against the source. `UPDATE_MANUAL=1` rewrites them.

mod functions;

use std::fs;
use std::path::{Path, PathBuf};

/// The text of each source file under a folder of this package.
fn sources(folder: &str) -> Vec<String> {
    fn visit(folder: &Path, texts: &mut Vec<String>) {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                visit(&path, texts)
            } else if path.extension().is_some_and(|it| it == "rs") {
                texts.push(fs::read_to_string(path).unwrap())
            }
        }
    }
    let mut texts = Vec::new();
    visit(&in_package(folder), &mut texts);
    texts
}

fn in_package(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Asserts that all of a file after `marker` is `expected`.
fn assert_ends_with(path: &str, marker: &str, expected: &str) {
    let text = fs::read_to_string(in_package(path)).unwrap();
    let (start, actual) = text.split_once(marker).unwrap();
    if std::env::var_os("UPDATE_MANUAL").is_some() {
        return fs::write(in_package(path), [start, marker, expected].concat()).unwrap();
    }
    let only_in = |a: &'_ str, b: &str| {
        a.lines()
            .filter(|line| !b.lines().any(|other| other == *line))
            .collect::<Vec<_>>()
            .join("\n")
    };
    assert!(
        actual == expected,
        "{path} differs from the source.\nOnly there:\n{}\nOnly in the source:\n{}",
        only_in(actual, expected),
        only_in(expected, actual)
    );
}

fn name_of(ty: &syn::Type) -> String {
    match ty {
        syn::Type::Path(ty) => ty.path.segments.last().unwrap().ident.to_string(),
        _ => String::new(),
    }
}
