// GPT-2's kernels, for one token. WIDTH is the model's width, and each head has 64 of that.
#define KERNEL extern "C" __global__ void

constexpr int HEAD = 64;
constexpr int MAX_POSITIONS = 1024;

// Combines the values of all the block's threads, and gives each the result.
template <class T, class Combine> __device__ T over_block(T value, Combine combine) {
    __shared__ T of_warp[32];
    for (int step = 16; step; step /= 2) value = combine(value, __shfl_xor_sync(~0u, value, step));
    __syncthreads();
    of_warp[threadIdx.x / 32] = value;
    __syncthreads();
    value = of_warp[0];
    for (int warp = 1; warp < blockDim.x / 32; warp++) value = combine(value, of_warp[warp]);
    return value;
}

__device__ float sum(float value) { return over_block(value, [](float a, float b) { return a + b; }); }

// One block of WIDTH threads.
KERNEL embed(const unsigned *token, const unsigned *position, const float *of_token,
             const float *of_position, float *x) {
    const int i = threadIdx.x;
    x[i] = of_token[*token * WIDTH + i] + of_position[*position * WIDTH + i];
}

// One block of WIDTH threads.
KERNEL layer_norm(const float *x, const float *weight, const float *bias, float *y) {
    const int i = threadIdx.x;
    const float value = x[i], scale = weight[i], shift = bias[i];
    const float centred = value - sum(value) / WIDTH;
    y[i] = centred * rsqrtf(sum(centred * centred) / WIDTH + 1e-5f) * scale + shift;
}

// A block of MAX_POSITIONS threads for each head. It adds this token's key and value to the cache,
// which has a row of keys and then values for each position.
KERNEL attend(const float *qkv, const unsigned *position, float *cache, float *y) {
    constexpr int GROUPS = MAX_POSITIONS / HEAD;
    __shared__ float weights[MAX_POSITIONS], partial[GROUPS][HEAD];
    const int count = *position + 1, i = threadIdx.x, head = blockIdx.x * HEAD;
    const auto key = [&](int at) { return cache + 2 * WIDTH * at + head; };
    if (i < 2 * HEAD) {
        const int column = i / HEAD * WIDTH + i % HEAD;
        key(count - 1)[column] = qkv[WIDTH + head + column];
    }
    __syncthreads();

    float score = -1e30f;
    if (i < count) {
        score = 0;
        for (int d = 0; d < HEAD; d += 4) {
            const float4 q = *(const float4 *)(qkv + head + d), k = *(const float4 *)(key(i) + d);
            score += (q.x * k.x + q.y * k.y + q.z * k.z + q.w * k.w) / 8;
        }
    }
    weights[i] = expf(score - over_block(score, [](float a, float b) { return fmaxf(a, b); }));
    const float total = sum(weights[i]);

    float value = 0;
    for (int at = i / HEAD; at < count; at += GROUPS) value += weights[at] * key(at)[WIDTH + i % HEAD];
    partial[i / HEAD][i % HEAD] = value;
    __syncthreads();
    if (i < HEAD) {
        for (int group = 1; group < GROUPS; group++) value += partial[group][i];
        y[head + i] = value / total;
    }
}

// One block. It takes the first token that has the highest logit, and moves on by one position.
KERNEL pick(const float *logits, unsigned count, unsigned *token, unsigned *position) {
    float best = -1e30f;
    unsigned index = 0;
#pragma unroll 16
    for (unsigned i = threadIdx.x; i < count; i += blockDim.x) {
        if (logits[i] > best) best = logits[i], index = i;
    }
    const float highest = over_block(best, [](float a, float b) { return fmaxf(a, b); });
    index = over_block(best == highest ? index : ~0u, [](unsigned a, unsigned b) { return min(a, b); });
    if (threadIdx.x == 0) *token = index, *position += 1;
}
