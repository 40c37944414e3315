//! Checks that the driver loads, and reports which file it is.

use std::path::{Path, PathBuf};

use cuda_rs::{Code, Error};

use super::remedy;
use crate::report::{Driver, Outcome};
use crate::text;

const INSTALL: &str = "\
Install NVIDIA's driver. In a container, pass the GPU in (`docker run --gpus all`).
If the driver is in an unusual folder, add that to LD_LIBRARY_PATH.";

const LINK_DYNAMICALLY: &str = "\
Build cuda-doctor with `-C target-feature=-crt-static`, or for a glibc target.";

const REMOVE_STUB: &str = "\
Take its folder out of LD_LIBRARY_PATH and /etc/ld.so.conf.d, or remove that link.
A stub is only for linking: programs run on NVIDIA's driver.";

pub fn check() -> (Option<Driver>, Outcome) {
    let version = cuda_rs::driver_version();
    let path = path();
    let place = path.as_deref().map_or("the library that was loaded".into(), describe);
    let outcome = match &version {
        Ok(version) => Outcome::Passed(format!("CUDA {version} in {place}")),
        Err(Error::NoDriver { reason, .. }) => {
            let detail = format!("none could be loaded: {}", text::line(reason));
            let is_static = cfg!(all(unix, target_feature = "crt-static"));
            let remedy = if is_static { LINK_DYNAMICALLY } else { INSTALL };
            return (None, Outcome::failed(detail, remedy));
        }
        Err(error) if error.code() == Some(Code::STUB_LIBRARY) => {
            Outcome::failed(format!("{place} is a toolkit's link stub, not a driver"), REMOVE_STUB)
        }
        Err(error) => Outcome::failed(format!("{place}: {error}"), remedy::of(error)),
    };
    (Some(Driver { path, version: version.ok() }), outcome)
}

/// Shows a symbolic link with its target, because the target's name ends in the driver's release.
fn describe(path: &Path) -> String {
    match path.read_link() {
        Ok(target) => format!("{} -> {}", text::line(path), text::line(target)),
        Err(_) => text::line(path),
    }
}

/// Where the system's loader found the library.
#[cfg(unix)]
fn path() -> Option<PathBuf> {
    use std::ffi::{CStr, OsStr};
    use std::os::unix::ffi::OsStrExt;

    let function = cuda_sys::lazy::symbol("cuInit")?;
    // SAFETY: the record is four pointers, which may be null, and `dladdr` only writes it. The name
    // lasts as long as the library, which is never unloaded.
    let name = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_known = libc::dladdr(function.as_ptr(), &mut info) != 0 && !info.dli_fname.is_null();
        is_known.then(|| CStr::from_ptr(info.dli_fname))
    }?;
    Some(OsStr::from_bytes(name.to_bytes()).into())
}

#[cfg(not(unix))]
fn path() -> Option<PathBuf> {
    None
}
