//! A violation ends its launch, whatever the other threads are waiting for.
//!
//! Each wait here gives up after a few seconds and says so, rather than hang a GPU.

use cuda_rs::*;

use super::compile;

const WAITS: &str = r#"
#include <cassert>
#define KERNEL(name) extern "C" __global__ void name(const int *x, int at, int *gave_up)
__device__ unsigned long long now() {
    unsigned long long time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}
#define WHILE(condition) for (unsigned long long start = now(); \
    (condition) && (now() - start < 5000000000 || !(*gave_up = 1));)

KERNEL(find) { int i = 0; WHILE(x[i] != at) i++; }
KERNEL(skipped_flag) {
    __shared__ volatile int flags[4];
    if (threadIdx.x == 0) flags[0] = 0;
    __syncthreads();
    if (threadIdx.x == 0) flags[x[0] + at] = 1;
    if (threadIdx.x == 32) WHILE(!flags[0]);
    __syncthreads();
}
KERNEL(at_a_shuffle) {
    __shared__ volatile int flags[4];
    if (threadIdx.x == 0) flags[0] = 0;
    __syncthreads();
    if (threadIdx.x == 1) WHILE(!flags[0]);
    if (threadIdx.x == 0) flags[x[0] + at] = 1;
    if (__shfl_xor_sync(~0u, at, 1) != at) *gave_up = 1;
}
KERNEL(until_unchanged) {
    __shared__ int has_changed;
    int goes_on = 1;
    if (threadIdx.x == 0) has_changed = 1;
    __syncthreads();
    WHILE(goes_on) {
        if (threadIdx.x == 0) has_changed = x[at];
        __syncthreads();
        goes_on = has_changed;
        __syncthreads();
    }
}
KERNEL(lock) {
    __shared__ int is_held;
    if (threadIdx.x == 0) is_held = 0;
    __syncthreads();
    if (threadIdx.x % 32) return;
    WHILE(atomicCAS(&is_held, 0, 1));
    assert(at == 0);
    atomicExch(&is_held, 0);
}
KERNEL(mbarrier) {
#if __CUDA_ARCH__ >= 800
    __shared__ unsigned long long barrier;
    unsigned address = __cvta_generic_to_shared(&barrier), is_done = 0;
    unsigned long long token;
    if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 64;" :: "r"(address));
    __syncthreads();
    assert(threadIdx.x != 5 || at == 0);
    asm volatile("mbarrier.arrive.shared.b64 %0, [%1];" : "=l"(token) : "r"(address));
    WHILE(!is_done) asm volatile("{ .reg .pred p; mbarrier.test_wait.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
        : "=r"(is_done) : "r"(address), "l"(token));
#else
    assert(at == 0);
#endif
}
"#;

#[test]
fn no_thread_waits_for_ever_for_what_a_violation_has_stopped() -> Result<()> {
    let (module, stream) = compile(WAITS)?;
    let x = stream.upload(&[0, 1, 2])?;
    for (name, words) in [
        ("find", "read element 3"),
        ("skipped_flag", "the shared array flags"),
        ("at_a_shuffle", "the shared array flags"),
        ("until_unchanged", "read element 9"),
        ("lock", "the assertion"),
        ("mbarrier", "the assertion"),
    ] {
        let kernel = module.checked_kernel::<(In<i32>, i32, InOut<i32>)>(name)?;
        let mut gave_up = stream.zeros(1)?;
        stream.run(&kernel, LaunchConfig::new(3, 64), (&x, 9, &mut gave_up))?;
        let message = stream.synchronize().expect_err(name).to_string();
        assert!(message.contains(words), "{message}");
        stream.clear_failure(&mut gave_up)?;
        assert_eq!(stream.download(&gave_up)?, [0], "{name}");
        if name != "find" {
            stream.run(&kernel, LaunchConfig::new(3, 64), (&x, 0, &mut gave_up))?;
            assert_eq!(stream.download(&gave_up)?, [0], "{name}");
        }
    }
    Ok(())
}

#[test]
fn a_barrier_with_a_thread_count_works_and_does_not_wait_for_a_warp_that_has_failed() -> Result<()>
{
    // The first warp hands each value to the second, and the third takes no part.
    let (module, stream) = compile(
        r#"extern "C" __global__ void relay(const int *x, int n, int *sums) {
            __shared__ int slots[32];
            int lane = threadIdx.x % 32, sum = 0;
            if (threadIdx.x >= 64) return;
            for (int i = 0; i < n; i++) {
                if (threadIdx.x < 32) {
                    slots[lane] = x[i] + lane;
                    asm volatile("bar.arrive 1, 64; bar.sync 2, 64;" ::: "memory");
                } else {
                    asm volatile("bar.sync 1, 64;" ::: "memory");
                    sum += slots[31 - lane];
                    asm volatile("bar.arrive 2, 64;" ::: "memory");
                }
            }
            if (threadIdx.x >= 32) sums[lane] = sum;
        }"#,
    )?;
    let relay = module.checked_kernel::<(In<i32>, i32, InOut<i32>)>("relay")?;
    let x = stream.upload(&[100, 200, 300])?;
    let mut sums = stream.zeros(32)?;
    stream.run(&relay, LaunchConfig::new(1, 96), (&x, 3, &mut sums))?;
    assert_eq!(stream.download(&sums)?, Vec::from_iter((0..32).rev().map(|lane| 600 + 3 * lane)));
    stream.run(&relay, LaunchConfig::new(1, 96), (&x, 5, &mut sums))?;
    assert_fails!(stream.synchronize(), Violation, "element 3 of x");
    Ok(())
}

#[test]
fn a_barrier_with_a_thread_count_pairs_off_more_warps_than_that() -> Result<()> {
    // A warp that has passed the barrier counts the pairs that must have come to it.
    let (module, stream) = compile(
        r#"extern "C" __global__ void pair(int *too_early) {
            __shared__ int come, left;
            if (threadIdx.x == 0) come = left = 0;
            __syncthreads();
            if (threadIdx.x % 32 == 0) atomicAdd(&come, 1);
            asm volatile("bar.sync 1, 64;" ::: "memory");
            if (threadIdx.x % 32) return;
            int pairs = atomicAdd(&left, 1) / 2 + 1;
            if (atomicAdd(&come, 0) < 2 * pairs) *too_early = 1;
        }"#,
    )?;
    let pair = module.checked_kernel::<(InOut<i32>,)>("pair")?;
    let mut too_early = stream.zeros(1)?;
    stream.run(&pair, LaunchConfig::new(8, 1024), (&mut too_early,))?;
    assert_eq!(stream.download(&too_early)?, [0]);
    Ok(())
}

#[test]
fn a_thread_that_ends_before_a_barrier_or_a_shuffle_leaves_the_context_working() -> Result<()> {
    let (module, stream) = compile(
        r#"extern "C" __global__ void sum(const int *x, int n, int *out) {
            __shared__ int parts[64];
            int own = 0;
            for (int i = threadIdx.x; i < n; i += 64) own += x[i];
            parts[threadIdx.x] = own + __shfl_xor_sync(~0u, own, 1);
            __syncthreads();
            out[threadIdx.x] = parts[63 - threadIdx.x];
        }"#,
    )?;
    let sum = module.checked_kernel::<(In<i32>, i32, InOut<i32>)>("sum")?;
    let x = stream.upload(&[1; 128])?;
    let mut out = stream.zeros(64)?;
    stream.run(&sum, LaunchConfig::new(1, 64), (&x.slice(..123)?, 128, &mut out))?;
    assert_fails!(stream.synchronize(), Violation, "which has 123");
    stream.clear_failure(&mut out)?;
    stream.run(&sum, LaunchConfig::new(1, 64), (&x, 128, &mut out))?;
    assert_eq!(stream.download(&out)?, [4; 64]);
    Ok(())
}

#[test]
fn each_of_many_failing_launches_reports_its_own_violation() -> Result<()> {
    let (module, stream) =
        compile(r#"extern "C" __global__ void set(int *x, int at) { x[at] = 1; }"#)?;
    let set = module.checked_kernel::<(InOut<i32>, i32)>("set")?;
    let config = LaunchConfig::new(4, 64);
    let mut buffers = (0..100).map(|_| stream.zeros(1)).collect::<Result<Vec<_>>>()?;
    // The graph's record is older than those of the launches before its replays.
    let mut replayed = stream.zeros(1)?;
    let (mut graph, ()) =
        stream.context().record(|stream| stream.run(&set, config, (&mut replayed, 7)))?;
    for (at, buffer) in (0..).zip(&mut buffers) {
        stream.run(&set, config, (buffer, at))?;
    }
    stream.run_graph(&mut graph)?;
    assert_eq!(stream.download(&buffers[0])?, [1]);
    for (at, buffer) in buffers.iter().enumerate().skip(1) {
        assert_fails!(stream.download(buffer), Violation, &format!("element {at} of x"));
    }
    assert_fails!(stream.download(&replayed), Violation, "element 7 of x");
    Ok(())
}
