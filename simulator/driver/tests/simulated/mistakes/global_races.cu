#include "common.cuh"

KERNEL(total_of_blocks) {
    if (T > 0) return;
    if (FIXED) atomicAdd(out, in[I]); else *out += in[I];  //! race on global
}

KERNEL(index_without_the_block) {
    out[FIXED ? I : T] = in[I];  //! race on global
}

KERNEL(stencil_in_place) {
    int right = out[I + 1];  //! race on global
    (FIXED ? fresh : out)[I] = right + in[I];  //! race on global
}

KERNEL(exchange_in_a_block) {
    out[I] = in[I];  //! race on global
    FIX(__syncthreads());
    fresh[I] = out[I ^ 63];  //! race on global
}

KERNEL(block_sync_for_a_grid) {
    out[I] = in[I];  //! race on global
    __syncthreads();
    fresh[I] = out[I ^ (FIXED ? 63 : 64)];  //! race on global
}

KERNEL(cleared_by_the_first_thread) {
    if (!FIXED && I == 0) *out = 0;  //! race on global
    atomicAdd(out, in[I]);  //! race on global
}

KERNEL(last_block_without_a_fence) {
    __shared__ bool is_last;
    out[1 + I] = in[I];  //! race on global
    FIX(__threadfence());
    __syncthreads();
    if (T == 0) is_last = atomicAdd(out, 1) == 1;
    __syncthreads();
    if (is_last) fresh[T] = out[1 + (I ^ 64)];  //! race on global
    if (is_last && T == 0) *out = 0;
}

KERNEL(flag_with_a_fence_for_the_block) {
    volatile int *flag = out;
    if (I == 0) {
        out[1] = in[0];  //! race on global
        if (FIXED) __threadfence(); else __threadfence_block();
        *flag = 1;
    } else if (I == 64) {
        while (*flag == 0) {}
        __threadfence();
        fresh[0] = out[1];  //! race on global
    }
}

KERNEL(lock_without_a_fence) {
    if (T % 32) return;
    while (atomicCAS(out, 0, 1) != 0) {}
    FIX(__threadfence());
    out[1] += in[I];  //! race on global
    FIX(__threadfence());
    atomicExch(out, 0);
}

KERNEL(maximum_without_a_swap) {
    int old = *out, seen;
    if (!FIXED && old < in[I]) *out = in[I];  //! race on global
    FIX(do old = atomicCAS(out, seen = old, max(old, in[I])); while (old != seen));
}

__device__ int last_index;

KERNEL(variable_of_the_module) {
    last_index = FIXED ? in[0] : in[I];  //! race on global
}
