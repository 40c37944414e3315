//! Says what to do about PTX of a later version than the toolkit knows.

use cuda_toolkit::Toolkit;

use super::Target;
use super::tools::Piece;
use crate::image::ptx;
use crate::{Error, Version};

/// Gives the linker's error a remedy, if one of its pieces is too new for it.
pub fn explain(mut error: Error, pieces: &[Piece], target: Target) -> Error {
    if let Error::Compile { log, hint, .. } = &mut error {
        let stated = pieces.iter().filter_map(|(_, code)| ptx::versions(code));
        // Only the log tells the version of PTX that is packed in a fatbin or an object.
        let logged = log.find(".version").and_then(|at| ptx::versions(&log.as_bytes()[at..]));
        if let Some(remedy) = remedy(stated.chain(logged).max(), target) {
            *hint = remedy;
        }
    }
    error
}

/// The error for PTX that the checking pass cannot read, which may be for its newer syntax.
pub fn unreadable(text: &[u8], error: &cuda_ptx::Error, target: Target) -> Error {
    let mut reason = format!("its PTX cannot be checked: {error}");
    if let Some(remedy) = remedy(ptx::versions(text), target) {
        reason += &format!(". {remedy}");
    }
    Error::image(reason)
}

/// Takes the result of `ptx::versions`. It is `None` if the toolkit knows this PTX.
fn remedy(versions: Option<(Version, Version)>, target: Target) -> Option<String> {
    let (ptx, needed) = versions?;
    let toolkit = Toolkit::shared().ok()?.version();
    if needed <= toolkit {
        return None;
    }
    let (cause, upgrade) = match target.driver {
        Some(driver) if driver < needed => (ptx::too_new_for_driver(ptx, needed, driver), "driver"),
        _ => (format!("PTX {ptx} needs CUDA {needed}."), "toolkit"),
    };
    Some(format!(
        "{cause} Upgrade the {upgrade}, or compile with an older toolkit than the one that wrote \
         this PTX. Only a toolkit for CUDA {needed} or later can link it or make a cubin of it, \
         and this one is for CUDA {toolkit}."
    ))
}
