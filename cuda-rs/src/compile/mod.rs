//! From sources to an image. This needs no GPU or driver.

mod bitcode;
mod cache;
mod embed;
mod includes;
#[cfg(feature = "nvvm")]
mod ir_version;
#[cfg(feature = "nvvm")]
mod layout;
mod pipeline;
mod source;
mod target;
mod tools;

pub use cache::Cache;
pub use source::Source;
pub use target::Target;

use crate::context::Context;
use crate::error::Result;
use crate::image::Compiled;
use crate::module::Module;

/// Sources to compile into one module, with the options that they share. A [`Source`] alone can
/// stand for one.
///
#[cfg_attr(linker, doc = "```")]
#[cfg_attr(not(linker), doc = "```ignore (linking needs nvJitLink)")]
/// use cuda_rs::{ComputeCapability, Program, Source};
///
/// let kernel = r#"extern __device__ float half(float);
///                 extern "C" __global__ void halve(float *x) { *x = half(*x); }"#;
/// let compiled = Program::new(Source::cuda(kernel))
///     .link(Source::cuda("__device__ float half(float x) { return x / 2; }"))
///     .fast_math()
///     .compile(ComputeCapability::new(8, 0))?;
/// assert!(compiled.ptx().unwrap().contains(".entry halve"));
/// # Ok::<(), cuda_rs::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Program {
    sources: Vec<Source>,
    options: Options,
    /// `None` for the one that the environment describes.
    cache: Option<Cache>,
}

#[derive(Clone, Debug, Default, Hash)]
struct Options {
    fast_math: bool,
    unfused: bool,
    line_info: bool,
    max_registers: Option<u32>,
    architecture_specific: bool,
    for_linker: Vec<String>,
}

impl Program {
    /// A program of one source so far.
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

    /// Trades accuracy for speed in single precision: subnormals become zero, and division, roots
    /// and, in C++, the common maths functions are approximate. PTX stays as it is written.
    pub fn fast_math(mut self) -> Self {
        self.options.fast_math = true;
        self
    }

    /// Never fuses a multiplication with an addition, so that results are those of a CPU. A source
    /// of PTX then becomes a cubin.
    pub fn unfused(mut self) -> Self {
        self.options.unfused = true;
        self
    }

    /// Keeps the line numbers of C++, for profilers and `compute-sanitizer`.
    pub fn line_info(mut self) -> Self {
        self.options.line_info = true;
        self
    }

    /// The most registers for a thread. That is settled in machine code, so the result is a cubin.
    pub fn max_registers(mut self, count: u32) -> Self {
        self.options.max_registers = Some(count);
        self
    }

    /// Compiles for the likes of `sm_90a`: with instructions that only this very architecture has.
    /// That needs CUDA 12, and compute capability 9.0 or later.
    pub fn architecture_specific(mut self) -> Self {
        self.options.architecture_specific = true;
        self
    }

    /// One option for nvJitLink, passed as it is if anything is linked.
    pub fn raw_link_option(mut self, option: impl Into<String>) -> Self {
        self.options.for_linker.push(option.into());
        self
    }

    /// Where results are kept, in the place of [`Cache::from_env`].
    pub fn cache(self, cache: Cache) -> Self {
        Self { cache: Some(cache), ..self }
    }

    /// Compiles it for a [`Target`] or a compute capability, or takes the result from the cache.
    #[doc(alias("nvrtcCompileProgram", "nvvmCompileProgram", "nvJitLinkComplete"))]
    pub fn compile(&self, target: impl Into<Target>) -> Result<Compiled> {
        let (target, cache) = (target.into(), self.cache.clone().map_or_else(Cache::from_env, Ok)?);
        cache.get_or_compile(self, target, || self.build(target))
    }
}

impl From<Source> for Program {
    fn from(source: Source) -> Self {
        Self::new(source)
    }
}

impl Source {
    /// Compiles it as a [`Program`] of its own.
    pub fn compile(self, target: impl Into<Target>) -> Result<Compiled> {
        Program::new(self).compile(target)
    }
}

impl Context {
    /// Compiles a [`Source`] or a [`Program`] for this context's device, and loads it.
    pub fn compile(&self, program: impl Into<Program>) -> Result<Module> {
        self.load(&program.into().compile(Target::of(self.device())?)?)
    }
}
