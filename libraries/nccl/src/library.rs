//! Finding a copy of NCCL that is new enough.

use std::ffi::c_int;
use std::path::Path;

use crate::sys::{LOADER, ncclResult_t};
use crate::{Error, Result, loader};

/// Earlier versions keep a non-blocking call's state in the calling thread's local storage, and use
/// it after that thread has ended. Some also block in such a call, where no timeout can end it.
const OLDEST: [u32; 3] = [2, 27, 0];

/// The copy of NCCL that this process uses.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Library {
    /// Its major, minor and patch version.
    pub version: [u32; 3],
    /// Its file, or its bare name if the system's loader found it.
    pub path: &'static Path,
}

/// Loads NCCL, unless that has been done: the first copy of version 2.27 or later in the toolkit,
/// in a Python or conda environment, or on the loader's path. It needs no GPU.
///
/// # Errors
///
/// [`Error::NoLibrary`], which says what was passed over and what to install.
pub fn library() -> Result<Library> {
    let (_, path) = LOADER.load().map_err(|reason| Error::NoLibrary { reason })?;
    let mut code = 0;
    // SAFETY: the call only writes its output.
    unsafe { call!(ncclGetVersion(&mut code)) }?;
    Ok(Library { version: version_of_code(code as u32), path })
}

/// Opens one copy of NCCL, unless it is too old.
pub(crate) fn open(path: &Path) -> Result<loader::Library, String> {
    // A copy that cannot be unloaded would answer to the bare name from then on, so one whose
    // file's name gives it away is not loaded at all.
    if let Some(version) = version_in_name(path) {
        check_version(path, version)?;
    }
    // SAFETY: the library's initialisers and finalisers have no preconditions.
    let library = unsafe { loader::open(path) }?;
    let mut code = 0;
    // SAFETY: the function has this signature in every version, and only writes its output.
    unsafe {
        type GetVersion = unsafe extern "C" fn(*mut c_int) -> ncclResult_t;
        let get_version = library.get::<GetVersion>(b"ncclGetVersion");
        // A failure leaves the code at 0, which is refused.
        let _ = get_version.map_err(|error| error.to_string())?(&mut code);
    }
    check_version(path, version_of_code(code as u32))?;
    Ok(library)
}

/// The version in a name such as `libnccl.so.2.21.5`, which `path` may be a link to.
fn version_in_name(path: &Path) -> Option<[u32; 3]> {
    if !path.is_absolute() {
        return None;
    }
    let file = path.canonicalize().ok()?;
    let suffix = file.file_name()?.to_str()?.strip_prefix("libnccl.so.")?;
    let numbers: Option<Vec<u32>> = suffix.split('.').map(|part| part.parse().ok()).collect();
    numbers?.try_into().ok()
}

fn version_of_code(code: u32) -> [u32; 3] {
    // Before 2.9, the minor version had one digit.
    let major = if code < 10_000 { 1000 } else { 10_000 };
    [code / major, code % major / 100, code % 100]
}

fn check_version(path: &Path, version: [u32; 3]) -> Result<(), String> {
    if version < OLDEST {
        let [major, minor, patch] = version;
        let path = path.display();
        return Err(format!("{path} is version {major}.{minor}.{patch}, older than 2.27"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_before_2_27_is_refused() {
        let check = |code| check_version(Path::new("nccl"), version_of_code(code));
        assert_eq!(check(2804).unwrap_err(), "nccl is version 2.8.4, older than 2.27");
        assert_eq!(check(22_605).unwrap_err(), "nccl is version 2.26.5, older than 2.27");
        assert_eq!([check(22_700), check(22_809)], [Ok(()), Ok(())]);
    }
}
