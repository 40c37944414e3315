//! Loads a compiler library at run time.

use std::ffi::{c_char, c_void};
use std::path::Path;

use cuda_toolkit::{Error, Part, Toolkit};
use libloading::Library;
use once_cell::sync::OnceCell;

#[derive(Debug)]
struct Loaded {
    library: Library,
    toolkit: Option<&'static Toolkit>,
    _builtins: Option<Library>,
}

#[derive(Debug)]
pub(crate) struct Loader {
    part: Part,
    soname: &'static str,
    loaded: OnceCell<Result<Loaded, String>>,
}

impl Loader {
    pub const fn new(part: Part, soname: &'static str) -> Self {
        Self { part, soname, loaded: OnceCell::new() }
    }

    pub fn load(&self) -> Result<Option<&Toolkit>, &str> {
        self.loaded().map(|loaded| loaded.toolkit)
    }

    pub fn symbol(&self, name: &str) -> Option<*mut c_void> {
        let library = &self.loaded().ok()?.library;
        // SAFETY: the symbol is taken as a bare address, and not used here.
        let find =
            |name: &str| unsafe { library.get::<*mut c_void>(name.as_bytes()) }.ok().map(|at| *at);
        // nvJitLink's names end in the header's version, which the library at hand may not have.
        let other_version = || {
            let (plain, _) = name.strip_prefix("__")?.split_once('_')?;
            find(plain).or_else(|| find(&format!("__{plain}_12_0")))
        };
        find(name).or_else(other_version).filter(|address| !address.is_null())
    }

    fn loaded(&self) -> Result<&Loaded, &str> {
        self.loaded.get_or_init(|| self.search()).as_ref().map_err(String::as_str)
    }

    fn search(&self) -> Result<Loaded, String> {
        match Toolkit::shared()
            .map_err(Error::clone)
            .and_then(|toolkit| Ok((toolkit.locate(self.part)?, toolkit)))
        {
            Ok((path, toolkit)) => {
                // NVRTC asks for its builtins by name alone, which finds them once they are loaded.
                let builtins = toolkit.locate(Part::NvrtcBuiltins).ok();
                let builtins = builtins.filter(|_| self.part == Part::Nvrtc);
                let _builtins = builtins.map(|path| open(&path)).transpose()?;
                Ok(Loaded { library: open(&path)?, toolkit: Some(toolkit), _builtins })
            }
            Err(error @ Error::WrongVariable { .. }) => Err(error.to_string()),
            // A machine may have the library, from a package, and no headers.
            Err(error) => match open(self.soname.as_ref()) {
                Ok(library) => Ok(Loaded { library, toolkit: None, _builtins: None }),
                Err(reason) => Err(format!("{reason}, and {error}")),
            },
        }
    }
}

fn open(path: &Path) -> Result<Library, String> {
    // SAFETY: the compilers' initialisers ask nothing of the caller.
    unsafe { Library::new(path) }.map_err(|error| error.to_string())
}

/// What a function returns when it cannot be found.
pub(crate) trait Unavailable {
    const VALUE: Self;
}

impl Unavailable for *const c_char {
    const VALUE: Self = c"the library or function is not available".as_ptr();
}

impl Unavailable for () {
    const VALUE: Self = ();
}

macro_rules! loader {
    ($status:ident, $part:ident, $soname:literal) => {
        static LOADER: crate::loader::Loader =
            crate::loader::Loader::new(cuda_toolkit::Part::$part, env!($soname));

        /// The status of a function that could not be loaded. The library itself never returns it.
        pub const UNAVAILABLE: $status = $status(0x7fff_ffff);

        impl crate::loader::Unavailable for $status {
            const VALUE: Self = UNAVAILABLE;
        }

        /// Loads the library now, and gives the toolkit that it came from, if any. The error says
        /// what was tried and what to install.
        pub fn load() -> Result<Option<&'static cuda_toolkit::Toolkit>, &'static str> {
            LOADER.load()
        }
    };
}

macro_rules! functions {
    ($(fn $name:ident($($arg:ident: $ty:ty),* $(,)?) $(-> $output:ty)?;)*) => {$(
        pub unsafe extern "C" fn $name($($arg: $ty),*) $(-> $output)? {
            let Some(address) = LOADER.symbol(stringify!($name)) else {
                return crate::loader::Unavailable::VALUE;
            };
            type Function = unsafe extern "C" fn($($ty),*) $(-> $output)?;
            // SAFETY: the header gives the symbol this signature, the library stays loaded, and the
            // caller keeps the function's contract.
            unsafe { std::mem::transmute::<*mut std::ffi::c_void, Function>(address)($($arg),*) }
        }
    )*};
}
