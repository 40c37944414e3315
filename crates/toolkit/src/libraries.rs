//! Finds the libraries that may be installed apart from a toolkit: cuBLASLt and NCCL. Only this
//! workspace uses it.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::layout::{Layout, Platform, entries};
use crate::{Part, Toolkit};

/// The folders of NVIDIA's wheels that hold these libraries, within `site-packages/nvidia`.
const WHEEL_FOLDERS: [&str; 3] = ["cu13", "cublas", "nccl"];

/// Every copy of a part: the toolkit's, and then those of wheels, conda and the system.
pub(crate) fn locate(part: Part, toolkit: Option<&Toolkit>, platform: &Platform) -> Vec<PathBuf> {
    let named = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(env::var_os);
    let user = env::var_os("HOME").map(|home| Path::new(&home).join(".local"));
    let path = env::var_os("PATH").unwrap_or_default();
    let python = env::split_paths(&path).find(|folder| folder.join("python3").is_file());
    let python = python.and_then(|folder| folder.parent().map(PathBuf::from));
    let prefixes = named.map(PathBuf::from).chain(user).chain(python).chain(["/usr/local".into()]);
    locate_in(part, toolkit, prefixes.filter(|prefix| prefix.is_absolute()), platform)
}

fn locate_in(
    part: Part,
    toolkit: Option<&Toolkit>,
    prefixes: impl Iterator<Item = PathBuf>,
    platform: &Platform,
) -> Vec<PathBuf> {
    let wheels = |nvidia: PathBuf| WHEEL_FOLDERS.map(|folder| nvidia.join(folder));
    let mut roots = Vec::new();
    if let Some(root) = toolkit.map(Toolkit::root) {
        roots.push(root.to_owned());
        let nvidia = root.ancestors().find(|folder| folder.ends_with("nvidia"));
        roots.extend(nvidia.map(Path::to_owned).into_iter().flat_map(wheels));
    }
    for prefix in prefixes {
        let pythons = entries(&prefix.join("lib"), |name| name.starts_with("python"));
        for python in pythons.into_iter().chain([prefix.join("Lib")]) {
            let sites =
                ["site-packages/nvidia", "dist-packages/nvidia"].map(|site| python.join(site));
            roots.extend(sites.into_iter().filter(|site| site.is_dir()).flat_map(wheels));
        }
        roots.push(prefix);
    }
    let mut files = Vec::new();
    for root in roots {
        let Some(file) = Layout::at(root, platform.clone()).locate(part) else { continue };
        if !files.contains(&file) && !is_outdated_header(part, &file) {
            files.push(file);
        }
    }
    files
}

/// Whether a file is the header of an NCCL before 2.14, which lacks functions that are bound.
fn is_outdated_header(part: Part, file: &Path) -> bool {
    part == Part::NcclHeader
        && std::fs::read_to_string(file).is_ok_and(|text| !text.contains("ncclCommFinalize"))
}

/// The copies of a library in the folder from which a search path supplies the driver. Whoever
/// replaces the system's driver in this way may have to replace the libraries that depend on it.
fn beside_driver(names: &[String], search_path: &OsStr) -> Vec<PathBuf> {
    let has_driver =
        |folder: &PathBuf| folder.is_absolute() && folder.join("libcuda.so.1").is_file();
    let Some(folder) = env::split_paths(search_path).find(has_driver) else { return Vec::new() };
    names.iter().map(|name| folder.join(name)).filter(|file| file.is_file()).collect()
}

/// Opens the first copy of a library that `open` accepts: one beside a driver in `LD_LIBRARY_PATH`,
/// one that `locate` finds, or else one on the loader's path. The error says what was tried, and
/// what to install.
pub fn open<L>(
    part: Part,
    open: impl Fn(&Path) -> Result<L, String>,
) -> Result<(L, PathBuf), String> {
    let names = [13, 12, 11].into_iter().filter_map(|major| part.soname(major, cfg!(windows)));
    let names = Vec::from_iter(names);
    let mut paths = beside_driver(&names, &env::var_os("LD_LIBRARY_PATH").unwrap_or_default());
    paths.extend(locate(part, Toolkit::shared().ok(), &Platform::host()));
    paths.extend(names.iter().map(PathBuf::from));
    paths.dedup();
    let mut reasons = Vec::new();
    for path in paths {
        match open(&path) {
            Ok(library) => return Ok((library, path)),
            Err(reason) => reasons.push(reason),
        }
    }
    let packages = match part {
        Part::Nccl => {
            "`pip install --upgrade nvidia-nccl-cu13` (or `-cu12`), or the system's package \
             `libnccl2`"
        }
        _ => {
            "`pip install nvidia-cublas` (`nvidia-cublas-cu12` for CUDA 12), or a whole CUDA toolkit"
        }
    };
    Err(format!(
        "{part} could not be loaded from the toolkit, a Python environment or the loader's path \
         ({}). Install it: {packages}",
        reasons.join("; ")
    ))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_library_is_found_in_wheels_and_in_a_prefix() {
        let prefix = tempfile::tempdir().unwrap();
        let files = [
            "lib/python3.12/site-packages/nvidia/cu13/lib/libcublasLt.so.13",
            "lib/python3.9/dist-packages/nvidia/cublas/lib/libcublasLt.so.12",
            "lib/python3.12/site-packages/nvidia/nccl/lib/libnccl.so.2",
            "lib/libnccl.so.2",
        ]
        .map(|file| prefix.path().join(file));
        for file in &files {
            std::fs::create_dir_all(file.with_file_name("")).unwrap();
            std::fs::write(file, "").unwrap();
        }
        let find =
            |part| locate_in(part, None, [prefix.path().into()].into_iter(), &Platform::host());
        assert_eq!([find(Part::Blas), find(Part::Nccl)].concat(), files);
    }

    #[test]
    fn only_the_folder_of_the_first_driver_comes_before_the_toolkit() {
        let names = ["libcublasLt.so.13".to_owned()];
        let folder_with = |files: &[&str]| {
            let folder = tempfile::tempdir().unwrap();
            for file in files {
                std::fs::write(folder.path().join(file), "").unwrap();
            }
            folder
        };
        let driver = folder_with(&["libcuda.so.1"]);
        let library = folder_with(&[&names[0]]);
        let both = folder_with(&["libcuda.so.1", &names[0]]);
        let find = |folders: [&tempfile::TempDir; 2]| {
            beside_driver(&names, &env::join_paths(folders.map(|folder| folder.path())).unwrap())
        };
        assert_eq!(find([&library, &both]), [both.path().join(&names[0])]);
        assert!(find([&driver, &both]).is_empty());
    }

    #[test]
    fn an_outdated_nccl_header_does_not_hide_a_newer_one() {
        let prefixes = ["ncclCommInitRank", "ncclCommInitRank ncclCommFinalize"].map(|text| {
            let prefix = tempfile::tempdir().unwrap();
            std::fs::create_dir(prefix.path().join("include")).unwrap();
            std::fs::write(prefix.path().join("include/nccl.h"), text).unwrap();
            prefix
        });
        let paths = prefixes.iter().map(|prefix| prefix.path().to_owned());
        let found = locate_in(Part::NcclHeader, None, paths, &Platform::host());
        assert_eq!(found, [prefixes[1].path().join("include/nccl.h")]);
    }

    #[test]
    fn the_error_says_what_was_tried_and_what_to_install() {
        let refuse = |path: &Path| Err::<(), _>(format!("no {}", path.display()));
        let message = open(Part::Nccl, refuse).unwrap_err();
        assert!(message.contains("no libnccl.so.2") && message.contains("nvidia-nccl-cu13"));
    }
}
