//! Measurements outside the table. Each prints its rows as it gets them.

pub mod first;
mod scale;
pub mod simulator;
mod soak;
mod sweep;

use crate::timing::Times;
use crate::{Bench, Result, report};

pub type Mode = fn(&Bench) -> Result<()>;

pub fn find(name: &str) -> Option<Mode> {
    Some(match name {
        "sweep" => sweep::run,
        "first" => first::run,
        "scale" => scale::run,
        "simulator" => simulator::run,
        "soak" => soak::run,
        _ => return None,
    })
}

const UPLOAD: &str = "upload";
const DIRECTIONS: [&str; 2] = [UPLOAD, "download"];

/// Prints the times of a copy by cuda-rs and by C. It marks cuda-rs as slower if the interquartile
/// ranges do not overlap, and the medians differ by more than the 3% that two streams may.
fn print_copy(direction: &str, bytes: usize, times: &Times) {
    let (ours, c) = (times[0].1, times[1].1);
    let is_slower = ours.low > c.high && ours.median > 1.03 * c.median;
    let row = report::pair(&format!("{direction:9}{:>8}", report::size(bytes)), times);
    let rate = bytes as f64 / ours.median;
    println!("{row} {rate:6.2} GB/s{}", if is_slower { "  SLOWER" } else { "" });
}
