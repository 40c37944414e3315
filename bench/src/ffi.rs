//! The functions and structures of the C contender's files, as the build script has bound them.
#![allow(dead_code, reason = "the C files also call each other")]

use cuda_sys::*;

include!(concat!(env!("OUT_DIR"), "/ffi.rs"));
