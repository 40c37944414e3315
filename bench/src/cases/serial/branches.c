/* C's side of `graph_branches`: the chains' launches, captured from one stream. */
#include "support.h"

struct Chain {
    CUdeviceptr matrix, input, hidden, output;
};

struct Chains {
    CUfunction product;
    const struct Chain *all;
    unsigned count, pairs, width, grid, block;
};

static CUresult multiply(struct Chains *chains, CUstream stream, CUdeviceptr matrix, CUdeviceptr x,
                         CUdeviceptr y) {
    void *args[] = {&matrix, &x, &y, &chains->width};
    return cuLaunchKernel(chains->product, chains->grid, 1, 1, chains->block, 1, 1, 0, stream, args,
                          NULL);
}

static CUresult queue_chains(struct Chains *chains, CUstream stream) {
    for (unsigned index = 0; index < chains->count; index++) {
        const struct Chain chain = chains->all[index];
        for (unsigned pair = 0; pair < chains->pairs; pair++) {
            const CUdeviceptr x = pair ? chain.output : chain.input;
            TRY(multiply(chains, stream, chain.matrix, x, chain.hidden));
            TRY(multiply(chains, stream, chain.matrix, chain.hidden, chain.output));
        }
    }
    return CUDA_SUCCESS;
}

CUresult bench_capture_chains(struct Chains *chains, CUstream stream, CUgraphExec *executable) {
    TRY(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    return bench_end_capture(stream, queue_chains(chains, stream), executable);
}
