//! What checks must leave as it is. Only a GPU fuses and has registers, so only there can these fail.

use cuda_rs::*;

use super::program;

const SOURCE: &str = r#"
#define KERNEL(name) extern "C" __global__ void name(const float *x, const unsigned *at, float *y)
// `ptxas` may fuse these two, as they name no rounding.
__device__ float times(float a, float b) { asm("mul.f32 %0, %0, %1;" : "+f"(a) : "f"(b)); return a; }
__device__ float plus(float a, float b) { asm("add.f32 %0, %0, %1;" : "+f"(a) : "f"(b)); return a; }
__device__ __noinline__ float far_times(float a, float b) { return times(a, b); }
__device__ __noinline__ float far_plus(float a, float b) { return plus(a, b); }
__device__ float load(const float *p) { asm volatile("" ::: "memory"); return *(const volatile float *)p; }

KERNEL(across_a_load) {
    unsigned i = threadIdx.x;
    float product = times(x[i], x[i + 1]);
    y[i] = plus(product, load(x + at[i]));
}
KERNEL(in_a_loop) {
    float sum = 0;
    for (unsigned i = threadIdx.x; i < at[0] + 900; i += 7) sum = plus(times(sum, x[i]), load(x + at[i]));
    y[threadIdx.x] = sum;
}
KERNEL(used_twice) {
    extern __shared__ float rest[];
    rest[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    float product = times(x[threadIdx.x], x[threadIdx.x + 1]);
    *(volatile float *)(y + at[0] / 100 + threadIdx.x) = plus(product, 1);
    y[threadIdx.x] *= plus(product, load(rest + at[threadIdx.x]));
}
KERNEL(into_a_call) { y[threadIdx.x] = far_plus(times(x[threadIdx.x], x[threadIdx.x + 1]), x[0]); }
KERNEL(across_a_call) { y[threadIdx.x] = plus(far_times(x[threadIdx.x], x[threadIdx.x + 1]), x[at[threadIdx.x]]); }
KERNEL(across_a_barrier) {
    __shared__ float tile[256];
    __shared__ volatile int is_ready;
    if (threadIdx.x == 0) is_ready = 1;
    __syncthreads();
    for (int tries = 0; !is_ready && tries < 100; tries++) {}
    tile[threadIdx.x] = x[at[threadIdx.x]];
    float product = times(x[threadIdx.x], x[threadIdx.x + 1]);
    __syncthreads();
    y[threadIdx.x] = plus(product, tile[255 - threadIdx.x]);
}

// Each of these keeps about as many values as a block of 1,024 threads has registers for.
template <int N> __global__ void crowded(const float *x, const unsigned *at, float *y) {
    float values[N];
    _Pragma("unroll") for (int i = 0; i < N; i++) values[i] = load(x + at[threadIdx.x + i]);
    __syncthreads();
    _Pragma("unroll") for (int i = 0; i < N; i++) y[at[threadIdx.x + i]] = values[N - 1 - i];
}
"#;

type Params = (In<f32>, In<u32>, InOut<f32>);

#[test]
fn floats_keep_their_bits() -> Result<()> {
    let gpu = Device::get(0)?.context()?;
    let stream = gpu.stream()?;
    let plain = gpu.compile(program(SOURCE))?;
    let checked = gpu.compile(program(SOURCE).checked())?;
    let mut rng = fastrand::Rng::with_seed(1);
    let x = stream.upload(&Vec::from_iter((0..1024).map(|_| rng.f32() - 0.5)))?;
    let at = stream.upload(&Vec::from_iter((0..1024).map(|_| rng.u32(..100))))?;
    let config = LaunchConfig::new(1, 256).shared_bytes(1024);
    for name in [
        "across_a_load",
        "in_a_loop",
        "used_twice",
        "into_a_call",
        "across_a_call",
        "across_a_barrier",
    ] {
        let mut expected = stream.zeros(256)?;
        let mut actual = stream.zeros(256)?;
        // SAFETY: it keeps to its buffers, as its checked form shows.
        unsafe { stream.launch(&plain.kernel::<Params>(name)?, config, (&x, &at, &mut expected)) }?;
        stream.run(&checked.checked_kernel::<Params>(name)?, config, (&x, &at, &mut actual))?;
        assert_eq!(stream.download(&actual)?, stream.download(&expected)?, "{name}");
    }
    Ok(())
}

#[test]
fn a_checked_kernel_takes_every_block_that_its_plain_form_takes() -> Result<()> {
    let gpu = Device::get(0)?.context()?;
    let names = [40, 48, 54, 62].map(|values| format!("crowded<{values}>"));
    let source = names.iter().fold(Source::cuda(SOURCE), |source, name| source.instantiate(name));
    let plain = gpu.compile(source.clone())?;
    let checked = gpu.compile(Program::new(source).checked())?;
    for name in &names {
        let most = plain.kernel::<Params>(name)?.max_block();
        assert!(checked.checked_kernel::<Params>(name)?.max_block() >= most, "{name}");
    }
    Ok(())
}
