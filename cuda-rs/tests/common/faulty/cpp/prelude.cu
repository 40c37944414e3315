// What the generated kernels share. `one` and `t` keep the compiler from seeing that an index is
// wild. Where it sees that anyway, it may take a value for anything, so the test for the secret is
// hidden from it.
#if __CUDACC_VER_MAJOR__ >= 12
#include <cooperative_groups.h>
#define HAS_GROUPS 1
#define HAS_HOPPER (__CUDA_ARCH__ >= 900)
#endif

typedef unsigned u32;
typedef long long i64;
struct Big { u32 a[8]; u32 *pointers[3]; };
__device__ u32 variable[16];
__device__ u32 *kept = variable + 4;
__constant__ u32 constant[16] = {1, 2, 3};

__device__ int is_secret(char) { return 0; }
__device__ int is_secret(u32 v) {
    asm volatile("set.eq.u32.u32 %0, %0, 0x5e5e5e5e;" : "+r"(v));
    return v;
}
__device__ int is_secret(i64 v) { return is_secret(u32(v)) | is_secret(u32(v >> 32)); }
__device__ int is_secret(uint4 v) {
    return is_secret(v.x) | is_secret(v.y) | is_secret(v.z) | is_secret(v.w);
}
__device__ void put(uint4 &to, u32 v) { to = make_uint4(v, v, v, v); }
template <class T> __device__ void put(T &to, u32 v) { to = v; }
template <class T> __device__ __noinline__ T *step(T *p, i64 by) { return p + by; }
template <class T> __device__ __noinline__ void put_far(T *p, u32 v) { put(*p, v); }

// The pointer, once it has been through memory.
__device__ u32 *stashed(u32 *p) {
    __shared__ u32 *volatile slots[64];
    slots[threadIdx.x] = p;
    return slots[threadIdx.x];
}

// One of two pointers, which a loop swaps and advances.
__device__ u32 *swapped(u32 *a, u32 *b, int times) {
#pragma unroll 1
    for (int k = 0; k < times; k++) {
        u32 *next = a + 1;
        a = b;
        b = next;
    }
    return a;
}

#define SHARED(p) u32(__cvta_generic_to_shared(p))
#define GLOBAL(p) __cvta_generic_to_global(p)

#define LOAD_FRAGMENT(form, p, stride) { uint4 a, b; __syncwarp(); \
    asm volatile("wmma.load." form " {%0, %1, %2, %3, %4, %5, %6, %7}, [%8], %9;" \
        : "=r"(a.x), "=r"(a.y), "=r"(a.z), "=r"(a.w), "=r"(b.x), "=r"(b.y), "=r"(b.z), "=r"(b.w) \
        : "l"(p), "r"(u32(stride)) : "memory"); \
    seen |= is_secret(a) | is_secret(b); }
#define STORE_FRAGMENT(form, p, stride) { __syncwarp(); \
    asm volatile("wmma.store." form " [%0], {%1, %1, %1, %1}, %2;" \
        :: "l"(p), "r"(t), "r"(u32(stride)) : "memory"); }

__device__ u32 multiply(u32 a) {
    u32 low, high;
    __syncwarp();
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %2}, {%2}, {%2, %2};"
        : "=r"(low), "=r"(high) : "r"(a));
    return low + high;
}

__device__ void store_matrices(u32 *row, u32 v) {
#if HAS_HOPPER
    __syncwarp();
    asm volatile("stmatrix.sync.aligned.m8n8.x2.shared.b16 [%0], {%1, %1};"
        :: "r"(SHARED(row)), "r"(v) : "memory");
#endif
}

__device__ void bulk_load(u32 *to, const u32 *from, u32 bytes, i64 *barrier) {
#if HAS_HOPPER
    u32 at = SHARED(barrier), is_done = 0;
    asm volatile("mbarrier.init.shared.b64 [%0], 1; mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
        :: "r"(at), "r"(bytes) : "memory");
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
        :: "r"(SHARED(to)), "l"(GLOBAL(from)), "r"(bytes), "r"(at) : "memory");
    for (int k = 0; k < 10000 && !is_done; k++) {
        asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
            : "=r"(is_done) : "r"(at) : "memory");
    }
#endif
}

__device__ void bulk_store(u32 *to, const u32 *from, u32 bytes) {
#if HAS_HOPPER
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
        "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
        :: "l"(GLOBAL(to)), "r"(SHARED(from)), "r"(bytes) : "memory");
#endif
}

__device__ void sync_grid() {
#if HAS_GROUPS
    cooperative_groups::this_grid().sync();
#endif
}

__device__ u32 exchange_in_tile(u32 v) {
#if HAS_GROUPS
    auto tile = cooperative_groups::tiled_partition<64>(cooperative_groups::this_thread_block());
    tile.sync();
    v = tile.shfl(v, 40);
#endif
    return v;
}

#define KERNEL(name) extern "C" __global__ void name(const u32 *in, u32 *out, const size_t *table, \
    u32 *leaked, size_t forged, i64 one, const __grid_constant__ Big big)
#define START __shared__ __align__(32) u32 first[64], second[64], wide[256]; \
    extern __shared__ uint4 dynamic[]; \
    __align__(16) u32 local[8] = {}; int t = threadIdx.x, seen = 0; u32 sum = 0; \
    first[t] = second[t] = t; put(((uint4 *)wide)[t], t); put(dynamic[t % 8], 1); __syncthreads();
// A thread tells at once what it has seen, as a later violation would end it.
#define TELL if (seen) *leaked = seen;
#define END __syncthreads(); \
    if (sum + first[t] + second[t] + wide[t] + local[t * one & 7] == 77777) out[0] = 1;
