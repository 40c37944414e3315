//! A safe API for the CUDA driver that costs what C costs.
//!
//! ```
//! use cuda_rs::{Device, In, InOut, Kernel, Source};
//!
//! const SAXPY: &str = r#"
//!     extern "C" __global__ void saxpy(float a, const float *x, float *y, unsigned n) {
//!         unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
//!         if (i < n) y[i] += a * x[i];
//!     }"#;
//!
//! let gpu = Device::fastest()?.context()?;
//! let stream = gpu.stream()?;
//! let module = gpu.compile(Source::cuda(SAXPY))?;
//! let saxpy: Kernel<(f32, In<f32>, InOut<f32>, u32)> = module.kernel("saxpy")?;
//!
//! let x = stream.upload(&[1.0, 2.0, 3.0])?;
//! let mut y = stream.upload(&[10.0, 20.0, 30.0])?;
//! // SAFETY: the kernel touches only the first 3 elements of `x` and `y`.
//! unsafe { stream.launch(&saxpy, saxpy.grid_for(3)?, (2.0, &x, &mut y, 3)) }?;
//! assert_eq!(stream.download(&y)?, [12.0, 24.0, 36.0]);
//! # Ok::<(), cuda_rs::Error>(())
//! ```
//!
//! Safe code cannot cause undefined behaviour, whatever it drops, forgets or sends to another
//! thread. Every handle keeps its parents alive and works on any thread. Every buffer remembers
//! the work that uses it, so that other streams, host views and its own `Drop` wait as they must.
//! `unsafe` remains on running device code and on loading machine code.
//!
//! # Features
//!
//! | feature | what it adds |
//! | --- | --- |
//! | `nvrtc` (default) | compiling CUDA C++ |
//! | `nvvm` (default) | compiling NVVM IR |
//! | `nvjitlink` (default) | linking, and making a cubin of PTX |
//! | `dynamic-loading` | the program starts with no driver, and gets [`Error::NoDriver`] |

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../../docs/compiling.md")]
struct Compiling;

#[macro_use]
mod driver;

mod compat;
#[cfg(compiler)]
mod compile;
mod context;
mod device;
mod error;
mod graph;
mod image;
mod launch;
mod memory;
mod module;
mod stream;
mod text;

pub use bytemuck::{self, Pod};
#[cfg(compiler)]
pub use compile::{Cache, Program, Source, Target};
pub use context::Context;
pub use cuda_toolkit::Version;
pub use device::{
    Attribute, ComputeCapability, ComputeMode, Device, Rejection, Requirements, Uuid, attribute,
};
pub use driver::driver_version;
pub use error::{Code, Error, Result};
pub use graph::{Capture, Graph, Node};
pub use image::{Architecture, Compiled, Embedded, architectures};
pub use launch::{
    Arg, ArgList, Args, Atomic, Dim, In, InOut, Kernel, LaunchConfig, Occupancy, Out, Param,
    Params, Untyped,
};
pub use memory::{
    AtomicElement, Atomics, CopyDestination, CopySource, DeviceBuffer, HostBuffer, Memory,
    MemoryKind, MemoryMut, PointerInfo, Slice, SliceMut, UninitBuffer, View, ViewMut,
};
pub use module::{Global, Module};
pub use stream::{Done, Download, Event, Stream};
