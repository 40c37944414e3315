// The variant for `vector_add FILE multiply`, which looks for a kernel of the same name.
extern "C" __global__ void vector_add(const float *a, const float *b, float *c, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] * b[i];
}
