//! The instructions whose checks are not those of a plain load or store.

use cuda_rs::*;

use super::compile;
use crate::common::ONE;

#[test]
#[cfg_attr(not(cuda_12_9), ignore = "needs the cooperative groups of CUDA 12.9")]
fn a_grid_synchronises_also_after_a_launch_that_failed_between_its_barriers() -> Result<()> {
    let (module, stream) = compile(
        r#"#include <cooperative_groups.h>
        #include <cooperative_groups/reduce.h>
        namespace cg = cooperative_groups;
        extern "C" __global__ void rotate(int *x, int shift) {
            auto tile = cg::tiled_partition<64>(cg::this_thread_block());
            int value = x[(blockIdx.x + 1) % gridDim.x + (blockIdx.x == 1 ? shift : 0)];
            value = cg::reduce(tile, value, cg::plus<int>()) / 64;
            cg::this_grid().sync();
            if (threadIdx.x == 0) x[blockIdx.x] = value;
        }"#,
    )?;
    let rotate = module.checked_kernel::<(InOut<i32>, i32)>("rotate")?;
    let plain = LaunchConfig::new(3, 128);
    let run = |config, shift| {
        let mut x = stream.upload(&[1, 2, 3])?;
        stream.run(&rotate, config, (&mut x, shift))?;
        stream.synchronize()?;
        stream.download(&x)
    };
    for _ in 0..2 {
        assert_eq!(run(plain.cooperative(), 0)?, [2, 3, 1]);
        assert_fails!(run(plain.cooperative(), 1), Violation, "element 3 of x");
        assert_eq!(run(plain.cooperative(), 0)?, [2, 3, 1]);
        assert_fails!(run(plain, 0), InvalidArgument, "must be `cooperative`");
    }
    Ok(())
}

#[test]
fn a_fragment_is_checked_from_its_first_row_to_the_end_of_its_last() -> Result<()> {
    let (module, stream) = compile(
        r#"#include <mma.h>
        using namespace nvcuda::wmma;
        extern "C" __global__ void copy(const float *from, unsigned stride, float *to) {
            fragment<accumulator, 16, 16, 16, float> tile;
            load_matrix_sync(tile, from, stride, mem_row_major);
            store_matrix_sync(to, tile, 16, mem_row_major);
        }"#,
    )?;
    let copy = module.checked_kernel::<(In<f32>, u32, InOut<f32>)>("copy")?;
    let values = stream.upload(&Vec::from_iter((0..1024u16).map(f32::from)))?;
    let run = |from: std::ops::Range<usize>, stride, to, threads| {
        let mut to = stream.zeros(to)?;
        stream.run(
            &copy,
            LaunchConfig::new(1, threads),
            (&values.slice(from)?, stride, &mut to),
        )?;
        stream.synchronize()?;
        stream.download(&to)
    };
    let needed = 15 * 24 + 16;
    let tile = Vec::from_iter((0..256u16).map(|at| f32::from(at / 16 * 24 + at % 16)));
    assert_eq!(run(0..needed, 24, 256, 32)?, tile);
    assert_fails!(run(0..needed - 1, 24, 256, 32), Violation, "read element 375 of from");
    assert_fails!(run(0..needed, 24, 255, 32), Violation, "wrote element 255 of to");
    assert_fails!(run(1..1024, 24, 256, 32), Violation, "misaligned");
    assert_fails!(run(0..1024, 25, 256, 32), Violation, "stride");
    assert_fails!(run(0..1024, 1 << 30, 256, 32), Violation, "stride");
    assert_fails!(run(0..1024, 24, 256, 31), Violation, "a part of a warp");
    Ok(())
}

#[test]
#[cfg_attr(not(cuda_12_9), ignore = "needs the libcu++ of CUDA 12.9")]
fn bulk_copies_move_their_bytes_and_are_checked_at_both_ends() -> Result<()> {
    let (module, stream) = compile(
        r#"#include <cuda/barrier>
        extern "C" __global__ void relay(const int *from, unsigned bytes, int *to) {
            __shared__ __align__(16) int tile[64];
            __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
            if (threadIdx.x == 0) init(&barrier, blockDim.x);
            __syncthreads();
            if (threadIdx.x == 0) cuda::memcpy_async(tile, from, cuda::aligned_size_t<16>(bytes), barrier);
            barrier.arrive_and_wait();
            if (threadIdx.x != 40) return;
        #if __CUDA_ARCH__ >= 900
            asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
                "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
                :: "l"(__cvta_generic_to_global(to)), "r"(unsigned(__cvta_generic_to_shared(tile))), "r"(bytes) : "memory");
        #else
            for (unsigned i = 0; i < bytes / 4; i++) to[i] = tile[i];
        #endif
        }
        // The bytes are expected, and the phase's only arrival is made, before the copy.
        extern "C" __global__ void expect_first(const int *from, unsigned bytes, int *to) {
        #if __CUDA_ARCH__ >= 900
            __shared__ __align__(16) int tile[64];
            __shared__ unsigned long long barrier;
            unsigned at = __cvta_generic_to_shared(&barrier), is_done = 0;
            if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 1;" :: "r"(at));
            __syncthreads();
            if (threadIdx.x == 0) asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%3], %2;"
                "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                :: "r"(unsigned(__cvta_generic_to_shared(tile))), "l"(__cvta_generic_to_global(from)), "r"(bytes), "r"(at) : "memory");
            for (int tries = 0; !is_done && tries < 1 << 22; tries++)
                asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                    : "=r"(is_done) : "r"(at) : "memory");
            if (is_done) to[threadIdx.x] = tile[threadIdx.x];
        #else
            to[threadIdx.x] = from[threadIdx.x];
        #endif
        }"#,
    )?;
    let values = Vec::from_iter(1..=128);
    let source = stream.upload(&values)?;
    let run = |name, from, bytes: u32, to| {
        let kernel = module.checked_kernel::<(In<i32>, u32, InOut<i32>)>(name)?;
        let mut to = stream.zeros(to)?;
        stream.run(&kernel, LaunchConfig::new(1, 64), (&source.slice(..from)?, bytes, &mut to))?;
        stream.synchronize()?;
        stream.download(&to)
    };
    assert_eq!(run("relay", 64, 256, 64)?, values[..64]);
    assert_eq!(run("expect_first", 64, 256, 64)?, values[..64]);
    assert_fails!(run("relay", 63, 256, 64), Violation, "read element 63 of from");
    assert_fails!(run("relay", 128, 272, 128), Violation, "byte 256 of the shared array tile");
    assert_fails!(run("relay", 64, 256, 63), Violation, "wrote element 63 of to");
    Ok(())
}

#[test]
fn printf_takes_a_string_literal_and_no_other_string() -> Result<()> {
    let (module, stream) = compile(
        r#"__device__ const char *names[] = {"zero", "one"};
        extern "C" __global__ void say(int which, const char *text, int *count) {
            *count = printf("%s %5s\n", which < 2 ? names[which] : text, which ? "yes" : __func__);
        }
        extern "C" __global__ void spoil(int which) { *(char *)names[which] = '%'; }"#,
    )?;
    let say = module.checked_kernel::<(i32, In<u8>, InOut<i32>)>("say")?;
    let text = stream.upload(b"no end")?;
    let mut count = stream.zeros(1)?;
    for which in 0..2 {
        stream.run(&say, ONE(), (which, &text, &mut count))?;
        assert_eq!(stream.download(&count)?, [2]);
    }
    stream.run(&say, ONE(), (2, &text, &mut count))?;
    assert_fails!(stream.synchronize(), Violation, "no string literal");
    stream.run(&module.checked_kernel::<(i32,)>("spoil")?, ONE(), (1,))?;
    assert_fails!(stream.synchronize(), Violation, "in no memory that it may write");
    Ok(())
}
