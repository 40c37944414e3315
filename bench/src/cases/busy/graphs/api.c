/* C's side of `graph_forks`, `graph_update` and `graph_buffers`. Every node launches one thread of
 * `kernel` on a counter. The caller owns the graph, which is empty at first. */
#include "support.h"

static CUDA_KERNEL_NODE_PARAMS one_thread(CUfunction kernel, void **args) {
    return (CUDA_KERNEL_NODE_PARAMS){
        .func = kernel, .kernelParams = args,
        .gridDimX = 1, .gridDimY = 1, .gridDimZ = 1,
        .blockDimX = 1, .blockDimY = 1, .blockDimZ = 1,
    };
}

/* One chain, with a node for each counter. `kernel` also writes the scratch word. */
CUresult bench_shared_chain(CUgraph graph, CUgraphExec *executable, CUfunction kernel,
                            CUdeviceptr scratch, const CUdeviceptr *counters, size_t count) {
    CUdeviceptr counter;
    void *args[] = {&scratch, &counter};
    const CUDA_KERNEL_NODE_PARAMS params = one_thread(kernel, args);
    CUgraphNode node = NULL;
    for (size_t i = 0; i < count; i++) {
        const CUgraphNode last = node;
        counter = counters[i];
        TRY(cuGraphAddKernelNode(&node, graph, last ? &last : NULL, last ? 1 : 0, &params));
    }
    return cuGraphInstantiateWithFlags(executable, graph, 0);
}

/* The nodes go to the branches in turn, and take the counters in turn. */
CUresult bench_chains(CUgraph graph, CUgraphExec *executable, CUfunction kernel,
                      const CUdeviceptr *counters, size_t counter_count, CUgraphNode *nodes,
                      size_t node_count, size_t branches) {
    CUdeviceptr counter;
    void *args[] = {&counter};
    const CUDA_KERNEL_NODE_PARAMS params = one_thread(kernel, args);
    for (size_t i = 0; i < node_count; i++) {
        const CUgraphNode *const before = i >= branches ? &nodes[i - branches] : NULL;
        counter = counters[i % counter_count];
        TRY(cuGraphAddKernelNode(&nodes[i], graph, before, before ? 1 : 0, &params));
    }
    return cuGraphInstantiateWithFlags(executable, graph, 0);
}

CUresult bench_update(CUgraphExec executable, CUfunction kernel, const CUdeviceptr *counters,
                      size_t counter_count, const CUgraphNode *nodes, size_t node_count) {
    CUdeviceptr counter;
    void *args[] = {&counter};
    const CUDA_KERNEL_NODE_PARAMS params = one_thread(kernel, args);
    for (size_t i = 0; i < node_count; i++) {
        counter = counters[i % counter_count];
        TRY(cuGraphExecKernelNodeSetParams(executable, nodes[i], &params));
    }
    return CUDA_SUCCESS;
}

CUresult bench_queue_replay(CUstream stream, CUgraphExec executable) {
    return cuGraphLaunch(executable, stream);
}
