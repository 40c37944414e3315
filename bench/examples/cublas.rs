//! cuBLAS, through cudarc, multiplies our buffers on our stream.
//!
//! It lives here, with the other crates, so that cudarc stays out of the libraries' dependencies:
//! `bench/cargo run --example cublas`.

use cuda_rs::{AsRaw, Device};
use cudarc::cublas::result as cublas;
use cudarc::cublas::sys::cublasOperation_t::CUBLAS_OP_N as PLAIN;

const N: usize = 512;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let gpu = Device::fastest()?.context()?;
    let (stream, other) = (gpu.stream()?, gpu.stream()?);
    // cuBLAS takes the current context, which is ours in a loan.
    let blas = stream.lend((), |()| cublas::create_handle())??;
    // SAFETY: the handle is new, and ends before the stream does.
    unsafe { cublas::set_stream(blas, stream.as_raw().cast()) }?;

    // The inputs come from another stream, and go on to it, with no hand-placed wait.
    let columns: Vec<f32> = (0..N * N).map(|i| (i % 7) as f32).collect();
    let (a, b) = (other.upload(&columns)?, other.alloc(N * N)?.fill(&other, 2.0)?);
    let (mut c, n) = (stream.alloc(N * N)?, N as i32);
    // SAFETY: each matrix has N × N floats, and cuBLAS writes all of `c`, on the stream they are
    // lent to.
    let c = unsafe {
        stream.lend((&a, &b, &mut c), |(a, b, c)| {
            cublas::sgemm(blas, PLAIN, PLAIN, n, n, n, &1.0, a, n, b, n, &0.0, c, n)
        })??;
        c.assume_init()
    };
    drop((a, b));

    let product = other.download(&c)?;
    let expected: Vec<f32> =
        (0..N).map(|row| 2.0 * columns[row..].iter().step_by(N).sum::<f32>()).collect();
    assert!(product.chunks(N).all(|column| column == expected));
    println!("cuBLAS multiplied two matrices of {N} × {N} correctly");
    // SAFETY: the handle is not used again.
    Ok(unsafe { cublas::destroy_handle(blas) }?)
}
