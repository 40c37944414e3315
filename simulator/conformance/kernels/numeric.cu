// Simulation, finance and machine learning, in every floating-point type.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

KERNEL nbody(const float4 *bodies, float3 *pulls) {
    __shared__ float4 tile[32];
    const float4 me = bodies[thread_index()];
    float3 pull = {};
    for (u32 base = 0; base < thread_count(); base += 32) {
        tile[threadIdx.x] = bodies[base + threadIdx.x];
        __syncthreads();
        for (const float4 other : tile) {
            const float x = other.x - me.x, y = other.y - me.y, z = other.z - me.z;
            const float inverse = rsqrtf(x * x + y * y + z * z + 0.25f);
            const float scale = other.w * inverse * inverse * inverse;
            pull = {pull.x + x * scale, pull.y + y * scale, pull.z + z * scale};
        }
        __syncthreads();
    }
    pulls[thread_index()] = pull;
}

KERNEL mandelbrot(u16 *escapes, int limit) {
    const int column = thread_index(), row = blockIdx.y * blockDim.y + threadIdx.y;
    const double real = fma(column, 0.042, -2.1), imaginary = fma(row, 0.05, -1.2);
    double x = 0, y = 0;
    int steps = 0;
    for (; steps < limit && fma(x, x, __dmul_rn(y, y)) < 4; steps++) {
        const double next = fma(x, x, fma(-y, y, real));
        y = fma(x + x, y, imaginary);
        x = next;
    }
    escapes[row * thread_count() + column] = steps;
}

KERNEL black_scholes(const float *spot, const float *strike, const float *years, float *call,
                     float rate, float volatility) {
    const u32 i = thread_index();
    const float spread = volatility * sqrtf(years[i]);
    const float d = (logf(spot[i] / strike[i]) + rate * years[i]) / spread + spread / 2;
    call[i] = spot[i] * normcdff(d) - strike[i] * expf(-rate * years[i]) * normcdff(d - spread);
}

KERNEL softmax(const float *x, float *y, u32 n) {
    x += blockIdx.x * n, y += blockIdx.x * n;
    float top = x[0], sum = 0;
    for (u32 i = lane(); i < n; i += 32) top = fmaxf(top, x[i]);
    for (int step = 16; step; step /= 2) top = fmaxf(top, __shfl_xor_sync(ALL_LANES, top, step));
    for (u32 i = lane(); i < n; i += 32) sum += y[i] = expf(x[i] - top);
    sum = warp_sum(sum);
    for (u32 i = lane(); i < n; i += 32) y[i] /= sum;
}

KERNEL layer_norm(const float *x, const float *gain, const float *bias, float *y, u32 n) {
    x += blockIdx.x * n, y += blockIdx.x * n;
    float sum = 0, squares = 0;
    for (u32 i = lane(); i < n; i += 32) sum += x[i];
    const float mean = warp_sum(sum) / n;
    for (u32 i = lane(); i < n; i += 32) squares = fmaf(x[i] - mean, x[i] - mean, squares);
    const float scale = 1 / sqrtf(warp_sum(squares) / n + 1e-5f);
    for (u32 i = lane(); i < n; i += 32) y[i] = fmaf((x[i] - mean) * scale, gain[i], bias[i]);
}

KERNEL gelu(const float *x, float *y) {
    const float v = x[thread_index()];
    y[thread_index()] = 0.5f * v * (1 + tanhf(0.7978846f * (v + 0.044715f * v * v * v)));
}

KERNEL kahan_sum(const float *x, float *sums, u32 n) {
    float sum = 0, lost = 0;
    EACH(i, n) {
        const float term = x[i] - lost, next = sum + term;
        lost = next - sum - term;
        sum = next;
    }
    sums[thread_index()] = sum;
}

// Bounds on a polynomial, by directed rounding.
KERNEL intervals(const double *x, double2 *bounds) {
    const double v = x[thread_index()];
    double low = 1, high = 1;
    for (int k = 9; k; k--) {
        low = __fma_rd(low, __ddiv_rd(v, k), 1);
        high = __dadd_ru(__dmul_ru(high, __ddiv_ru(v, k)), 1);
    }
    bounds[thread_index()] = {__dsqrt_rd(low), __dsqrt_ru(high)};
}

KERNEL half_dot(const float2 *a, const float2 *b, __half *out, u32 n) {
    __half2 sum = __float2half2_rn(0);
    EACH(i, n) sum = __hfma2(__float22half2_rn(a[i]), __float22half2_rn(b[i]), sum);
    for (int step = 16; step; step /= 2)
        sum = __hadd2_rn(sum, __shfl_xor_sync(ALL_LANES, sum, step));
    if (lane() == 0) out[thread_index() / 32] = __hadd_rn(__low2half(sum), __high2half(sum));
}

KERNEL half_activations(const float *x, __half *out) {
    const __half v = x[thread_index()], slope = 0.1f, one = 1;
    out += thread_index() * 5;
    out[0] = v > __half(0) ? v : __hmul_rn(v, slope);
    out[1] = __hfma_relu(v, slope, one);
    out[2] = __hmin(__habs(v), __half(6));
    out[3] = __hfma_sat(v, slope, slope);
    out[4] = __hadd_rn(hfloor(v), __int2half_rz(__half2int_ru(v) * 111));
}

// Every partial sum is a whole number of at most 256, which both types hold.
KERNEL half_atomics(const u32 *keys, __half *halves, __nv_bfloat162 *pairs) {
    const u32 key = keys[thread_index()];
    atomicAdd(halves + key, __half(1));
    atomicAdd(pairs + key, __floats2bfloat162_rn(1, -1));
}

KERNEL bfloat_update(const float2 *weights, const float2 *gradients, __nv_bfloat162 *out,
                     float *widened) {
    const u32 i = thread_index();
    const __nv_bfloat162 limit = __float2bfloat162_rn(1.5f), rate = __float2bfloat162_rn(-0.03f);
    const auto clipped = __hmax2(__hmin2(__float22bfloat162_rn(gradients[i]), limit), -limit);
    const auto next = __hfma2(rate, clipped, __float22bfloat162_rn(weights[i]));
    out[i] = next;
    widened[i] = __bfloat162float(__hmul_rn(next.x, next.y));
}

KERNEL quantize(const float4 *x, char4 *out) {
    const float4 v = x[thread_index()];
    const float top = fmaxf(fmaxf(fabsf(v.x), fabsf(v.y)), fmaxf(fabsf(v.z), fabsf(v.w)));
    const float scale = 127 / __uint_as_float(__reduce_max_sync(ALL_LANES, __float_as_uint(top)));
    const auto level = [=](float f) { return __float2int_rn(f * scale); };
    out[thread_index()] = make_char4(level(v.x), level(v.y), level(v.z), level(v.w));
}
