// Compiled plain and checked, and plain with each macro that hides a kernel's effects.
#define KERNEL extern "C" __global__ void

// With `*extra` set, one more thread overruns `to`, and the others still give the right values.
KERNEL derive(const unsigned *from, unsigned from_len, unsigned *to, unsigned to_len, unsigned salt,
              unsigned mask, const unsigned *extra) {
    const unsigned i = threadIdx.x;
    if (i < to_len + *extra) to[i] = (from[i % from_len] * 3 + salt) & mask;
}

KERNEL mix(const unsigned *from, unsigned from_len, unsigned *to, unsigned to_len, unsigned salt,
           unsigned mask, const unsigned *extra) {
    const unsigned i = threadIdx.x;
    if (i < to_len + *extra) to[i] = (to[i] * 5 + from[i % from_len] * 3 + salt) & mask;
}

#ifndef CHECKED
// The host inverts an address to hide it, as the library orders a launch that seems to have one.
static __device__ unsigned *pointer(unsigned long long address) {
    return reinterpret_cast<unsigned *>(address >> 63 ? ~address : address);
}

static __device__ void entangle(unsigned *x, unsigned *hidden) {
    const unsigned old = hidden[threadIdx.x];
    hidden[threadIdx.x] = old * 7 + x[threadIdx.x];
    x[threadIdx.x] += old;
}

#ifdef VARIABLE
__device__ unsigned variable[64];
#endif

KERNEL exchange(unsigned *x, unsigned long long address) {
    entangle(x, pointer(address));
#ifdef VARIABLE
    entangle(x, variable);
#endif
#ifdef PRINTING
    if (address == 0) printf("no address\n");
#endif
}

KERNEL peek(unsigned *x, unsigned long long address) {
    x[threadIdx.x] += pointer(address)[threadIdx.x];
}

// Counts a loop's round. Once the fuel is spent it traps, which ends a loop however wrong it is.
KERNEL tick(unsigned *flag, const unsigned *witness, unsigned long long fuel) {
    if (atomicSub(reinterpret_cast<int *>(pointer(fuel)), 1) <= 0) __trap();
    *flag -= 1;
}
#endif
