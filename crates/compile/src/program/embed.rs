//! Compiles kernels in a build script, so that the built program needs no compiler.

use std::collections::BTreeSet;
use std::path::Path;
use std::{env, fs};

use cuda_toolkit::Toolkit;

use super::declarations::declarations;
use super::inputs::Inputs;
use super::{Program, Target, watch};
use crate::ComputeCapability;
use crate::error::{Error, Result};
use crate::image::Compiled;

impl Program {
    /// In a build script, compiles the program for `cuda_rs::include_kernels!` to embed
    /// under `name`, and has cargo run the script again when a source or header changes.
    /// Files in `OUT_DIR` are not watched: a script that writes one names what it is made from.
    ///
    /// Each architecture gets a cubin, and PTX for later GPUs. The program that embeds them needs
    /// only a driver. The cache is not used, so nothing is written outside cargo's own folder.
    /// Blocks until every architecture is compiled.
    ///
    /// ```no_run
    /// use cuda_compile::{ComputeCapability, Program, Source};
    ///
    /// let architectures = [ComputeCapability::new(7, 5), ComputeCapability::new(9, 0)];
    /// Program::new(Source::file("kernels/saxpy.cu")?).embed("saxpy", &architectures)?;
    /// # Ok::<(), cuda_compile::Error>(())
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
    /// use cuda_compile::{ComputeCapability, Program, Source, Specific, Target};
    ///
    /// let sm = |major| Target::from(ComputeCapability::new(major, 0));
    /// let targets = [sm(8), sm(9).specific(Specific::Architecture)];
    /// Program::new(Source::file("kernels/gemm.cu")?).embed_targets("gemm", &targets)?;
    /// # Ok::<(), cuda_compile::Error>(())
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
        // This prints the variables that choose the toolkit. The compile reports any failure.
        let _ = Toolkit::find_for_build();
        let out = Path::new(&out);
        let mut inputs = Inputs::default();
        let mut all = self.build_each(targets, &mut inputs)?;
        watch::print_directives(self, &inputs, out, &out.join(format!("{name}.absent")));

        // The log is shown but not embedded, because it holds paths of the build machine.
        std::mem::take(&mut all.log).lines().for_each(|line| println!("cargo::warning={line}"));
        let write = |extension, bytes: Vec<u8>| {
            let path = out.join(format!("{name}.{extension}"));
            fs::write(&path, bytes).map_err(|error| Error::File { path, error })
        };
        if self.options.checked {
            let (source, warnings) = declarations(name, &all);
            warnings.iter().for_each(|line| println!("cargo::warning={line}"));
            write("kernels.rs", source.into())?;
        }
        write("kernels", all.store())
    }

    /// Compiles for each target, and adds what the compilers read to `inputs`.
    fn build_each(&self, targets: &[Target], inputs: &mut Inputs) -> Result<Compiled> {
        let mut builds = targets.iter().map(|target| {
            let (compiled, learned) = self.build(target.cubin())?;
            inputs.extend(learned);
            Ok::<_, Error>(compiled)
        });
        let none = || Error::invalid("`embed` needs at least one architecture");
        let mut first = builds.next().ok_or_else(none)??;
        for compiled in builds {
            let Compiled { images, checks, .. } = compiled?;
            first.images.extend(images);
            first.checks.extend(checks);
        }
        Ok(first)
    }
}
