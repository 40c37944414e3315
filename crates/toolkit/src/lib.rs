//! Finds one CUDA toolkit, for build scripts and for programs that load its compilers.
//!
//! ```no_run
//! use cuda_toolkit::{Part, Toolkit};
//!
//! let toolkit = Toolkit::find()?;
//! println!("CUDA {} in {}", toolkit.version(), toolkit.root().display());
//! println!("{}", toolkit.locate(Part::Libdevice)?.display());
//! # Ok::<(), cuda_toolkit::Error>(())
//! ```
//!
//! The first of `CUDA_HOME`, `CUDA_PATH`, `CUDA_ROOT` and `CUDA_TOOLKIT_PATH` that is set decides,
//! and a wrong value is an error. With none set, the first [complete](Toolkit::missing) toolkit
//! among these is taken:
//!
//! 1. the active conda environment (`CONDA_PREFIX`) or Python environment (`VIRTUAL_ENV`);
//! 2. what pkg-config knows as `cuda` or `cuda-X.Y`;
//! 3. the toolkit of the `nvcc` on `PATH`;
//! 4. `/usr/local/cuda`, `/usr/local/cuda-X.Y` (newest first), `/opt/cuda`, `/usr/lib/cuda`,
//!    `/usr`;
//! 5. `cuda-rs/toolkit` in the user's data folder (`XDG_DATA_HOME`, or `~/.local/share`).
//!
//! If none is complete, the first that has `cuda.h` is taken, which is all that the driver API
//! needs. Next comes one with compilers but no headers, as in NVIDIA's runtime images, and last one
//! that is [too old](Toolkit::check_version). Parts never come from two toolkits.

#![forbid(unsafe_code)]

#[cfg(feature = "bindings")]
#[doc(hidden)]
pub mod bindings;
mod error;
mod layout;
#[doc(hidden)]
pub mod libraries;
mod part;
#[doc(hidden)]
pub mod revision;
mod search;
mod version;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub use error::Error;
use layout::Layout;
pub use part::Part;
pub use version::Version;

/// An installed CUDA toolkit.
#[derive(Clone, Debug)]
pub struct Toolkit {
    layout: Layout,
    version: Version,
    origin: String,
    /// The places that were rejected, each with the reason.
    passed_over: Vec<String>,
}

impl Toolkit {
    /// Finds the toolkit for the platform that this code runs on.
    pub fn find() -> Result<Self, Error> {
        search::find(layout::Platform::host())
    }

    /// The result of [`find`](Self::find) when this was first called, so that a process uses only
    /// one toolkit.
    pub fn shared() -> Result<&'static Self, &'static Error> {
        static FOUND: OnceLock<Result<Toolkit, Error>> = OnceLock::new();
        FOUND.get_or_init(Self::find).as_ref()
    }

    /// Finds the toolkit for cargo's target from a build script, and tells cargo which variables
    /// the choice depends on. It refuses a toolkit that is too old or has no `cuda.h`.
    pub fn find_for_build() -> Result<Self, Error> {
        let toolkit = search::find_for_cargo()?;
        toolkit.check_version()?;
        toolkit.locate(Part::DriverHeader)?;
        Ok(toolkit)
    }

    /// Fails with [`Error::TooOld`] if the toolkit is older than CUDA 11.8.
    pub fn check_version(&self) -> Result<(), Error> {
        let (version, oldest) = (self.version, Version::OLDEST);
        if version < oldest {
            return Err(Error::TooOld { root: self.root().into(), version, oldest });
        }
        Ok(())
    }

    /// The folder that the toolkit is installed in.
    pub fn root(&self) -> &Path {
        &self.layout.root
    }

    /// The version in its `cuda.h` or, if it has none, in the names of its libraries.
    pub fn version(&self) -> Version {
        self.version
    }

    /// What led to this toolkit, such as `CUDA_HOME` or `pkg-config`.
    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// The folders to give a C or CUDA C++ compiler.
    pub fn include_dirs(&self) -> Vec<PathBuf> {
        self.layout.include_dirs().into_iter().filter(|dir| dir.is_dir()).collect()
    }

    /// The file of one part.
    pub fn locate(&self, part: Part) -> Result<PathBuf, Error> {
        self.layout.locate(part).ok_or_else(|| Error::MissingPart {
            part,
            root: self.root().into(),
            tried: self.layout.dirs_for(part),
            passed_over: self.passed_over.clone(),
        })
    }

    /// The path of one of its programs, such as `nvcc`, if it has that program.
    pub fn program(&self, name: &str) -> Option<PathBuf> {
        self.layout.program(name)
    }

    /// What the toolkit lacks to be complete: a complete one has the driver's header, libNVVM and
    /// NVRTC with their headers, and libdevice.
    pub fn missing(&self) -> Vec<Part> {
        Part::COMPLETE.into_iter().filter(|&part| self.layout.locate(part).is_none()).collect()
    }
}
