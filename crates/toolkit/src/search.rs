//! The search for a toolkit: which places are tried, in which order, and which toolkit is chosen.

use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::layout::{Layout, Platform, entries};
use crate::version::numbers_in;
use crate::{Error, Part, Toolkit, Version};

/// The variables that name a toolkit. The first that is set decides.
const EXPLICIT: &[&str] = &["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDA_TOOLKIT_PATH"];
/// The other variables whose change makes cargo search again. `PATH` is left out: editors and
/// shells disagree on it, and each change would rebuild everything.
const IMPLICIT: &[&str] = &["CONDA_PREFIX", "VIRTUAL_ENV", "PKG_CONFIG_PATH", "XDG_DATA_HOME"];

/// A source of candidate folders: its name in messages, and a function that lists them.
type Source = (&'static str, fn() -> Vec<PathBuf>);

const SOURCES: [Source; 6] = [
    ("CONDA_PREFIX", || path_in("CONDA_PREFIX").into_iter().collect()),
    ("VIRTUAL_ENV", || path_in("VIRTUAL_ENV").into_iter().collect()),
    ("pkg-config", pkg_config_roots),
    ("nvcc on PATH", nvcc_roots),
    ("system folder", system_roots),
    ("per-user copy", user_roots),
];

/// The variable that names a toolkit, and its value.
pub(crate) fn named_toolkit() -> Option<(&'static str, PathBuf)> {
    EXPLICIT.iter().find_map(|&variable| Some((variable, path_in(variable)?)))
}

/// Searches for cargo's target, and tells cargo which variables the choice depends on.
pub(crate) fn find_for_cargo() -> Result<Toolkit, Error> {
    for variable in EXPLICIT.iter().chain(IMPLICIT) {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    find(Platform::cargo_target())
}

pub(crate) fn find(platform: Platform) -> Result<Toolkit, Error> {
    if let Some((variable, path)) = named_toolkit() {
        return inspect(variable, &path, &platform).map_err(|reason| Error::WrongVariable {
            variable,
            path,
            reason,
        });
    }
    choose(SOURCES.into_iter().map(|(origin, places)| (origin, places())), &platform)
}

/// How far a toolkit is from serving a build. The search prefers the earlier variants.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fitness {
    HasHeader,
    LibrariesOnly,
    TooOld,
}

fn fitness(toolkit: &Toolkit) -> Fitness {
    match (toolkit.check_version(), toolkit.layout.locate(Part::DriverHeader)) {
        (Err(_), _) => Fitness::TooOld,
        (Ok(()), None) => Fitness::LibrariesOnly,
        (Ok(()), Some(_)) => Fitness::HasHeader,
    }
}

/// Takes the first complete toolkit that is new enough, or else the first of the best [`Fitness`].
/// The sources after a complete toolkit are not queried.
fn choose(
    sources: impl Iterator<Item = (&'static str, Vec<PathBuf>)>,
    platform: &Platform,
) -> Result<Toolkit, Error> {
    let mut tried = vec![format!("{}: not set", EXPLICIT.join(", "))];
    let mut partial = Vec::new();
    for (origin, places) in sources {
        if places.is_empty() {
            tried.push(format!("{origin}: none"));
        }
        for place in places {
            let reason = match inspect(origin, &place, platform) {
                Err(reason) => reason,
                Ok(toolkit) if toolkit.check_version().is_err() => {
                    let reason = format!("{} is older than {}", toolkit.version, Version::OLDEST);
                    partial.push(toolkit);
                    reason
                }
                Ok(toolkit) => {
                    let missing: Vec<_> = toolkit.missing().iter().map(Part::to_string).collect();
                    if missing.is_empty() {
                        return Ok(toolkit);
                    }
                    partial.push(toolkit);
                    format!("it lacks {}", missing.join(", "))
                }
            };
            tried.push(format!("{origin}: {} ({reason})", place.display()));
        }
    }
    match partial.into_iter().min_by_key(fitness) {
        Some(toolkit) => Ok(Toolkit { passed_over: tried, ..toolkit }),
        None => Err(Error::NotFound { tried }),
    }
}

/// The most complete toolkit in `place`.
fn inspect(origin: &str, place: &Path, platform: &Platform) -> Result<Toolkit, String> {
    // Each build script runs in a folder of its own, so a relative path would mean several things.
    if place.is_relative() {
        return Err("the path is not absolute".into());
    }
    if !place.is_dir() {
        return Err("no such folder".into());
    }
    let mut reason = "no cuda.h in it".to_owned();
    let toolkits = Layout::candidates(place, platform).into_iter().filter_map(|layout| {
        let version = match layout.locate(Part::DriverHeader) {
            Some(header) => read_version(&header).map_err(|why| reason = why).ok()?,
            None => layout.library_version()?,
        };
        Some(Toolkit { layout, version, origin: origin.into(), passed_over: Vec::new() })
    });
    toolkits.min_by_key(|toolkit| (fitness(toolkit), toolkit.missing().len())).ok_or(reason)
}

fn read_version(header: &Path) -> Result<Version, String> {
    let file = File::open(header).map_err(|error| format!("{}: {error}", header.display()))?;
    // The version is near the top of a header of over 1 MB, and a cached compile waits for this.
    let mut lines = BufReader::new(file).split(b'\n').map_while(Result::ok);
    (lines.find_map(|line| Version::of_header(&String::from_utf8_lossy(&line))))
        .ok_or_else(|| format!("{} does not define CUDA_VERSION", header.display()))
}

fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn pkg_config_roots() -> Vec<PathBuf> {
    // The package's name holds its version, and the pkg-config crate cannot list packages. The
    // files' names tell as much as `pkg-config --list-all`, which takes milliseconds to parse them.
    let is_cuda = |name: &str| name == "cuda" || is_versioned_cuda(name);
    let is_package = |file: &str| file.strip_suffix(".pc").is_some_and(is_cuda);
    let files: Vec<_> = pkg_config_dirs().iter().flat_map(|dir| entries(dir, is_package)).collect();
    let mut names: Vec<&str> = files.iter().filter_map(|file| file.file_stem()?.to_str()).collect();
    names.sort_by_key(|name| (*name != "cuda", std::cmp::Reverse(numbers_in(name))));
    names.dedup();

    let mut config = pkg_config::Config::new();
    config.cargo_metadata(false).env_metadata(false).print_system_cflags(true);
    (names.into_iter())
        .filter_map(|name| config.probe(name).ok())
        .flat_map(|library| library.include_paths)
        .filter_map(|include| Some(fs::canonicalize(include).ok()?.parent()?.to_owned()))
        .collect()
}

/// The folders that pkg-config searches, and perhaps more.
fn pkg_config_dirs() -> Vec<PathBuf> {
    let lists = [env::var_os("PKG_CONFIG_PATH"), env::var_os("PKG_CONFIG_LIBDIR").or_else(pc_path)];
    lists.iter().flatten().flat_map(env::split_paths).collect()
}

/// pkg-config's built-in search path. Starting a program would double the time of a cached compile,
/// so the distribution's own pkg-config, whose folders are standard, is not asked.
fn pc_path() -> Option<OsString> {
    let program = path_in("PKG_CONFIG").or_else(|| on_path("pkg-config"))?;
    if cfg!(target_os = "linux") && program == Path::new("/usr/bin/pkg-config") {
        let multiarch = format!("lib/{}-linux-gnu", env::consts::ARCH);
        let below = |prefix| {
            ["lib", "lib64", "share", &multiarch].map(|lib| format!("{prefix}/{lib}/pkgconfig"))
        };
        return env::join_paths(["/usr/local", "/usr"].into_iter().flat_map(below)).ok();
    }
    let output = Command::new(program).args(["--variable=pc_path", "pkg-config"]).output().ok()?;
    Some(String::from_utf8_lossy(&output.stdout).trim().into())
}

/// The first program of this name on `PATH`, with symbolic links left as they are.
fn on_path(name: &str) -> Option<PathBuf> {
    let file = format!("{name}{}", env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH")?).map(|dir| dir.join(&file)).find(|path| path.is_file())
}

fn is_versioned_cuda(name: &str) -> bool {
    name.strip_prefix("cuda-").is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

fn nvcc_roots() -> Vec<PathBuf> {
    let nvcc = on_path("nvcc").and_then(|nvcc| fs::canonicalize(nvcc).ok());
    Vec::from_iter(nvcc.and_then(|nvcc| Some(nvcc.parent()?.parent()?.to_owned())))
}

fn system_roots() -> Vec<PathBuf> {
    if cfg!(windows) {
        let programs = path_in("ProgramFiles").unwrap_or_default();
        return entries(&programs.join("NVIDIA GPU Computing Toolkit/CUDA"), |_| true);
    }
    let mut roots = vec!["/usr/local/cuda".into()];
    roots.extend(entries(Path::new("/usr/local"), is_versioned_cuda));
    roots.extend(["/opt/cuda", "/usr/lib/cuda", "/usr"].map(PathBuf::from));
    roots
}

fn user_roots() -> Vec<PathBuf> {
    let data = path_in("XDG_DATA_HOME").or_else(|| Some(path_in("HOME")?.join(".local/share")));
    data.map(|data| data.join("cuda-rs/toolkit")).into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_lists_every_place_and_says_what_to_install() {
        let empty = tempfile::tempdir().unwrap();
        let sources = [("pkg-config", vec![]), ("system folder", vec![empty.path().to_owned()])];
        let message = choose(sources.into_iter(), &Platform::host()).unwrap_err().to_string();
        let place = format!("system folder: {} (no cuda.h in it)", empty.path().display());
        for expected in ["CUDA_HOME", "pkg-config: none", &place, "./x setup", "pip install"] {
            assert!(message.contains(expected), "no {expected:?} in {message}");
        }
    }

    #[test]
    #[cfg(unix)]
    fn a_header_goes_before_libraries_alone_and_those_before_an_old_toolkit() {
        let places = [
            ("include/cuda.h", "#define CUDA_VERSION 11070"),
            ("lib64/libnvrtc-builtins.so.12.4", ""),
            ("include/cuda.h", "#define CUDA_VERSION 11080"),
        ]
        .map(|(file, text)| {
            let root = tempfile::tempdir().unwrap();
            fs::create_dir(root.path().join(file).parent().unwrap()).unwrap();
            fs::write(root.path().join(file), text).unwrap();
            root
        });
        let chosen = [1, 2, 3].map(|count| {
            let roots = places[..count].iter().map(|root| root.path().to_owned()).collect();
            let toolkit = choose([("system folder", roots)].into_iter(), &Platform::host());
            toolkit.unwrap().version().to_string()
        });
        assert_eq!(chosen, ["11.7", "12.4", "11.8"]);
    }

    #[test]
    fn with_no_complete_toolkit_the_header_alone_serves() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("include")).unwrap();
        fs::write(root.path().join("include/cuda.h"), "#define CUDA_VERSION 12040\r\n").unwrap();
        let sources = [("VIRTUAL_ENV", vec![root.path().to_owned()]), ("pkg-config", vec![])];
        let toolkit = choose(sources.into_iter(), &Platform::host()).unwrap();
        assert_eq!(toolkit.version(), Version::new(12, 4));
        let message = toolkit.locate(Part::Nvvm).unwrap_err().to_string();
        assert!(message.contains("lacks libnvvm") && message.contains("pkg-config: none"));
    }
}
