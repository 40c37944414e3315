// The harness puts this in front of every other file.

#define KERNEL extern "C" __global__ void

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using i64 = long long;

constexpr u32 ALL_LANES = 0xffffffff;

inline __device__ u32 thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
inline __device__ u32 thread_count() { return gridDim.x * blockDim.x; }
inline __device__ u32 lane() { return threadIdx.x % 32; }

#define EACH(i, n) for (u32 i = thread_index(); i < (n); i += thread_count())

template <class T> __device__ T warp_sum(T x) {
    for (int step = 16; step; step /= 2) x += __shfl_xor_sync(ALL_LANES, x, step);
    return x;
}

template <class T> __device__ void exchange(T &a, T &b) {
    const T held = a;
    a = b;
    b = held;
}
