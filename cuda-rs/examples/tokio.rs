//! Several requests on one thread, each with a stream of its own. None blocks the others while the
//! GPU works.

use cuda_rs::{Context, Device, Kernel, Out, Result, Source};

const KERNEL: &str = r#"
    extern "C" __global__ void multiples(unsigned *out, unsigned of, unsigned n) {
        unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) out[i] = i * of;
    }"#;
const LEN: u32 = 1000;

async fn serve(gpu: Context, multiples: Kernel<(Out<u32>, u32, u32)>, request: u32) -> Result<u32> {
    let stream = gpu.stream()?;
    let mut out = stream.zeros(LEN as usize)?;
    // SAFETY: the kernel keeps to `LEN` elements.
    unsafe { stream.launch(&multiples, multiples.grid_for(LEN)?, (&mut out, request, LEN)) }?;
    Ok(stream.download_async(&out).await?.iter().sum())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let gpu = Device::fastest()?.context()?;
    let multiples = gpu.compile(Source::cuda(KERNEL))?.kernel("multiples")?;

    let spawn = |request| (request, tokio::spawn(serve(gpu.clone(), multiples.clone(), request)));
    for (request, task) in [1, 2, 3, 4].map(spawn) {
        let sum = task.await??;
        assert_eq!(sum, request * LEN * (LEN - 1) / 2);
        println!("request {request}: {sum}");
    }
    Ok(())
}
