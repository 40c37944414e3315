//! Which files a C++ source may read. NVRTC does not tell, so every `#include` is followed,
//! whatever the conditions around it, to every folder in which it might be found.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use cuda_toolkit::Toolkit;

use super::source::Language;
use super::{Program, Source};
use crate::image::{self, text};

/// Raw options that name files of their own.
const FILE_OPTIONS: [&str; 8] =
    ["I", "include", "pre-include", "pch", "use-pch", "create-pch", "options-file", "@"];

const BLANKS: [char; 4] = [' ', '\t', '\x0b', '\x0c'];

#[derive(Debug, Default)]
pub(super) struct Includes {
    /// The paths outside the toolkit that are tried, whether or not a file is there.
    pub own: BTreeSet<PathBuf>,
    /// Those at which a file is, by the name that leads there.
    found: BTreeMap<String, Vec<PathBuf>>,
    /// The toolkit's headers.
    pub toolkit: BTreeSet<PathBuf>,
    /// The result also depends on something that cannot be listed.
    pub is_open: bool,
}

pub(super) fn toolkit_dirs() -> Vec<PathBuf> {
    Toolkit::shared().map(Toolkit::include_dirs).unwrap_or_default()
}

impl Includes {
    pub fn of(program: &Program) -> Self {
        let (mut found, toolkit_dirs) = (Self::default(), toolkit_dirs());
        for source in program.sources.iter().filter(|source| source.language == Language::Cuda) {
            found.follow(source, &toolkit_dirs);
        }
        found
    }

    #[cfg(feature = "nvrtc")]
    pub fn outside_toolkit(source: &Source) -> Self {
        let mut found = Self::default();
        found.follow(source, &[]);
        found
    }

    /// Headers in memory that stand in for those on disk which are not plain text. Each is given
    /// under its full path, so that it finds its neighbours, and its name leads there if it can
    /// mean no other.
    #[cfg(feature = "nvrtc")]
    pub fn recoded(&self) -> Vec<(String, Vec<u8>)> {
        let mut headers = BTreeMap::new();
        for (name, paths) in
            self.found.iter().filter(|(_, paths)| paths.iter().all(|p| *p == paths[0]))
        {
            let (Ok(bytes), Some(path)) = (image::read(&paths[0]), paths[0].to_str()) else {
                continue;
            };
            if text::decode(&bytes) != bytes {
                headers.insert(name.clone(), format!("#include \"{path}\"").into_bytes());
                headers.insert(path.to_owned(), bytes);
            }
        }
        Vec::from_iter(headers)
    }

    fn follow(&mut self, source: &Source, toolkit_dirs: &[PathBuf]) {
        let names_file = |option: &String| {
            FILE_OPTIONS.iter().any(|o| option.trim_start().trim_start_matches('-').starts_with(o))
        };
        self.is_open |= source.raw_options.iter().any(names_file);
        let own_dirs = source.search_dirs();
        let mut seen = BTreeSet::new();

        // A text in memory counts as lying where its name says, from the working directory.
        let headers = source.headers.iter().map(|(name, header)| (name, text::decode(header)));
        let defined = source.defines.iter().map(|(_, value)| value).chain(&source.raw_options);
        let main = source.contents().into_iter().chain(defined.map(|text| text.as_bytes().into()));
        // Each text to read, its path, and whether it is the toolkit's.
        let mut pending: Vec<(Vec<u8>, PathBuf, bool)> = (headers
            .chain(main.map(|text| (&source.name, text))))
        .map(|(name, text)| (text.into(), Path::new(".").join(name), false))
        .collect();

        while let Some((text, includer, is_toolkit)) = pending.pop() {
            let beside = includer.parent().map(Path::to_owned);
            let (names, is_open) = mentions(&text);
            self.is_open |= is_open && !is_toolkit;
            for (name, is_quoted) in names {
                let own = own_dirs
                    .iter()
                    .map(|dir| (dir, false))
                    .chain(beside.iter().filter(|_| is_quoted).map(|dir| (dir, is_toolkit)));
                let joined = own
                    .chain(toolkit_dirs.iter().map(|dir| (dir, true)))
                    .map(|(dir, t)| (dir.join(&name), t));
                for (path, is_toolkit) in joined {
                    if !is_toolkit {
                        self.own.insert(path.clone());
                    }
                    // By its real name, so that `..` and links cannot lead round for ever.
                    let Some(real) = path.canonicalize().ok().filter(|real| real.is_file()) else {
                        continue;
                    };
                    if !is_toolkit {
                        self.found.entry(name.clone()).or_default().push(real.clone());
                    }
                    // A link to a header has other neighbours than the header has.
                    if seen.insert((real, path.parent().and_then(|dir| dir.canonicalize().ok()))) {
                        let text = image::read(&path)
                            .inspect_err(|_| self.is_open |= !is_toolkit)
                            .unwrap_or_default();
                        pending.push((text::decode(&text).into(), path.clone(), is_toolkit));
                        self.toolkit.extend(is_toolkit.then_some(path));
                    }
                }
            }
        }
    }
}

/// The files that a text names, each with whether that is in quotes and so may be one beside it.
/// Also whether it names one through a macro or asks for the time.
fn mentions(text: &[u8]) -> (Vec<(String, bool)>, bool) {
    let text = String::from_utf8_lossy(text).replace("\\\r\n", "").replace("\\\n", "");
    let mut is_open =
        ["__DATE__", "__TIME__", "__TIMESTAMP__"].iter().any(|word| text.contains(word));
    let mut names = Vec::new();
    for (at, word) in text.match_indices("include").chain(text.match_indices("embed")) {
        let rest = &text[at + word.len()..];
        let rest = rest
            .strip_prefix("_next")
            .unwrap_or(rest)
            .trim_start_matches(|c| BLANKS.contains(&c) || c == '(');
        let before = text[..at].trim_end_matches(BLANKS);
        let close = if rest.starts_with('<') { '>' } else { '"' };
        match rest.strip_prefix(['"', '<']).and_then(|name| name.split([close, '\n']).next()) {
            Some(name) => names.push((name.to_owned(), close == '"')),
            None => {
                is_open |= ["#", "%:", "*/", "__has_"].iter().any(|lead| before.ends_with(lead))
            }
        }
    }
    (names, is_open)
}

#[cfg(test)]
mod tests {
    use super::mentions;

    #[test]
    fn every_way_of_naming_a_file_is_seen() {
        let text = b"#include <a>\n # include\t\"b c\"\n#inc\\\nlude<d>\n#if __has_include(<e>)\n#include_next <f>";
        assert_eq!(
            mentions(text),
            (
                ["a", "b c", "d", "e", "f"].map(|name| (name.to_owned(), name == "b c")).into(),
                false
            )
        );
        assert_eq!(mentions(b"#include \"a>b\"").0, [("a>b".to_owned(), true)]);
        assert_eq!(mentions(b"// These include the bounds."), (vec![], false));
        for open in [
            "#include NAME",
            "#include /**/ <a>",
            "# /**/ include NAME",
            "__has_include(X)",
            "__TIME__",
            "%:include NAME",
            "#\x0cinclude NAME",
        ] {
            assert!(mentions(open.as_bytes()).1, "{open}");
        }
    }
}
