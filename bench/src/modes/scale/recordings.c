/* C's side of the recordings in `scale`. Every node launches one thread, which adds one to a
 * counter: by `increment`, or by `tally` if there is scratch memory. */
#include "support.h"

struct Counting {
    CUfunction increment, tally;
    /* A word for each fork, or 0. */
    CUdeviceptr scratch;
};

static CUresult add_count(const struct Counting *counting, CUgraph graph, const CUgraphNode *after,
                          size_t after_count, CUdeviceptr scratch, CUdeviceptr counter,
                          CUgraphNode *node) {
    void *args[] = {&scratch, &counter};
    const CUDA_KERNEL_NODE_PARAMS params = {
        .func = scratch ? counting->tally : counting->increment,
        .kernelParams = scratch ? args : args + 1,
        .gridDimX = 1, .gridDimY = 1, .gridDimZ = 1,
        .blockDimX = 1, .blockDimY = 1, .blockDimZ = 1,
    };
    return cuGraphAddKernelNode(node, graph, after, after_count, &params);
}

/* `tail` has room for one more node than there are forks. The first is the trunk's last node, and
 * the others are the forks that it has yet to follow. */
static CUresult add_forks(const struct Counting *counting, CUgraph graph, CUdeviceptr trunk,
                          const CUdeviceptr *counters, size_t forks, int joins_each,
                          CUgraphNode *tail) {
    size_t count = 0;
    for (size_t fork = 0; fork < forks; fork++) {
        const size_t joined = joins_each ? count : count > 0;
        const CUdeviceptr scratch = counting->scratch ? counting->scratch + 4 * fork : 0;
        CUgraphNode own, forked;
        TRY(add_count(counting, graph, tail, joined, 0, trunk, &own));
        TRY(add_count(counting, graph, tail, joined, scratch, counters[fork], &forked));
        count = joins_each ? 2 : fork + 2;
        tail[0] = own;
        tail[count - 1] = forked;
    }
    CUgraphNode last;
    return add_count(counting, graph, tail, count, 0, trunk, &last);
}

CUresult bench_build_forks(const struct Counting *counting, CUgraph graph, CUdeviceptr trunk,
                           const CUdeviceptr *counters, size_t forks, int joins_each,
                           CUgraphNode *tail, CUgraphExec *executable) {
    TRY(add_forks(counting, graph, trunk, counters, forks, joins_each, tail));
    return cuGraphInstantiateWithFlags(executable, graph, 0);
}

/* Builds a graph of one node, and makes it the work of `executable`, which may be null at first. */
static CUresult rebuild(const struct Counting *counting, CUdeviceptr counter,
                        CUgraphExec *executable) {
    CUgraph graph;
    CUgraphNode node;
    TRY(cuGraphCreate(&graph, 0));
    CUresult result = add_count(counting, graph, NULL, 0, counting->scratch, counter, &node);
    if (!result && !*executable) {
        result = cuGraphInstantiateWithFlags(executable, graph, 0);
    } else if (!result) {
#if CUDA_VERSION >= 12000
        CUgraphExecUpdateResultInfo outcome;
        result = cuGraphExecUpdate(*executable, graph, &outcome);
#else
        CUgraphExecUpdateResult outcome;
        result = cuGraphExecUpdate(*executable, graph, &node, &outcome);
#endif
    }
    cuGraphDestroy(graph);
    return result;
}

CUresult bench_rebuild_and_replay(const struct Counting *counting, CUstream stream,
                                  CUdeviceptr counter, unsigned rounds) {
    CUgraphExec executable = NULL;
    CUresult result = CUDA_SUCCESS;
    while (rounds-- && !result) {
        result = rebuild(counting, counter, &executable);
        if (!result) result = cuGraphLaunch(executable, stream);
    }
    if (executable) cuGraphExecDestroy(executable);
    return result;
}
