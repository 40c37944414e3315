// Each kernel has a mistake, and with FIXED it has none. A comment that starts with `!` marks a line
// that a report must name. All run as 2 blocks of 64 threads, with 256 bytes of dynamic shared
// memory, on buffers of 256 elements: `in` counts from 1, `out` is zero, and nothing has written
// `fresh`.
#define KERNEL(name) \
    extern "C" __global__ void name(const int *in, int *out, int *fresh)
#define FIX(...) if (FIXED) { __VA_ARGS__; }
#define T int(threadIdx.x)
#define I int(blockIdx.x * 64 + threadIdx.x)
#define SHARED(p) unsigned(__cvta_generic_to_shared(p))
