//! Translates a source's options for nvcc, and keeps the user's text off its command line.

use std::path::{self, Path};

use super::files::HEADER_DIR;
use super::workspace::file_error;
use crate::error::{Error, Result};
use crate::program::Source;
use crate::program::cpp::PreprocessorOption;
use crate::program::tools::{Job, Output};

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

pub(super) struct Arguments {
    /// nvcc's arguments. None holds a character that means anything to a shell.
    pub nvcc: Vec<String>,
    /// The text of a response file for the host's preprocessor, which no shell reads.
    pub host: String,
}

impl Arguments {
    pub fn new(job: &Job, source: &Source, output: Output) -> Result<Self> {
        let mut all = Self { nvcc: Vec::new(), host: format!("-I{HEADER_DIR}\n") };
        source.include_dirs().iter().try_for_each(|dir| all.add_path("-I", dir))?;
        if cfg!(unix) && source.has_default_standard() {
            // nvcc's own default, whatever the version of the host's compiler.
            all.add_host("-std=", "gnu++17");
        }
        all.nvcc.extend(source.standard_option());
        all.nvcc.extend(job.options.max_registers.map(|count| format!("--maxrregcount={count}")));
        let flags = [
            // Device code can then call `std::min` and the like, as it can under NVRTC.
            (true, "--expt-relaxed-constexpr"),
            (true, "--extended-lambda"),
            (true, "-Wno-deprecated-gpu-targets"),
            (job.options.fast_math, "--use_fast_math"),
            (job.options.unfused, "--fmad=false"),
            (job.options.line_info, "--generate-line-info"),
            (output == Output::Lto, "--relocatable-device-code=true"),
        ];
        all.nvcc.extend(flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1.into()));

        let (preprocessor, others) = source.split_raw_options();
        for (option, value) in preprocessor {
            match option {
                PreprocessorOption::Define => all.add_host("-D", value),
                PreprocessorOption::Undefine => all.add_host("-U", value),
                PreprocessorOption::IncludeDir | PreprocessorOption::PreInclude => {}
            }
        }
        others.into_iter().try_for_each(|option| all.add_raw(option))?;
        Ok(all)
    }

    fn add_raw(&mut self, option: &str) -> Result<()> {
        if NVRTC_ONLY.iter().any(|prefix| option.trim_start_matches('-').starts_with(prefix)) {
            return Ok(());
        }
        if !option.chars().all(|c| c.is_ascii_alphanumeric() || " -_=+.,:/".contains(c)) {
            return Err(Error::invalid(format!(
                "the source needs nvcc, which would pass the option {option:?} through a shell. \
                 It can hold only letters, digits and -_=+.,:/"
            )));
        }
        self.nvcc.extend(option.split_whitespace().map(String::from));
        Ok(())
    }

    /// Adds a path, made absolute because nvcc runs in another folder.
    fn add_path(&mut self, option: &str, path: &Path) -> Result<()> {
        let path = path::absolute(Path::new(".").join(path)).map_err(file_error(path))?;
        let not_text = || Error::invalid(format!("{} has no UTF-8 name", path.display()));
        self.add_host(
            option,
            &path.to_str().ok_or_else(not_text)?.replace(path::MAIN_SEPARATOR, "/"),
        );
        Ok(())
    }

    fn add_host(&mut self, option: &str, value: &str) {
        let escaped = value.replace('\\', "\\\\").replace('"', "\\\"");
        self.host += &format!("\"{option}{escaped}\"\n");
    }
}
