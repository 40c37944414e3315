//! Compiles kernels in a build script, so that the built program needs no compiler.

use std::collections::BTreeSet;
use std::path::Path;
use std::{env, fs};

use cuda_toolkit::Toolkit;

use super::declarations::declarations;
use super::inputs::Inputs;
use super::{Program, Target, watch};
use crate::{Compiled, ComputeCapability, Error, Result};

impl Program {
    /// In a build script, compiles the program for `cuda_rs::include_kernels!` to embed
    /// under `name`, and has cargo run the script again when a source or header changes.
    /// Files in `OUT_DIR` are not watched: a script that writes one names what it is made from.
    ///
    /// Each architecture gets a cubin, and PTX for later GPUs. The program that embeds them needs
    /// only a driver. The cache is not used, so nothing is written outside cargo's own folder.
    /// Blocks until every architecture is compiled. Without nvJitLink, a checked program gets only
    /// PTX, and a warning.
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
        let sorted = BTreeSet::from_iter(architectures.iter().copied());
        self.embed_targets(name, &Vec::from_iter(sorted.into_iter().map(Target::from)))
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
        let is_plain = !name.is_empty() && !name.contains(['/', '\\', '\0']);
        require!(is_plain, "{name:?} cannot be part of a file's name");
        // This prints the variables that choose the toolkit. The compile reports any failure.
        let _ = Toolkit::find_for_build();
        let out = Path::new(&out);
        let (first, others) = targets
            .split_first()
            .ok_or(Error::invalid("`embed` needs at least one architecture"))?;
        let (mut all, mut inputs) = self.build_embedded(*first)?;
        for target in others {
            let (compiled, read) = self.build_embedded(*target)?;
            all.images.extend(compiled.images);
            all.checks.extend(compiled.checks);
            inputs.extend(read);
        }
        watch::print_directives(self, &inputs, out, &out.join(format!("{name}.absent")));

        // The log is shown but not embedded, because it holds paths of the build machine.
        let mut warnings = Vec::from_iter(std::mem::take(&mut all.log).lines().map(String::from));
        let write = |extension, bytes: Vec<u8>| {
            let path = out.join(format!("{name}.{extension}"));
            fs::write(&path, bytes).map_err(Error::file(&path))
        };
        if self.options.checked {
            write("kernels.rs", declarations(name, &all, &mut warnings).into())?;
        }
        for line in warnings {
            println!("cargo::warning={line}");
        }
        write("kernels", all.store())
    }

    /// A cubin of checked PTX needs a toolkit with nvJitLink, which CUDA 11.8 lacks.
    fn build_embedded(&self, target: Target) -> Result<(Compiled, Inputs)> {
        match self.build(target.cubin()) {
            Err(error @ Error::NoCompiler { .. }) if self.options.checked => {
                let (mut compiled, inputs) = self.build(target)?;
                let warning = format!("checked kernels are embedded as PTX alone, as {error}\n");
                compiled.log.insert_str(0, &warning);
                Ok((compiled, inputs))
            }
            other => other,
        }
    }
}
