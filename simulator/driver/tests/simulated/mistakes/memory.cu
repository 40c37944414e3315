#include "common.cuh"

KERNEL(sum_into_a_new_buffer) {
    FIX(fresh[I] = 0);
    fresh[I] += in[I];  //! unwritten global
}

KERNEL(atomic_on_a_new_buffer) {
    atomicAdd(FIXED ? out : fresh, in[I]);  //! unwritten global
}

KERNEL(half_filled_buffer) {
    if (FIXED || T < 32) fresh[I] = in[I];
    __syncthreads();
    out[I] = fresh[I ^ 63];  //! unwritten global
}

KERNEL(tile_without_its_edge) {
    __shared__ int s[64];
    if (T < 60) s[T] = in[I]; else FIX(s[T] = 0);
    __syncthreads();
    out[I] = s[63 - T];  //! unwritten shared
}

KERNEL(bins_never_cleared) {
    __shared__ int bins[64];
    FIX(bins[T] = 0; __syncthreads());
    atomicAdd(&bins[in[I] % 64], 1);  //! unwritten shared
    __syncthreads();
    out[I] = bins[T];
}

KERNEL(partly_filled_array) {
    int own[16];
    for (int k = 0; k < in[FIXED ? 15 : 7]; k++) own[k] = in[k + T];
    out[I] = own[in[I] % 16];  //! unwritten local
}

KERNEL(past_the_end_of_an_array) {
    __shared__ int first[64], second[64];
    first[T] = second[T] = in[I];
    __syncthreads();
    int next = first[FIXED ? (T + 1) % 64 : T + 1];  //! overrun
    out[I] = next + second[63 - T];
}

KERNEL(before_the_start_of_an_array) {
    __shared__ int first[64], second[64];
    first[T] = second[T] = 0;
    __syncthreads();
    second[T - (FIXED ? 0 : in[0])] = in[I];  //! overrun
    __syncthreads();
    out[I] = first[63 - T] + second[63 - T];
}

KERNEL(into_dynamic_memory) {
    __shared__ int fixed[32];
    extern __shared__ int rest[];
    rest[T] = in[I];
    __syncthreads();
    if (!FIXED || T < 32) fixed[T] = in[I];  //! overrun
    __syncthreads();
    out[I] = rest[63 - T] + fixed[T % 32];
}

// The compiler reads the three words with one load of four.
KERNEL(three_words) {
    __shared__ __align__(16) int s[7];
    __shared__ int other[64];
    other[T] = T;
    if (T < (FIXED ? 7 : 6)) s[T] = in[I];
    __syncthreads();
    out[I] = s[4] * s[5] + s[6] + other[63 - T];  //! unwritten shared
}
