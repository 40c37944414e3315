//! From source to PTX. This needs no GPU or driver.

#[cfg(feature = "nvrtc")]
mod nvrtc;
#[cfg(feature = "nvvm")]
mod nvvm;

use crate::driver::c_string;
use crate::{ComputeCapability, Context, Module, Result, image, text};

/// Device code in a language that a compiler turns into PTX.
///
/// The text may be as any editor saves it: with a byte-order mark, in UTF-16, or with accents.
///
/// ```
/// use cuda_rs::{ComputeCapability, Source};
///
/// let source = Source::cuda(r#"extern "C" __global__ void clear(int *x) { *x = 0; }"#);
/// let compiled = source.compile(ComputeCapability::new(8, 0))?;
/// assert!(compiled.ptx().contains(".entry clear"));
/// # Ok::<(), cuda_rs::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Source {
    language: Language,
    name: String,
    text: Vec<u8>,
}

#[derive(Clone, Copy, Debug)]
enum Language {
    #[cfg(feature = "nvrtc")]
    Cuda,
    #[cfg(feature = "nvvm")]
    NvvmIr,
}

/// What a compiler made of a [`Source`].
#[derive(Clone, Debug)]
pub struct Compiled {
    ptx: String,
    log: String,
}

impl Source {
    /// CUDA C++, for NVRTC. It can include the toolkit's headers.
    #[cfg(feature = "nvrtc")]
    pub fn cuda(text: impl Into<Vec<u8>>) -> Self {
        Self { language: Language::Cuda, name: "source.cu".into(), text: text.into() }
    }

    /// NVVM IR as text, for libNVVM.
    #[cfg(feature = "nvvm")]
    pub fn nvvm_ir(text: impl Into<Vec<u8>>) -> Self {
        Self { language: Language::NvvmIr, name: "source.ll".into(), text: text.into() }
    }

    /// The name that the compiler's messages give it.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Compiles it for a device of this capability.
    #[doc(alias("nvrtcCompileProgram", "nvvmCompileProgram"))]
    pub fn compile(&self, target: ComputeCapability) -> Result<Compiled> {
        image::check_size(self.text.len())?;
        let (name, text) = (c_string(&self.name)?, text::clean(&self.text)?);
        match self.language {
            #[cfg(feature = "nvrtc")]
            Language::Cuda => nvrtc::compile(&name, &text, target),
            #[cfg(feature = "nvvm")]
            Language::NvvmIr => nvvm::compile(&name, &text, target),
        }
    }
}

impl Compiled {
    /// The PTX.
    pub fn ptx(&self) -> &str {
        &self.ptx
    }

    /// The compiler's warnings, if it had any.
    pub fn log(&self) -> &str {
        &self.log
    }
}

impl Context {
    /// Compiles a source for this context's device, and loads it.
    pub fn compile(&self, source: Source) -> Result<Module> {
        self.load_ptx(source.compile(self.device().compute_capability()?)?.ptx)
    }
}
