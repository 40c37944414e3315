//! Greedy decoding with GPT-2, as the model for an engine. It needs no `unsafe`.
//!
//! [`Model`] has the weights, and one step as plain serial code: checked kernels and `cuda-blas`
//! products on a stream. [`Engine`] has a batch of sequences, and replays that step as a graph.
#![forbid(unsafe_code)]

mod checkpoint;
mod engine;
mod kernels;
mod model;
mod sequences;

pub use checkpoint::Config;
pub use engine::Engine;
pub use model::Model;
pub use sequences::{Limits, Sequences};

/// An error is one of `cuda-rs`, of `cuda-blas`, of the model's files or of a prompt.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
