//! Calls a C launcher from a static library. The loan orders its kernel with all other work on the
//! buffers. The launcher uses the CUDA runtime, which shares the device's primary context.

use std::error::Error;
use std::ffi::c_int;

use cuda_rs::cuda_sys::CUstream;
use cuda_rs::{AsRaw, Device, DeviceBuffer, Stream};

unsafe extern "C" {
    fn launch_scale_add(a: f32, x: *const f32, y: *mut f32, n: usize, stream: CUstream) -> c_int;
}

/// Queues `y += a * x`.
fn scale_add(
    stream: &Stream,
    a: f32,
    x: &DeviceBuffer<f32>,
    y: &mut DeviceBuffer<f32>,
) -> Result<(), Box<dyn Error>> {
    let n = x.len().min(y.len());
    // SAFETY: the kernel keeps to `n` elements of each buffer, and runs on the loan's stream.
    let launch = |(x, y)| unsafe { launch_scale_add(a, x, y, n, stream.as_raw()) };
    match stream.lend((x, y), launch)? {
        0 => Ok(()),
        status => Err(format!("the launch failed with the CUDA runtime's error {status}").into()),
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let gpu = Device::fastest()?.context()?;
    let stream = gpu.stream()?;
    let other = gpu.stream()?;
    let x = stream.upload(&[1.0, 2.0, 3.0])?;
    let mut y = stream.upload(&[10.0, 20.0, 30.0])?;
    scale_add(&stream, 2.0, &x, &mut y)?;
    // Neither of these needs a wait of ours.
    drop(x);
    let y = other.download(&y)?;
    assert_eq!(y, [12.0, 24.0, 36.0]);
    println!("{y:?}");
    Ok(())
}
