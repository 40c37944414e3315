//! The command line.

use std::path::PathBuf;

use crate::cases::Group;
use crate::{Result, cases, modes};

#[derive(Default)]
pub struct Options {
    pub quick: bool,
    pub json: bool,
    pub chart: Option<PathBuf>,
    pub max: Option<usize>,
    /// The cases to run. If it is empty, all run.
    pub cases: Vec<&'static str>,
    pub mode: Option<modes::Mode>,
}

pub fn usage() -> String {
    let cases: Vec<_> = cases::names().collect();
    let cases: Vec<_> = cases.chunks(5).map(|line| line.join(" ")).collect();
    format!(
        "\
usage: bench [--json] [--chart FILE] [CASE...]  the table, or some of its cases
       bench busy                               the cases from busy_pinned on; takes the same flags
       bench checked                            the checked_ and tuned_ cases; so does this
       bench sweep [--max BYTES]                copies of 1 byte to 10 GiB, against C
       bench first                              a process's first copy, against C
       bench scale                              costs among many buffers, streams, launches or forks
       bench simulator                          under ./x sim: kernels with its checks on and off
       bench soak                               memory over ten million launches, plain and checked

--json   prints the medians in nanoseconds, and moves the table to standard error
--chart  also draws the results, as SVG
--quick  shrinks the sizes and the rounds of any of these, to see that they work

cases: {}",
        cases.join("\n       ")
    )
}

impl Options {
    pub fn parse(args: &[&str]) -> Result<Self> {
        let (mut options, mut mode, mut args) = (Self::default(), None, args.iter().copied());
        while let Some(arg) = args.next() {
            let mut value = || args.next().ok_or_else(|| format!("{arg} needs a value"));
            match arg {
                "--quick" => options.quick = true,
                "--json" => options.json = true,
                "--chart" => options.chart = Some(value()?.into()),
                "--max" => {
                    let bytes = value()?.parse().ok().filter(|&bytes| bytes > 0);
                    options.max = Some(bytes.ok_or("--max needs a number of bytes above 0")?);
                }
                "busy" => options.cases.extend(cases::busy::GROUPS.iter().flat_map(Group::names)),
                "checked" => options.cases.extend(cases::checked_names()),
                _ if modes::find(arg).is_some() => {
                    ensure!(mode.replace(arg).is_none(), "only one mode runs at a time");
                }
                _ => {
                    let case = cases::names().find(|&name| name == arg);
                    options.cases.push(case.ok_or_else(|| format!("'{arg}' is not known"))?);
                }
            }
        }
        let for_table = options.json || options.chart.is_some() || !options.cases.is_empty();
        ensure!(mode.is_none() || !for_table, "cases, --json and --chart are for the table");
        ensure!(options.max.is_none() || mode == Some("sweep"), "--max is for sweep");
        Ok(Self { mode: mode.and_then(modes::find), ..options })
    }

    pub fn wants(&self, case: &str) -> bool {
        self.cases.is_empty() || self.cases.contains(&case)
    }
}
