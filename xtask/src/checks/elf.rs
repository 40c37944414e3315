//! What a built program asks of the dynamic loader.

use std::path::Path;

use xshell::Shell;

use crate::error::Result;
use crate::process::Run;

fn dynamic_section(sh: &Shell, program: &Path) -> Result<String> {
    cmd!(sh, "readelf --dynamic {program}").read()
}

/// Requires that a program links the driver, and has no search path that could lead to a stub.
pub fn require_linked_driver(sh: &Shell, program: &Path) -> Result {
    let is_driver = |line: &str| line.contains("(NEEDED)") && line.contains("[libcuda.so.1]");
    let links = dynamic_section(sh, program)?.lines().any(is_driver);
    ensure!(links, "{} does not link libcuda.so.1", program.display());
    require_no_search_path(sh, program)
}

/// Requires that a program has neither `RPATH` nor `RUNPATH`.
pub fn require_no_search_path(sh: &Shell, program: &Path) -> Result {
    let has_path = dynamic_section(sh, program)?.contains("PATH)");
    ensure!(!has_path, "{} has a run-time search path", program.display());
    Ok(())
}

/// The driver's symbols that a program imports.
pub fn driver_imports(sh: &Shell, program: &Path) -> Result<Vec<String>> {
    let symbols = cmd!(sh, "nm --dynamic --undefined-only {program}").read()?;
    let is_drivers = |word: &&str| {
        word.strip_prefix("cu").is_some_and(|rest| rest.starts_with(char::is_uppercase))
    };
    Ok(symbols.split_whitespace().filter(is_drivers).map(String::from).collect())
}
