//! What the build scripts of the sys crates share. No stable interface.
//!
//! For a library `NAME`, [`write()`] puts two files in `OUT_DIR`:
//!
//! - `NAME_types.rs`: types and constants;
//! - `NAME_functions.rs`: one call of a macro `functions!`, then a `use` for each renamed function.
//!   To link the library, the sys crate defines that macro. To load it at run time, the crate takes
//!   the macro from the module that [`write_loader`] writes.
//!
//! They are generated from the installed header, or copied from the crate's folder `bundled`, which
//! holds the same two files as generated from CUDA 12.9.

mod choice;
mod failure;
mod generate;
mod stub;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use choice::Choice;
use failure::Failure;
pub use stub::link_stub;

use crate::layout::Platform;
use crate::{Part, Toolkit, Version, libraries, search};

/// The result of a step of a build script.
pub type Result<T, E = Box<dyn Error>> = std::result::Result<T, E>;

/// The toolkit that the bundled bindings were generated from.
const BUNDLED: Version = Version::new(12, 9);

/// A library to bind.
#[derive(Clone, Copy, Debug)]
pub struct Library {
    /// Its header.
    pub header: Part,
    /// The crate's file that includes the header.
    pub wrapper: &'static str,
    /// The type that its functions return.
    pub status_type: &'static str,
}

impl Library {
    /// Its header's name, without `.h`.
    pub fn name(&self) -> &'static str {
        self.header.name().trim_end_matches(".h")
    }

    fn types_file(&self) -> String {
        format!("{}_types.rs", self.name())
    }

    fn functions_file(&self) -> String {
        format!("{}_functions.rs", self.name())
    }
}

/// The text of a library's two files.
struct Code {
    types: String,
    functions: String,
}

/// Where the bindings in `OUT_DIR` came from.
#[derive(Debug)]
pub struct Bindings {
    /// The installed toolkit. Bundled bindings need none, and may be of another version.
    pub toolkit: Option<Toolkit>,
    /// Whether they are the bundled ones.
    pub is_bundled: bool,
    /// Why the bundled ones were taken, if the user did not ask for them.
    reason: Option<String>,
}

impl Bindings {
    /// The version of the headers that they were generated from.
    pub fn version(&self) -> Version {
        self.toolkit.as_ref().filter(|_| !self.is_bundled).map_or(BUNDLED, Toolkit::version)
    }

    /// Whether a library was bound. Only nvJitLink can be left out.
    pub fn has(&self, library: &Library) -> bool {
        self.is_bundled || self.toolkit.as_ref().is_some_and(|it| is_to_bind(it, library))
    }

    /// Says in one build warning that the bundled bindings were taken, if they were not asked for.
    pub fn warn(&self) {
        if let Some(reason) = &self.reason {
            println!(
                "cargo::warning=using the bundled bindings for CUDA {BUNDLED}, because {reason}. \
                 Set CUDA_RS_BINDINGS to `bundled` to silence this, or to `generate` to require \
                 the installed headers."
            );
        }
    }
}

/// Writes the libraries' bindings to `OUT_DIR`, all from one source, and exports the metadata
/// `bindings` and `bundled`.
pub fn write(libraries: &[Library]) -> Result<Bindings> {
    let choice = Choice::from_env()?;
    let found = search::find_for_cargo().and_then(|it| it.check_version().map(|()| it));
    let toolkit = found.as_ref().ok().cloned();
    println!("cargo::metadata=bindings={}", out_dir()?.display());
    let reason = match choice {
        Choice::Bundled => None,
        Choice::DocsRs => Some("DOCS_RS is set".into()),
        Choice::Generate(_) | Choice::PreferGenerated => {
            match found.map_err(Failure::from).and_then(|it| write_generated(&it, libraries)) {
                Ok(()) => return Ok(Bindings { toolkit, is_bundled: false, reason: None }),
                Err(failure) => Some(reason_to_fall_back(choice, &failure)?),
            }
        }
    };
    if choice != Choice::DocsRs && env::var("CARGO_CFG_TARGET_POINTER_WIDTH")? != "64" {
        return Err("the bundled bindings, like CUDA itself, are for 64-bit targets only".into());
    }
    libraries.iter().try_for_each(|library| write_bundled(toolkit.as_ref(), library))?;
    println!("cargo::metadata=bundled=1");
    Ok(Bindings { toolkit, is_bundled: true, reason })
}

/// As [`write()`], for a library that many toolkits lack, and for only the items whose names match
/// a pattern. Unless `CUDA_RS_BINDINGS` is `generate`, any failure selects the bundled bindings.
pub fn write_optional(library: &Library, items: &str) -> Result<()> {
    let (choice, toolkit) = (Choice::from_env()?, search::find_for_cargo());
    let generated = || -> Result<Code> {
        let toolkit = toolkit.as_ref().map_err(|error| error.to_string())?;
        let headers = libraries::locate(library.header, Some(toolkit), &Platform::cargo_target());
        let header = headers.first().ok_or_else(|| format!("{} was not found", library.header))?;
        let only = Some((header.with_file_name(""), items));
        generate::generate(toolkit, library, only).map_err(|failure| failure.to_string().into())
    };
    write_loader()?;
    match choice {
        Choice::Generate(choice::VARIABLE) => save(library, &generated()?),
        Choice::Bundled | Choice::DocsRs => write_bundled(None, library),
        _ => generated().map_or_else(|_| write_bundled(None, library), |code| save(library, &code)),
    }
}

/// The reason to give for using the bundled bindings, or the error if they may not be used.
fn reason_to_fall_back(choice: Choice, failure: &Failure) -> Result<String, String> {
    let offer = format!("CUDA_RS_BINDINGS=bundled selects the bundled bindings for CUDA {BUNDLED}");
    match (choice, failure.absence()) {
        (Choice::Generate(variable), Some(_)) => Err(format!(
            "{failure}\nThe bindings must come from the installed headers, because {variable} is \
             set. {offer} instead."
        )),
        (_, Some(absence)) => Ok(absence),
        (_, None) => Err(format!("{failure}\n{offer}, which need no toolkit or headers.")),
    }
}

/// Toolkits before 12.0 have no nvJitLink, and later ones may be installed without it.
fn is_to_bind(toolkit: &Toolkit, library: &Library) -> bool {
    library.header != Part::NvJitLinkHeader || toolkit.locate(library.header).is_ok()
}

fn write_generated(toolkit: &Toolkit, libraries: &[Library]) -> Result<(), Failure> {
    // Without `cuda.h` there is no exact version, so no other header is used either.
    toolkit.locate(Part::DriverHeader)?;
    for library in libraries.iter().filter(|library| is_to_bind(toolkit, library)) {
        toolkit.locate(library.header)?;
        let code = generate::generate(toolkit, library, None)?;
        save(library, &code).map_err(|error| Failure::Other(error.to_string()))?;
    }
    Ok(())
}

fn write_bundled(toolkit: Option<&Toolkit>, library: &Library) -> Result<()> {
    let read = |file: String| {
        let path = Path::new("bundled").join(file);
        println!("cargo::rerun-if-changed={}", path.display());
        fs::read_to_string(&path).map_err(|error| format!("{}: {error}", path.display()))
    };
    let mut code =
        Code { types: read(library.types_file())?, functions: read(library.functions_file())? };
    // nvJitLink's symbols end in a version, which must be that of the library that gets linked.
    let has_linker = |toolkit: &&Toolkit| toolkit.locate(Part::NvJitLink).is_ok();
    if let (Part::NvJitLinkHeader, Some(toolkit)) = (library.header, toolkit.filter(has_linker)) {
        let suffix = |Version { major, minor }| format!("_{major}_{minor} ");
        code.functions = code.functions.replace(&suffix(BUNDLED), &suffix(toolkit.version()));
    }
    save(library, &code)
}

fn save(library: &Library, code: &Code) -> Result<()> {
    fs::write(out_dir()?.join(library.types_file()), &code.types)?;
    Ok(fs::write(out_dir()?.join(library.functions_file()), &code.functions)?)
}

/// Writes `loader.rs` to `OUT_DIR`. Included at a crate's root, it defines the private module
/// `loader`, which loads a library at run time. `templates/loader.rs` says how to use it.
pub fn write_loader() -> Result<()> {
    // An included file cannot start with a module's doc comment, so it holds the `mod` item too.
    let module = concat!("mod loader {\n", include_str!("../../templates/loader.rs"), "}\n");
    Ok(fs::write(out_dir()?.join("loader.rs"), module)?)
}

fn out_dir() -> Result<PathBuf, &'static str> {
    env::var_os("OUT_DIR").map(PathBuf::from).ok_or("not in a build script")
}

/// Runs a build script's work, and shows a failure as cargo's own error, with no backtrace.
pub fn run(script: fn() -> Result<()>) {
    if let Err(error) = script() {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
    }
}
