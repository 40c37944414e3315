// GPT-2's kernels, for one token of each sequence of a batch. blockIdx.x is the sequence, and WIDTH
// is the model's width. They have no bounds checks of their own, as cuda-rs adds those.
#define KERNEL extern "C" __global__ void

constexpr int HEAD = 64;
constexpr int WARPS = 32;
constexpr unsigned NO_TOKEN = ~0u;

// Combines the values of all the warp's threads, and gives each the result.
template <class T, class Combine> __device__ T over_warp(T value, Combine combine) {
    for (int step = 16; step > 0; step /= 2) {
        value = combine(value, __shfl_xor_sync(~0u, value, step));
    }
    return value;
}

// The same for a block, where 0 must be neutral. Each lambda has a type of its own, so each use
// gets its own `of_warp`.
template <class T, class Combine> __device__ T over_block(T value, Combine combine) {
    __shared__ T of_warp[WARPS];
    const unsigned lane = threadIdx.x % 32;
    value = over_warp(value, combine);
    if (lane == 0) of_warp[threadIdx.x / 32] = value;
    __syncthreads();
    return over_warp(lane < blockDim.x / 32 ? of_warp[lane] : T(0), combine);
}

// WIDTH threads. `tokens` has a row of `capacity` for each sequence.
KERNEL embed(const unsigned *tokens, const unsigned *positions, unsigned capacity,
             const float *of_token, const float *of_position, float *x) {
    const unsigned i = threadIdx.x;
    const unsigned position = positions[blockIdx.x];
    const size_t token = tokens[blockIdx.x * capacity + position];
    x[blockIdx.x * WIDTH + i] = of_token[token * WIDTH + i] + of_position[position * WIDTH + i];
}

// WIDTH threads.
KERNEL layer_norm(const float *x, const float *weight, const float *bias, float *y) {
    const unsigned i = blockIdx.x * WIDTH + threadIdx.x;
    const float value = x[i];
    const float scale = weight[threadIdx.x];
    const float shift = bias[threadIdx.x];
    const float sum = over_block(value, [](float a, float b) { return a + b; });
    const float centred = value - sum / WIDTH;
    const float squares = over_block(centred * centred, [](float a, float b) { return a + b; });
    y[i] = centred * rsqrtf(squares / WIDTH + 1e-5f) * scale + shift;
}

// WARPS warps for each head, which is blockIdx.y. A lane has two of the head's columns. The cache
// has a row of keys and then values for each position of each sequence.
KERNEL attend(const float *qkv, const unsigned *positions, unsigned capacity, float *cache,
              float *y) {
    const unsigned warp = threadIdx.x / 32;
    const unsigned lane = threadIdx.x % 32;
    const unsigned position = positions[blockIdx.x];
    const unsigned column = blockIdx.y * HEAD + 2 * lane;
    const auto newest = [&](int part) {
        return *(const float2 *)&qkv[(blockIdx.x * 3 + part) * WIDTH + column];
    };
    const auto cached = [&](unsigned at, int part) -> float2 & {
        const size_t row = size_t(blockIdx.x) * capacity + at;
        return *(float2 *)&cache[(row * 2 + part) * WIDTH + column];
    };
    const auto add = [](float a, float b) { return a + b; };
    const float2 query = newest(0);
    // The thread that stores the newest key and value is the one that reads them below.
    if (warp == position % WARPS) {
        cached(position, 0) = newest(1);
        cached(position, 1) = newest(2);
    }

    // Each warp takes a softmax of its share of the positions, relative to its highest score.
    float highest = -1e30f;
    float total = 0;
    float2 sum = {0, 0};
    for (unsigned at = warp; at <= position; at += WARPS) {
        const float2 key = cached(at, 0);
        const float2 value = cached(at, 1);
        const float score = over_warp(query.x * key.x + query.y * key.y, add) / sqrtf(HEAD);
        const float kept = expf(fminf(highest - score, 0));
        const float weight = expf(fminf(score - highest, 0));
        highest = fmaxf(highest, score);
        total = total * kept + weight;
        sum = {sum.x * kept + weight * value.x, sum.y * kept + weight * value.y};
    }

    __shared__ float highests[WARPS], totals[WARPS], sums[HEAD][WARPS + 1];
    if (lane == 0) {
        highests[warp] = highest;
        totals[warp] = total;
    }
    sums[2 * lane][warp] = sum.x;
    sums[2 * lane + 1][warp] = sum.y;
    __syncthreads();

    // Now a warp has two of the columns, and a lane has one of the shares.
    const float overall = over_warp(highests[lane], [](float a, float b) { return fmaxf(a, b); });
    const float weight = expf(highests[lane] - overall);
    const float share = weight / over_warp(weight * totals[lane], add);
    for (unsigned i = warp; i < HEAD; i += WARPS) {
        const float result = over_warp(share * sums[i][lane], add);
        if (lane == 0) y[blockIdx.x * WIDTH + blockIdx.y * HEAD + i] = result;
    }
}

// A logit and its token, which are ordered by the logit, and then with the first token highest.
using Candidate = unsigned long long;

// A thread for each token, in as many blocks as that takes along y. Each block gives its best.
KERNEL nominate(const float *logits, unsigned vocabulary, Candidate *candidates) {
    const unsigned token = blockIdx.y * blockDim.x + threadIdx.x;
    Candidate own = 0;
    if (token < vocabulary) {
        const int bits = __float_as_int(logits[size_t(blockIdx.x) * vocabulary + token]);
        const unsigned ordered = bits < 0 ? ~bits : bits | 0x80000000;
        own = Candidate(ordered) << 32 | ~token;
    }
    const Candidate best = over_block(own, [](Candidate a, Candidate b) { return max(a, b); });
    if (threadIdx.x == 0) candidates[blockIdx.x * gridDim.y + blockIdx.y] = best;
}

// One warp. It moves a sequence on to the next token of its prompt, or else to its best candidate.
KERNEL advance(const Candidate *candidates, unsigned count, unsigned end_token, unsigned capacity,
               unsigned *tokens, unsigned *positions, unsigned *steps_left, unsigned *newest,
               unsigned *running) {
    const unsigned sequence = blockIdx.x;
    Candidate best = 0;
    for (unsigned i = threadIdx.x; i < count; i += 32) {
        best = max(best, candidates[sequence * count + i]);
    }
    best = over_warp(best, [](Candidate a, Candidate b) { return max(a, b); });
    if (threadIdx.x != 0) return;

    if (steps_left[sequence] == 0) {
        newest[sequence] = NO_TOKEN;
        return;
    }
    unsigned &next = tokens[sequence * capacity + ++positions[sequence]];
    steps_left[sequence] -= 1;
    if (next == NO_TOKEN) {
        next = ~unsigned(best);
        if (next == end_token) steps_left[sequence] = 0;
    }
    newest[sequence] = next;
    if (steps_left[sequence] == 0) atomicSub(running, 1);
}

// A block for each row of `from`.
KERNEL transpose(const float *from, unsigned columns, float *to) {
    for (size_t column = threadIdx.x; column < columns; column += blockDim.x) {
        to[column * gridDim.x + blockIdx.x] = from[size_t(blockIdx.x) * columns + column];
    }
}
