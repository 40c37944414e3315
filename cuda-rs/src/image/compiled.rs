//! A compiler's output, and the form in which it is stored and embedded.

use std::fmt;

use super::{Format, number};
use crate::error::{Error, Result};

/// What a `Program` was compiled to. [`Context::load`](crate::Context::load) loads it safely.
#[derive(Clone, PartialEq, Eq)]
pub struct Compiled {
    /// The same code in one or more forms, the one that was asked for first.
    pub(crate) images: Vec<Vec<u8>>,
    /// C++ names, each with its symbol.
    pub(crate) names: Vec<(String, String)>,
    pub(crate) log: String,
}

/// Kernels that a build script compiled. [`include_kernels!`](crate::include_kernels) gives them.
#[derive(Clone, Copy)]
pub struct Embedded(&'static [u8]);

/// The [`Embedded`] kernels that this crate's build script gave to `Program::embed` under a name.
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

impl Compiled {
    /// The image: PTX or a cubin.
    pub fn image(&self) -> &[u8] {
        self.images.first().map_or(&[], Vec::as_slice)
    }

    /// The PTX, unless there is only machine code.
    pub fn ptx(&self) -> Option<&str> {
        let text = self.images.iter().find(|image| Format::Text.expect(image, "").is_ok());
        std::str::from_utf8(text?).ok()
    }

    /// The compilers' warnings, if they had any.
    pub fn log(&self) -> &str {
        &self.log
    }

    /// The symbol for a C++ name that was given to `Source::instantiate`.
    #[doc(alias = "nvrtcGetLoweredName")]
    pub fn symbol(&self, name: &str) -> Option<&str> {
        self.names.iter().find(|(known, _)| known == name).map(|(_, symbol)| symbol.as_str())
    }

    #[cfg(compiler)]
    pub(crate) fn store(&self) -> Vec<u8> {
        let names = self.names.iter().flat_map(|(name, symbol)| [name, symbol]);
        join([&join(&self.images), &join(names), self.log.as_bytes()])
    }

    /// # Safety
    ///
    /// The bytes are what `store` gave.
    pub(crate) unsafe fn restore(stored: &[u8]) -> Option<Self> {
        let [images, names, log] = split(stored)?[..] else { return None };
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Some(Self {
            images: split(images)?.into_iter().map(Vec::from).collect(),
            names: split(names)?
                .chunks_exact(2)
                .map(|pair| (text(pair[0]), text(pair[1])))
                .collect(),
            log: text(log),
        })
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

    /// All that was embedded.
    pub fn compiled(self) -> Result<Compiled> {
        // SAFETY: whoever made `self` vouched for the bytes.
        unsafe { Compiled::restore(self.0) }
            .ok_or_else(|| Error::image("the embedded file is damaged"))
    }
}

/// A list of byte strings, each after its length in 8 bytes.
#[cfg(compiler)]
pub(crate) fn join(items: impl IntoIterator<Item: AsRef<[u8]>>) -> Vec<u8> {
    items.into_iter().fold(Vec::new(), |mut list, item| {
        list.extend((item.as_ref().len() as u64).to_le_bytes());
        list.extend(item.as_ref());
        list
    })
}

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
