//! What holds for any text. The crate's tests use this too.

use std::collections::HashMap;

use cuda_ptx::check::{Table, confine};
use cuda_ptx::{Module, driver_limits, outline};

/// Panics unless all hold. Returns whether a kernel had a checked form.
pub fn hold(text: &[u8]) -> bool {
    let _ = (outline::symbols(text), outline::undefined(text), outline::version(text));
    let _ = driver_limits::check(text);
    let Ok(module) = Module::read(text) else { return false };
    let written = module.to_string();
    let again = Module::read(written.as_bytes()).map(|it| it.to_string());
    assert_eq!(again.as_ref(), Ok(&written), "what is written reads as the same");

    let Ok(confined) = confine(text) else { return false };
    let checked = confined.ptx(&HashMap::new());
    let table = confined.table;
    let stored = table.to_string();
    assert_eq!(Table::parse(&stored).map(|it| it.to_string()), Some(stored));
    Module::read(checked.as_bytes()).unwrap_or_else(|error| panic!("{error} in\n{checked}"));
    table.kernels.iter().any(|kernel| kernel.checked.is_ok())
}
