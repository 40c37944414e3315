//! Collectives between GPUs for `cuda-rs`, on NCCL.
//!
//! ```no_run
//! use std::time::Duration;
//!
//! use cuda_nccl::{Communicator, Reduction, UniqueId};
//!
//! # let (rank, ranks, bytes_from_rank_0) = (0, 2, [0; 128]);
//! let gpu = cuda_rs::Device::get(rank)?.context()?;
//! let stream = gpu.stream()?;
//! let id = UniqueId::from_bytes(bytes_from_rank_0);
//! // SAFETY: every rank runs this same program.
//! let ranks = unsafe { Communicator::new(&gpu, id, rank, ranks, Duration::from_secs(60)) }?;
//!
//! let mut gradients = stream.upload(&[1.0f32, 2.0])?;
//! ranks.all_reduce(&stream, &mut gradients, Reduction::Sum)?;
//! println!("{:?}", stream.download(&gradients)?);
//! # Ok::<(), cuda_nccl::Error>(())
//! ```
//!
//! An operation is ordered like a launch, and can be [recorded](cuda_rs::Context::record) in a
//! graph that [safe code runs](cuda_rs::Stream::run_graph), though not in a loop or a condition.
//!
//! If a peer dies or is too late, the communicator is aborted. The outputs of the operations that
//! this spoils, and all that is computed from them, then give [`cuda_rs::Error::Library`] when they
//! are read, on the late rank too. Earlier results stay readable. The same happens if a rank sends
//! [damaged](cuda_rs#failures) data.

#![cfg_attr(not(test), warn(clippy::disallowed_methods, clippy::disallowed_names))]
#![cfg_attr(not(test), warn(clippy::fn_params_excessive_bools, clippy::manual_let_else))]
#![cfg_attr(not(test), warn(clippy::match_bool, clippy::semicolon_if_nothing_returned))]

#[macro_use]
mod error;

mod agreement;
mod average;
mod collectives;
mod communicator;
mod connection;
mod exchange;
mod host_nodes;
mod id;
mod library;
mod operation;
mod order;
mod settings;
mod status;
mod sys;
mod types;

pub use communicator::Communicator;
pub use error::{Error, Result};
pub use exchange::Exchange;
pub use id::UniqueId;
pub use library::{Library, library};
pub use types::{Element, Reduction};

// The module `loader`, which the build script copies from `crates/toolkit/templates/loader.rs`.
include!(concat!(env!("OUT_DIR"), "/loader.rs"));
