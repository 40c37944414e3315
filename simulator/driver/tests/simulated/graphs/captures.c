/* Captures into a graph that exists. Its argument picks a part. */
#include "common.h"

/* The one node that the capture's next node will follow. */
static CUgraphNode last_captured(void) {
    CUresult (*info)(CUstream, CUstreamCaptureStatus *, cuuint64_t *, CUgraph *,
                     const CUgraphNode **, size_t *) = as_of(11030, "cuStreamGetCaptureInfo");
    CUstreamCaptureStatus status;
    const CUgraphNode *nodes;
    size_t count;
    OK(info(stream, &status, NULL, NULL, &nodes, &count));
    IS(1, count);
    return nodes[0];
}

static void dependencies(void) {
    CUresult (*change)(CUstream, CUgraphNode *, size_t, unsigned) =
        as_of(11030, "cuStreamUpdateCaptureDependencies");
    CUresult (*change_with_data)(CUstream, CUgraphNode *, const CUgraphEdgeData *, size_t,
                                 unsigned) = as_of(12030, "cuStreamUpdateCaptureDependencies");
    CUgraph graph = new_graph();
    CUgraphExec executable;
    CUgraphNode one = add_digit(graph, NULL, 1);
    size_t count;
    IS(CUDA_ERROR_ILLEGAL_STATE, change(stream, &one, 1, 0));
    capture_into(graph, one);
    IS(1, last_captured() == one);
    launch_append(digits, 2);
    CUgraphNode three = add_digit(graph, last_captured(), 3);
    OK(change(stream, &three, 1, CU_STREAM_SET_CAPTURE_DEPENDENCIES));
    IS(1, last_captured() == three);
    OK(change_with_data(stream, &one, NULL, 1, CU_STREAM_ADD_CAPTURE_DEPENDENCIES));
    launch_append(digits, 4);
    IS(CUDA_ERROR_ILLEGAL_STATE, cuGraphInstantiate(&executable, graph, 0));
    IS(1, end_capture() == graph);
    OK(GET_EDGES(graph, NULL, NULL, NULL, &count));
    IS(4, count);
    IS(1234, run_once(graph));
    OK(cuGraphDestroy(graph));
}

static void programmatic(void) {
    CUgraph graph = new_graph();
    cuuint64_t digit = 1;
    void *args[] = {&digits, &digit};
    CUlaunchAttribute early = {CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
    early.value.programmaticStreamSerializationAllowed = 1;
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, stream, &early, 1};
    capture_into(graph, NULL);
    OK(cuMemsetD32Async(digits, 7, 1, stream));
    OK(cuLaunchKernelEx(&config, append, args, NULL));
    OK(cuLaunchKernelEx(&config, append, args, NULL));
    launch_append(digits, 2);
    end_capture();

    CUgraphNode from[3], to[3];
    CUgraphEdgeData data[3];
    size_t count = 3;
    OK(GET_EDGES(graph, from, to, data, &count));
    IS(1, count == 3 && !data[0].type && data[1].type && !data[2].type);
    IS(7112, run_once(graph));
    OK(cuGraphDestroy(graph));
}

static void spoil_capture_into(CUgraph graph) {
    capture_into(graph, NULL);
    IS(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, cuStreamSynchronize(stream));
    IS(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, cuStreamEndCapture(stream, &graph));
}

static void failed(void) {
    CUgraph graph = new_graph();
    CUgraphExec executable;
    spoil_capture_into(graph);
    IS(0, cuSimLive("graph"));
    BAD(cuGraphDestroy(graph));

    graph = new_graph();
    spoil_capture_into(add_body(graph));
    unsigned long long misuses = cuSimMisuses();
    BAD(cuGraphInstantiate(&executable, graph, 0));
    BAD(cuGraphDestroy(graph));
    IS(misuses + 2, cuSimMisuses());
}

static void many(void) {
    CUgraph graph = new_graph();
    CUgraphNode last = NULL, end;
    OK(cuGraphAddEmptyNode(&end, graph, NULL, 0));
    for (unsigned index = 1; index <= 30000; index++) {
        capture_into(graph, last);
        OK(cuMemsetD32Async(digits, index, 1, stream));
        last = last_captured();
        end_capture();
        OK(ADD_EDGES(graph, &last, &end, NULL, 1));
    }
    IS(30000, run_once(graph));
    OK(cuGraphDestroy(graph));
}

int main(int argc, char **argv) {
    const char *part = argv[argc - 1];
    set_up();
    if (!strcmp(part, "dependencies")) dependencies();
    else if (!strcmp(part, "programmatic")) programmatic();
    else if (!strcmp(part, "failed")) failed();
    else many();
    return tear_down();
}
