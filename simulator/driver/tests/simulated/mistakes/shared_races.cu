#include "common.cuh"

KERNEL(reverse) {
    __shared__ int s[64];
    s[T] = in[I];  //! race on shared
    FIX(__syncthreads());
    out[I] = s[63 - T];  //! race on shared
}

KERNEL(reused_tile) {
    __shared__ int s[64];
    int sum = 0;
    for (int round = 0; round < in[1]; round++) {
        s[T] = in[64 * round + T];  //! race on shared
        __syncthreads();
        sum += s[63 - T];  //! race on shared
        FIX(__syncthreads());
    }
    out[I] = sum;
}

KERNEL(volatile_warp_sum) {
    __shared__ volatile int s[64];
    s[T] = in[I];
    __syncthreads();
    for (int step = 16; step > 0; step /= 2) {
        if (T < step) s[T] += s[T + step];  //! race on shared
        FIX(__syncwarp());
    }
    if (T == 0) out[I] = s[0];
}

KERNEL(warp_sync_for_a_block) {
    __shared__ int s[64];
    s[T] = in[I];  //! race on shared
    if (FIXED) __syncthreads(); else __syncwarp();
    out[I] = s[T ^ 32];  //! race on shared
}

KERNEL(half_warp_sync) {
    __shared__ int s[64];
    s[T] = in[I];  //! race on shared
    __syncwarp(FIXED ? ~0u : 0xffffu << (T & 16));
    out[I] = s[T ^ 16];  //! race on shared
}

KERNEL(scan_in_place) {
    __shared__ int s[65];
    s[T + 1] = s[0] = 1;
    __syncthreads();
    int left = s[T];  //! race on shared
    FIX(__syncthreads());
    s[T + 1] = left + in[I];  //! race on shared
    __syncthreads();
    out[I] = s[64 - T];
}

KERNEL(plain_histogram) {
    __shared__ int bins[64];
    bins[T] = 0;
    __syncthreads();
    if (FIXED) atomicAdd(&bins[in[I] % 4], T); else bins[in[I] % 4] += T;  //! race on shared
    __syncthreads();
    out[I] = bins[T];
}

KERNEL(count_before_it_is_cleared) {
    __shared__ int count;
    if (T == 0) count = 0;  //! race on shared
    FIX(__syncthreads());
    atomicAdd(&count, in[I]);  //! race on shared
    __syncthreads();
    out[I] = count;
}

KERNEL(count_read_too_soon) {
    __shared__ int count;
    count = 0;
    __syncthreads();
    out[I] = atomicAdd(&count, in[I]);  //! race on shared
    FIX(__syncthreads());
    fresh[I] = count;  //! race on shared
}

KERNEL(different_values) {
    __shared__ int any;
    any = FIXED ? in[0] : in[I];  //! race on shared
    __syncthreads();
    out[I] = any;
}

KERNEL(bytes_of_one_word) {
    __shared__ unsigned char s[64];
    s[FIXED ? T : T & ~1] = in[I];  //! race on shared
    __syncthreads();
    out[I] = s[T & ~1];
}

KERNEL(arrives_too_soon) {
    __shared__ int s[32];
    if (T < 32) {
        if (!FIXED) asm volatile("bar.arrive 1, 64;" ::: "memory");
        s[T] = in[I];  //! race on shared
        FIX(asm volatile("bar.arrive 1, 64;" ::: "memory"));
    } else {
        asm volatile("bar.sync 1, 64;" ::: "memory");
        out[I] = s[T - 32];  //! race on shared
    }
}

KERNEL(mbarrier_not_waited_for) {
    __shared__ int s[64];
    __shared__ long long barrier;
    if (T == 0) asm volatile("mbarrier.init.shared.b64 [%0], 64;" :: "r"(SHARED(&barrier)) : "memory");
    __syncthreads();
    s[T] = in[I];  //! race on shared
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" :: "r"(SHARED(&barrier)) : "memory");
    FIX(asm volatile("{ .reg .pred p; again: mbarrier.test_wait.parity.shared.b64 p, [%0], 0; @!p bra again; }"
                     :: "r"(SHARED(&barrier)) : "memory"));
    out[I] = s[63 - T];  //! race on shared
}

KERNEL(copy_of_another_thread) {
    __shared__ int s[64];
    unsigned to = SHARED(s + T);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" :: "r"(to), "l"(in + I));  //! race on shared
    asm volatile("cp.async.wait_all;" ::: "memory");
    FIX(__syncthreads());
    out[I] = s[63 - T];  //! race on shared
}
