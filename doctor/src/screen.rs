//! Renders the report as text for a terminal.

use crate::report::{Device, Library, Outcome, Report};
use crate::{checks, text};

pub fn render(report: &Report) -> String {
    let mut screen = String::new();
    for (name, outcome) in &report.checks {
        let mut lines: Vec<String> = outcome.detail().lines().map(String::from).collect();
        if *name == checks::DEVICES {
            lines.extend(report.devices.iter().map(device));
        }
        let remedy = outcome.remedy().map(|remedy| format!("Remedy: {remedy}"));
        lines.extend(remedy.iter().flat_map(|remedy| remedy.lines()).map(String::from));

        let status = match outcome {
            Outcome::Failed { .. } => "FAILED",
            _ => outcome.status(),
        };
        let mut margin = format!("{status:<8}{name}");
        for line in lines {
            screen += &format!("{:<21}{}\n", std::mem::take(&mut margin), text::line(line));
        }
    }
    for Library { name, found } in &report.libraries {
        let (status, detail) = match found {
            Ok((version, path)) => ("found", format!("{version} in {}", text::line(path))),
            Err(reason) => {
                let remedy = reason.rsplit_once("). ").map_or(&**reason, |it| it.1);
                ("absent", format!("Optional. {}", text::line(remedy)))
            }
        };
        screen += &format!("{status:<8}{name:<13}{detail}\n");
    }
    let skipped = report.checks.iter().filter(|it| matches!(it.1, Outcome::Skipped(_))).count();
    screen
        + &match (report.failures(), report.checks.len()) {
            (0, all) if skipped > 0 => format!("\nNo check failed; {skipped} of {all} skipped.\n"),
            (0, all) => format!("\nAll {all} checks passed.\n"),
            (failures, all) => format!("\n{failures} of {all} checks failed.\n"),
        }
}

fn device(Device { ordinal, name, capability, memory, picked }: &Device) -> String {
    let gibibytes = *memory as f64 / f64::from(1 << 30);
    let mark = if *picked { " (picked)" } else { "" };
    format!("{ordinal}: {name}, compute capability {capability}, {gibibytes:.1} GiB{mark}")
}
