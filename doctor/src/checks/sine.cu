extern "C" __global__ void sine(float *values) {
    values[threadIdx.x] = sinf(values[threadIdx.x]);
}
