//! The raw functions, each of which loads the library on first use.
#![allow(dead_code, non_camel_case_types, non_snake_case, non_upper_case_globals, unused_imports)]
#![allow(clippy::all, clippy::missing_safety_doc, clippy::undocumented_unsafe_blocks)]

use std::path::PathBuf;

use cuda_toolkit::{Part, libraries};

use crate::loader::{Fallback, Loader, Missing, functions};

pub static LOADER: Loader<PathBuf> =
    Loader::new(|| libraries::open(Part::Nccl, crate::library::open), None);

/// A function that the library lacks gives a status that no real call does.
impl Fallback for ncclResult_t {
    fn fallback(_: Missing) -> Self {
        Self(0x7fff_ffff)
    }
}

include!(concat!(env!("OUT_DIR"), "/nccl_types.rs"));
include!(concat!(env!("OUT_DIR"), "/nccl_functions.rs"));
