//! Device code that is loaded into a context, and its global variables.

mod array;
mod global;
mod variable;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ffi::c_void;
use std::path::Path;
use std::sync::{Arc, Mutex};

pub use array::GlobalArray;
use cuda_ptx::check::Table;
use cuda_sys::{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CUmod_st, CUmodule};
pub use global::Global;
pub(crate) use variable::{VariableState, WeakModule};

use crate::context::{Captures, Context, Owned};
use crate::driver::{Handle, driver_version, retry_once, text_in};
use crate::error::{Code, Error, Result};
use crate::image::{self, Architecture, Compiled, Declared, Embedded, Format, Image, Symbols};
use crate::release::Cost;
use crate::types::{ComputeCapability, Slot};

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
    /// C++ names in sorted order, each with the symbol that stands for it.
    names: Vec<(String, String)>,
    /// Each global that has been looked up, or that a checked kernel names, by its symbol.
    globals: Mutex<HashMap<String, Arc<VariableState>>>,
}

impl Context {
    /// Loads PTX, which the driver compiles for the device.
    ///
    /// The text may be as any editor saves it: with a byte-order mark, in UTF-16, or with accents.
    /// Like every load, it blocks until the context's work has ended, and so do other threads'
    /// launches.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidImage`] if it is not PTX, and [`Error::Load`], with the driver's log, if the
    /// driver refuses it.
    #[doc(alias("cuModuleLoadData", "cuModuleLoadDataEx"))]
    pub fn load_ptx(&self, ptx: impl AsRef<[u8]>) -> Result<Module> {
        let image = Image::ptx(ptx.as_ref())?;
        // SAFETY: the driver takes text that starts as this does for PTX, which it checks.
        unsafe { self.load_best(vec![image], Vec::new()) }
    }

    /// Loads what a `Program` was compiled to.
    ///
    /// # Errors
    ///
    /// As for [`load_ptx`](Self::load_ptx).
    pub fn load(&self, compiled: &Compiled) -> Result<Module> {
        let load = |indices: &mut dyn Iterator<Item = usize>| {
            let images = indices.map(|index| compiled.loadable(index)).collect::<Result<_>>()?;
            // SAFETY: only our own compilers' output gets into a `Compiled`.
            unsafe { self.load_best(images, compiled.names.clone()) }
        };
        // Checking PTX takes time, which is wasted if a cubin loads.
        let device = self.device().compute_capability()?;
        let mut all = 0..compiled.images.len();
        let mut cubins =
            all.clone().filter(|&at| image::is_cubin_for(&compiled.images[at], device));
        match cubins.clone().next().map(|_| load(&mut cubins)) {
            Some(Err(error)) if !error.is(Code::NO_BINARY_FOR_GPU) => Err(error),
            Some(Ok(module)) => Ok(module),
            _ => load(&mut all),
        }
    }

    /// Loads kernels that a build script embedded, in the best form that they have for the device.
    ///
    /// # Errors
    ///
    /// As for [`load_ptx`](Self::load_ptx).
    pub fn load_embedded(&self, embedded: Embedded) -> Result<Module> {
        self.load(&embedded.compiled()?)
    }

    /// Loads a cubin, a fatbin or PTX.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidImage`] if it is none of these or is truncated, and [`Error::Load`] if the
    /// driver refuses it.
    ///
    /// # Safety
    ///
    /// A cubin or fatbin is what a compiler wrote. Its extents are checked, but the driver trusts
    /// the rest, as the system's loader trusts a shared library.
    #[doc(alias = "cuModuleLoadFatBinary")]
    pub unsafe fn load_image(&self, image: &[u8]) -> Result<Module> {
        // SAFETY: the caller vouches for the image.
        unsafe { self.load_best(vec![Image::new(image)?], Vec::new()) }
    }

    /// Loads a file that holds a cubin, a fatbin or PTX.
    ///
    /// # Errors
    ///
    /// As for [`load_image`](Self::load_image), and [`Error::File`] if it cannot be read.
    ///
    /// # Safety
    ///
    /// As for [`load_image`](Self::load_image).
    #[doc(alias = "cuModuleLoad")]
    pub unsafe fn load_file(&self, path: impl AsRef<Path>) -> Result<Module> {
        // SAFETY: the caller vouches for the image.
        unsafe { self.load_image(&image::read(path.as_ref())?) }
    }

    /// Loads one of several forms of the same code: machine code if it suits, or else the newest
    /// PTX.
    ///
    /// # Safety
    ///
    /// Each image is PTX, or what a compiler wrote.
    unsafe fn load_best(
        &self,
        mut images: Vec<Image>,
        names: Vec<(String, String)>,
    ) -> Result<Module> {
        let device = self.device().compute_capability()?;
        let all: Vec<Architecture> = images.iter().flat_map(Image::architectures).collect();
        let rank = |image: &Image| {
            let suitable = image.architectures().into_iter().filter(|a| a.suits(device));
            Reverse(suitable.map(Architecture::rank).max())
        };
        images.sort_by_cached_key(rank);

        let mut failure = Error::image("there is none");
        // If none seems to suit, the first is tried anyway, as the driver may know better.
        for (_, image) in
            images.iter().enumerate().take_while(|(at, i)| *at == 0 || rank(i).0.is_some())
        {
            // SAFETY: the caller vouches for the image.
            failure = match unsafe { self.load_one(image) } {
                Ok(raw) => {
                    let raw =
                        self.own((raw, self.raw().captures.clone()), Cost::ContextWait, unload);
                    let (context, symbols) = (self.clone(), image.symbols(device));
                    let (checks, globals) = (image.checks.clone(), Mutex::default());
                    let inner = Inner { raw, context, symbols, checks, names, globals };
                    return Ok(Module(Arc::new(inner)));
                }
                Err(Error::Load { code, log, .. }) => Error::Load {
                    code,
                    log,
                    hint: hint(code, image, &all, device).unwrap_or_default(),
                },
                Err(other) => other,
            };
            if !failure.is(Code::NO_BINARY_FOR_GPU) {
                break;
            }
        }
        Err(failure)
    }

    /// # Safety
    ///
    /// The image is PTX, or what a compiler wrote.
    unsafe fn load_one(&self, image: &Image) -> Result<Handle<CUmod_st>> {
        let _current = self.enter()?;
        // SAFETY: the caller vouches for the image.
        let load = || unsafe { self.load_on_this_thread(image) };
        // The driver's PTX compiler recurses on the calling thread's stack.
        if matches!(Format::of(image.bytes()), Ok(Format::Cubin)) {
            load()
        } else {
            image::with_large_stack(load)
        }
    }

    /// # Safety
    ///
    /// As for `load_one`.
    unsafe fn load_on_this_thread(&self, image: &Image) -> Result<Handle<CUmod_st>> {
        let _current = self.enter()?;
        let mut log = vec![0u8; 16 << 10];
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), log.len() as *mut c_void];
        let (options, values) = (options.as_mut_ptr(), values.as_mut_ptr());
        // SAFETY: the image is aligned, whole and NUL-terminated, and the log has the size given.
        match unsafe { get!(cuModuleLoadDataEx(_, image.as_ptr(), 2, options, values)) } {
            Err(Error::Driver { code, .. }) => {
                Err(Error::Load { code, hint: String::new(), log: text_in(&log).trim().into() })
            }
            other => other.map(Handle),
        }
    }
}

/// How an image that was refused differs from what the device or the driver can take.
fn hint(code: Code, image: &Image, all: &[Architecture], gpu: ComputeCapability) -> Option<String> {
    if code == Code::UNSUPPORTED_PTX_VERSION {
        let driver = driver_version().ok()?;
        return Some(match image::ptx::versions(image.bytes()) {
            Some((ptx, needed)) => image::ptx::too_new_for_driver(ptx, needed, driver),
            None => format!("The PTX in it is too new: this driver supports CUDA {driver}."),
        });
    }
    let has: Vec<_> = all.iter().map(Architecture::to_string).collect();
    let ComputeCapability { major, minor } = gpu;
    let unsuitable = code == Code::NO_BINARY_FOR_GPU || !all.iter().any(|a| a.suits(gpu));
    if !unsuitable || has.is_empty() {
        return None;
    }
    let mut hint =
        format!("The image has code for {}, and the device is sm_{major}{minor}.", has.join(", "));
    if gpu.is_tegra() {
        hint += " A Jetson or DRIVE module needs PTX, or a cubin for its own compute capability.";
    }
    Some(hint)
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

    /// The symbol for a name, which is the name itself unless it is a template's instance.
    pub(crate) fn symbol<'a>(&'a self, name: &'a str) -> &'a str {
        let found = self.0.names.binary_search_by_key(&name, |(known, _)| known);
        found.map_or(name, |at| &self.0.names[at].1)
    }

    pub(crate) fn no_such_kernel(&self, name: &str) -> Error {
        // A checked module's code lacks the kernels that were refused.
        let known = match self.checks() {
            Some(table) => {
                self.names_of(table.kernels.iter().map(|kernel| kernel.symbol.as_bytes()))
            }
            None => self.names_of(self.0.symbols.declared.keys().map(Vec::as_slice)),
        };
        Error::NoSuchKernel { name: name.into(), known }
    }

    fn no_such_global(&self, name: &str) -> Error {
        let known = self.names_of(self.0.symbols.variables.iter().map(Vec::as_slice));
        Error::NoSuchGlobal { name: name.into(), known }
    }

    /// The names that these symbols are looked up by, in sorted order.
    fn names_of<'a>(&self, symbols: impl Iterator<Item = &'a [u8]>) -> Vec<String> {
        let names: HashMap<_, _> =
            self.0.names.iter().map(|(name, its)| (its.as_bytes(), name)).collect();
        let spell =
            |symbol: &[u8]| names.get(symbol).map_or_else(|| text_in(symbol), |it| it.to_string());
        let mut known: Vec<_> = symbols.map(spell).collect();
        known.sort();
        known
    }

    /// What a kernel declares about its launch, if that could be read from the image.
    pub(crate) fn declared(&self, kernel: &str) -> Option<Declared> {
        self.0.symbols.declared.get(self.symbol(kernel).as_bytes()).copied()
    }

    /// A kernel's parameters, if they could be read from the image.
    pub(crate) fn signature(&self, kernel: &str) -> Option<&[Slot]> {
        self.0.symbols.signatures.get(self.symbol(kernel).as_bytes()).map(Vec::as_slice)
    }
}

fn unload((module, captures): &RawModule) -> Result<()> {
    retry_once(|| captures.synchronize())?;
    // SAFETY: no kernel or global of the module is left, and the wait has ended all work on one.
    unsafe { call!(cuModuleUnload(module.0)) }
}

impl_debug!(Module, |module| context: module.context());
