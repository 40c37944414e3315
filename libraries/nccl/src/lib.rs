//! Collectives between GPUs for `cuda-rs`, on NCCL.
//!
//! ```no_run
//! use std::time::Duration;
//!
//! use cuda_nccl::{Communicator, Reduction, UniqueId};
//!
//! # let (rank, ranks, bytes_from_rank_0) = (0, 2, [0; 128]);
//! let gpu = cuda_rs::Device::get(rank)?.context()?;
//! let (stream, id) = (gpu.stream()?, UniqueId::from_bytes(bytes_from_rank_0));
//! // SAFETY: every rank runs this same program.
//! let ranks = unsafe { Communicator::new(&gpu, id, rank, ranks, Duration::from_secs(60)) }?;
//!
//! let mut gradients = stream.upload(&[1.0f32, 2.0])?;
//! ranks.all_reduce(&stream, &mut gradients, Reduction::Sum)?;
//! ranks.synchronize(&stream)?;
//! # Ok::<(), cuda_nccl::Error>(())
//! ```
//!
//! An operation is ordered like a launch, and can be [recorded](cuda_rs::Context::record). If a
//! peer fails or is too late, the operation is aborted, and **its stream goes on with wrong
//! values**. So call [`Communicator::synchronize`] or [`Communicator::check`] before you trust a
//! result.

#[macro_use]
mod error;

mod collectives;
mod communicator;
mod connection;
mod exchange;
mod id;
mod sys;
mod types;

pub use communicator::Communicator;
pub use error::{Error, Result};
pub use exchange::Exchange;
pub use id::UniqueId;
pub use types::{Element, Reduction};

// The module `loader`, which the build script copies from `cuda-toolkit/templates/loader.rs`.
include!(concat!(env!("OUT_DIR"), "/loader.rs"));

/// The copy of NCCL that this process uses.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Library {
    /// Its major, minor and patch version.
    pub version: [u32; 3],
    /// Its file, or its bare name if the system's loader found it.
    pub path: &'static std::path::Path,
}

/// Loads NCCL, unless that has been done: from the toolkit, from a Python or conda environment,
/// or from the loader's path. It needs no GPU.
///
/// # Errors
///
/// [`Error::NoLibrary`], which says what to install, also if the one found is older than 2.27.
pub fn library() -> Result<Library> {
    let (_, path) = sys::LOADER.load().map_err(|reason| Error::NoLibrary { reason })?;
    let mut number = 0;
    // SAFETY: the call only writes its output.
    unsafe { call!(ncclGetVersion(&mut number)) }?;
    Ok(Library { version: supported_version(number as u32)?, path })
}

/// Earlier versions keep a non-blocking call's state in the calling thread's local storage, and use
/// it after that thread has ended. Some also block in such a call, where no timeout can end it.
fn supported_version(number: u32) -> Result<[u32; 3]> {
    if number < 22_700 {
        let reason = "the NCCL that was found is older than 2.27. Install a newer one, as with \
                      `pip install --upgrade nvidia-nccl-cu13` (or `-cu12`)";
        return Err(Error::NoLibrary { reason });
    }
    Ok([number / 10_000, number / 100 % 100, number % 100])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_before_2_27_is_refused() {
        // 2804 is 2.8.4: before 2.9, the minor version had one digit.
        for number in [2804, 21_403, 22_605] {
            assert!(matches!(supported_version(number), Err(Error::NoLibrary { .. })));
        }
        assert_eq!(supported_version(22_700).unwrap(), [2, 27, 0]);
        assert_eq!(supported_version(22_809).unwrap(), [2, 28, 9]);
    }
}
