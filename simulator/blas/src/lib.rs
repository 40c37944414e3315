//! A stand-in for the part of cuBLASLt that `cuda-blas` uses. It works only on the simulator.
//!
//! `docs/simulator.md` is its manual. The functions in [`api`] check their arguments, and describe
//! a product as a [`job`]. A job is the parameter of a [`kernel`], which the simulator orders and
//! captures like any other, but whose body is the native code in [`multiply`].
#![cfg(target_os = "linux")]
#![allow(non_snake_case, rustdoc::private_intra_doc_links)]

mod algorithm;
mod api;
mod descriptors;
mod element;
mod job;
mod kernel;
mod memory;
mod multiply;
mod status;
