//! What both C++ compilers need to know of a source's text and headers.
//!
//! `lexer` splits a file into tokens, and `directives` finds its includes among them. `search`
//! looks each one up as C does, which gives the [`Tree`] of every file that the source may reach.
//! A compiler then says which of those it read, and `reads` turns that into the cache's inputs.
//! Where a compiler would find another file than C does, or misread one, it gets a copy from
//! `copies`.

mod copies;
mod directives;
pub(super) mod lexer;
mod options;
mod preamble;
mod reads;
mod search;
mod tree;

pub(super) use copies::Redirect;
pub(super) use directives::{Directives, Include, Use};
pub(super) use options::PreprocessorOption;
pub(super) use preamble::preamble;
pub(super) use reads::Read;
pub(super) use search::{Lookup, StandIns, SystemDir, toolkit_dirs};
pub(super) use tree::{FileId, Place, Tree, UNREADABLE};
