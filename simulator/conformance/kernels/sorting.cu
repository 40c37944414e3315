// Scans, sorts, searches and compaction.

// The sum over this thread and those before it in the block.
static __device__ u32 block_scan(u32 x) {
    __shared__ u32 totals[32];
    for (int step = 1; step < 32; step *= 2) {
        const u32 before = __shfl_up_sync(ALL_LANES, x, step);
        if (lane() >= step) x += before;
    }
    if (lane() == 31) totals[threadIdx.x / 32] = x;
    __syncthreads();
    for (u32 warp = 0; warp < threadIdx.x / 32; warp++) x += totals[warp];
    __syncthreads();
    return x;
}

KERNEL scan_shuffle(u32 *x) { x[thread_index()] = block_scan(x[thread_index()]); }

KERNEL scan_tree(float *x) {
    extern __shared__ float tree[];
    const u32 n = blockDim.x * 2, t = threadIdx.x;
    x += blockIdx.x * n;
    for (u32 i = t; i < n; i += blockDim.x) tree[i] = x[i];
    for (u32 span = 1; span < n; span *= 2) {
        __syncthreads();
        if (const u32 i = (t + 1) * span * 2 - 1; i < n) tree[i] += tree[i - span];
    }
    for (u32 span = n / 4; span; span /= 2) {
        __syncthreads();
        if (const u32 i = (t + 1) * span * 2 - 1; i + span < n) tree[i + span] += tree[i];
    }
    __syncthreads();
    for (u32 i = t; i < n; i += blockDim.x) x[i] = tree[i];
}

// One pass over many blocks. A block waits only for one that took an earlier ticket, and so runs.
KERNEL scan_chained(const u32 *in, u32 *out, u32 *tickets, u64 *prefixes) {
    __shared__ u32 ticket, before;
    if (threadIdx.x == 0) ticket = atomicAdd(tickets, 1);
    __syncthreads();
    const u32 i = ticket * blockDim.x + threadIdx.x, sum = block_scan(in[i]);
    if (threadIdx.x == blockDim.x - 1) {
        u64 seen = 0;
        while (ticket && !(seen = atomicOr(prefixes + ticket - 1, 0))) __nanosleep(20);
        before = seen;
        atomicExch(prefixes + ticket, 1ull << 32 | u32(seen + sum));
    }
    __syncthreads();
    out[i] = before + sum;
}

KERNEL sort_bitonic(float *keys) {
    __shared__ float x[256];
    const u32 t = threadIdx.x;
    x[t] = keys[thread_index()];
    for (u32 run = 2; run <= 256; run *= 2)
        for (u32 gap = run / 2; gap; gap /= 2) {
            __syncthreads();
            if ((t ^ gap) > t && (x[t] > x[t ^ gap]) == !(t & run)) exchange(x[t], x[t ^ gap]);
        }
    __syncthreads();
    keys[thread_index()] = x[t];
}

KERNEL sort_warp(i64 *keys) {
    i64 x = keys[thread_index()];
    for (u32 run = 2; run <= 32; run *= 2)
        for (u32 gap = run / 2; gap; gap /= 2) {
            const i64 other = __shfl_xor_sync(ALL_LANES, x, gap);
            x = !(lane() & gap) == !(lane() & run) ? min(x, other) : max(x, other);
        }
    keys[thread_index()] = x;
}

KERNEL sort_radix(u32 *keys, u16 *origins) {
    __shared__ u32 moved[256];
    __shared__ u16 came_from[256];
    u32 key = keys[thread_index()];
    u16 origin = threadIdx.x;
    for (int bit = 0; bit < 16; bit++) {
        const bool set = key >> bit & 1;
        const u32 clear = __syncthreads_count(!set), ones = block_scan(set);
        const u32 to = set ? clear + ones - 1 : threadIdx.x - ones;
        moved[to] = key;
        came_from[to] = origin;
        __syncthreads();
        key = moved[threadIdx.x];
        origin = came_from[threadIdx.x];
    }
    keys[thread_index()] = key;
    origins[thread_index()] = origin;
}

KERNEL sort_merge(int *keys) {
    __shared__ int buffers[2][512];
    int *from = buffers[0], *to = buffers[1];
    const u32 t = threadIdx.x;
    from[t] = keys[thread_index()];
    for (u32 run = 1; run < 512; run *= 2, exchange(from, to)) {
        __syncthreads();
        const int key = from[t], *other = from + ((t ^ run) & ~(run - 1));
        u32 low = 0, high = run;
        while (low < high) {
            const u32 middle = (low + high) / 2;
            if (t & run ? other[middle] <= key : other[middle] < key) low = middle + 1;
            else high = middle;
        }
        to[(t & ~(2 * run - 1)) + t % run + low] = key;
    }
    __syncthreads();
    keys[thread_index()] = from[t];
}

KERNEL sort_odd_even(u16 *keys) {
    keys += blockIdx.x * blockDim.x * 2;
    for (bool moved = true; moved;) {
        moved = false;
        for (u32 i = threadIdx.x * 2; i < threadIdx.x * 2 + 2; i++) {
            const bool wrong = i + 1 < blockDim.x * 2 && keys[i] > keys[i + 1];
            if (wrong) exchange(keys[i], keys[i + 1]);
            moved |= __syncthreads_or(wrong);
        }
    }
}

KERNEL compact_ballot(const u32 *in, u32 *kept, u32 *count, u32 n) {
    const u32 i = thread_index();
    const u32 present = __ballot_sync(ALL_LANES, i < n);
    if (i >= n) return;
    const u32 wanted = __ballot_sync(present, in[i] % 3 == 0);
    if (in[i] % 3) return;
    const int leader = __ffs(wanted) - 1;
    u32 base = 0;
    if (lane() == leader) base = atomicAdd(count, __popc(wanted));
    kept[__shfl_sync(wanted, base, leader) + __popc(wanted & ((1u << lane()) - 1))] = in[i];
}

KERNEL argmax(const float *x, u32 *best, u32 n) {
    float top = x[blockIdx.x * n + lane()];
    u32 at = lane();
    for (u32 i = lane() + 32; i < n; i += 32)
        if (x[blockIdx.x * n + i] > top) top = x[blockIdx.x * n + i], at = i;
    for (int step = 16; step; step /= 2) {
        const float other = __shfl_down_sync(ALL_LANES, top, step);
        const u32 other_at = __shfl_down_sync(ALL_LANES, at, step);
        if (other > top || (other == top && other_at < at)) top = other, at = other_at;
    }
    if (lane() == 0) best[blockIdx.x] = at;
}

// A wavefront over the anti-diagonals of the table, for two strings of 64 letters.
KERNEL edit_distance(const u32 *a, const u32 *b, short *last_row) {
    __shared__ short table[65][65];
    const int i = threadIdx.x + 1, base = blockIdx.x * 64 - 1;
    table[i][0] = table[0][i] = i;
    if (i == 1) table[0][0] = 0;
    for (int diagonal = 2; diagonal <= 128; diagonal++) {
        __syncthreads();
        if (const int j = diagonal - i; j >= 1 && j <= 64)
            table[i][j] = min(min(table[i - 1][j], table[i][j - 1]) + 1,
                              table[i - 1][j - 1] + (a[base + i] != b[base + j]));
    }
    __syncthreads();
    last_row[base + i] = table[64][i];
}
