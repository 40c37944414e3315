//! Lists the files that a C++ source may read.
//!
//! NVRTC does not report them, so this scans the text. It follows every `#include`, whatever `#if`
//! surrounds it, into every folder that could hold the file. The list may be too long, which is
//! harmless. If it could be too short, it is marked as incomplete.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use cuda_toolkit::Toolkit;

use super::source::Language;
use super::{Program, Source};
use crate::image::{self, text};

/// The prefixes of raw options that make NVRTC read files which the scan does not see.
const FILE_OPTIONS: [&str; 8] =
    ["I", "include", "pre-include", "pch", "use-pch", "create-pch", "options-file", "@"];

/// How the `#error` begins that stands for a header which is not text.
pub(super) const UNREADABLE: &str = "this header cannot be read:";

const BLANKS: [char; 4] = [' ', '\t', '\x0b', '\x0c'];

#[derive(Debug, Default)]
pub(super) struct Includes {
    /// The paths outside the toolkit that the compiler may try, whether or not a file exists there.
    pub user: BTreeSet<PathBuf>,
    /// The user's headers that exist, as canonical paths, by the name that includes them.
    found: BTreeMap<String, BTreeSet<PathBuf>>,
    /// The text to give NVRTC for each header on disk that it would misread, by canonical path.
    decoded: BTreeMap<PathBuf, Vec<u8>>,
    /// The toolkit's headers, and under nvcc also the host's headers and the compilers.
    pub toolkit: BTreeSet<PathBuf>,
    /// The environment variables that the result depends on.
    pub variables: BTreeSet<&'static str>,
    /// Whether the result also depends on something that cannot be listed, such as the time.
    pub is_incomplete: bool,
}

pub(super) fn toolkit_dirs() -> Vec<PathBuf> {
    Toolkit::shared().map(Toolkit::include_dirs).unwrap_or_default()
}

impl Includes {
    pub fn of(program: &Program) -> Self {
        let (mut found, toolkit_dirs) = (Self::default(), toolkit_dirs());
        for source in program.sources.iter().filter(|source| source.language == Language::Cuda) {
            found.follow(source, &toolkit_dirs, &BTreeMap::new());
        }
        found
    }

    #[cfg(feature = "nvrtc")]
    pub fn outside_toolkit(source: &Source) -> Self {
        let mut found = Self::default();
        found.follow(source, &[], &BTreeMap::new());
        found
    }

    pub fn extend(&mut self, other: Self) {
        self.user.extend(other.user);
        self.toolkit.extend(other.toolkit);
        self.variables.extend(other.variables);
        self.is_incomplete |= other.is_incomplete;
    }

    /// Removes the files that `other` lists.
    pub fn without(mut self, other: &Self) -> Self {
        self.user.retain(|path| !other.user.contains(path));
        self.toolkit.retain(|path| !other.toolkit.contains(path));
        self
    }

    /// Whether the user has a header of this name, which one of ours must then not hide.
    #[cfg(feature = "nvrtc")]
    pub fn has(&self, source: &Source, name: &str) -> bool {
        let mut dirs = source.search_dirs().into_iter().chain(source.raw_include_dirs());
        self.found.contains_key(name)
            || source.cpp.headers.iter().any(|(known, _)| known == name)
            || dirs.any(|dir| dir.join(name).is_file())
    }

    /// The files that a source reaches when it is given a prelude and our own headers.
    #[cfg(feature = "nvrtc")]
    pub fn with_supplied(
        source: &Source,
        prelude: &str,
        supplied: &BTreeMap<String, Vec<u8>>,
    ) -> Self {
        let mut found = Self::default();
        found.follow(&source.clone().header("prelude", prelude), &toolkit_dirs(), supplied);
        found
    }

    /// Adds files that a compiler has read, and the places where a new file of the user's would
    /// shadow one. The user's files in `scanned` are left out, as they are compared by contents.
    #[cfg(feature = "nvrtc")]
    pub fn add_read(
        &mut self,
        source: &Source,
        scanned: &Self,
        files: impl Iterator<Item = PathBuf>,
    ) {
        let known = scanned.found.values().flatten().cloned();
        let known =
            BTreeSet::from_iter(known.chain(source.path.iter().flat_map(|it| it.canonicalize())));
        let (user_dirs, toolkit_dirs) = (source.search_dirs(), toolkit_dirs());
        let toolkit_dirs = Vec::from_iter(toolkit_dirs.iter().flat_map(|dir| dir.canonicalize()));
        for file in files.filter(|file| file.is_file()) {
            let real = file.canonicalize().unwrap_or_else(|_| file.clone());
            if known.contains(&real) {
                continue;
            }
            if !user_dirs.is_empty() {
                let included = scan(&image::read(&file).unwrap_or_default()).0;
                let included = included.iter().map(|(name, _)| Path::new(name));
                // The toolkit's headers are also included through macros, and by nvcc itself.
                let own = toolkit_dirs.iter().flat_map(|dir| real.strip_prefix(dir));
                for name in included.chain(own) {
                    self.user.extend(user_dirs.iter().map(|dir| dir.join(name)));
                }
            }
            self.toolkit.insert(file);
        }
    }

    /// In-memory replacements for the headers on disk that NVRTC would misread, as `(name, text)`.
    ///
    /// Each is registered under its full path, so that its own relative includes still resolve. The
    /// name that includes it forwards to that path, unless the name can also mean another file.
    #[cfg(feature = "nvrtc")]
    pub fn replacements(&self) -> BTreeMap<String, Vec<u8>> {
        let mut headers = BTreeMap::new();
        for (name, paths) in self.found.iter().filter(|(_, paths)| paths.len() == 1) {
            let decoded = paths.first().and_then(|it| Some((it.to_str()?, self.decoded.get(it)?)));
            let Some((path, text)) = decoded else { continue };
            if name != path {
                headers.insert(name.clone(), format!("#include \"{path}\"").into_bytes());
            }
            headers.entry(path.to_owned()).or_insert_with(|| text.clone());
        }
        headers
    }

    /// Reads and decodes a header, and notes whether NVRTC would misread the file.
    fn read(&mut self, path: &Path) -> Option<Vec<u8>> {
        let bytes = image::read(path).ok()?;
        let text = text::decode(&bytes);
        // The scan ignores `#if`, so a header that is not text must fail only if it is really used.
        let replacement = text
            .as_ref()
            .map_or_else(|error| format!("#error {UNREADABLE} {error}").into(), Vec::clone);
        if replacement != bytes {
            self.decoded.insert(path.into(), replacement);
        }
        text.ok()
    }

    /// Adds everything that one source may include, to any depth. `supplied` are our own headers.
    fn follow(
        &mut self,
        source: &Source,
        toolkit_dirs: &[PathBuf],
        supplied: &BTreeMap<String, Vec<u8>>,
    ) {
        let names_file = |option: &String| {
            FILE_OPTIONS.iter().any(|o| option.trim_start().trim_start_matches('-').starts_with(o))
        };
        self.is_incomplete |= source.raw_options.iter().any(names_file);
        let user_dirs = source.search_dirs();
        let (mut seen, mut supplied) = (BTreeSet::new(), supplied.clone());

        // Text in memory resolves quoted includes as if it were a file of that name.
        let headers = source.cpp.headers.iter().map(|(name, header)| (name, text::decode(header)));
        let macros = source.cpp.defines.iter().map(|(_, value)| value).chain(&source.raw_options);
        let main = macros.map(|text| Ok(text.clone().into())).chain([source.contents()]);
        let in_memory = headers.chain(main.map(|text| (&source.name, text)));
        // Each text still to scan, its path, and whether it is the toolkit's.
        let mut pending = Vec::from_iter(
            in_memory
                .filter_map(|(name, text)| Some((text.ok()?, Path::new(".").join(name), false))),
        );

        while let Some((text, includer, is_toolkit)) = pending.pop() {
            let beside = includer.parent().map(Path::to_owned);
            let (names, is_incomplete) = scan(&text);
            self.is_incomplete |= is_incomplete && !is_toolkit;
            for (name, is_quoted) in names {
                pending.extend(supplied.remove(&name).map(|text| (text, PathBuf::new(), true)));
                let nearby = user_dirs
                    .iter()
                    .map(|dir| (dir, false))
                    .chain(beside.iter().filter(|_| is_quoted).map(|dir| (dir, is_toolkit)));
                let joined = nearby
                    .chain(toolkit_dirs.iter().map(|dir| (dir, true)))
                    .map(|(dir, t)| (dir.join(&name), t));
                for (path, is_toolkit) in joined {
                    if !is_toolkit {
                        self.user.insert(path.clone());
                    }
                    // Files are compared by canonical path, so that `..` and links cannot loop.
                    let Some(real) = path.canonicalize().ok().filter(|real| real.is_file()) else {
                        continue;
                    };
                    if !is_toolkit {
                        self.found.entry(name.clone()).or_default().insert(real.clone());
                    }
                    // A symbolic link resolves quoted includes in its own folder, not its target's.
                    let folder = path.parent().and_then(|dir| dir.canonicalize().ok());
                    if seen.insert((real.clone(), folder)) {
                        let text = self.read(&real);
                        self.is_incomplete |= text.is_none() && !is_toolkit;
                        pending.push((text.unwrap_or_default(), path.clone(), is_toolkit));
                        self.toolkit.extend(is_toolkit.then_some(path));
                    }
                }
            }
        }
    }
}

/// Returns the names that a text includes, each with whether it is in quotes rather than angle
/// brackets. The flag is set if the text also includes through a macro, or uses the date or time.
fn scan(text: &[u8]) -> (Vec<(String, bool)>, bool) {
    let text = String::from_utf8_lossy(text).replace("\\\r\n", "").replace("\\\n", "");
    let mut is_incomplete =
        ["__DATE__", "__TIME__", "__TIMESTAMP__"].iter().any(|word| text.contains(word));
    let mut names = Vec::new();
    for (at, word) in text.match_indices("include").chain(text.match_indices("embed")) {
        let rest = &text[at + word.len()..];
        let rest = rest
            .strip_prefix("_next")
            .unwrap_or(rest)
            .trim_start_matches(|c| BLANKS.contains(&c) || c == '(');
        let before = text[..at].trim_end_matches(BLANKS);
        let (open, close) = if rest.starts_with('<') { ('<', '>') } else { ('"', '"') };
        // A name also stops at another opening character, so that no text is read again for each
        // of many mentions on one line.
        let name = rest.strip_prefix(open).and_then(|rest| {
            let end = rest.find([open, close, '\n'])?;
            rest[end..].starts_with(close).then(|| &rest[..end])
        });
        let is_directive = || ["#", "%:", "*/", "__has_"].iter().any(|lead| before.ends_with(lead));
        match name {
            Some(name) => names.push((name.to_owned(), close == '"')),
            None => is_incomplete |= is_directive(),
        }
    }
    (names, is_incomplete)
}

#[cfg(test)]
mod tests {
    use super::scan;

    #[test]
    fn very_many_mentions_on_one_line_give_only_the_real_names() {
        let text = format!("/* {} */ #include <a>", "include <".repeat(200_000));
        assert_eq!(scan(text.as_bytes()), (vec![("a".to_owned(), false)], false));
        assert!(scan(b"#include <a<b>").1);
    }

    #[test]
    fn every_way_of_naming_a_file_is_seen() {
        let text = b"#include <a>\n # include\t\"b c\"\n#inc\\\nlude<d>\n#if __has_include(<e>)\n#include_next <f>";
        assert_eq!(
            scan(text),
            (
                ["a", "b c", "d", "e", "f"].map(|name| (name.to_owned(), name == "b c")).into(),
                false
            )
        );
        assert_eq!(scan(b"#include \"a>b\"").0, [("a>b".to_owned(), true)]);
        assert_eq!(scan(b"// These include the bounds."), (vec![], false));
        for open in [
            "#include NAME",
            "#include /**/ <a>",
            "# /**/ include NAME",
            "__has_include(X)",
            "__TIME__",
            "%:include NAME",
            "#\x0cinclude NAME",
        ] {
            assert!(scan(open.as_bytes()).1, "{open}");
        }
    }
}
