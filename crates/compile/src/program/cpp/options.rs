//! Reads a C++ source's options in the ways that NVRTC and nvcc both need.

use std::path::{Path, PathBuf};

use super::Directives;
use crate::Result;
use crate::program::Source;

/// A raw option whose value is any text of the user's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum PreprocessorOption {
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
    /// The directives that the options put ahead of the source: its pre-includes and its macros.
    /// The macros cannot be `-D` options, because both compilers split and unquote those.
    pub(crate) fn opening(&self) -> Result<String> {
        let mut text = String::new();
        for name in self.raw_values(PreprocessorOption::PreInclude) {
            let can_be_quoted = !name.contains(['"', '\n', '\r']);
            require!(can_be_quoted, "{name:?} cannot be the name of an include");
            text += &format!("#include \"{name}\"\n");
        }
        for (name, value) in &self.cpp.defines {
            let is_name = !name.is_empty()
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "_(),. ".contains(c));
            let is_one_line = !value.contains(['\n', '\r']) && !value.trim_end().ends_with('\\');
            require!(is_name && is_one_line, "{name:?} as {value:?} is not a macro of one line");
            text += &format!("#define {name} {value}\n");
        }
        Ok(text)
    }

    pub(crate) fn has_raw_option(&self, prefix: &str) -> bool {
        let mut names = self.raw_options.iter().map(|raw| raw.trim_start().trim_start_matches('-'));
        names.any(|name| name.starts_with(prefix))
    }

    /// Whether no option sets the language standard. nvcc then allows GNU's extensions too.
    pub(crate) fn has_default_standard(&self) -> bool {
        self.cpp.standard.is_none() && !self.has_raw_option("std")
    }

    /// The option that sets the language standard, unless a raw option sets it.
    pub(crate) fn standard_option(&self) -> Option<String> {
        let year = self.cpp.standard.or(self.has_default_standard().then_some(17))?;
        Some(format!("--std=c++{year:02}"))
    }

    /// Splits the raw options into the preprocessor's, with their values, and the others.
    pub(crate) fn split_raw_options(&self) -> (Vec<(PreprocessorOption, &str)>, Vec<&str>) {
        let mut preprocessor = Vec::new();
        let mut others = Vec::new();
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

    /// The values of the raw options of one kind.
    pub(crate) fn raw_values(&self, kind: PreprocessorOption) -> impl Iterator<Item = &str> {
        let options = self.split_raw_options().0.into_iter();
        options.filter(move |(its_kind, _)| *its_kind == kind).map(|(_, value)| value)
    }

    /// The names of the macros that options define.
    pub(crate) fn macro_names(&self) -> impl Iterator<Item = &str> {
        let typed = self.cpp.defines.iter().map(|(name, _)| &**name);
        let all = typed.chain(self.raw_values(PreprocessorOption::Define));
        all.filter_map(|define| define.split(['=', '(']).next())
    }

    /// The folders that either form of `#include` searches, before the toolkit's.
    pub(crate) fn include_dirs(&self) -> Vec<PathBuf> {
        let raw = self.raw_values(PreprocessorOption::IncludeDir).map(Path::new);
        let dirs = self.cpp.include_dirs.iter().map(Path::new).chain(raw);
        dirs.map(|dir| Path::new(".").join(dir)).collect()
    }

    /// The folder of the source's file or, for text, of a file with its name.
    pub(crate) fn folder(&self) -> PathBuf {
        let path = Path::new(".").join(self.path.as_deref().unwrap_or(self.name.as_ref()));
        path.parent().filter(|dir| *dir != Path::new("")).unwrap_or(".".as_ref()).into()
    }

    /// Whether a raw option makes the result depend on something that no compiler reports.
    pub(crate) fn has_unreported_input(&self) -> bool {
        let prefixes = ["pch", "use-pch", "create-pch", "options-file", "optf", "@"];
        let is_unknown = |define: &str| {
            let found = Directives::of(format!("#if {define}").as_bytes());
            found.has_unknown_input || !found.includes.is_empty()
        };
        prefixes.iter().any(|prefix| self.has_raw_option(prefix))
            || self.raw_values(PreprocessorOption::Define).any(is_unknown)
    }
}
