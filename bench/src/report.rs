//! Results as text.

use crate::cases::Case;
use crate::timing::{Quartiles, Times};

/// Three or four digits, and a unit.
pub fn duration(nanoseconds: f64) -> String {
    let (divisor, decimals, unit) = scale(nanoseconds);
    format!("{:.decimals$} {unit}", nanoseconds / divisor)
}

fn scale(nanoseconds: f64) -> (f64, usize, &'static str) {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];
    let (divisor, unit) =
        units.into_iter().find(|unit| nanoseconds >= unit.0).unwrap_or((1.0, "ns"));
    (divisor, if nanoseconds < 100.0 * divisor { 2 } else { 0 }, unit)
}

/// The median and, in its unit, the quartiles.
pub fn spread(Quartiles { low, median, high }: Quartiles) -> String {
    let (divisor, decimals, _) = scale(median);
    let quartiles = format!("({:.decimals$}–{:.decimals$})", low / divisor, high / divisor);
    format!("{:>9} {quartiles:13}", duration(median))
}

pub fn size(bytes: usize) -> String {
    let units = [(1 << 30, "GiB"), (1 << 20, "MiB"), (1_000_000, "MB"), (1 << 10, "KiB")];
    let (divisor, unit) = units.into_iter().find(|unit| bytes % unit.0 == 0).unwrap_or((1, "B"));
    format!("{} {unit}", bytes / divisor)
}

pub fn heading() -> String {
    format!(
        "{:22}{:17}{:24}{:19}target",
        "case", "contender", "   median (quartiles)", "cuda-rs is"
    )
}

/// A line for each contender. A target is shown on the line of the contender that it compares with.
pub fn rows(case: &Case, times: &Times) -> String {
    let row = |(index, &(contender, quartiles)): (usize, &(&str, Quartiles))| {
        let name = if index == 0 { case.name } else { "" };
        let target = case.targets.iter().find(|target| target.reference(times) == Some(contender));
        let verdict = target.map(|target| target.judge(times[0].1.median / quartiles.median));
        let (ratio, verdict) = verdict.unwrap_or_default();
        format!("{name:22}{contender:17}{} {ratio:19}{verdict}", spread(quartiles))
            .trim_end()
            .to_owned()
    };
    times.iter().enumerate().map(row).collect::<Vec<_>>().join("\n")
}

pub fn json(results: &[(&str, Times)]) -> String {
    let case = |(name, times): &(&str, Times)| {
        let medians: Vec<_> = times
            .iter()
            .map(|(contender, quartiles)| format!("{contender:?}: {:.1}", quartiles.median))
            .collect();
        format!("  {name:?}: {{{}}}", medians.join(", "))
    };
    format!("{{\n{}\n}}", results.iter().map(case).collect::<Vec<_>>().join(",\n"))
}

pub fn pair_heading() -> String {
    format!("{:28}{:24}{:24}ratio", "", "  cuda-rs (quartiles)", "        c (quartiles)")
}

/// One line for cuda-rs and C.
pub fn pair(label: &str, times: &Times) -> String {
    let (ours, c) = (times[0].1, times[1].1);
    format!("{label:28}{} {} {:.3}", spread(ours), spread(c), ours.median / c.median)
}
