//! Device code that is loaded into a context, and its global variables.

mod array;
#[cfg(compiler)]
mod compile;
mod embedded;
mod global;
mod kernels;
mod load;
mod variable;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

pub use array::GlobalArray;
use cuda_compile::internal::{Instances, KernelNames, Symbols};
use cuda_ptx::check::Table;
use cuda_sys::{CUmod_st, CUmodule};
pub use embedded::Embedded;
pub use global::Global;
pub(crate) use variable::{VariableState, WeakModule};

use crate::context::{Captures, Context, Owned};
use crate::driver::{Handle, retry_once, text_in};
use crate::error::{Error, Result};
use crate::types::{Declared, Slot};

/// Device code that is loaded into a context. Clones share it.
///
/// It is unloaded with the last of its kernels and globals, and that drop blocks until all the
/// context's work has ended.
#[derive(Clone)]
#[doc(alias = "CUmodule")]
pub struct Module(Arc<Inner>);

type RawModule = (Handle<CUmod_st>, Arc<Captures>);

struct Inner {
    raw: Owned<RawModule>,
    context: Context,
    symbols: Symbols,
    /// `Some` if its kernels are checked.
    checks: Option<Table>,
    names: Instances,
    /// Made when a kernel is first looked up by a name that is no symbol, or when they are listed.
    kernel_names: OnceLock<KernelNames>,
    /// Each global that has been looked up, or that a checked kernel names, by its symbol.
    globals: Mutex<HashMap<String, Arc<VariableState>>>,
}

impl Module {
    /// Its context.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    pub(crate) fn raw(&self) -> CUmodule {
        self.0.raw.0.get()
    }

    pub(crate) fn checks(&self) -> Option<&Table> {
        self.0.checks.as_ref()
    }

    pub(crate) fn has_variables(&self) -> bool {
        !self.0.symbols.variables.is_empty()
    }

    /// Whether its code may call `printf`, or use the device's heap.
    pub(crate) fn may_print_or_allocate(&self) -> bool {
        let symbols = &self.0.symbols;
        // Nothing is known of an image in which no kernel could be read.
        symbols.prints_or_allocates || symbols.declared.is_empty()
    }

    /// The symbol for a name that was given to `Source::instantiate`, or else the name itself.
    pub(crate) fn symbol<'a>(&'a self, name: &'a str) -> &'a str {
        self.0.names.get(name).map_or(name, String::as_str)
    }

    fn no_such_global(&self, name: &str) -> Error {
        let names: HashMap<_, _> =
            self.0.names.iter().map(|(name, symbol)| (symbol.as_bytes(), name)).collect();
        let spell =
            |symbol: &[u8]| names.get(symbol).map_or_else(|| text_in(symbol), |&name| name.clone());
        let mut known = Vec::from_iter(self.0.symbols.variables.iter().map(|symbol| spell(symbol)));
        known.sort();
        Error::NoSuchGlobal { name: name.into(), known }
    }

    /// What a kernel declares about its launch, if that could be read from the image.
    pub(crate) fn declared(&self, symbol: &str) -> Option<Declared> {
        self.0.symbols.declared.get(symbol.as_bytes()).copied()
    }

    /// A kernel's parameters, if they could be read from the image.
    pub(crate) fn signature(&self, symbol: &str) -> Option<&[Slot]> {
        self.0.symbols.signatures.get(symbol.as_bytes()).map(Vec::as_slice)
    }
}

fn unload((module, captures): &RawModule) -> Result<()> {
    retry_once(|| captures.synchronize())?;
    // SAFETY: no kernel or global of the module is left, and the wait has ended all work on one.
    unsafe { call!(cuModuleUnload(module.0)) }
}

impl_debug!(Module, |module| context: module.context());
