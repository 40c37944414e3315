//! Holds the compiler's verdict on `cases.rs` against the errors that it names.

use std::collections::BTreeSet;
use std::process::Command;

#[allow(unexpected_cfgs)]
mod cases;

#[test]
fn the_types_forbid_each_case_for_the_reason_given() {
    let cases = include_str!("cases.rs").lines().zip(2..);
    let expected: BTreeSet<(usize, &str)> = cases
        .filter_map(|(text, next)| Some((next, text.trim().strip_prefix("#[cfg(forbidden)] // ")?)))
        .collect();
    assert!(expected.len() > 20);

    // The newest build of the library beside this program is the one that cargo has just checked.
    let deps = std::env::current_exe().unwrap().with_file_name("");
    let library = (deps.read_dir().unwrap().map(Result::unwrap))
        .filter(|file| {
            let name = file.file_name().into_string().unwrap();
            name.starts_with("libcuda_rs-") && name.ends_with(".rlib")
        })
        .max_by_key(|file| file.metadata().unwrap().modified().unwrap())
        .unwrap();
    let out = tempfile::tempdir().unwrap();
    let output = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()))
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/forbidden"))
        .args(["cases.rs", "--edition=2024", "--emit=metadata", "--error-format=short"])
        .args(["--cfg=forbidden", &format!("--extern=cuda_rs={}", library.path().display())])
        .args([
            format!("-Ldependency={}", deps.display()),
            format!("--out-dir={}", out.path().display()),
        ])
        .output()
        .unwrap();

    let report = String::from_utf8(output.stderr).unwrap();
    let found: BTreeSet<(usize, &str)> = (report.lines())
        .filter_map(|line| {
            let (place, error) = line.strip_prefix("cases.rs:")?.split_once(": error[")?;
            Some((place.split(':').next()?.parse().ok()?, error.split(']').next()?))
        })
        .collect();
    assert_eq!(found, expected, "{report}");
}
