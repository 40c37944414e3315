// A kernel that launches one child for each row. A child numbers its row's cells from 1.
__global__ void number_row(unsigned *row, unsigned first) { row[threadIdx.x] = first + threadIdx.x; }

extern "C" __global__ void number_rows(unsigned *cells, unsigned width) {
    const unsigned start = threadIdx.x * width;
    number_row<<<1, width>>>(cells + start, start + 1);
}
