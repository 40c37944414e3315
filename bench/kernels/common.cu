// Each launch leaves its trace in `c`, so that one look at the end checks them all.
extern "C" __global__ void add(const unsigned *a, const unsigned *b, unsigned *c, unsigned n) {
    if (threadIdx.x < n) c[threadIdx.x] += a[threadIdx.x] + b[threadIdx.x];
}

// The grid has exactly a thread for each element.
extern "C" __global__ void churn(const unsigned *from, unsigned *to, unsigned factor, unsigned steps) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned x = from[i];
    while (steps--) x = x * factor + 1;
    to[i] = x;
}

// Writes what `data::random` makes on the host.
extern "C" __global__ void noise(unsigned long long *to, unsigned n, unsigned long long seed) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned long long x = (seed + i) * 0x9e3779b97f4a7c15;
    if (i < n) to[i] = (x ^ x >> 32) * 0x9e3779b97f4a7c15;
}

// Counts its launches, by way of memory that it first has to write. One thread runs it.
extern "C" __global__ void tally(volatile unsigned *scratch, unsigned *count) {
    *scratch = *count + 1;
    *count = *scratch;
}

static __device__ unsigned long long now() {
    unsigned long long nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
}

// Keeps its stream busy. One thread runs it, so the rest of the device is free for other streams.
extern "C" __global__ void spin(unsigned nanoseconds) {
    for (const auto start = now(); now() - start < nanoseconds;) {}
}

// One block runs it, with a thread for each element.
extern "C" __global__ void increment(unsigned *x) { x[threadIdx.x]++; }

// One block runs it, with a thread for each element.
extern "C" __global__ void fill_16(uint4 *to, unsigned x, unsigned y, unsigned z, unsigned w) {
    to[threadIdx.x] = make_uint4(x, y, z, w);
}
