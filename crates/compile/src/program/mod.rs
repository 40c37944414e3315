//! Compiles CUDA C++, NVVM IR and PTX into loadable images.
//!
//! A [`Program`] is a list of [`Source`]s with shared options, and a [`Target`] says what to
//! compile it for. [`Program::compile`] first looks in the `cache`. On a miss, `pipeline` chooses
//! among NVRTC, nvcc, libNVVM and nvJitLink, which `tools` wraps. `cpp` finds the headers of a C++
//! source, and `standard` gives NVRTC the macros, types and headers that nvcc has from the host.
//! `inputs` lists what a result depends on, for the cache and for `embed`, which passes that to
//! cargo through `watch`. `bitcode`, `layout` and `ir_version` check or adapt IR
//! before libNVVM reads it. `checked` adds bounds checks, and `signatures` finds the C++ types, from
//! which `declarations` writes the source for `declare_kernels!`. `ptx_version` explains PTX that
//! is too new.

mod bitcode;
mod cache;
mod checked;
#[cfg(feature = "nvrtc")]
mod cpp;
mod declarations;
mod device_runtime;
mod embed;
mod inputs;
mod ir_version;
mod layout;
mod pipeline;
mod ptx_version;
mod registers;
mod signatures;
mod source;
#[cfg(feature = "nvrtc")]
mod standard;
mod target;
mod tools;
mod watch;

pub use cache::Cache;
pub use source::Source;
pub use target::{Target, local_target};

use crate::image::Compiled;
use crate::{Result, Specific};

/// Sources to compile into one module, with the options that they share. A single [`Source`]
/// converts into a program.
///
#[cfg_attr(linker, doc = "```")]
#[cfg_attr(not(linker), doc = "```ignore (linking needs nvJitLink)")]
/// use cuda_compile::{ComputeCapability, Program, Source};
///
/// let kernel = r#"extern __device__ float half(float);
///                 extern "C" __global__ void halve(float *x) { *x = half(*x); }"#;
/// let compiled = Program::new(Source::cuda(kernel))
///     .link(Source::cuda("__device__ float half(float x) { return x / 2; }"))
///     .fast_math()
///     .compile(ComputeCapability::new(8, 0))?;
/// assert!(compiled.ptx().unwrap().contains(".entry halve"));
/// # Ok::<(), cuda_compile::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Program {
    sources: Vec<Source>,
    options: Options,
    /// `None` means [`Cache::from_env`].
    cache: Option<Cache>,
}

/// The options that apply to every source of a program.
#[derive(Clone, Debug, Default, Hash)]
struct Options {
    checked: bool,
    fast_math: bool,
    unfused: bool,
    line_info: bool,
    max_registers: Option<u32>,
    /// The suffix for a target that has none. The tools read the target's.
    specific: Option<Specific>,
    link_options: Vec<String>,
}

impl Program {
    /// Starts a program with one source. [`link`](Self::link) adds more.
    pub fn new(source: Source) -> Self {
        Self { sources: vec![source], options: Options::default(), cache: None }
    }

    /// Adds a source in any language. Each can call the others' functions, and C++ and IR are
    /// optimised across those calls. That needs CUDA 12, unless all the sources are IR.
    #[doc(alias = "nvJitLinkAddData")]
    pub fn link(mut self, source: Source) -> Self {
        self.sources.push(source);
        self
    }

    /// Confines each kernel to its arguments, so that safe code can launch it. The module's kernels
    /// then come from `Module::checked_kernel`, and [`embed`](Self::embed) also writes their
    /// types for `cuda_rs::declare_kernels!`.
    ///
    /// The program must be one PTX source, or only C++ and IR. It takes longer to compile.
    pub fn checked(mut self) -> Self {
        self.options.checked = true;
        self
    }

    /// Trades accuracy for speed in single precision: subnormals become zero, and division, roots
    /// and, in C++, the common maths functions are approximate. PTX stays as it is written.
    pub fn fast_math(mut self) -> Self {
        self.options.fast_math = true;
        self
    }

    /// Never fuses a multiplication with an addition, so that results match a CPU's. If a source is
    /// PTX, the result is a cubin, because the driver would fuse when it compiles PTX.
    pub fn unfused(mut self) -> Self {
        self.options.unfused = true;
        self
    }

    /// Keeps the line numbers of C++, for profilers and `compute-sanitizer`.
    pub fn line_info(mut self) -> Self {
        self.options.line_info = true;
        self
    }

    /// Limits the registers of each thread. Registers are allocated when machine code is generated,
    /// so the result is a cubin.
    pub fn max_registers(mut self, count: u32) -> Self {
        self.options.max_registers = Some(count);
        self
    }

    /// Allows instructions that only the target's exact architecture has, as `sm_90a` does.
    /// That needs CUDA 12, and compute capability 9.0 or later.
    pub fn architecture_specific(mut self) -> Self {
        self.options.specific = Some(Specific::Architecture);
        self
    }

    /// Allows instructions that only the target's family of GPUs has, as `sm_100f` does. That needs
    /// CUDA 12.9, and compute capability 10.0 or later. It replaces
    /// [`architecture_specific`](Self::architecture_specific), and the other way round.
    pub fn family_specific(mut self) -> Self {
        self.options.specific = Some(Specific::Family);
        self
    }

    /// Passes one option to nvJitLink unchanged. It has no effect if nvJitLink is not needed.
    pub fn raw_link_option(mut self, option: impl Into<String>) -> Self {
        self.options.link_options.push(option.into());
        self
    }

    /// Uses this cache instead of [`Cache::from_env`].
    pub fn cache(self, cache: Cache) -> Self {
        Self { cache: Some(cache), ..self }
    }

    /// Compiles the program for a [`Target`] or a compute capability, or takes the result from the
    /// cache. Blocks until the compilers finish, which can take seconds. C++ that NVRTC refuses is
    /// given to the toolkit's nvcc, if it has one.
    ///
    /// # Errors
    ///
    /// - [`Compile`], with the compiler's log, if a compiler rejects a source or an option.
    /// - [`Undefined`] if the code calls a function that no source defines.
    /// - [`InvalidImage`] if a source is empty, truncated, too large, in another format, or PTX
    ///   that exceeds a limit of [`architectures`](crate::architectures).
    /// - [`InvalidArgument`] if an option does not apply to its source or to the target.
    /// - [`File`](crate::Error::File) if nvcc is needed, and cannot start or has no temporary folder.
    /// - [`NoCompiler`] if a library that is needed cannot be loaded.
    /// - [`TargetTooOld`], [`TargetTooNew`], [`DriverTooOld`] or [`Outdated`] if the toolkit cannot
    ///   produce code for the target.
    ///
    /// [`Compile`]: crate::Error::Compile
    /// [`Undefined`]: crate::Error::Undefined
    /// [`InvalidImage`]: crate::Error::InvalidImage
    /// [`InvalidArgument`]: crate::Error::InvalidArgument
    /// [`NoCompiler`]: crate::Error::NoCompiler
    /// [`TargetTooOld`]: crate::Error::TargetTooOld
    /// [`TargetTooNew`]: crate::Error::TargetTooNew
    /// [`DriverTooOld`]: crate::Error::DriverTooOld
    /// [`Outdated`]: crate::Error::Outdated
    #[doc(alias("nvrtcCompileProgram", "nvvmCompileProgram", "nvJitLinkComplete"))]
    pub fn compile(&self, target: impl Into<Target>) -> Result<Compiled> {
        let cache = self.cache.clone().map_or_else(Cache::from_env, Ok)?;
        cache.get_or_compile(self, target.into())
    }
}

impl From<Source> for Program {
    fn from(source: Source) -> Self {
        Self::new(source)
    }
}

impl Source {
    /// Compiles this source as a [`Program`] of its own. Blocks until the compilers finish.
    ///
    /// # Errors
    ///
    /// As for [`Program::compile`].
    pub fn compile(self, target: impl Into<Target>) -> Result<Compiled> {
        Program::new(self).compile(target)
    }
}
