// Ten common kinds of kernel, written plainly. They all have the same parameters: two inputs, some
// random words, an output, and a size.
#define KERNEL(name) extern "C" __global__ void name( \
    const float *a, const float *b, const unsigned *words, float *out, int n)

static __device__ int x() { return blockIdx.x * blockDim.x + threadIdx.x; }
static __device__ int y() { return blockIdx.y * blockDim.y + threadIdx.y; }

// Combines a value of each of a block's 256 threads.
template <class F> __device__ float reduce(float value, F combine) {
    __shared__ float parts[8];
    for (int step = 16; step; step /= 2) value = combine(value, __shfl_xor_sync(~0u, value, step));
    __syncthreads();
    if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = value;
    __syncthreads();
    value = parts[0];
    for (int i = 1; i < 8; i++) value = combine(value, parts[i]);
    return value;
}

static __device__ float sum_of_block(float value) {
    return reduce(value, [](float p, float q) { return p + q; });
}

KERNEL(saxpy) {
    if (x() < n) out[x()] += 2 * a[x()];
}

KERNEL(gather) {
    if (x() < n) out[x()] = a[words[x()] % n];
}

KERNEL(histogram) {
    __shared__ unsigned bins[256];
    bins[threadIdx.x] = 0;
    __syncthreads();
    for (int i = x(); i < n; i += gridDim.x * blockDim.x) atomicAdd(&bins[words[i] % 256], 1);
    __syncthreads();
    atomicAdd(&out[threadIdx.x], float(bins[threadIdx.x]));
}

KERNEL(stencil) {
    if (x() < 1 || y() < 1 || x() >= n - 1 || y() >= n - 1) return;
    const int i = y() * n + x();
    out[i] = 0.2f * (a[i] + a[i - 1] + a[i + 1] + a[i - n] + a[i + n]);
}

// A block of 32 by 8 threads moves a tile of 32 by 32.
KERNEL(transpose) {
    __shared__ float tile[32][33];
    const int left = blockIdx.x * 32, top = blockIdx.y * 32, column = threadIdx.x;
    for (int row = 0; row < 32; row += 8)
        tile[threadIdx.y + row][column] = a[(top + threadIdx.y + row) * n + left + column];
    __syncthreads();
    for (int row = 0; row < 32; row += 8)
        out[(left + threadIdx.y + row) * n + top + column] = tile[column][threadIdx.y + row];
}

// A block for each row, as in the next.
KERNEL(softmax) {
    const float *row = a + size_t(blockIdx.x) * n;
    float most = -INFINITY, sum = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x) most = fmaxf(most, row[i]);
    most = reduce(most, [](float p, float q) { return fmaxf(p, q); });
    for (int i = threadIdx.x; i < n; i += blockDim.x) sum += expf(row[i] - most);
    sum = sum_of_block(sum);
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        out[size_t(blockIdx.x) * n + i] = expf(row[i] - most) / sum;
}

KERNEL(gemv) {
    float sum = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x) sum += a[size_t(blockIdx.x) * n + i] * b[i];
    sum = sum_of_block(sum);
    if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

KERNEL(tiled_matmul) {
    __shared__ float of_a[16][16], of_b[16][16];
    float sum = 0;
    for (int start = 0; start < n; start += 16) {
        of_a[threadIdx.y][threadIdx.x] = a[y() * n + start + threadIdx.x];
        of_b[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * n + x()];
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += of_a[threadIdx.y][k] * of_b[k][threadIdx.x];
        __syncthreads();
    }
    out[y() * n + x()] = sum;
}

KERNEL(naive_matmul) {
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[y() * n + k] * b[k * n + x()];
    out[y() * n + x()] = sum;
}

// A body is its position and its mass.
KERNEL(n_body) {
    const float4 *bodies = reinterpret_cast<const float4 *>(a), own = bodies[x()];
    float3 pull = {0, 0, 0};
    for (int i = 0; i < n; i++) {
        const float4 other = bodies[i];
        const float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
        const float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
        const float weight = other.w * inverse * inverse * inverse;
        pull.x += dx * weight, pull.y += dy * weight, pull.z += dz * weight;
    }
    out[x()] = pull.x * pull.x + pull.y * pull.y + pull.z * pull.z;
}
