//! Reads a C++ source's options in the ways that NVRTC and nvcc both need.

use std::path::PathBuf;

use super::Source;
use crate::error::{Error, Result};

/// A raw option whose value is any text of the user's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum PreprocessorOption {
    Define,
    Undefine,
    IncludeDir,
    PreInclude,
}

const SPELLINGS: [(PreprocessorOption, &str, &str); 4] = [
    (PreprocessorOption::Define, "--define-macro", "-D"),
    (PreprocessorOption::Undefine, "--undefine-macro", "-U"),
    (PreprocessorOption::IncludeDir, "--include-path", "-I"),
    (PreprocessorOption::PreInclude, "--pre-include", "-include"),
];

impl Source {
    /// The macros as directives. They cannot be `-D` options, because both compilers split and
    /// unquote the value of an option.
    pub(super) fn defines(&self) -> Result<String> {
        let mut text = String::new();
        for (name, value) in &self.cpp.defines {
            let is_name = !name.is_empty()
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "_(),. ".contains(c));
            if !is_name || value.contains(['\n', '\r']) || value.trim_end().ends_with('\\') {
                let reason = format!("{name:?} as {value:?} is not a macro of one line");
                return Err(Error::invalid(reason));
            }
            text += &format!("#define {name} {value}\n");
        }
        Ok(text)
    }

    pub(super) fn has_raw_option(&self, prefix: &str) -> bool {
        self.raw_options.iter().any(|raw| raw.trim_start_matches('-').starts_with(prefix))
    }

    /// The option that sets the language standard, unless a raw option sets it.
    pub(super) fn standard_option(&self) -> Option<String> {
        let year = self.cpp.standard.or((!self.has_raw_option("std")).then_some(17))?;
        Some(format!("--std=c++{year:02}"))
    }

    /// Splits the raw options into the preprocessor's, with their values, and the others.
    pub(super) fn split_raw_options(&self) -> (Vec<(PreprocessorOption, &str)>, Vec<&str>) {
        let (mut preprocessor, mut others) = (Vec::new(), Vec::new());
        let mut options = self.raw_options.iter().map(|option| option.trim());
        while let Some(option) = options.next() {
            let known = SPELLINGS.iter().find_map(|&(kind, long, short)| {
                Some((kind, option.strip_prefix(long).or(option.strip_prefix(short))?))
            });
            match known {
                Some((kind, "")) => preprocessor.extend(options.next().map(|value| (kind, value))),
                Some((kind, value)) => {
                    preprocessor.push((kind, value.trim_start_matches(['=', ' '])));
                }
                None => others.push(option),
            }
        }
        (preprocessor, others)
    }

    /// The folders that raw options add to the search.
    pub(super) fn raw_include_dirs(&self) -> impl Iterator<Item = PathBuf> {
        let options = self.split_raw_options().0.into_iter();
        options.filter(|(kind, _)| *kind == PreprocessorOption::IncludeDir).map(|it| it.1.into())
    }
}
