//! The CUDA driver API as `cuda.h` declares it.
//!
//! The bindings are generated at build time from the installed header. Without that or libclang, or
//! with `CUDA_RS_BINDINGS=bundled`, they are the bundled ones for CUDA 12.9.
//!
//! ```
//! use cuda_sys::{CUDA_SUCCESS, cuDriverGetVersion};
//!
//! let mut version = 0;
//! // SAFETY: `version` is valid for the write.
//! assert_eq!(unsafe { cuDriverGetVersion(&mut version) }, CUDA_SUCCESS);
//! ```
//!
//! Names are those that a C programmer writes: `cuMemAlloc` is `cuMemAlloc_v2`, as the header's
//! macro has it. Enums are integer newtypes, since a driver may return a value that the header
//! lacks. The header's comments are the reference, and the safety contract, of each function.
//!
//! # Linking
//!
//! By default a program links `libcuda.so.1` and does not start without it; building needs no
//! driver. With the feature `dynamic-loading`, every function is the one in [`lazy`].
//!
//! # Build scripts
//!
//! The build script of a crate that depends on this one gets:
//!
//! | variable | value |
//! | --- | --- |
//! | `DEP_CUDA_VERSION` | the header's `CUDA_VERSION`, such as 13000 |
//! | `DEP_CUDA_BUNDLED` | 1 with the bundled bindings, and otherwise not set |
//! | `DEP_CUDA_ROOT` | the toolkit's folder; not set if there is no toolkit |
//! | `DEP_CUDA_INCLUDE` | its include folders, joined as in `PATH`; likewise |

#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]

#[cfg(all(unix, target_feature = "crt-static", not(feature = "dynamic-loading")))]
compile_error!(
    "a statically linked program cannot use the CUDA driver, which is a shared library. Build it with \
     `-C target-feature=-crt-static`, or for a target that links the C library dynamically."
);

pub mod lazy;

// The module `loader`, which the build script copies from `crates/toolkit/templates/loader.rs`.
include!(concat!(env!("OUT_DIR"), "/loader.rs"));

#[allow(missing_docs, missing_debug_implementations)]
#[allow(clippy::all, clippy::undocumented_unsafe_blocks)]
mod types {
    include!(concat!(env!("OUT_DIR"), "/cuda_types.rs"));
}

#[cfg(not(feature = "dynamic-loading"))]
#[allow(missing_docs)]
mod linked {
    use crate::types::*;

    macro_rules! functions {
        ($(fn $name:ident($($arg:ident: $ty:ty),* $(,)?) -> $status:ty;)*) => {
            // With no import library from a toolkit, rustc makes its own.
            #[cfg_attr(raw_dylib, link(name = "nvcuda", kind = "raw-dylib"))]
            unsafe extern "C" {
                $(pub fn $name($($arg: $ty),*) -> $status;)*
            }
        };
    }
    include!(concat!(env!("OUT_DIR"), "/cuda_functions.rs"));
}

#[cfg(feature = "dynamic-loading")]
pub use lazy::functions::*;
#[cfg(not(feature = "dynamic-loading"))]
pub use linked::*;
pub use types::*;
