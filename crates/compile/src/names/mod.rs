//! The C++ names of kernels, and the parameter types that their symbols tell.
//!
//! NVIDIA's compilers mangle names by the Itanium C++ ABI on every platform. `parse` reads a symbol
//! into a `tree`, `spell` writes a part of that as C++, and `function` uses both to describe a
//! kernel. `lookup` finds a kernel by name, and `key` says which spellings of a name are equal.
//!
//! A symbol may come from a stranger's PTX, so time and memory grow only as its length does. That
//! is why `cpp_demangle` does not serve: it backtracks, and its time doubles with each `IS_` in
//! `_Z1fIS_IS_…`.

mod function;
mod key;
mod lookup;
mod parse;
mod spell;
mod tree;

pub use function::{Function, Parameter};
pub use lookup::{KernelNames, Match};
pub(crate) use parse::built_in;

/// How deep reading or writing a symbol may recurse.
const MOST_DEPTH: usize = 200;

#[cfg(test)]
mod tests;
