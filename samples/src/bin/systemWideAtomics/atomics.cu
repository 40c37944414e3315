// Each thread applies ten system-scope atomics, one to a slot, `rounds` times. Its operands come
// from its number, counted from `first`. `mix` in main.rs does the same on the host.
extern "C" __global__ void mix(int *slots, int first, int rounds) {
    const int id = first + blockIdx.x * blockDim.x + threadIdx.x;
    unsigned *const counters = reinterpret_cast<unsigned *>(slots);
    while (rounds-- > 0) {
        atomicAdd_system(slots, 10);
        atomicExch_system(slots + 1, id);
        atomicMax_system(slots + 2, id);
        atomicMin_system(slots + 3, id);
        atomicInc_system(counters + 4, 17);
        atomicDec_system(counters + 5, 137);
        atomicCAS_system(slots + 6, id - 1, id);
        atomicAnd_system(slots + 7, 2 * id + 7);
        atomicOr_system(counters + 8, 1u << (id & 31));
        atomicXor_system(slots + 9, id);
    }
}
