//! Compiles kernels in a build script, so that the built program needs no compiler.

use std::collections::BTreeSet;
use std::path::Path;
use std::{env, fs};

use cuda_toolkit::Toolkit;

use super::includes::Includes;
use super::{Program, Target};
use crate::error::{Error, Result};
use crate::types::ComputeCapability;

impl Program {
    /// In a build script, compiles the program for [`include_kernels!`](crate::include_kernels) to
    /// embed under `name`, and has cargo run the script again when a source or header changes.
    ///
    /// Each architecture gets a cubin, and PTX for later GPUs. The program that embeds them needs
    /// only a driver. The cache is not used, so nothing is written outside cargo's own folder.
    /// Blocks until every architecture is compiled.
    ///
    /// ```no_run
    /// use cuda_rs::{ComputeCapability, Program, Source};
    ///
    /// let architectures = [ComputeCapability::new(7, 5), ComputeCapability::new(9, 0)];
    /// Program::new(Source::file("kernels/saxpy.cu")?).embed("saxpy", &architectures)?;
    /// # Ok::<(), cuda_rs::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`compile`](Self::compile). Also [`Error::InvalidArgument`] outside a build script,
    /// with no architecture, or if `name` is not a file name, and [`Error::File`] if the output
    /// cannot be written.
    pub fn embed(&self, name: &str, architectures: &[ComputeCapability]) -> Result<()> {
        let sorted = BTreeSet::from_iter(architectures).into_iter();
        self.embed_targets(name, &Vec::from_iter(sorted.map(|&it| Target::from(it))))
    }

    /// As [`embed`](Self::embed), for targets that may each have a [suffix](Target::specific) of
    /// their own. A device gets the most specific code that it runs.
    ///
    /// ```no_run
    /// use cuda_rs::{ComputeCapability, Program, Source, Specific, Target};
    ///
    /// let sm = |major| Target::from(ComputeCapability::new(major, 0));
    /// let targets = [sm(8), sm(9).specific(Specific::Architecture)];
    /// Program::new(Source::file("kernels/gemm.cu")?).embed_targets("gemm", &targets)?;
    /// # Ok::<(), cuda_rs::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`embed`](Self::embed).
    pub fn embed_targets(&self, name: &str, targets: &[Target]) -> Result<()> {
        let out = env::var_os("OUT_DIR").ok_or(Error::invalid("`embed` is for build scripts"))?;
        if name.is_empty() || name.contains(['/', '\\', '\0']) {
            return Err(Error::invalid(format!("{name:?} cannot be part of a file's name")));
        }
        self.print_rerun_directives();

        let mut builds = targets.iter().map(|target| self.build(target.cubin()));
        let none = || Error::invalid("`embed` needs at least one architecture");
        let mut all = builds.next().ok_or_else(none)??;
        for compiled in builds {
            all.images.extend(compiled?.images);
        }
        // The log is shown but not embedded, because it holds paths of the build machine.
        std::mem::take(&mut all.log).lines().for_each(|line| println!("cargo::warning={line}"));
        let path = Path::new(&out).join(format!("{name}.kernels"));
        fs::write(&path, all.store()).map_err(|error| Error::File { path, error })
    }

    fn print_rerun_directives(&self) {
        // This prints the variables that choose the toolkit. The compile reports any failure.
        let _ = Toolkit::find_for_build();
        let includes = Includes::of(self);
        let mut watched = BTreeSet::from_iter(self.sources.iter().filter_map(|it| it.path.clone()));
        watched.extend(includes.user.into_iter().filter(|path| path.is_file()));
        // A new header in one of these folders may shadow one that is used now.
        watched.extend(self.sources.iter().flat_map(|source| source.cpp.include_dirs.clone()));
        if includes.is_incomplete {
            // Naming a file that does not exist makes cargo run the script at every build.
            watched.insert("headers that cannot be listed".into());
        }
        // A line break would start another directive.
        for path in watched.iter().map(|path| path.to_string_lossy().replace(['\n', '\r'], "?")) {
            println!("cargo::rerun-if-changed={path}");
        }
    }
}
