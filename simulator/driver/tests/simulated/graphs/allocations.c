/* Allocation and free nodes. Its argument picks a part. */
#include "common.h"

/* Captures an allocation, and work that leaves 12 in it. */
static CUdeviceptr capture_twelve(void) {
    CUdeviceptr address;
    OK(cuMemAllocAsync(&address, 4, stream));
    OK(cuMemsetD32Async(address, 1, 1, stream));
    launch_append(address, 2);
    return address;
}

static void scratch(void) {
    CUgraph graph = new_graph(), outer = new_graph();
    CUgraphExec second;
    CUgraphNode node;
    capture_into(graph, NULL);
    CUdeviceptr address = capture_twelve();
    OK(cuMemcpyDtoDAsync(digits, address, 4, stream));
    BAD(cuMemFreeAsync(digits, stream));
    OK(cuMemFreeAsync(address, stream));
    BAD(cuMemFreeAsync(address, stream));
    end_capture();

    CUgraphExec executable = instantiate(graph);
    IS(12, replay(executable));
    IS(12, replay(executable));
    BAD(cuMemFree(address));
    IS(CUDA_ERROR_NOT_SUPPORTED, cuGraphInstantiate(&second, graph, 0));
    IS(CUDA_ERROR_NOT_SUPPORTED, cuGraphAddChildGraphNode(&node, outer, NULL, 0, graph));

    capture_into(add_body(outer), NULL);
    OK(cuMemFreeAsync(capture_twelve(), stream));
    end_capture();
    IS(CUDA_GRAPH_INSTANTIATE_NODE_OPERATION_NOT_SUPPORTED, refusal(outer));
    OK(cuGraphExecDestroy(executable));
    OK(cuGraphDestroy(outer));
    OK(cuGraphDestroy(graph));
}

static void unfreed(void) {
    CUgraph graph = new_graph(), freeing = new_graph();
    capture_into(graph, NULL);
    CUdeviceptr address = capture_twelve();
    end_capture();
    CUgraphExec executable = instantiate(graph);
    OK(cuGraphLaunch(executable, stream));
    IS(12, fetch(address));
    IS(2, cuSimLive("device"));
    BAD(cuGraphLaunch(executable, stream));
    OK(cuMemFreeAsync(address, stream));
    OK(cuGraphLaunch(executable, stream));

    capture_into(freeing, NULL);
    OK(cuMemFreeAsync(address, stream));
    run_once(end_capture());
    IS(1, cuSimLive("device"));
    OK(cuGraphExecDestroy(executable));

    OK(cuGraphInstantiate(&executable, graph, CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH));
    OK(cuGraphLaunch(executable, stream));
    OK(cuGraphLaunch(executable, stream));
    IS(12, fetch(address));
    OK(cuMemFree(address));
    OK(cuGraphExecDestroy(executable));
    OK(cuGraphDestroy(freeing));
    OK(cuGraphDestroy(graph));
}

static void use_after_free(void) {
    capture_into(new_graph(), NULL);
    CUdeviceptr address = capture_twelve();
    OK(cuMemFreeAsync(address, stream));
    launch_append(address, 3);
    OK(cuGraphLaunch(instantiate(end_capture()), stream));
    IS(CUDA_ERROR_ILLEGAL_ADDRESS, cuStreamSynchronize(stream));
    exit(0);
}

int main(int argc, char **argv) {
    const char *part = argv[argc - 1];
    set_up();
    if (!strcmp(part, "scratch")) scratch();
    else if (!strcmp(part, "unfreed")) unfreed();
    else use_after_free();
    return tear_down();
}
