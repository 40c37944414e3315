//! One input of a compile: its bytes, its language, and the options that apply only to it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::bitcode;
use crate::image::{self, Format, Image, archive, host_object, text};
use crate::{Error, Result};

/// One piece of device code, with the options that apply only to it.
///
/// Text is UTF-8, or UTF-16 with a byte-order mark. Any line ending is accepted, and so is Latin-1
/// in a comment. The contents are checked when the source is compiled.
///
/// ```
/// use cuda_compile::{ComputeCapability, Source};
///
/// let source = Source::cuda("#include \"fill.h\"")
///     .header("fill.h", "template <class T> __global__ void fill(T *x) { *x = VALUE; }")
///     .define("VALUE", 7)
///     .instantiate("fill<float>");
/// let compiled = source.compile(ComputeCapability::new(8, 0))?;
/// assert_eq!(compiled.symbol("fill<float>"), Some("_Z4fillIfEvPT_"));
/// # Ok::<(), cuda_compile::Error>(())
/// ```
#[derive(Clone, Debug, Hash)]
#[must_use]
pub struct Source {
    pub(super) language: Language,
    pub(super) name: String,
    pub(super) bytes: Vec<u8>,
    /// The file that it was read from. Paths are `OsString`s for the sake of the cache's key.
    pub(super) path: Option<OsString>,
    pub(super) cpp: CppOptions,
    pub(super) raw_options: Vec<String>,
}

/// The options that only a C++ source can have.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub(super) struct CppOptions {
    pub headers: Vec<(String, Vec<u8>)>,
    pub include_dirs: Vec<OsString>,
    pub defines: Vec<(String, String)>,
    pub instances: Vec<String>,
    pub standard: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Language {
    Cuda,
    NvvmIr,
    Ptx,
    /// A cubin, a fatbin, LTO-IR, an object file or a static library.
    Object,
}

impl Source {
    fn new(language: Language, name: &str, bytes: Vec<u8>) -> Self {
        let cpp = CppOptions::default();
        Self { language, name: name.into(), bytes, path: None, cpp, raw_options: Vec::new() }
    }

    /// CUDA C++. It can include the toolkit's headers, and the standard ones that device code uses.
    /// It means what it means to nvcc. NVRTC compiles it, or nvcc if it needs that, as a file with
    /// host code does.
    pub fn cuda(text: impl AsRef<[u8]>) -> Self {
        Self::new(Language::Cuda, "source.cu", text.as_ref().into())
    }

    /// NVVM IR as text or bitcode, for libNVVM. It can call libdevice's `__nv_` functions.
    ///
    /// # Safety
    ///
    /// The IR is well formed, as a compiler writes it, or has only faults that are reported: bad
    /// syntax, a wrong version or data layout, what the verifier finds, or bitcode cut short.
    /// libNVVM trusts the rest. It corrupts memory or ends the process on some damaged bitcode,
    /// malformed metadata and inline assembly with wrong operands.
    pub unsafe fn nvvm_ir(text_or_bitcode: impl AsRef<[u8]>) -> Self {
        Self::new(Language::NvvmIr, "source.ll", text_or_bitcode.as_ref().into())
    }

    /// Reads a file of NVVM IR, as text or bitcode.
    ///
    /// # Errors
    ///
    /// [`Error::File`] if the file cannot be read, and [`Error::InvalidImage`] if it is too large
    /// or is not device code.
    ///
    /// # Safety
    ///
    /// As for [`nvvm_ir`](Self::nvvm_ir).
    pub unsafe fn nvvm_ir_file(path: impl AsRef<Path>) -> Result<Self> {
        Self::read(Language::NvvmIr, path.as_ref())
    }

    /// PTX, to link with other sources, or to compile to a cubin for a driver that is too old to
    /// load it as PTX.
    pub fn ptx(text: impl AsRef<[u8]>) -> Self {
        Self::new(Language::Ptx, "source.ptx", text.as_ref().into())
    }

    /// A relocatable cubin, a fatbin, LTO-IR, an ELF object file from `nvcc -dc` or a static
    /// library, to link with other sources. The host code of the last two is left out.
    ///
    /// # Safety
    ///
    /// The bytes are a compiler's unmodified output, because the linker and the driver trust them.
    pub unsafe fn object(bytes: impl AsRef<[u8]>) -> Self {
        Self::new(Language::Object, "object", bytes.as_ref().into())
    }

    /// Reads a file, as PTX if its name ends in `.ptx` and otherwise as CUDA C++. C++ can then
    /// include the files in the same folder, by a name in quotes.
    ///
    /// # Errors
    ///
    /// - [`Error::File`] if the file cannot be read.
    /// - [`Error::InvalidImage`] if it is too large or is not device code.
    /// - [`Error::InvalidArgument`] for `.ll` and `.bc`, which need
    ///   [`nvvm_ir_file`](Self::nvvm_ir_file).
    pub fn file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("ll" | "bc") => Err(Error::invalid(format!(
                "{} is NVVM IR, which is unsafe to compile: use `Source::nvvm_ir_file`",
                path.display()
            ))),
            Some("ptx") => Self::read(Language::Ptx, path),
            _ => Self::read(Language::Cuda, path),
        }
    }

    fn read(language: Language, path: &Path) -> Result<Self> {
        let source = Self::new(language, &path.to_string_lossy(), image::read(path)?);
        Ok(Self { path: Some(path.into()), ..source })
    }

    /// Sets the name that identifies this source in the compiler's messages.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// For C++: adds a header in memory, which `#include` finds under this name.
    pub fn header(mut self, name: impl Into<String>, text: impl AsRef<[u8]>) -> Self {
        self.cpp.headers.push((name.into(), text.as_ref().into()));
        self
    }

    /// For C++: adds a folder that `#include` searches, before the toolkit's.
    pub fn include_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.cpp.include_dirs.push(dir.into().into_os_string());
        self
    }

    /// For C++: defines a macro. Its value can be any text that fits on one line.
    pub fn define(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.cpp.defines.push((name.into(), value.to_string()));
        self
    }

    /// For C++: names a kernel such as `scale<float>` or `math::sum`, or a global such as
    /// `&math::table`. A template is instantiated, and the module can look it up by this same name.
    #[doc(alias = "nvrtcAddNameExpression")]
    pub fn instantiate(mut self, name: impl Into<String>) -> Self {
        self.cpp.instances.push(name.into());
        self
    }

    /// For C++: sets the language standard, such as 20. The default is 17.
    pub fn standard(self, year: u32) -> Self {
        Self { cpp: CppOptions { standard: Some(year), ..self.cpp }, ..self }
    }

    /// Passes one option to this source's compiler unchanged. A program's IR sources are compiled
    /// together, so they share their options. A file that an option names is read unchecked.
    pub fn raw_option(mut self, option: impl Into<String>) -> Self {
        self.raw_options.push(option.into());
        self
    }

    /// The source's name, escaped so that a tool cannot mistake it for an option, and can quote it.
    pub(super) fn label(&self) -> String {
        let lead = if self.name.trim_start().starts_with(['-', '@']) { "./" } else { "" };
        lead.to_owned() + &self.name.replace(|c: char| c == '"' || c.is_control(), "_")
    }

    /// The bytes to give the compiler: decoded, and checked to be complete and in this language.
    pub(super) fn contents(&self) -> Result<Vec<u8>> {
        let Self { name, language, .. } = self;
        let suits_options = *language == Language::Cuda || self.cpp == CppOptions::default();
        require!(suits_options, "{name} is not C++, but has options for C++");
        if matches!(language, Language::Ptx | Language::Object) && !self.raw_options.is_empty() {
            let remedy = "only the linker reads it: use `Program::raw_link_option`";
            return Err(Error::invalid(format!("{name} has compiler options, but {remedy}")));
        }
        self.decode().map_err(|error| in_file(name, error))
    }

    fn decode(&self) -> Result<Vec<u8>> {
        const OBJECTS: &str = "a cubin, a fatbin, LTO-IR, an object file or a static library";
        let bytes = &self.bytes;
        match (self.language, Format::of(bytes)?) {
            (Language::Cuda | Language::NvvmIr, Format::Text) => return text::decode_source(bytes),
            (Language::Cuda, other) => return Err(other.instead_of("CUDA C++")),
            (Language::NvvmIr, Format::Bitcode) => bitcode::check(bytes)?,
            (Language::NvvmIr, other) => return Err(other.instead_of("NVVM IR")),
            (Language::Ptx, _) => return Ok(Image::ptx(bytes)?.bytes().into()),
            (Language::Object, Format::Cubin | Format::Fatbin) => _ = Image::new(bytes)?,
            (Language::Object, Format::LtoIr) => {}
            (Language::Object, Format::Archive) => archive::check(bytes)?,
            (Language::Object, Format::HostObject) => _ = host_object::fatbins(bytes)?,
            (Language::Object, other) => return Err(other.instead_of(OBJECTS)),
        }
        Ok(bytes.clone())
    }
}

/// Adds the name of a source or header to an error about its contents.
pub(super) fn in_file(name: &str, error: Error) -> Error {
    match error {
        Error::InvalidImage { reason } => Error::image(format!("{name}: {reason}")),
        other => other,
    }
}
