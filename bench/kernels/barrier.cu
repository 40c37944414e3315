// Two forms of the work of `simpleAWBarrier`: `tuned`, and `scalar` as its baseline. They share the
// reduction, so they differ only in how they use memory and in how they divide.
#include <cooperative_groups.h>
#include <cuda_awbarrier_primitives.h>

namespace cg = cooperative_groups;

// The sum over a warp, in its first lane.
static __device__ double warp_sum(double value) {
    for (int distance = 16; distance > 0; distance >>= 1)
        value += __shfl_down_sync(~0u, value, distance);
    return value;
}

// The sum over a block of whole warps, in its first thread.
static __device__ double block_sum(double value, __mbarrier_t *barrier) {
    extern __shared__ double warp_sums[];
    value = warp_sum(value);
    if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = value;

    const __mbarrier_token_t phase = __mbarrier_arrive(barrier);
    while (!__mbarrier_test_wait(barrier, phase)) {}

    if (threadIdx.x >= 32) return 0;
    return warp_sum(threadIdx.x < blockDim.x / 32 ? warp_sums[threadIdx.x] : 0);
}

static __device__ double dot(float4 x, float4 y) {
    return (double(x.x * y.x) + double(x.y * y.y)) + (double(x.z * y.z) + double(x.w * y.w));
}

static __device__ float4 scaled(float4 v, double by) {
    return make_float4(v.x * by, v.y * by, v.z * by, v.w * by);
}

// Divides `a` and `b`, which are aligned to 16 bytes, by the square root of their dot product.
// `block_sums` has room for a sum from each block. The launch is cooperative.
extern "C" __global__ void tuned(float *a, float *b, double *block_sums, int n) {
    __shared__ __mbarrier_t barrier;
    if (threadIdx.x == 0) __mbarrier_init(&barrier, blockDim.x);
    __syncthreads();

    const cg::grid_group grid = cg::this_grid();
    const int me = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;
    // Four elements at a time, and the last few singly.
    float4 *const a4 = reinterpret_cast<float4 *>(a), *const b4 = reinterpret_cast<float4 *>(b);
    const int quads = n / 4, single = 4 * quads + me;

    double sum = me < n % 4 ? a[single] * b[single] : 0;
    // A thread's first elements would have left the cache by the second pass, so they are kept in
    // registers.
    constexpr int KEPT = 8;
    float4 kept_a[KEPT] = {}, kept_b[KEPT] = {};
    for (int k = 0, i = me; k < KEPT; k++, i += threads)
        if (i < quads) kept_a[k] = a4[i], kept_b[k] = b4[i];
    for (int k = 0; k < KEPT; k++) sum += dot(kept_a[k], kept_b[k]);
    const int rest = me + KEPT * threads;
    int i = rest;
    for (; i < quads; i += threads) sum += dot(a4[i], b4[i]);
    sum = block_sum(sum, &barrier);
    if (threadIdx.x == 0) block_sums[blockIdx.x] = sum;
    grid.sync();

    if (blockIdx.x == 0) {
        sum = 0;
        for (int block = threadIdx.x; block < gridDim.x; block += blockDim.x)
            sum += block_sums[block];
        sum = block_sum(sum, &barrier);
        if (threadIdx.x == 0) block_sums[0] = 1 / sqrt(sum);
    }
    grid.sync();

    // The second pass runs backwards, since what was read last is still in the cache. Its loads and
    // stores are streaming ones, which the cache evicts first.
    const double factor = block_sums[0];
    while ((i -= threads) >= rest) {
        const float4 x = __ldcs(a4 + i), y = __ldcs(b4 + i);
        __stcs(a4 + i, scaled(x, factor));
        __stcs(b4 + i, scaled(y, factor));
    }
    for (int k = 0, i = me; k < KEPT; k++, i += threads)
        if (i < quads) a4[i] = scaled(kept_a[k], factor), b4[i] = scaled(kept_b[k], factor);
    if (me < n % 4) {
        a[single] *= factor;
        b[single] *= factor;
    }
}

// The same work with no tuning: an element at a time, forwards, and with a division for each.
extern "C" __global__ void scalar(float *a, float *b, double *block_sums, int n) {
    __shared__ __mbarrier_t barrier;
    if (threadIdx.x == 0) __mbarrier_init(&barrier, blockDim.x);
    __syncthreads();

    const cg::grid_group grid = cg::this_grid();
    const int me = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;

    double sum = 0;
    for (int i = me; i < n; i += threads) sum += a[i] * b[i];
    sum = block_sum(sum, &barrier);
    if (threadIdx.x == 0) block_sums[blockIdx.x] = sum;
    grid.sync();

    if (blockIdx.x == 0) {
        sum = 0;
        for (int block = threadIdx.x; block < gridDim.x; block += blockDim.x)
            sum += block_sums[block];
        sum = block_sum(sum, &barrier);
        if (threadIdx.x == 0) block_sums[0] = sqrt(sum);
    }
    grid.sync();

    const double norm = block_sums[0];
    for (int i = me; i < n; i += threads) {
        a[i] /= norm;
        b[i] /= norm;
    }
}
