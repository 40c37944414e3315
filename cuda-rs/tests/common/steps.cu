// Small kernels for the tests of graphs. The module has no variable, so their uses show all they do.
#define KERNEL extern "C" __global__ void

// Waits for so many microseconds first, so that work which does not follow it runs before it.
KERNEL next(const unsigned *from, unsigned *to, unsigned microseconds) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < microseconds * 1000ull);
    to[threadIdx.x] = 3 * from[threadIdx.x] + 1;
}

KERNEL add(unsigned *x, unsigned value) { x[threadIdx.x] += value; }

KERNEL count_down(unsigned *left) { *left -= 1; }

KERNEL gather(const unsigned *table, const unsigned *index, unsigned *to) { *to = table[*index]; }
