#include "barrier.cu"

// The sample's kernel as one would first write it: an element at a time, forwards, and dividing.
extern "C" __global__ void scalar(float *a, float *b, double *of_block, int n) {
    __shared__ __mbarrier_t barrier;
    if (threadIdx.x == 0) __mbarrier_init(&barrier, blockDim.x);
    __syncthreads();

    const cg::grid_group grid = cg::this_grid();
    const int me = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;

    double sum = 0;
    for (int i = me; i < n; i += threads) sum += a[i] * b[i];
    sum = block_sum(sum, &barrier);
    if (threadIdx.x == 0) of_block[blockIdx.x] = sum;
    grid.sync();

    if (blockIdx.x == 0) {
        sum = 0;
        for (int block = threadIdx.x; block < gridDim.x; block += blockDim.x) sum += of_block[block];
        sum = block_sum(sum, &barrier);
        if (threadIdx.x == 0) of_block[0] = sqrt(sum);
    }
    grid.sync();

    const double norm = of_block[0];
    for (int i = me; i < n; i += threads) {
        a[i] /= norm;
        b[i] /= norm;
    }
}
