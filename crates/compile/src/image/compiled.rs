//! The result of a compile, and its serialised form, which the cache stores and programs embed.

use std::collections::BTreeMap;
use std::fmt;

use super::{Format, number};

/// The mangled symbol of each name that was given to `Source::instantiate`.
pub type Instances = BTreeMap<String, String>;

/// The result of compiling a `Program`. `cuda_rs::Context::load` loads it with no `unsafe`,
/// because only this crate's compilers can produce one.
#[derive(Clone, PartialEq, Eq)]
pub struct Compiled {
    /// The same code in one or more forms, such as a cubin and its PTX. The preferred one is first.
    pub(crate) images: Vec<Vec<u8>>,
    /// If the program is checked, the table of each image, as text. Otherwise it is empty.
    pub(crate) checks: Vec<String>,
    pub(crate) names: Instances,
    pub(crate) log: String,
}

impl Compiled {
    /// The compiled code: a cubin if there is one, and otherwise PTX.
    pub fn image(&self) -> &[u8] {
        self.images.first().map_or(&[], Vec::as_slice)
    }

    /// The PTX, unless there is only machine code.
    pub fn ptx(&self) -> Option<&str> {
        let text = self.images.iter().find(|image| Format::is_text(image));
        std::str::from_utf8(text?).ok()
    }

    /// The compilers' warnings. It is empty if there were none.
    pub fn log(&self) -> &str {
        &self.log
    }

    /// The mangled symbol of a C++ name that was given to `Source::instantiate`.
    #[doc(alias = "nvrtcGetLoweredName")]
    pub fn symbol(&self, name: &str) -> Option<&str> {
        self.names.get(name).map(String::as_str)
    }

    /// Serialises it for [`restore`].
    pub(crate) fn store(&self) -> Vec<u8> {
        let names = self.names.iter().flat_map(|(name, symbol)| [name, symbol]);
        let parts = [join(&self.images), join(names), self.log.clone().into()];
        join(parts.into_iter().chain(self.checks.iter().map(|table| table.clone().into())))
    }
}

/// Deserialises the output of `Compiled::store`.
///
/// # Safety
///
/// `store` produced the bytes. Safe code can load the result, and the driver trusts a cubin.
pub unsafe fn restore(stored: &[u8]) -> Option<Compiled> {
    let [images, names, log, ref checks @ ..] = split(stored)?[..] else { return None };
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let images = split(images)?.into_iter().map(Vec::from).collect();
    let names = split(names)?.chunks_exact(2).map(|pair| (text(pair[0]), text(pair[1]))).collect();
    let checks = checks.iter().map(|table| text(table)).collect();
    Some(Compiled { images, checks, names, log: text(log) })
}

/// The symbols of the C++ names.
pub fn instances(compiled: &Compiled) -> &Instances {
    &compiled.names
}

/// Serialises a list of byte strings, each prefixed with its length as a little-endian `u64`.
pub(crate) fn join(items: impl IntoIterator<Item: AsRef<[u8]>>) -> Vec<u8> {
    let mut list = Vec::new();
    for item in items {
        list.extend((item.as_ref().len() as u64).to_le_bytes());
        list.extend(item.as_ref());
    }
    list
}

/// The inverse of `join`. It returns `None` for a truncated list.
pub(crate) fn split(mut list: &[u8]) -> Option<Vec<&[u8]>> {
    let mut items = Vec::new();
    while !list.is_empty() {
        let length = number::<8>(list, 0)?;
        items.push(list[8..].get(..length)?);
        list = &list[8 + length..];
    }
    Some(items)
}

impl fmt::Debug for Compiled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sizes = Vec::from_iter(self.images.iter().map(Vec::len));
        f.debug_struct("Compiled").field("sizes", &sizes).field("log", &self.log).finish()
    }
}
