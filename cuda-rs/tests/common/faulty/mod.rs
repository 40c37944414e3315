//! Seeded generators of kernels that try to escape from their arguments, and rigs that see it.
//!
//! `cpp` covers the instructions and features that a checked kernel may use. `ptx` covers the
//! proofs that remove or move a check, and knows for each kernel whether it has a violation.

pub mod cpp;
pub mod ptx;

use std::ops::Range;

use cuda_rs::{Program, Source};

/// The checked program of a source. With `unfused` it needs a cubin, so PTX that `ptxas` refuses is
/// an error on the simulator too.
fn program(source: Source) -> Program {
    let program = Program::new(source).checked();
    if cfg!(linker) { program.unfused() } else { program }
}

/// The seeds to run: `0..count`, unless `FAULTY_SEEDS` has a range such as `1000..3000`.
pub fn seeds(count: u64) -> Range<u64> {
    let Ok(text) = std::env::var("FAULTY_SEEDS") else { return 0..count };
    let (first, end) = text.split_once("..").expect("FAULTY_SEEDS is a range such as 10..20");
    first.parse().unwrap()..end.parse().unwrap()
}

/// How many kernels have run, and how many of them had a violation.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub kernels: usize,
    pub violations: usize,
}

impl Tally {
    pub fn add(&mut self, other: Self) {
        self.kernels += other.kernels;
        self.violations += other.violations;
    }

    /// A generator whose kernels nearly all pass, or nearly all fail, would test one side only.
    pub fn assert_is_mixed(self) {
        println!("{} of {} kernels had a violation", self.violations, self.kernels);
        let percent = 100 * self.violations / self.kernels;
        assert!((25..=95).contains(&percent), "{self:?}");
    }
}
