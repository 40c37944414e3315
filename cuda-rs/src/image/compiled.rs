//! The result of a compile, and its serialised form, which the cache stores and programs embed.

use std::fmt;

use cuda_ptx::check::Table;

use super::{Format, Image, number};
use crate::error::{Error, Result};

/// The result of compiling a `Program`. [`Context::load`](crate::Context::load) loads it with no
/// `unsafe`, because only this crate's compilers can produce one.
#[derive(Clone, PartialEq, Eq)]
pub struct Compiled {
    /// The same code in one or more forms, such as a cubin and its PTX. The preferred one is first.
    pub(crate) images: Vec<Vec<u8>>,
    /// If the program is checked, the table of each image, as text. Otherwise it is empty.
    pub(crate) checks: Vec<String>,
    /// Each name given to `Source::instantiate`, with its mangled symbol, sorted by name.
    pub(crate) names: Vec<(String, String)>,
    pub(crate) log: String,
}

/// Kernels that a build script compiled. [`include_kernels!`](crate::include_kernels) returns them.
#[derive(Clone, Copy)]
pub struct Embedded(&'static [u8]);

/// Includes, as [`Embedded`], the kernels that the calling crate's build script compiled with
/// `Program::embed` under this name.
#[macro_export]
macro_rules! include_kernels {
    ($name:literal) => {{
        const STORED: &[u8] = ::core::include_bytes!(::core::concat!(
            ::core::env!("OUT_DIR"),
            "/",
            $name,
            ".kernels"
        ));
        // SAFETY: `Program::embed` wrote the file.
        unsafe { $crate::Embedded::__from_build_script(STORED) }
    }};
}

/// Declares the struct `Kernels`, for a checked program that the calling crate's build script
/// compiled with `Program::embed` under this name. It has a typed [`CheckedKernel`] for each
/// kernel, and `Kernels::load(&context)` makes one.
///
/// A C++ struct becomes an array of its size and alignment, such as `[u32; 3]` for `float3`. Above
/// an alignment of 16, the array's element is an [`Aligned`](crate::Aligned).
///
/// [`CheckedKernel`]: crate::CheckedKernel
#[macro_export]
macro_rules! declare_kernels {
    ($name:literal) => {
        ::core::include!(::core::concat!(::core::env!("OUT_DIR"), "/", $name, ".kernels.rs"));
    };
}

impl Compiled {
    /// The compiled code: a cubin if there is one, and otherwise PTX.
    pub fn image(&self) -> &[u8] {
        self.images.first().map_or(&[], Vec::as_slice)
    }

    /// The PTX, unless there is only machine code.
    pub fn ptx(&self) -> Option<&str> {
        let text = self.images.iter().find(|image| matches!(Format::of(image), Ok(Format::Text)));
        std::str::from_utf8(text?).ok()
    }

    /// The compilers' warnings. It is empty if there were none.
    pub fn log(&self) -> &str {
        &self.log
    }

    /// The mangled symbol of a C++ name that was given to `Source::instantiate`.
    #[doc(alias = "nvrtcGetLoweredName")]
    pub fn symbol(&self, name: &str) -> Option<&str> {
        let index = self.names.binary_search_by_key(&name, |(known, _)| known).ok()?;
        Some(&self.names[index].1)
    }

    pub(crate) fn loadable(&self, index: usize) -> Result<Image> {
        let parse = |text: &String| {
            Table::parse(text).ok_or(Error::image("its table of checks is damaged"))
        };
        let checks = self.checks.get(index).map(parse).transpose()?;
        Image::new(&self.images[index]).map(|image| Image { checks, ..image })
    }

    /// Serialises it for [`restore`](Self::restore).
    #[cfg(compiler)]
    pub(crate) fn store(&self) -> Vec<u8> {
        let names = self.names.iter().flat_map(|(name, symbol)| [name, symbol]);
        let parts = [join(&self.images), join(names), self.log.clone().into()];
        join(parts.into_iter().chain(self.checks.iter().map(|table| table.clone().into())))
    }

    /// Deserialises the output of `store`.
    ///
    /// # Safety
    ///
    /// `store` produced the bytes. Safe code can load the result, and the driver trusts a cubin.
    pub(crate) unsafe fn restore(stored: &[u8]) -> Option<Self> {
        let [images, names, log, ref checks @ ..] = split(stored)?[..] else { return None };
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let images = split(images)?.into_iter().map(Vec::from).collect();
        let names = split(names)?.chunks_exact(2).map(|it| (text(it[0]), text(it[1]))).collect();
        let checks = checks.iter().map(|table| text(table)).collect();
        Some(Self { images, checks, names, log: text(log) })
    }
}

impl Embedded {
    /// # Safety
    ///
    /// `Program::embed` wrote the bytes.
    #[doc(hidden)]
    pub const unsafe fn __from_build_script(stored: &'static [u8]) -> Self {
        Self(stored)
    }

    /// Copies out the embedded code, for all of its architectures.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidImage`] if the build script's output file was damaged.
    pub fn compiled(self) -> Result<Compiled> {
        // SAFETY: the constructor requires bytes from `Program::embed`, which writes `store`'s.
        unsafe { Compiled::restore(self.0) }
            .ok_or_else(|| Error::image("the embedded file is damaged"))
    }
}

/// Serialises a list of byte strings, each prefixed with its length as a little-endian `u64`.
#[cfg(compiler)]
pub(crate) fn join(items: impl IntoIterator<Item: AsRef<[u8]>>) -> Vec<u8> {
    items.into_iter().fold(Vec::new(), |mut list, item| {
        list.extend((item.as_ref().len() as u64).to_le_bytes());
        list.extend(item.as_ref());
        list
    })
}

/// The inverse of `join`. It returns `None` for a truncated list.
pub(crate) fn split(mut list: &[u8]) -> Option<Vec<&[u8]>> {
    let mut items = Vec::new();
    while !list.is_empty() {
        let item;
        let length = number::<8>(list, 0)?;
        (item, list) = list[8..].split_at_checked(length)?;
        items.push(item);
    }
    Some(items)
}

impl fmt::Debug for Compiled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sizes = Vec::from_iter(self.images.iter().map(Vec::len));
        f.debug_struct("Compiled").field("sizes", &sizes).field("log", &self.log).finish()
    }
}

impl fmt::Debug for Embedded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Embedded({} bytes)", self.0.len())
    }
}
