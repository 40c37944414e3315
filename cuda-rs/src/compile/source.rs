use std::borrow::Cow;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::image::{self, Format, Image, text};

/// One piece of device code, with the options that concern it alone.
///
/// Text may be as any editor saves it: with CRLF or a byte-order mark, in UTF-16, or with accents.
///
/// ```
/// use cuda_rs::{ComputeCapability, Source};
///
/// let source = Source::cuda("#include \"fill.h\"")
///     .header("fill.h", "template <class T> __global__ void fill(T *x) { *x = VALUE; }")
///     .define("VALUE", 7)
///     .instantiate("fill<float>");
/// let compiled = source.compile(ComputeCapability::new(8, 0))?;
/// assert_eq!(compiled.symbol("fill<float>"), Some("_Z4fillIfEvPT_"));
/// # Ok::<(), cuda_rs::Error>(())
/// ```
#[derive(Clone, Debug, Hash)]
#[must_use]
pub struct Source {
    pub(super) language: Language,
    pub(super) name: String,
    bytes: Vec<u8>,
    /// The file that it was read from.
    pub(super) path: Option<PathBuf>,
    pub(super) headers: Vec<(String, Vec<u8>)>,
    pub(super) include_dirs: Vec<PathBuf>,
    pub(super) defines: Vec<(String, String)>,
    pub(super) instances: Vec<String>,
    pub(super) standard: Option<u32>,
    pub(super) raw_options: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Language {
    Cuda,
    NvvmIr,
    Ptx,
    /// A cubin, a fatbin or LTO-IR.
    Object,
}

impl Source {
    fn new(language: Language, name: &str, bytes: Vec<u8>) -> Self {
        let (path, headers, include_dirs, defines, instances, standard, raw_options) =
            Default::default();
        let name = name.into();
        Self {
            language,
            name,
            bytes,
            path,
            headers,
            include_dirs,
            defines,
            instances,
            standard,
            raw_options,
        }
    }

    /// CUDA C++, for NVRTC. It can include the toolkit's headers.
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
    /// # Safety
    ///
    /// As for [`nvvm_ir`](Self::nvvm_ir).
    pub unsafe fn nvvm_ir_file(path: impl AsRef<Path>) -> Result<Self> {
        Self::read(Language::NvvmIr, path.as_ref())
    }

    /// PTX: to link with other sources, or to have made into a cubin if the driver is too old for
    /// it.
    pub fn ptx(text: impl AsRef<[u8]>) -> Self {
        Self::new(Language::Ptx, "source.ptx", text.as_ref().into())
    }

    /// A relocatable cubin, a fatbin or LTO-IR, to link with other sources.
    ///
    /// # Safety
    ///
    /// It is what a compiler wrote: the linker and the driver trust it.
    pub unsafe fn object(bytes: impl AsRef<[u8]>) -> Self {
        Self::new(Language::Object, "object", bytes.as_ref().into())
    }

    /// Reads a file: PTX if it ends in `.ptx`, and else CUDA C++, which can then include the files
    /// beside it. For `.ll` and `.bc` there is [`nvvm_ir_file`](Self::nvvm_ir_file).
    pub fn file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("ll" | "bc") => Err(Error::invalid(format!(
                "{} is NVVM IR, which libNVVM must be able to trust: use `Source::nvvm_ir_file`",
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

    /// The name that the compiler's messages give it.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// For C++: a header that `#include` finds under this name.
    pub fn header(mut self, name: impl Into<String>, text: impl AsRef<[u8]>) -> Self {
        self.headers.push((name.into(), text.as_ref().into()));
        self
    }

    /// For C++: a folder that `#include` searches, before the toolkit's.
    pub fn include_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.include_dirs.push(dir.into());
        self
    }

    /// For C++: a macro, whose value is one line of any text.
    pub fn define(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.defines.push((name.into(), value.to_string()));
        self
    }

    /// For C++: a kernel such as `scale<float>` or `math::sum`, or a global such as `&math::table`.
    /// A template is instantiated, and the module then finds it by this very name.
    #[doc(alias = "nvrtcAddNameExpression")]
    pub fn instantiate(mut self, name: impl Into<String>) -> Self {
        self.instances.push(name.into());
        self
    }

    /// For C++: the language standard, such as 20. The default is 17.
    pub fn standard(self, year: u32) -> Self {
        Self { standard: Some(year), ..self }
    }

    /// One option for its compiler, passed as it is. Pieces of IR are compiled together, so they
    /// share theirs. A file that it names is trusted, as the program's own file is.
    pub fn raw_option(mut self, option: impl Into<String>) -> Self {
        self.raw_options.push(option.into());
        self
    }

    /// The folders that `#include` searches before the toolkit's.
    pub(super) fn search_dirs(&self) -> Vec<PathBuf> {
        let beside = self.path.iter().map(|path| Path::new(".").join(path).with_file_name(""));
        beside.chain(self.include_dirs.iter().cloned()).collect()
    }

    /// Its name, in a form that the tools take for no option and can put between quotes.
    pub(super) fn label(&self) -> String {
        let lead = if self.name.trim_start().starts_with(['-', '@']) { "./" } else { "" };
        lead.to_owned() + &self.name.replace(|c: char| c == '"' || c.is_control(), "_")
    }

    /// What its compiler is given, once it is known to be of the right kind and whole.
    pub(super) fn contents(&self) -> Result<Cow<'_, [u8]>> {
        let for_cpp = self.headers.len()
            + self.include_dirs.len()
            + self.defines.len()
            + self.instances.len();
        if self.language != Language::Cuda && (for_cpp > 0 || self.standard.is_some()) {
            return Err(Error::invalid(format!(
                "{} is not C++, but has options for C++",
                self.name
            )));
        }
        if matches!(self.language, Language::Ptx | Language::Object) && !self.raw_options.is_empty()
        {
            return Err(Error::invalid(format!(
                "{} has options, but only the linker reads it",
                self.name
            )));
        }
        let bytes = &self.bytes[..];
        let checked = Format::of(bytes).and_then(|format| match (self.language, format) {
            (Language::Cuda | Language::NvvmIr, Format::Text) => text::clean(bytes),
            (Language::NvvmIr, Format::Bitcode) => {
                super::bitcode::check(bytes).map(|()| bytes.into())
            }
            (Language::Ptx, _) => Ok(Image::ptx(bytes)?.bytes().to_vec().into()),
            (Language::Object, Format::Cubin | Format::Fatbin) => {
                Image::new(bytes).map(|_| bytes.into())
            }
            (Language::Object, Format::LtoIr) => Ok(bytes.into()),
            (Language::Cuda, _) => Err(format.instead_of("CUDA C++")),
            (Language::NvvmIr, _) => Err(format.instead_of("NVVM IR")),
            (Language::Object, _) => Err(format.instead_of("a cubin, a fatbin or LTO-IR")),
        });
        checked.map_err(|error| match error {
            Error::InvalidImage { reason } => Error::image(format!("{}: {reason}", self.name)),
            other => other,
        })
    }
}
