// Divides two vectors by the square root of their dot product, in one cooperative launch.
#include <cooperative_groups.h>
#include <cuda_awbarrier.h>

namespace cg = cooperative_groups;
using nvcuda::experimental::awbarrier;
using Tile = cg::thread_block_tile<32>;

// Adds up `value` over a tile. The tile's first thread gets the sum.
static __device__ double tile_sum(const Tile &tile, double value) {
    for (int distance = tile.size() / 2; distance > 0; distance /= 2)
        value += tile.shfl_down(value, distance);
    return value;
}

// Adds up `value` over a block of whole tiles. The block's first thread gets the sum.
static __device__ double block_sum(awbarrier &barrier, const Tile &tile, double value) {
    extern __shared__ double tile_sums[];

    value = tile_sum(tile, value);
    if (tile.thread_rank() == 0) tile_sums[tile.meta_group_rank()] = value;

    // Arriving does not block. Only after the wait has every tile stored its sum.
    const awbarrier::arrival_token token = barrier.arrive();
    barrier.wait(token);

    if (tile.meta_group_rank() != 0) return 0;
    const bool has_sum = tile.thread_rank() < tile.meta_group_size();
    return tile_sum(tile, has_sum ? tile_sums[tile.thread_rank()] : 0);
}

// `a` and `b` have `n` elements, and `block_sums` has one for each block.
extern "C" __global__ void normVecByDotProductAWBarrier(
    float *a, float *b, double *block_sums, int n
) {
    const cg::grid_group grid = cg::this_grid();
    const cg::thread_block block = cg::this_thread_block();
    const Tile tile = cg::tiled_partition<32>(block);
    const bool is_first_thread = block.thread_rank() == 0;

    __shared__ awbarrier barrier;
    if (is_first_thread) init(&barrier, block.size());
    block.sync();

    // Each block adds up its share of the dot product.
    double sum = 0;
    for (int i = grid.thread_rank(); i < n; i += grid.size()) sum += a[i] * b[i];
    sum = block_sum(barrier, tile, sum);
    if (is_first_thread) block_sums[blockIdx.x] = sum;
    grid.sync();

    // The first block adds up the shares, and leaves the square root for all blocks to read.
    if (blockIdx.x == 0) {
        sum = 0;
        for (int i = block.thread_rank(); i < gridDim.x; i += block.size()) sum += block_sums[i];
        sum = block_sum(barrier, tile, sum);
        if (is_first_thread) block_sums[0] = sqrt(sum);
    }
    grid.sync();

    const double norm = block_sums[0];
    for (int i = grid.thread_rank(); i < n; i += grid.size()) {
        a[i] /= norm;
        b[i] /= norm;
    }
}
