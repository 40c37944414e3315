// Atomics, locks and fences. Every result is the same in any order of the threads.

KERNEL histogram_shared(const u8 *bytes, u32 *bins, u32 n) {
    __shared__ u32 local[256];
    for (u32 i = threadIdx.x; i < 256; i += blockDim.x) local[i] = 0;
    __syncthreads();
    EACH(i, n) atomicAdd(local + bytes[i], 1);
    __syncthreads();
    for (u32 i = threadIdx.x; i < 256; i += blockDim.x) atomicAdd(bins + i, local[i]);
}

// The weights are small whole numbers, so no sum rounds.
KERNEL histogram_weighted(const u32 *keys, const u32 *weights, float *narrow, double *wide, u32 n) {
    EACH(i, n) {
        atomicAdd(narrow + keys[i], float(weights[i]));
        atomicAdd(wide + keys[i], -double(weights[i]));
    }
}

KERNEL histogram_matched(const u32 *keys, u64 *bins) {
    const u32 key = keys[thread_index()], peers = __match_any_sync(ALL_LANES, key);
    if (lane() == 31 - __clz(peers)) atomicAdd(bins + key, u64(__popc(peers)));
}

KERNEL statistics(const int *x, int *out, u32 n) {
    EACH(i, n) {
        atomicMin(out, x[i]);
        atomicMax(out + 1, x[i]);
        atomicXor(out + 2, x[i]);
        atomicOr_system(out + 3, x[i] & 0x0ff00ff0);
        atomicSub(out + 4, x[i] >> 16);
        atomicInc(reinterpret_cast<u32 *>(out + 5), 76);
        atomicDec(reinterpret_cast<u32 *>(out + 6), 100);
    }
}

KERNEL float_max_by_cas(const float *x, int *top, u32 n) {
    EACH(i, n) {
        int seen = 0;
        while (__int_as_float(seen) < x[i]) {
            const int found = atomicCAS(top + i % 8, seen, __float_as_int(x[i]));
            if (found == seen) break;
            seen = found;
        }
    }
}

// A slot holds a key in its upper half and that key's count in its lower.
KERNEL hash_table(const u32 *keys, u64 *slots, u32 capacity, u32 n) {
    EACH(i, n) {
        const u64 key = keys[i] + 1;
        for (u32 at = u32(key * 2654435761u) % capacity;; at = (at + 1) % capacity) {
            const u64 found = atomicCAS(slots + at, 0, key << 32);
            if (found && found >> 32 != key) continue;
            atomicAdd(slots + at, 1);
            break;
        }
    }
}

// Lanes of one warp contend, so the holder must get to run while the others spin.
KERNEL spin_lock(const u32 *x, u32 *locks, volatile u32 *totals) {
    const u32 value = x[thread_index()], which = value % 8;
    while (atomicCAS(locks + which, 0, 1)) {}
    __threadfence();
    totals[which] = totals[which] + value;
    __threadfence();
    atomicExch(locks + which, 0);
}

// The last block to finish adds up what the others left.
KERNEL reduce_last_block(const float *x, volatile float *partial, u32 *finished, float *total,
                         u32 n) {
    __shared__ float sums[128];
    float sum = 0;
    EACH(i, n) sum += x[i];
    sums[threadIdx.x] = sum;
    for (u32 half = 64; half; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    }
    if (threadIdx.x) return;
    partial[blockIdx.x] = sums[0];
    __threadfence();
    if (atomicAdd(finished, 1) != gridDim.x - 1) return;
    __threadfence();
    sum = 0;
    for (u32 block = 0; block < gridDim.x; block++) sum += partial[block];
    *total = sum;
}

// One block, with a queue for each level. A depth of 0 means not reached.
KERNEL bfs(const u32 *starts, const u32 *targets, u32 *depths) {
    __shared__ u32 queue[1024], tail;
    if (threadIdx.x == 0) queue[0] = 0, tail = 1, depths[0] = 1;
    for (u32 head = 0, depth = 2;; depth++) {
        __syncthreads();
        const u32 end = tail;
        if (__syncthreads_and(head == end)) return;
        for (u32 i = head + threadIdx.x; i < end; i += blockDim.x)
            for (u32 edge = starts[queue[i]]; edge < starts[queue[i] + 1]; edge++)
                if (!atomicCAS(depths + targets[edge], 0, depth))
                    queue[atomicAdd_block(&tail, 1)] = targets[edge];
        head = end;
    }
}

// Warp 0 fills a buffer and warp 1 drains it, through barriers 1 (full) and 2 (empty).
KERNEL named_barriers(const u32 *in, u32 *out, int rounds) {
    __shared__ u32 buffer[32];
    if (threadIdx.x >= 64) return;
    u32 digest = 0;
    for (int round = 0; round < rounds; round++) {
        if (threadIdx.x < 32) {
            if (round) asm volatile("bar.sync 2, 64;" ::: "memory");
            buffer[lane()] = in[(blockIdx.x * rounds + round) * 32 + lane()];
            asm volatile("bar.arrive 1, 64;" ::: "memory");
        } else {
            asm volatile("bar.sync 1, 64;" ::: "memory");
            digest = digest * 31 + buffer[31 - lane()];
            if (round + 1 < rounds) asm volatile("bar.sync 2, 64;" ::: "memory");
        }
    }
    if (threadIdx.x >= 32) out[blockIdx.x * 32 + lane()] = digest;
}

// The two sides of a branch meet at different __syncwarp calls.
KERNEL divergent_exchange(u32 *x) {
    __shared__ u32 posted[128];
    u32 value = x[thread_index()];
    if (value & 1) {
        for (u32 turns = value % 16; turns; turns--) value = value * 5 + 1;
        posted[threadIdx.x] = value;
        __syncwarp();
        value ^= posted[threadIdx.x ^ 1];
    } else {
        posted[threadIdx.x] = ~value;
        __syncwarp();
        value += posted[threadIdx.x ^ 17];
    }
    x[thread_index()] = value;
}
