// Dense and sparse linear algebra. Sums have a fixed order and explicit fmaf, so they are exact.

KERNEL matmul_tiled(const float *a, const float *b, float *c, int m, int n, int k) {
    __shared__ float left[16][16], right[16][16];
    const int x = threadIdx.x, y = threadIdx.y;
    const int row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
    float sum = 0;
    for (int base = 0; base < k; base += 16) {
        left[y][x] = row < m && base + x < k ? a[row * k + base + x] : 0;
        right[y][x] = column < n && base + y < k ? b[(base + y) * n + column] : 0;
        __syncthreads();
        for (int i = 0; i < 16; i++) sum = fmaf(left[y][i], right[i][x], sum);
        __syncthreads();
    }
    if (row < m && column < n) c[row * n + column] = sum;
}

// Each thread keeps a 4 by 2 piece of the product in registers.
KERNEL matmul_registers(const double *__restrict__ a, const double2 *__restrict__ b, double2 *c,
                        int n) {
    const int row = (blockIdx.y * blockDim.y + threadIdx.y) * 4, pair = thread_index();
    double2 sums[4] = {};
    for (int k = 0; k < n; k++) {
        const double2 right = b[k * n / 2 + pair];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            sums[i].x = fma(a[(row + i) * n + k], right.x, sums[i].x);
            sums[i].y = fma(a[(row + i) * n + k], right.y, sums[i].y);
        }
    }
    for (int i = 0; i < 4; i++) c[(row + i) * n / 2 + pair] = sums[i];
}

// Old releases of NVRTC declare __dp4a, but do not define it.
static __device__ int dp4a(int a, int b, int sum) {
    asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}

KERNEL matvec_int8(const int *matrix, const int *vector, signed char *out, int words) {
    const u32 row = thread_index() / 32;
    int sum = 0;
    for (int i = lane(); i < words; i += 32) sum = dp4a(matrix[row * words + i], vector[i], sum);
    sum = warp_sum(sum);
    if (lane() == 0) out[row] = max(-128, min(127, sum >> 10));
}

KERNEL transpose(const u32 *in, u32 *out, int width, int height) {
    __shared__ u32 tile[32][33];
    const int left = blockIdx.x * 32, top = blockIdx.y * 32, x = threadIdx.x;
    for (int y = threadIdx.y; y < 32; y += blockDim.y)
        if (left + x < width && top + y < height) tile[y][x] = in[(top + y) * width + left + x];
    __syncthreads();
    for (int y = threadIdx.y; y < 32; y += blockDim.y)
        if (top + x < height && left + y < width) out[(left + y) * height + top + x] = tile[x][y];
}

KERNEL spmv_csr(const u32 *starts, const u32 *columns, const float *values, const float *x,
                float *y) {
    const u32 row = thread_index() / 8;
    float sum = 0;
    for (u32 i = starts[row] + lane() % 8; i < starts[row + 1]; i += 8)
        sum = fmaf(values[i], __ldg(x + columns[i]), sum);
    for (int step = 4; step; step /= 2) sum += __shfl_down_sync(ALL_LANES, sum, step, 8);
    if (lane() % 8 == 0) y[row] = sum;
}

// A block of 16 by 16 threads factors one matrix, with partial pivoting.
KERNEL lu_factor(double *matrices) {
    __shared__ double a[16][16];
    const int x = threadIdx.x, y = threadIdx.y;
    double &mine = matrices[blockIdx.x * 256 + y * 16 + x];
    a[y][x] = mine;
    __syncthreads();
    for (int k = 0; k < 15; k++) {
        int pivot = k;
        for (int i = k + 1; i < 16; i++)
            if (fabs(a[i][k]) > fabs(a[pivot][k])) pivot = i;
        __syncthreads();
        if (y == 0) exchange(a[k][x], a[pivot][x]);
        __syncthreads();
        if (x == k && y > k) a[y][k] /= a[k][k];
        __syncthreads();
        if (x > k && y > k) a[y][x] = fma(-a[y][k], a[k][x], a[y][x]);
        __syncthreads();
    }
    mine = a[y][x];
}

KERNEL stencil_heat(const float *in, float *out, int steps) {
    __shared__ float plate[2][18][18];
    const int x = threadIdx.x, y = threadIdx.y, at = (blockIdx.x * 18 + y) * 18 + x;
    plate[0][y][x] = plate[1][y][x] = in[at];
    for (int step = 0; step < steps; step++) {
        __syncthreads();
        const auto &old = plate[step & 1];
        if (x == 0 || y == 0 || x == 17 || y == 17) continue;
        const float around = old[y - 1][x] + old[y + 1][x] + old[y][x - 1] + old[y][x + 1];
        plate[~step & 1][y][x] = fmaf(0.2f, fmaf(-4, old[y][x], around), old[y][x]);
    }
    out[at] = plate[steps & 1][y][x];
}

KERNEL stencil_3d(const double *in, double *out, int n) {
    const int x = thread_index(), y = blockIdx.y * blockDim.y + threadIdx.y;
    const int z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x >= n || y >= n || z >= n) return;
    const auto at = [=](int i, int j, int k) {
        return in[((z + k + n) % n * n + (y + j + n) % n) * n + (x + i + n) % n];
    };
    const double around =
        at(-1, 0, 0) + at(1, 0, 0) + at(0, -1, 0) + at(0, 1, 0) + at(0, 0, -1) + at(0, 0, 1);
    out[(z * n + y) * n + x] = fma(-6.0, at(0, 0, 0), around);
}

__constant__ float sharpen[3][3] = {{-.1f, -.3f, -.1f}, {-.2f, 2.5f, -.25f}, {0, -.4f, -.15f}};

KERNEL convolve(const u8 *in, u8 *out, int width, int height, int radius) {
    const int x = thread_index(), y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    float sum = 0;
    for (int j = -radius; j <= radius; j++)
        for (int i = -radius; i <= radius; i++) {
            const int at = min(max(y + j, 0), height - 1) * width + min(max(x + i, 0), width - 1);
            sum = fmaf(sharpen[j + 1][i + 1], in[at], sum);
        }
    out[y * width + x] = __float2int_rn(fminf(fmaxf(sum, 0), 255));
}

// 256 points to a block of 128 threads. The roots of unity come from halving the angle, which needs
// only correctly rounded operations.
KERNEL fft(float2 *signals) {
    __shared__ float2 x[256];
    const auto times = [](float2 a, float2 b) {
        return float2{fmaf(a.x, b.x, -__fmul_rn(a.y, b.y)), fmaf(a.x, b.y, __fmul_rn(a.y, b.x))};
    };
    float2 *signal = signals + blockIdx.x * 256, root = {-1, 0};
    for (u32 i = threadIdx.x; i < 256; i += 128) x[__brev(i) >> 24] = signal[i];
    for (u32 span = 1; span < 256; span *= 2) {
        __syncthreads();
        const u32 k = threadIdx.x % span, i = (threadIdx.x - k) * 2 + k;
        float2 twiddle = {1, 0}, power = root;
        for (u32 bits = k; bits; bits /= 2, power = times(power, power))
            if (bits & 1) twiddle = times(twiddle, power);
        const float2 even = x[i], odd = times(twiddle, x[i + span]);
        x[i] = {even.x + odd.x, even.y + odd.y};
        x[i + span] = {even.x - odd.x, even.y - odd.y};
        root = {sqrtf(fmaf(root.x, .5f, .5f)), -sqrtf(fmaf(root.x, -.5f, .5f))};
    }
    __syncthreads();
    for (u32 i = threadIdx.x; i < 256; i += 128) signal[i] = x[i];
}
