#include "common.cuh"

KERNEL(barrier_for_one_warp) {
    if (FIXED || T < 32) {
        fresh[I] = in[I];
        __syncthreads();  //! divergent
    }
    out[I] = in[I];  //! divergent
}

KERNEL(barrier_for_some_lanes) {
    if (FIXED && T % 2) return;
    if (T % 2 == 0) __syncthreads();  //! divergent
    out[I] = in[I];  //! divergent
}

KERNEL(barrier_in_each_branch) {
    if ((FIXED ? blockIdx.x : T / 32) == 0) {
        out[I] = in[I];
        __syncthreads();  //! divergent
        fresh[I] = 1;
    } else {
        __syncthreads();  //! divergent
        atomicAdd(&out[I], 1);
    }
}

KERNEL(barrier_in_an_uneven_loop) {
    int sum = 0;
#pragma unroll 1
    for (int k = FIXED ? 0 : T; k < in[99]; k += 64) {
        sum += in[k];
        __syncthreads();  //! divergent
    }
    out[I] = sum;  //! divergent
}
