/* The C contender's timed loops. The caller has made a context current. */
#include "support.h"

typedef struct {
    CUfunction kernel;
    CUdeviceptr a, b, c;
    unsigned n;
} Add;

typedef struct {
    CUdeviceptr from, to;
    CUevent uploaded, computed, downloaded;
} Slot;

typedef struct {
    CUfunction kernel;
    CUstream up, compute, down;
    Slot slots[2];
    void *const *inputs, *const *outputs;
    size_t chunks, bytes;
    unsigned grid, block, factor, steps;
} Pipeline;

CUresult bench_launch(CUstream stream, Add *add, unsigned times) {
    void *args[] = {&add->a, &add->b, &add->c, &add->n};
    while (times--) TRY(cuLaunchKernel(add->kernel, 1, 1, 1, add->n, 1, 1, 0, stream, args, NULL));
    return CUDA_SUCCESS;
}

CUresult bench_graph(CUgraphExec *executable, Add *add, unsigned launches) {
    void *args[] = {&add->a, &add->b, &add->c, &add->n};
    const CUDA_KERNEL_NODE_PARAMS params = {
        .func = add->kernel, .kernelParams = args,
        .gridDimX = 1, .gridDimY = 1, .gridDimZ = 1,
        .blockDimX = add->n, .blockDimY = 1, .blockDimZ = 1,
    };
    CUgraph graph;
    TRY(cuGraphCreate(&graph, 0));
    CUgraphNode node = NULL;
    CUresult result = CUDA_SUCCESS;
    while (launches-- && !result) {
        const CUgraphNode last = node;
        result = cuGraphAddKernelNode(&node, graph, last ? &last : NULL, last ? 1 : 0, &params);
    }
    if (!result) result = cuGraphInstantiateWithFlags(executable, graph, 0);
    cuGraphDestroy(graph);
    return result;
}

CUresult bench_replay(CUstream stream, CUgraphExec graph, unsigned times) {
    while (times--) {
        TRY(cuGraphLaunch(graph, stream));
        TRY(cuStreamSynchronize(stream));
    }
    return CUDA_SUCCESS;
}

CUresult bench_allocate(CUstream stream, size_t bytes, int synchronize, unsigned times) {
    while (times--) {
        CUdeviceptr address;
        TRY(cuMemAllocAsync(&address, bytes, stream));
        TRY(cuMemFreeAsync(address, stream));
        if (synchronize) TRY(cuStreamSynchronize(stream));
    }
    return CUDA_SUCCESS;
}

CUresult bench_upload(CUstream stream, const void *from, CUdeviceptr to, size_t bytes, unsigned times) {
    while (times--) {
        TRY(cuMemcpyHtoDAsync(to, from, bytes, stream));
        TRY(cuStreamSynchronize(stream));
    }
    return CUDA_SUCCESS;
}

CUresult bench_download(CUstream stream, CUdeviceptr from, void *to, size_t bytes, unsigned times) {
    while (times--) {
        TRY(cuMemcpyDtoHAsync(to, from, bytes, stream));
        TRY(cuStreamSynchronize(stream));
    }
    return CUDA_SUCCESS;
}

CUresult bench_pipeline(Pipeline *p) {
    for (size_t chunk = 0; chunk < p->chunks; chunk++) {
        Slot *const slot = &p->slots[chunk % 2];
        const int reused = chunk >= 2;

        if (reused) TRY(cuStreamWaitEvent(p->up, slot->computed, 0));
        TRY(cuMemcpyHtoDAsync(slot->from, p->inputs[chunk], p->bytes, p->up));
        TRY(cuEventRecord(slot->uploaded, p->up));

        void *args[] = {&slot->from, &slot->to, &p->factor, &p->steps};
        TRY(cuStreamWaitEvent(p->compute, slot->uploaded, 0));
        if (reused) TRY(cuStreamWaitEvent(p->compute, slot->downloaded, 0));
        TRY(cuLaunchKernel(p->kernel, p->grid, 1, 1, p->block, 1, 1, 0, p->compute, args, NULL));
        TRY(cuEventRecord(slot->computed, p->compute));

        TRY(cuStreamWaitEvent(p->down, slot->computed, 0));
        TRY(cuMemcpyDtoHAsync(p->outputs[chunk], slot->to, p->bytes, p->down));
        TRY(cuEventRecord(slot->downloaded, p->down));
    }
    return cuStreamSynchronize(p->down);
}
