//! The errors of the search, whose messages say what was tried and how to install a toolkit.

use std::fmt::Display;
use std::path::PathBuf;

use crate::{Part, Version};

const REMEDY: &str = "\
Install a CUDA toolkit (11.8 or later; no GPU is needed), in any one of these ways:
  - run `./x setup` in a checkout of cuda-rs;
  - in an active Python environment, `pip install 'cuda-toolkit[cudart,nvvm,nvcc,nvrtc,crt,cccl,nvjitlink]'`;
  - in an active conda environment, `conda install -c conda-forge cuda-toolkit`;
  - use NVIDIA's installer or your distribution's package (Debian: nvidia-cuda-toolkit).
If one is installed elsewhere, set CUDA_HOME to its folder.";

/// Why no toolkit was found, or why a part of one was not.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A variable names a place that holds no toolkit.
    #[non_exhaustive]
    #[error(
        "{variable} is set to {path}, which is not a CUDA toolkit: {reason}.\n\
         Set it to the folder that holds include/cuda.h, or unset it to search the usual places."
    )]
    WrongVariable {
        /// `CUDA_HOME`, `CUDA_PATH`, `CUDA_ROOT` or `CUDA_TOOLKIT_PATH`.
        variable: &'static str,
        /// Its value.
        path: PathBuf,
        /// What is wrong with that place.
        reason: String,
    },
    /// No place holds a toolkit.
    #[non_exhaustive]
    #[error("no CUDA toolkit was found. Tried:\n{}{REMEDY}", list(tried))]
    NotFound {
        /// Each place that was searched, with the reason why it was rejected.
        tried: Vec<String>,
    },
    /// The toolkit lacks a part.
    #[non_exhaustive]
    #[error(
        "the CUDA toolkit in {root} lacks {part}. Tried:\n{}{}{REMEDY}",
        list(tried.iter().map(|dir| dir.display())),
        list(passed_over)
    )]
    MissingPart {
        /// The part.
        part: Part,
        /// The toolkit's folder.
        root: PathBuf,
        /// The folders in it that were searched.
        tried: Vec<PathBuf>,
        /// The other places that were searched, each with the reason why it was rejected.
        passed_over: Vec<String>,
    },
    /// The toolkit is older than CUDA 11.8.
    #[non_exhaustive]
    #[error(
        "the CUDA toolkit in {root} is version {version}, and the oldest that cuda-rs supports is \
         {oldest}.\n{REMEDY}"
    )]
    TooOld {
        /// The toolkit's folder.
        root: PathBuf,
        /// Its version.
        version: Version,
        /// The oldest version that is supported.
        oldest: Version,
    },
}

/// A line of a list for each item.
fn list(items: impl IntoIterator<Item: Display>) -> String {
    items.into_iter().map(|item| format!("  - {item}\n")).collect()
}
