//! The groups of cases, and what can be done with each.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::Path;

use cuda_rs::{Device, driver_version};
use cuda_toolkit::Toolkit;

use crate::case::Case;
use crate::data::Data;
use crate::runner::Runner;
use crate::{Result, compare, kernels, matrices, sweep};

/// Cases on one theme, which share a recording.
#[derive(Clone, Copy, Debug)]
pub enum Suite {
    /// Whole kernels, of the kinds that people write.
    Kernels,
    /// The functions of the maths library.
    Maths,
    /// Integer and bit instructions.
    Integers,
    /// Floating-point instructions.
    Floats,
    /// Comparison and selection instructions.
    Comparisons,
    /// `cvt`.
    Conversions,
    /// Atomic and warp-wide instructions.
    Collectives,
    /// The instructions of tensor cores.
    Matrices,
}

impl Suite {
    /// Every suite.
    pub const ALL: [Self; 8] = [
        Self::Kernels,
        Self::Maths,
        Self::Integers,
        Self::Floats,
        Self::Comparisons,
        Self::Conversions,
        Self::Collectives,
        Self::Matrices,
    ];

    /// Its name, which is also that of its recording.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// The cases whose `suite/name` contains `filter`.
    fn cases(self, filter: &str) -> impl Iterator<Item = Case> {
        let cases: Box<dyn Iterator<Item = Case>> = match self {
            Self::Kernels => Box::new(kernels::cases()),
            Self::Maths => Box::new(kernels::maths::cases()),
            Self::Integers => Box::new(sweep::cases(sweep::integers::forms())),
            Self::Floats => Box::new(sweep::cases(sweep::floats::forms())),
            Self::Comparisons => Box::new(sweep::cases(sweep::comparisons::forms())),
            Self::Conversions => Box::new(sweep::cases(sweep::conversions::forms())),
            Self::Collectives => Box::new(sweep::cases(sweep::collectives::forms())),
            Self::Matrices => Box::new(matrices::cases()),
        };
        cases.filter(move |case| format!("{}/{}", self.name(), case.name).contains(filter))
    }

    /// Runs the cases, and passes the outputs of each to `then`. The error lists every case that
    /// failed.
    fn run(
        cases: impl Iterator<Item = Case>,
        mut then: impl FnMut(&Case, &[Data]) -> Result<()>,
    ) -> Result<()> {
        let (mut runner, mut failures, mut count) = (Runner::new()?, Vec::new(), 0);
        for case in cases {
            count += 1;
            if let Err(error) = runner.run(&case).and_then(|outputs| then(&case, &outputs)) {
                failures.push(format!("{}: {error}", case.name));
            }
        }
        match failures.len() {
            0 => Ok(()),
            failed => Err(format!("{failed} of {count} failed\n{}", failures.join("\n")).into()),
        }
    }

    /// Compares the loaded driver's results with a recording. `wanted` selects cases, given the
    /// name of the program and the name of the case.
    pub fn check(self, recording: &str, wanted: impl Fn(&str, &str) -> bool) -> Result<()> {
        let lines = recording.lines().filter(|line| !line.starts_with('#'));
        let mut recorded: BTreeMap<_, _> = lines.filter_map(|line| line.split_once(' ')).collect();
        let (cases, others): (Vec<_>, Vec<_>) =
            self.cases("").partition(|case| wanted(&case.program.name, &case.name));
        if cases.is_empty() {
            return Err("the filter selects no case".into());
        }
        others.iter().for_each(|case| _ = recorded.remove(&*case.name));
        Self::run(cases.into_iter(), |case, outputs| {
            compare::check(case, outputs, recorded.remove(&*case.name).ok_or("not recorded")?)
        })?;
        let stale = recorded.first_key_value();
        stale.map_or(Ok(()), |(name, _)| {
            Err(format!("{name} is recorded, but there is no such case").into())
        })
    }

    /// Runs the cases as checked kernels, which must give the same bits as they do without checks.
    /// Returns the name of each that has no checked form, with the reason.
    pub fn check_confined(
        self,
        wanted: impl Fn(&str, &str) -> bool,
    ) -> Result<Vec<(String, String)>> {
        let (mut checked, mut refused) = (Runner::checked()?, Vec::new());
        let cases = self.cases("").filter(|case| wanted(&case.program.name, &case.name));
        Self::run(cases, |case, plain| {
            match checked.refusal(case)? {
                Some(why) => refused.push((case.name.clone(), why)),
                None if checked.run(case)? == plain => {}
                None => return Err("the checked kernel gives other bits".into()),
            }
            Ok(())
        })?;
        Ok(refused)
    }

    /// Writes the loaded driver's results to `dir/suite.txt`, unless a case fails to run.
    pub fn record(self, dir: &Path) -> Result<()> {
        let (card, driver) = (Device::get(0)?.name()?, driver_version()?);
        let toolkit = Toolkit::find()?.version();
        let mut text = format!(
            "# {card}, driver for CUDA {driver}, toolkit {toolkit}\n\
             # By `conformance record`: a digest, or the values if the case has a tolerance.\n"
        );
        Self::run(self.cases(""), |case, outputs| {
            text += &format!("{} {}\n", case.name, compare::summary(case, outputs));
            Ok(())
        })?;
        Ok(fs::write(dir.join(self.name() + ".txt"), text)?)
    }

    /// Writes each case's inputs, and its outputs as they are compared, to `dir/suite/case.txt`.
    pub fn dump(self, dir: &Path, filter: &str) -> Result<()> {
        Self::run(self.cases(filter), |case, outputs| {
            self.write(dir, &case.name, "txt", &case.table(outputs))
        })
    }

    /// Writes the PTX that the cases load to `dir/suite/program.ptx`.
    pub fn ptx(self, dir: &Path, filter: &str) -> Result<()> {
        let mut seen = HashSet::new();
        (self.cases(filter).map(|case| case.program))
            .filter(|program| seen.insert(program.name.clone()))
            .try_for_each(|program| self.write(dir, &program.name, "ptx", &program.ptx()?))
    }

    fn write(self, dir: &Path, name: &str, extension: &str, text: &str) -> Result<()> {
        let dir = dir.join(self.name());
        fs::create_dir_all(&dir)?;
        Ok(fs::write(dir.join(format!("{name}.{extension}")), text)?)
    }
}
