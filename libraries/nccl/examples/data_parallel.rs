//! Data-parallel training of a linear model: each rank has its own samples, and all-reduces the
//! gradient. Start a process for each GPU:
//!
//! ```sh
//! torchrun --no-python --nproc-per-node 2 data_parallel
//! mpirun -n 2 -x MASTER_ADDR=127.0.0.1 data_parallel
//! ```

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};
use std::{env, thread};

use cuda_nccl::{Communicator, Reduction, UniqueId};
use cuda_rs::{Device, In, InOut, Kernel, LaunchConfig, Out, Source};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const FEATURES: usize = 16;
const SAMPLES: usize = 256;
const TIMEOUT: Duration = Duration::from_secs(60);

const KERNELS: &str = r#"
    // The gradient of the mean squared error, with a thread for each feature.
    extern "C" __global__ void gradient(const float *x, const float *y, const float *w, float *g) {
        float sum = 0;
        for (int sample = 0; sample < SAMPLES; sample++, x += FEATURES) {
            float error = -y[sample];
            for (int feature = 0; feature < FEATURES; feature++) error += w[feature] * x[feature];
            sum += error * x[threadIdx.x];
        }
        g[threadIdx.x] = sum / SAMPLES;
    }

    extern "C" __global__ void descend(float *w, const float *g) {
        w[threadIdx.x] -= g[threadIdx.x];
    }"#;

/// The number in the variable of `torchrun` or, failing that, of Open MPI or MPICH.
fn setting(names: &[&str], default: usize) -> Result<usize> {
    match names.iter().find_map(|name| env::var(name).ok()) {
        Some(value) => Ok(value.parse()?),
        None => Ok(default),
    }
}

/// Repeats `attempt` until it succeeds, or until `TIMEOUT` has passed since `start`.
fn retry<T>(start: Instant, mut attempt: impl FnMut() -> std::io::Result<T>) -> Result<T> {
    loop {
        match attempt() {
            Ok(value) => return Ok(value),
            Err(_) if start.elapsed() < TIMEOUT => thread::sleep(Duration::from_millis(20)),
            Err(error) => return Err(format!("a rank did not come: {error}").into()),
        }
    }
}

/// Rank 0 makes the id, and sends it to each other rank. `torchrun` itself listens on
/// `MASTER_PORT`, so this takes the next port.
fn share_id(rank: usize, ranks: usize) -> Result<UniqueId> {
    let host = env::var("MASTER_ADDR").unwrap_or_else(|_| "127.0.0.1".into());
    let address = (&*host, u16::try_from(setting(&["MASTER_PORT"], 29500)? + 1)?);
    let start = Instant::now();
    if rank == 0 {
        let id = UniqueId::new()?;
        let listener = TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        for _ in 1..ranks {
            let (mut peer, _) = retry(start, || listener.accept())?;
            peer.write_all(&id.to_bytes())?;
        }
        return Ok(id);
    }
    let mut bytes = [0; 128];
    retry(start, || TcpStream::connect(address)?.read_exact(&mut bytes))?;
    Ok(UniqueId::from_bytes(bytes))
}

fn main() -> Result<()> {
    let rank = setting(&["RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK"], 0)?;
    let ranks = setting(&["WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE"], 1)?;
    let local = setting(&["LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID"], 0)?;
    let gpu = Device::get(local)?.context()?;
    let source = Source::cuda(KERNELS).define("FEATURES", FEATURES).define("SAMPLES", SAMPLES);
    let stream = gpu.stream()?;
    let module = gpu.compile(source)?;
    let gradient = module.kernel::<(In<f32>, In<f32>, In<f32>, Out<f32>)>("gradient")?;
    let descend: Kernel<(InOut<f32>, In<f32>)> = module.kernel("descend")?;
    // SAFETY: every rank runs this program, on a network that we trust.
    let group = unsafe { Communicator::new(&gpu, share_id(rank, ranks)?, rank, ranks, TIMEOUT) }?;

    // The true weight of each feature is its index.
    let mut random = fastrand::Rng::with_seed(rank as u64);
    let x = Vec::from_iter((0..SAMPLES * FEATURES).map(|_| 2.0 * random.f32() - 1.0));
    let label = |sample: &[f32]| sample.iter().zip(0u8..).map(|(x, w)| x * f32::from(w)).sum();
    let y: Vec<f32> = x.chunks(FEATURES).map(label).collect();
    let x = stream.upload(&x)?;
    let y = stream.upload(&y)?;
    let mut weights = stream.zeros(FEATURES)?;

    let config = LaunchConfig::new(1, FEATURES as u32);
    let (mut step, ()) = gpu.record(|stream| -> Result<()> {
        let mut slope = stream.zeros(FEATURES)?;
        // SAFETY: the buffers have the sizes that the kernel was compiled for.
        unsafe { stream.launch(&gradient, config, (&x, &y, &weights, &mut slope)) }?;
        group.all_reduce(stream, &mut slope, Reduction::Average)?;
        // SAFETY: as above.
        Ok(unsafe { stream.launch(&descend, config, (&mut weights, &slope)) }?)
    })?;
    for _ in 0..100 {
        // SAFETY: as for the launches, and the graph keeps its communicator.
        unsafe { stream.replay(&mut step) }?;
    }

    let learned = stream.download(&weights)?;
    let error: f32 = learned.iter().zip(0u8..).map(|(w, truth)| (w - f32::from(truth)).abs()).sum();
    println!("rank {rank} of {ranks}: the weights are off by {error:.1e} in all");
    if error < 1e-2 { Ok(()) } else { Err("the model has not converged".into()) }
}
