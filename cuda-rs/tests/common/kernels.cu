#define KERNEL extern "C" __global__ void
#define EACH(i, n) \
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)

static __device__ unsigned long long now() {
    unsigned long long nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
}

KERNEL saxpy(float a, const float *x, float *y, unsigned n) { EACH(i, n) y[i] += a * x[i]; }

KERNEL sum(const unsigned *a, const unsigned *b, unsigned *c, unsigned n) {
    EACH(i, n) c[i] = a[i] + b[i];
}

// Keeps its stream busy, so that whatever does not wait for the stream runs first.
KERNEL delay(unsigned milliseconds) {
    for (const auto start = now(); now() - start < milliseconds * 1000000ull;) {}
}

// Keeps its stream busy until the host sets gate[0]. After 10 s it gives up, and sets gate[1].
KERNEL hold(unsigned *gate) {
    for (const auto start = now(); atomicAdd_system(gate, 0) == 0;) {
        if (now() - start > 10000000000ull) atomicExch_system(gate + 1, 1), atomicExch_system(gate, 1);
        for (const auto asked = now(); now() - asked < 200000;) {}
    }
}

KERNEL count(unsigned *counter) { atomicAdd_system(counter, 1); }

KERNEL reverse(unsigned *x, unsigned n) {
    extern __shared__ unsigned staged[];
    EACH(i, n) staged[i] = x[i];
    __syncthreads();
    EACH(i, n) x[i] = staged[n - 1 - i];
}

KERNEL place(unsigned *out) {
    const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    out[block * blockDim.x * blockDim.y * blockDim.z + thread] = block * 100 + thread;
}

struct Pair { double wide; unsigned narrow[2]; };
KERNEL mixed(unsigned char a, Pair b, short c, double *out) { *out = a + b.wide + b.narrow[1] + c; }

KERNEL nothing() {}

KERNEL store(unsigned long long address) { *reinterpret_cast<unsigned *>(address) = 1; }

__device__ unsigned table[4] = {1, 2, 3, 4};
__constant__ unsigned factor = 2;
__managed__ unsigned long long total = 5;
KERNEL use_globals() { atomicAdd_system(&total, table[threadIdx.x] *= factor); }

// Adds the first word of each of n buffers, and of `extra` unless that is null.
KERNEL gather(const unsigned *const *all, unsigned n, const unsigned *extra, unsigned *out) {
    *out = extra ? *extra : 0;
    for (unsigned i = 0; i < n; i++) *out += *all[i];
}

KERNEL swap(unsigned *a, unsigned *b) {
    const unsigned old = a[threadIdx.x];
    a[threadIdx.x] = b[threadIdx.x], b[threadIdx.x] = old;
}
