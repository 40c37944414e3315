//! Compares the bindings with the C compiler's view of the same headers.

#[cfg(abi_probe)]
mod probe;

use std::fmt;

/// A size, alignment, offset, constant or symbol, as each compiler sees it.
#[derive(Debug)]
pub struct Fact {
    pub subject: &'static str,
    pub c: String,
    pub rust: Option<String>,
}

impl Fact {
    pub fn agrees(&self) -> bool {
        self.rust.as_ref() == Some(&self.c)
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rust = self.rust.as_deref().unwrap_or("missing");
        write!(f, "{}: {} in C, {rust} in Rust", self.subject, self.c)
    }
}

/// All the facts, or `None` in a build with the bundled bindings, which has no headers to compare.
pub fn facts() -> Option<Vec<Fact>> {
    #[cfg(abi_probe)]
    return Some(probe::facts());
    #[cfg(not(abi_probe))]
    return None;
}
