//! A Python module with one kernel for PyTorch's tensors: `rust_kernels.scale_add(a, x, y)`.
//!
//! `capsule` is DLPack's protocol in Python. `exchange` shows the other ways in which tensors can
//! cross, and `test_exchange.py` tries them with PyTorch, JAX and CuPy.

mod capsule;
mod exchange;

use std::sync::OnceLock;

use cuda_rs::{Context, Device, In, InOut, Kernel, Ownership, Source};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

const SOURCE: &str = r#"
    extern "C" __global__ void scale_add(float a, const float *x, float *y, size_t n) {
        size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
        if (i < n) y[i] += a * x[i];
    }"#;

/// What the module keeps for good. Dropping a context or a kernel would wait for the device.
struct Gpu {
    context: Context,
    scale_add: Kernel<(f32, In<f32>, InOut<f32>, usize)>,
}

fn gpu() -> PyResult<&'static Gpu> {
    static GPU: OnceLock<cuda_rs::Result<Gpu>> = OnceLock::new();
    let open = || {
        let context = Device::get(0)?.context()?;
        let scale_add = context.compile(Source::cuda(SOURCE))?.kernel("scale_add")?;
        Ok(Gpu { context, scale_add })
    };
    GPU.get_or_init(open).as_ref().map_err(raise)
}

fn raise(error: impl ToString) -> PyErr {
    PyRuntimeError::new_err(error.to_string())
}

/// Queues `y += a * x` on PyTorch's current stream, which may be in a `torch.cuda.graph` capture.
/// Both are contiguous `float32` tensors on device 0.
#[pyfunction]
fn scale_add(a: f32, x: &Bound<'_, PyAny>, y: &Bound<'_, PyAny>) -> PyResult<()> {
    let _range = nvtx::range!("scale_add");
    let Gpu { context, scale_add } = gpu()?;
    let current = x.py().import("torch.cuda")?.call_method0("current_stream")?;
    let raw: usize = current.getattr("cuda_stream")?.extract()?;
    // SAFETY: PyTorch never destroys its streams, and keeps a captured graph's memory.
    let stream = unsafe { context.adopt_stream(raw as _, Ownership::Borrowed) }.map_err(raise)?;

    // We stay on the producer's stream, so it need not order anything for us.
    let x = capsule::take(x, capsule::NO_STREAM)?;
    let y = capsule::take(y, capsule::NO_STREAM)?;
    // SAFETY: the tensors are ready in this stream's order, and our one use of them is on it.
    let import = |tensor| unsafe { stream.import_dlpack::<f32>(tensor) }.map_err(raise);
    let x = import(x)?;
    let mut y = import(y)?;
    let len = x.len();
    let apart = x.address().abs_diff(y.address()) as usize;
    if y.len() != len || (1..4 * len).contains(&apart) {
        return Err(PyValueError::new_err("the tensors differ in size, or overlap in part"));
    }
    let config = scale_add.grid_for(len).map_err(raise)?;
    // SAFETY: the kernel keeps to `len` elements of each, and it is never dropped.
    unsafe { stream.launch(scale_add, config, (a, &x, &mut y, len)) }.map_err(raise)?;
    // A plain drop would wait for the kernel, and `drop_later` would call Python on another thread.
    for buffer in [x, y] {
        // SAFETY: PyTorch reuses memory only in the order of its stream, as for its own kernels.
        unsafe { buffer.drop_without_waiting() };
    }
    Ok(())
}

#[pymodule]
fn rust_kernels(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(scale_add, module)?)?;
    module.add_class::<exchange::Import>()?;
    module.add_class::<exchange::Export>()
}
