//! What [`crate::loader`] needs to know to load the compiler libraries at run time: where to find
//! each one, which other names its functions may have, and what a missing function returns.

use std::ffi::OsStr;

use cuda_toolkit::{Error, Part, Toolkit, Version};

use crate::loader::{self, Fallback, Library, Missing};

/// What is kept with a loaded library.
pub(crate) struct Origin {
    /// `None` for a library from the system loader's path.
    pub toolkit: Option<&'static Toolkit>,
    _builtins: Option<Library>,
}

/// Opens a library from the toolkit or, if no toolkit has it, from the system loader's path.
pub(crate) fn search(part: Part) -> Result<(Library, Origin), String> {
    loader::check_linkage()?;
    let toolkit = Toolkit::shared().map_err(Error::clone);
    match toolkit.and_then(|toolkit| Ok((toolkit.locate(part)?, toolkit))) {
        Ok((path, toolkit)) => {
            // NVRTC opens its builtins by a bare name, which succeeds once they are loaded.
            let builtins = toolkit.locate(Part::NvrtcBuiltins).ok().filter(|_| part == Part::Nvrtc);
            let _builtins = builtins.map(open).transpose()?;
            Ok((open(path)?, Origin { toolkit: Some(toolkit), _builtins }))
        }
        Err(error @ Error::WrongVariable { .. }) => Err(error.to_string()),
        // A machine may have the library, from a package, in a folder that is no toolkit's.
        Err(error) => {
            let mut reasons = Vec::new();
            for name in sonames(part) {
                match open(name) {
                    Ok(library) => return Ok((library, Origin { toolkit: None, _builtins: None })),
                    Err(reason) => reasons.push(reason),
                }
            }
            Err(format!("{}, and {error}", reasons.join("; ")))
        }
    }
}

/// The library's names in every supported major version. The toolkit's version comes first, so that
/// the library suits the other compilers, and the bindings' version next.
fn sonames(part: Part) -> Vec<String> {
    let installed = Toolkit::shared().ok().map(Toolkit::version);
    let bound = env!("BINDINGS_VERSION").parse().ok().map(Version::from_number);
    let majors = installed.into_iter().chain(bound).map(|it| it.major).chain([13, 12, 11]);
    let mut names = Vec::new();
    for name in majors.filter_map(|major| part.soname(major, cfg!(windows))) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

fn open(path: impl AsRef<OsStr>) -> Result<Library, String> {
    // SAFETY: the initialisers and finalisers of the compiler libraries have no preconditions.
    unsafe { loader::open(path) }
}

/// nvJitLink's symbols end in the header's version, as `__nvJitLinkCreate_13_0` does. The library
/// that was loaded may be of another version, so its plain and its oldest name are tried too.
pub(crate) fn aliases(symbol: &str) -> Vec<String> {
    match symbol.strip_prefix("__").and_then(|rest| rest.split_once('_')) {
        Some((plain, _version)) => vec![plain.into(), format!("__{plain}_12_0")],
        None => Vec::new(),
    }
}

impl Fallback for () {
    fn fallback(_: Missing) {}
}

/// Defines the loader of one library, and the public items that go with it.
macro_rules! loader {
    ($status:ident, $part:ident) => {
        use crate::loader::functions;

        static LOADER: crate::loader::Loader<crate::lazy::Origin> = crate::loader::Loader::new(
            || crate::lazy::search(cuda_toolkit::Part::$part),
            Some(crate::lazy::aliases),
        );

        /// The status of a function that could not be loaded. The library itself never returns it.
        pub const UNAVAILABLE: $status = $status(0x7fff_ffff);

        impl crate::loader::Fallback for $status {
            fn fallback(_: crate::loader::Missing) -> Self {
                UNAVAILABLE
            }
        }

        /// Loads the library now, and returns the toolkit that it came from, if any.
        ///
        /// # Errors
        ///
        /// If the library cannot be loaded. The message says what was tried and what to install.
        pub fn load() -> Result<Option<&'static cuda_toolkit::Toolkit>, &'static str> {
            LOADER.load().map(|(_, origin)| origin.toolkit)
        }
    };
}
