//! Compares the checked form of each `snapshots/NAME.ptx` with `snapshots/NAME.checked`, so that a
//! change to the pass shows in a diff. `UPDATE_SNAPSHOTS=1` rewrites those files.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use cuda_ptx::check::{REPORT_LABEL, confine};

/// The kernel, without the declarations of its registers or the code that reports a violation.
fn snapshot(input: &[u8]) -> String {
    let ptx = confine(input).unwrap().ptx(&HashMap::new());
    let report = format!("{REPORT_LABEL}:");
    let kernel = ptx.lines().skip_while(|line| !line.contains(".entry"));
    let mut text = String::new();
    for line in kernel.take_while(|line| *line != report) {
        if !line.starts_with(".reg") {
            text += line;
            text += "\n";
        }
    }
    text
}

#[test]
fn each_kernel_has_its_recorded_checks() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/snapshots");
    let mut compared = 0;
    for entry in fs::read_dir(folder).unwrap() {
        let input = entry.unwrap().path();
        if input.extension().is_none_or(|extension| extension != "ptx") {
            continue;
        }
        let found = snapshot(&fs::read(&input).unwrap());
        let recorded = input.with_extension("checked");
        if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
            fs::write(&recorded, &found).unwrap();
        }
        let expected = fs::read_to_string(&recorded).unwrap();
        assert!(found == expected, "{} would now be:\n{found}", recorded.display());
        compared += 1;
    }
    assert!(compared > 0);
}
