//! Renders the report as JSON. Its fields are a stable interface, which `docs/doctor.md` lists.

use serde_json::json;

use crate::report::Report;
use crate::text;

pub fn render(report: &Report) -> String {
    let toolkit = report.toolkit.map(|toolkit| {
        json!({
            "path": toolkit.root().to_string_lossy(),
            "version": toolkit.version().to_string(),
            "origin": toolkit.origin(),
        })
    });
    let driver = report.driver.as_ref().map(|driver| {
        json!({
            "path": driver.path.as_ref().map(|path| path.to_string_lossy()),
            "version": driver.version.map(|version| version.to_string()),
        })
    });
    let devices = report.devices.iter().map(|device| {
        json!({
            "ordinal": device.ordinal,
            "name": device.name,
            "compute_capability": device.capability.to_string(),
            "memory_bytes": device.memory,
            "picked": device.picked,
        })
    });
    let libraries = report.libraries.iter().map(|library| {
        let found = library.found.as_ref();
        json!({
            "name": library.name,
            "version": found.ok().map(|it| &it.0),
            "path": found.ok().map(|it| it.1.to_string_lossy()),
            "error": found.err(),
        })
    });
    let checks = report.checks.iter().map(|(name, outcome)| {
        json!({
            "name": name,
            "status": outcome.status(),
            "detail": outcome.detail(),
            "remedy": outcome.remedy(),
        })
    });
    let object = json!({
        "ok": report.failures() == 0,
        "built_with": report.built_with.to_string(),
        "toolkit": toolkit,
        "driver": driver,
        "devices": Vec::from_iter(devices),
        "libraries": Vec::from_iter(libraries),
        "checks": Vec::from_iter(checks),
    });
    escape_controls(&format!("{object:#}\n"))
}

/// Escapes the control characters that serde_json leaves alone: those above U+0020. They can occur
/// only inside a JSON string, and each fits in a `\uXXXX` escape.
fn escape_controls(json: &str) -> String {
    let mut escaped = String::new();
    for c in json.chars() {
        if c > ' ' && text::is_control(c) {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}
