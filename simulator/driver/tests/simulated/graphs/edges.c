/* Edges, and the order in which nodes run. Its argument picks a part. */
#include "common.h"

static const CUgraphEdgeData PROGRAMMATIC = {
    CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC, 0, CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};

static void added(void) {
    CUgraph graph = new_graph(), outer = new_graph();
    CUgraphNode one = add_digit(graph, NULL, 1), two = add_digit(graph, NULL, 2), empty, child;
    OK(cuGraphAddEmptyNode(&empty, graph, &two, 1));
    OK(ADD_EDGES(graph, &empty, &one, NULL, 1));
    BAD(ADD_EDGES(graph, &empty, &one, NULL, 1));
    BAD(ADD_EDGES(graph, &two, &empty, NULL, 1));
    BAD(ADD_EDGES(outer, &two, &one, NULL, 1));
    IS(21, run_once(graph));
    OK(cuGraphAddChildGraphNode(&child, outer, NULL, 0, graph));

    OK(ADD_EDGES(graph, &one, &two, NULL, 1));
    IS(CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE, refusal(graph));
    OK(cuGraphDestroyNode(empty));
    IS(12, run_once(graph));
    OK(cuGraphDestroy(graph));
    IS(21, run_once(outer));
    OK(cuGraphDestroy(outer));
}

static void programmatic(void) {
    CUgraph graph = new_graph(), ordinary = new_graph();
    CUgraphNode one = add_digit(graph, NULL, 1), two = add_digit(graph, NULL, 2), empty, from, to;
    CUgraphEdgeData data, portless = {.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
    size_t count = 1;
    OK(cuGraphAddEmptyNode(&empty, graph, NULL, 0));
    BAD(ADD_EDGES(graph, &empty, &two, &PROGRAMMATIC, 1));
    BAD(ADD_EDGES(graph, &one, &empty, &PROGRAMMATIC, 1));
    OK(cuGraphDestroyNode(empty));
    BAD(ADD_EDGES(graph, &one, &two, &portless, 1));
    OK(ADD_EDGES(graph, &one, &two, &PROGRAMMATIC, 1));
    BAD(ADD_EDGES(graph, &one, &two, NULL, 1));

    IS(CUDA_ERROR_LOSSY_QUERY, GET_EDGES(graph, &from, &to, NULL, &count));
    OK(GET_EDGES(graph, &from, &to, &data, &count));
    IS(1, count == 1 && from == one && to == two && !memcmp(&data, &PROGRAMMATIC, sizeof data));
    CUresult (*dependencies)(CUgraphNode, CUgraphNode *, CUgraphEdgeData *, size_t *) =
        as_of(12030, "cuGraphNodeGetDependencies");
    data.type = 0;
    OK(dependencies(two, &from, &data, &count));
    IS(CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC, data.type);

    CUgraphExec executable = instantiate(graph);
    add_digit(ordinary, add_digit(ordinary, NULL, 3), 4);
    IS(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE, update(executable, ordinary));
    IS(12, replay(executable));
    add_digit(add_body(graph), NULL, 5);
    OK(cuGraphDebugDotPrint(graph, "/dev/stdout", 0));
    OK(cuGraphExecDestroy(executable));
    OK(cuGraphDestroy(ordinary));
    OK(cuGraphDestroy(graph));
}

/* Prints the results of many launches. No edge orders 2 and 3, yet running the oldest node first
   and running the newest node first both put 2 before 3. */
static void orders(const char *part) {
    CUgraph graph = new_graph();
    CUgraph holder = strstr(part, "body") ? add_body(graph) : graph;
    CUgraphNode one = add_digit(holder, NULL, 1), two = add_digit(holder, NULL, 2);
    add_digit(holder, one, 3);
    add_digit(holder, two, 4);
    CUgraphExec executable = instantiate(graph);
    for (int launch = 0; launch < 40; launch++) printf("%u ", replay(executable));
    puts("");
    OK(cuGraphExecDestroy(executable));
    OK(cuGraphDestroy(graph));
}

/* Prints whether the driver has the functions that came with 12.2 and 12.3. */
static void versions(void) {
    void *first = as_of(12020, "cuGraphAddDependencies");
    printf("edge data: %d, ", as_of(12030, "cuGraphAddDependencies") != first);
    printf("any node: %d, ", as_of(12030, "cuGraphAddNode") != NULL);
    printf("capture: %d\n", as_of(12030, "cuStreamBeginCaptureToGraph") != NULL);
}

int main(int argc, char **argv) {
    const char *part = argv[argc - 1];
    set_up();
    if (!strcmp(part, "added")) added();
    else if (!strcmp(part, "programmatic")) programmatic();
    else if (!strcmp(part, "versions")) versions();
    else orders(part);
    return tear_down();
}
