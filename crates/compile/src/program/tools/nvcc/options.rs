//! Translates a source's options for nvcc, and keeps the user's text off its command line.

use std::path;

use super::files::HEADER_DIR;
use crate::program::Source;
use crate::program::cpp::PreprocessorOption;
use crate::program::tools::{Job, Output};
use crate::{Error, Result};

/// The prefixes of NVRTC's options that nvcc lacks, and that do not change what a source means.
const NVRTC_ONLY: [&str; 10] = [
    "builtin-",
    "create-pch",
    "device-float128",
    "device-int128",
    "minimal",
    "modify-stack-limit",
    "no-cache",
    "no-source-include",
    "pch",
    "use-pch",
];

/// With the first, device code can call `std::min` and the like, as it can under NVRTC.
const ALWAYS: [&str; 3] =
    ["--expt-relaxed-constexpr", "--extended-lambda", "-Wno-deprecated-gpu-targets"];

pub(super) struct Arguments {
    /// nvcc's arguments. None holds a character that means anything to a shell.
    pub nvcc: Vec<String>,
    /// The text of a response file for the host's preprocessor, which no shell reads.
    pub host: String,
}

impl Arguments {
    pub fn new(job: &Job, source: &Source, output: Output) -> Result<Self> {
        let mut all =
            Self { nvcc: job.cpp_options(source, output), host: format!("-I{HEADER_DIR}\n") };
        all.nvcc.extend(ALWAYS.map(String::from));
        for dir in source.include_dirs() {
            // nvcc runs in another folder.
            let dir = path::absolute(&dir).map_err(Error::file(&dir))?;
            let not_text = || Error::invalid(format!("{} has no UTF-8 name", dir.display()));
            let dir = dir.to_str().ok_or_else(not_text)?;
            all.add_host("-I", &dir.replace(path::MAIN_SEPARATOR, "/"));
        }
        if cfg!(unix) && source.has_default_standard() {
            // nvcc's own default, whatever the version of the host's compiler.
            all.add_host("-std=", "gnu++17");
        }

        let (preprocessor, others) = source.split_raw_options();
        for (option, value) in preprocessor {
            match option {
                PreprocessorOption::Define => all.add_host("-D", value),
                PreprocessorOption::Undefine => all.add_host("-U", value),
                PreprocessorOption::IncludeDir | PreprocessorOption::PreInclude => {}
            }
        }
        for option in others {
            all.add_raw(option)?;
        }
        Ok(all)
    }

    fn add_raw(&mut self, option: &str) -> Result<()> {
        if NVRTC_ONLY.iter().any(|prefix| option.trim_start_matches('-').starts_with(prefix)) {
            return Ok(());
        }
        require!(
            option.chars().all(|c| c.is_ascii_alphanumeric() || " -_=+.,:/".contains(c)),
            "the source needs nvcc, which would pass the option {option:?} through a shell. \
             It can hold only letters, digits and -_=+.,:/"
        );
        self.nvcc.extend(option.split_whitespace().map(String::from));
        Ok(())
    }

    fn add_host(&mut self, option: &str, value: &str) {
        let escaped = value.replace('\\', "\\\\").replace('"', "\\\"");
        self.host += &format!("\"{option}{escaped}\"\n");
    }
}
