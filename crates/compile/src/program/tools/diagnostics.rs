//! Finds the errors in a log of NVRTC, nvcc or the host's preprocessor.

/// An error that has a place.
#[derive(Debug, PartialEq)]
pub(super) struct Diagnostic<'a> {
    pub file: &'a str,
    pub line: usize,
    /// The whole line of the log.
    pub text: &'a str,
}

impl Diagnostic<'_> {
    /// The compilers spell a file's folder differently, so this compares only its name.
    pub fn is_at_same_place(&self, other: &Self) -> bool {
        let name = |file: &str| std::path::Path::new(file).file_name().map(ToOwned::to_owned);
        self.line == other.line && name(self.file) == name(other.file)
    }
}

pub(super) fn errors(log: &str) -> impl Iterator<Item = Diagnostic<'_>> {
    log.lines().filter(|text| !text.starts_with(' ')).filter_map(parse)
}

/// Reads `FILE(LINE): error…` or `FILE:LINE:COLUMN: error…`.
fn parse(text: &str) -> Option<Diagnostic<'_>> {
    let severities = [": error", ": catastrophic error", ": fatal error"];
    let place = &text[..severities.iter().filter_map(|severity| text.find(severity)).min()?];
    let (file, line) = match place.strip_suffix(')') {
        Some(place) => place.rsplit_once('(')?,
        None => place.rsplit_once(':')?.0.rsplit_once(':')?,
    };
    Some(Diagnostic { file, line: line.parse().ok()?, text })
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_compilers_errors_are_found_with_their_places() {
        let log =
            "a (1).cu(3): error: x\n  b.h(4): error: in a line of source\na.cu(5): warning #1-D: y
/c:/b.h:7:10: fatal error: z\nnvcc fatal   : w\nc.h(9): catastrophic error: v(2): error";
        let places = Vec::from_iter(super::errors(log).map(|error| (error.file, error.line)));
        assert_eq!(places, [("a (1).cu", 3), ("/c:/b.h", 7), ("c.h", 9)]);
    }
}
