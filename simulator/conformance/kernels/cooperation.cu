// Cooperative groups and libcu++.

#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>

#pragma nv_diag_suppress static_var_with_dynamic_init

namespace cg = cooperative_groups;
using BlockBarrier = cuda::barrier<cuda::thread_scope_block>;

KERNEL tile_reduce(const u32 *x, u32 *out) {
    const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    const auto eight = cg::tiled_partition<8>(warp);
    const u32 value = x[thread_index()];
    out += thread_index() * 4;
    out[0] = cg::reduce(warp, value, cg::plus<u32>());
    out[1] = cg::reduce(eight, int(value), cg::greater<int>());
    out[2] = cg::inclusive_scan(eight, value);
    out[3] = eight.ballot(value & 1) | eight.any(value % 16 == 0) << 8 | eight.shfl(value, 3) << 9;
}

// The library joins these warps with atomics and fences, which racecheck takes for a race.
KERNEL tile_of_warps(const u64 *x, u64 *out) {
    const auto tile = cg::tiled_partition<128>(cg::this_thread_block());
    out[thread_index()] = cg::reduce(tile, x[thread_index()], cg::plus<u64>());
}

KERNEL labeled_groups(const u32 *x, u32 *out) {
    const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    const u32 value = x[thread_index()];
    const auto group = cg::labeled_partition(warp, value % 5);
    out[thread_index()] = cg::exclusive_scan(group, value) + group.shfl(value, group.size() - 1);
}

// Which lanes run together is free, but each gets a ticket of its own.
KERNEL coalesced_tickets(const u32 *x, u32 *next, u32 *tickets) {
    if (x[thread_index()] % 3) return;
    const auto group = cg::coalesced_threads();
    u32 base = 0;
    if (group.thread_rank() == 0) base = atomicAdd(next, group.size());
    tickets[thread_index()] = group.shfl(base, 0) + group.thread_rank();
}

KERNEL grid_life(u32 *cells, u32 *spare, int steps) {
    const auto grid = cg::this_grid();
    const u32 i = grid.thread_rank(), n = grid.size();
    for (int step = 0; step < steps; step++, exchange(cells, spare)) {
        u32 neighbours = 0;
        for (u32 y = 0; y < 3; y++)
            for (u32 x = 0; x < 3; x++)
                neighbours += cells[(i / 32 + y + n / 32 - 1) * 32 % n + (i + x + 31) % 32];
        spare[i] = neighbours == 3 || (neighbours == 4 && cells[i]);
        grid.sync();
    }
}

KERNEL atomic_refs(const u32 *x, u32 *narrow, u64 *wide, u8 *bytes) {
    constexpr auto device = cuda::thread_scope_device;
    const u32 value = x[thread_index()];
    cuda::atomic_ref<u32, device>(narrow[0]).fetch_add(value, cuda::memory_order_relaxed);
    cuda::atomic_ref<u32>(narrow[1]).fetch_max(value);
    cuda::atomic_ref<u32, device>(narrow[2]).fetch_xor(value, cuda::memory_order_acq_rel);
    cuda::atomic_ref<u8, device>(bytes[value % 16]).fetch_add(value >> 8);
    const cuda::atomic_ref<u64, device> product(wide[value % 32]);
    u64 seen = product.load(cuda::memory_order_acquire);
    while (!product.compare_exchange_weak(seen, seen * (value | 1))) {}
}

// The baton goes from the last thread to the first, against the usual order of running.
KERNEL release_acquire(const u32 *x, u32 *turns, u32 *chain) {
    const cuda::atomic_ref<u32, cuda::thread_scope_block> turn(turns[blockIdx.x]);
    const u32 mine = blockDim.x - 1 - threadIdx.x, i = thread_index();
    while (turn.load(cuda::memory_order_acquire) != mine) {}
    chain[i] = (mine ? chain[i + 1] * 33 : 0) + x[i];
    turn.store(mine + 1, cuda::memory_order_release);
}

KERNEL barrier_phases(u32 *x, int rounds) {
    __shared__ BlockBarrier barrier;
    __shared__ u32 ring[2][96];
    if (threadIdx.x == 0) init(&barrier, blockDim.x);
    __syncthreads();
    u32 value = x[thread_index()];
    for (int round = 0; round < rounds; round++) {
        ring[round & 1][threadIdx.x] = value;
        auto token = barrier.arrive();
        value *= 2654435761u;
        barrier.wait(cuda::std::move(token));
        value += ring[round & 1][(threadIdx.x + 37) % 96];
    }
    x[thread_index()] = value;
}

KERNEL copy_async_group(const u32 *in, u32 *out) {
    __shared__ alignas(16) u32 staged[512];
    const auto block = cg::this_thread_block();
    cg::memcpy_async(block, staged, in + blockIdx.x * 512, sizeof staged);
    cg::wait(block);
    out[thread_index()] = staged[511 - threadIdx.x] - staged[threadIdx.x * 3];
}

// An alignment of 16 would let libcu++ choose a bulk copy.
KERNEL copy_async_barrier(const u32 *in, u32 *out) {
    __shared__ BlockBarrier barrier;
    __shared__ u32 staged[128];
    if (threadIdx.x == 0) init(&barrier, blockDim.x);
    __syncthreads();
    cuda::memcpy_async(staged + threadIdx.x, in + thread_index(), cuda::aligned_size_t<4>(4),
                       barrier);
    barrier.arrive_and_wait();
    out[thread_index()] = staged[127 - threadIdx.x];
}

KERNEL copy_async_pipeline(const uint4 *in, u32 *out, int rounds) {
    __shared__ uint4 stages[2][64];
    auto pipeline = cuda::make_pipeline();
    u32 digest = 0;
    for (int round = 0, fetched = 0; round < rounds; round++) {
        for (; fetched < rounds && fetched < round + 2; fetched++) {
            pipeline.producer_acquire();
            cuda::memcpy_async(&stages[fetched & 1][threadIdx.x],
                               in + fetched * thread_count() + thread_index(),
                               cuda::aligned_size_t<16>(16), pipeline);
            pipeline.producer_commit();
        }
        pipeline.consumer_wait();
        const uint4 piece = stages[round & 1][threadIdx.x];
        digest = digest * 31 + (piece.x ^ piece.y) + (piece.z & piece.w);
        pipeline.consumer_release();
    }
    out[thread_index()] = digest;
}
