// The product of an n by n matrix and a vector, modulo 2^32. The grid has a warp for each row.
extern "C" __global__ void product(const unsigned *matrix, const unsigned *x, unsigned *y, unsigned n) {
    const unsigned row = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
    const unsigned lane = threadIdx.x % 32;
    unsigned sum = 0;
    for (unsigned column = lane; column < n; column += 32) sum += matrix[row * n + column] * x[column];
    for (int distance = 16; distance; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
    if (lane == 0) y[row] = sum;
}
