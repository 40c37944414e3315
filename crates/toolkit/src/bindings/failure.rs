//! Why bindings could not be generated, told apart by cause so that each gets its own remedy.

use std::any::Any;

use crate::Error;

const INSTALL_LIBCLANG: &str = "Install it (Debian: libclang-dev; Fedora: clang-devel), or set \
    LIBCLANG_PATH to its folder.";

const INSTALL_C_HEADERS: &str = "Install them (Debian: libc6-dev; Fedora: glibc-devel). When \
    cross-compiling, pass the target's with BINDGEN_EXTRA_CLANG_ARGS=--sysroot=FOLDER.";

/// The headers that come with the compiler, not with the C library.
const COMPILER_HEADERS: [&str; 3] = ["stddef.h", "stdarg.h", "stdbool.h"];

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error(transparent)]
    Toolkit(#[from] Error),
    #[error("bindgen could not load libclang ({0}).\n{INSTALL_LIBCLANG}")]
    NoLibclang(String),
    #[error(
        "libclang is installed without its own headers: {0} was not found.\n\
         Install them (Debian: libclang-dev; Fedora: clang-devel)."
    )]
    NoLibclangHeader(String),
    #[error("the C library's headers are missing: {0} was not found.\n{INSTALL_C_HEADERS}")]
    NoCHeader(String),
    #[error("{0}")]
    Other(String),
}

impl Failure {
    pub fn of_panic(panic: &(dyn Any + Send)) -> Self {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default().trim();
        match text.contains("libclang") {
            true => Self::NoLibclang(text.into()),
            false => Self::Other(format!("bindgen panicked: {text}")),
        }
    }

    /// Classifies what clang said about the header `NAME.h`.
    pub fn of_diagnostics(name: &str, text: &str) -> Self {
        let missing = text.split_once("' file not found").and_then(|it| it.0.rsplit('\'').next());
        let is_of_c_library = |file: &str| {
            ["std", "features", "bits/", "gnu/", "sys/"].iter().any(|start| file.starts_with(start))
        };
        match missing {
            Some(file) if COMPILER_HEADERS.contains(&file) => Self::NoLibclangHeader(file.into()),
            Some(file) if is_of_c_library(file) => Self::NoCHeader(file.into()),
            _ => Self::Other(format!("bindgen cannot read {name}.h: {}", text.trim_end())),
        }
    }

    /// What the machine lacks, in a few words, if the bundled bindings may stand in for it.
    pub fn absence(&self) -> Option<String> {
        match self {
            Self::Toolkit(Error::NotFound { .. }) => Some("no CUDA toolkit was found".into()),
            Self::Toolkit(Error::MissingPart { part, root, .. }) => {
                Some(format!("the CUDA toolkit in {} lacks {part}", root.display()))
            }
            Self::NoLibclang(_) => Some("libclang could not be loaded".into()),
            Self::NoLibclangHeader(file) => Some(format!("libclang lacks its header {file}")),
            Self::Toolkit(_) | Self::NoCHeader(_) | Self::Other(_) => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_header_is_blamed_on_the_package_that_has_it() {
        for (file, words, is_libclang) in [
            ("stddef.h", "libclang-dev", true),
            ("stdlib.h", "libc6-dev", false),
            ("bits/libc-header-start.h", "--sysroot", false),
            ("crt/host_defines.h", "cannot read cuda.h", false),
        ] {
            let said = format!("/it's here/cuda.h:56:10: fatal error: '{file}' file not found\n");
            let failure = Failure::of_diagnostics("cuda", &said);
            let message = failure.to_string();
            assert!(message.contains(file) && message.contains(words), "{message}");
            assert_eq!(message.contains("libclang"), is_libclang, "{message}");
            assert_eq!(failure.absence().is_some(), is_libclang, "{message}");
        }
    }

    #[test]
    fn only_a_panic_about_libclang_is_blamed_on_it() {
        assert!(Failure::of_panic(&String::from("Unable to find libclang")).absence().is_some());
        assert!(Failure::of_panic(&"index out of bounds").absence().is_none());
    }
}
