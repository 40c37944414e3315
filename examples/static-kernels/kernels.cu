// A kernel, and the C function that launches it.
#include <cstddef>

__global__ void scale_add(float a, const float *x, float *y, size_t n) {
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}

extern "C" cudaError_t launch_scale_add(float a, const float *x, float *y, size_t n,
                                        cudaStream_t stream) {
    if (n > 0) scale_add<<<(n + 255) / 256, 256, 0, stream>>>(a, x, y, n);
    return cudaGetLastError();
}
