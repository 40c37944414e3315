//! Copies of ordinary slices of every size, against C's plain copy.

use super::{DIRECTIONS, print_copy};
use crate::api::contenders;
use crate::cases::copy::{Host, round_trips};
use crate::timing::compare_times;
use crate::{Bench, Result, report};

const LARGEST: usize = 10 << 30;

pub fn run(bench: &Bench) -> Result<()> {
    let max = bench.options.max.unwrap_or(bench.size(LARGEST, 16 << 20));
    // The steps are finer where a library may change how it copies.
    let powers = (0..=32).filter(|power| power % 2 == 0 || (18..=26).contains(power));
    let sizes: Vec<_> =
        powers.map(|power| 1 << power).chain([LARGEST]).filter(|&bytes| bytes <= max).collect();

    let [source, mut destination] = Host::memory(sizes[sizes.len() - 1]);
    let host = Host::new(&source, &mut destination);
    println!("{}", report::pair_heading());
    for bytes in sizes {
        let plan = match bytes >> 20 {
            0..=8 => bench.plan(8, 10),
            9..=64 => bench.plan(4, 6),
            65..=1024 => bench.plan(1, 5),
            _ => bench.three_rounds(),
        };
        let contenders = contenders!(pair bench.libraries, |api| round_trips(api, &host, bytes));
        for (direction, times) in DIRECTIONS.into_iter().zip(compare_times(plan, &contenders)?) {
            print_copy(direction, bytes, &times);
        }
    }
    Ok(())
}
