//! Times a typed launch against the same launch in C, interleaved in one process.

use std::ffi::{CString, c_char, c_void};
use std::hash::{BuildHasher, RandomState};
use std::time::Instant;

use cuda_rs::{Device, In, LaunchConfig, Out, Result, Source};
use cuda_sys::{CUDA_SUCCESS, CUresult};

use crate::report;

const KERNEL: &str = r#"extern "C" __global__ void add(const float *a, const float *b, float *c,
    unsigned n) { if (threadIdx.x < n) c[threadIdx.x] = a[threadIdx.x] + b[threadIdx.x]; }"#;
const N: usize = 32;
/// Launches in a timed batch: too few to fill the driver's queue, so that the host's cost shows.
const BATCH: u32 = 200;
const ROUNDS: usize = 200;
/// Streams differ a little in cost, so each contender gets this many fresh ones.
const SETUPS: usize = 10;

unsafe extern "C" {
    fn launch_open(
        l: &mut *mut c_void,
        ptx: *const c_char,
        a: *const f32,
        b: *const f32,
        n: u32,
    ) -> CUresult;
    fn launch_run(l: *mut c_void, times: u32) -> CUresult;
    fn launch_result(l: *mut c_void, c: *mut f32) -> CUresult;
    fn launch_close(l: *mut c_void) -> CUresult;
}

pub fn run(device: Device) -> Result<()> {
    let gpu = device.context()?;
    let compiled = Source::cuda(KERNEL).compile(device.compute_capability()?)?;
    let ptx = CString::new(compiled.image()).expect("PTX has no NUL");
    let (mut ours, mut in_c) = (Vec::new(), Vec::new());

    for _ in 0..SETUPS {
        let random = || [(); N].map(|()| RandomState::new().hash_one(0) as u16 as f32);
        let (xs, ys) = (random(), random());
        let sums: [f32; N] = std::array::from_fn(|i| xs[i] + ys[i]);

        let stream = gpu.stream()?;
        let add = gpu.load(&compiled)?.kernel::<(In<f32>, In<f32>, Out<f32>, u32)>("add")?;
        let (a, b, mut c) = (stream.upload(&xs)?, stream.upload(&ys)?, stream.zeros(N)?);
        let mut baseline = std::ptr::null_mut();
        // SAFETY: the primary context is current, and both inputs have `N` elements.
        let opened =
            unsafe { launch_open(&mut baseline, ptx.as_ptr(), xs.as_ptr(), ys.as_ptr(), N as u32) };
        assert_eq!(opened, CUDA_SUCCESS);

        // In the order ABBA, and after a tenth as many rounds to warm up.
        for turn in 0..2 * (ROUNDS + ROUNDS / 10) {
            let (is_ours, mut result) = (matches!(turn % 4, 0 | 3), [0.0; N]);
            let start = Instant::now();
            if is_ours {
                for _ in 0..BATCH {
                    let config = LaunchConfig::new(1, N as u32);
                    // SAFETY: the kernel keeps to the `N` elements of each buffer.
                    unsafe { stream.launch(&add, config, (&a, &b, &mut c, N as u32)) }?;
                }
            } else {
                // SAFETY: the baseline is open.
                assert_eq!(unsafe { launch_run(baseline, BATCH) }, CUDA_SUCCESS);
            }
            let nanoseconds = start.elapsed().as_secs_f64() * 1e9 / f64::from(BATCH);
            if is_ours {
                stream.copy(&c, &mut result)?;
            } else {
                // SAFETY: the baseline is open, and `result` has `N` elements.
                assert_eq!(unsafe { launch_result(baseline, result.as_mut_ptr()) }, CUDA_SUCCESS);
            }
            assert_eq!(result, sums);
            if turn >= 2 * (ROUNDS / 10) {
                if is_ours { &mut ours } else { &mut in_c }.push(nanoseconds);
            }
        }
        // SAFETY: the baseline is open, and is not used again.
        assert_eq!(unsafe { launch_close(baseline) }, CUDA_SUCCESS);
    }

    let (ours, in_c) = (report("cuda-rs", ours), report("c", in_c));
    println!("launch: {:.3} times C (the target is at most 1.02)", ours / in_c);
    Ok(())
}
