#define KERNEL extern "C" __global__ void

KERNEL ranks(unsigned *out) { asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(out[blockIdx.x])); }

KERNEL multiprocessors(unsigned *out) { asm("mov.u32 %0, %%smid;" : "=r"(out[blockIdx.x])); }

static __device__ unsigned long long now() {
    unsigned long long nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
}

// Lets the next kernel start, and 5 ms later notes the time.
KERNEL leader(unsigned long long *times) {
    asm volatile("griddepcontrol.launch_dependents;");
    for (const auto start = now(); now() - start < 5000000;) {}
    times[0] = now();
}

// Notes when it started, and what the leader wrote.
KERNEL follower(unsigned long long *times) {
    const auto start = now();
    asm volatile("griddepcontrol.wait;" ::: "memory");
    times[1] = start, times[2] = times[0];
}

struct alignas(64) Map { unsigned long long opaque[16]; };

// Copies the tile of 4 x 2 x 2 words at (x, 0, 1) to (0, 0, 0).
KERNEL move(int x, const __grid_constant__ Map from, const __grid_constant__ Map to) {
    __shared__ alignas(128) unsigned words[16];
    __shared__ unsigned long long arrived;
    const unsigned tile = __cvta_generic_to_shared(words), barrier = __cvta_generic_to_shared(&arrived);
    asm volatile(R"({
        .reg .pred done;
        mbarrier.init.shared.b64 [%0], 1;
        fence.proxy.async;
        mbarrier.arrive.expect_tx.shared.b64 _, [%0], 64;
        cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%2, {%4, 0, 1}], [%0];
        AGAIN: mbarrier.try_wait.parity.shared.b64 done, [%0], 0;
        @!done bra AGAIN;
        cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%3, {0, 0, 0}], [%1];
        cp.async.bulk.commit_group;
        cp.async.bulk.wait_group 0;
    })" ::"r"(barrier), "r"(tile), "l"(&from), "l"(&to), "r"(x) : "memory");
}
