// The product of an n by n matrix and a vector, modulo 2^32. The grid has a warp for each row.
extern "C" __global__ void product(const unsigned *matrix, const unsigned *x, unsigned *y,
                                   unsigned n) {
    const unsigned row = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
    const unsigned lane = threadIdx.x % 32;
    unsigned sum = 0;
    for (unsigned column = lane; column < n; column += 32) {
        sum += matrix[row * n + column] * x[column];
    }
    for (int distance = 16; distance; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
    if (lane == 0) y[row] = sum;
}

// Mixes each element with the next. One block runs it, with a thread for each element.
extern "C" __global__ void mix(const unsigned *from, unsigned *to) {
    const unsigned i = threadIdx.x;
    to[i] = from[i] * 0x9e3779b1 + (from[(i + 1) % blockDim.x] >> 7);
}

// Adds a round's first element to `state[1]`, and clears the flag once `state[0]` rounds have
// passed. One thread runs it.
extern "C" __global__ void end_round(const unsigned *x, unsigned *state, unsigned *flag) {
    state[1] += x[0];
    *flag = --state[0] != 0;
}
