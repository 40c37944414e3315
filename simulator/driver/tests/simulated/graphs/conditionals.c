/* Conditional nodes. Its argument picks a part. */
#include "common.h"

/* A graph of one node with a constant condition, whose bodies append 1, 2 and so on. */
static CUgraph choice(CUgraphConditionalNodeType type, unsigned size, unsigned value) {
    CUgraph graph = new_graph();
    CUgraphNode node;
    CUgraphNodeParams params = conditional(handle_with_default(graph, value), type, size);
    OK(ADD_NODE(&node, graph, NULL, 0, &params));
    for (unsigned body = 0; body < size; body++)
        add_digit(params.conditional.phGraph_out[body], NULL, body + 1);
    return graph;
}

static unsigned chosen(CUgraphConditionalNodeType type, unsigned size, unsigned value) {
    CUgraph graph = choice(type, size, value);
    unsigned result = run_once(graph);
    OK(cuGraphDestroy(graph));
    return result;
}

static void choices(void) {
    IS(0, chosen(CU_GRAPH_COND_TYPE_IF, 1, 0));
    IS(1, chosen(CU_GRAPH_COND_TYPE_IF, 1, 7));
    IS(2, chosen(CU_GRAPH_COND_TYPE_IF, 2, 0));
    IS(0, chosen(CU_GRAPH_COND_TYPE_WHILE, 1, 0));
    IS(3, chosen(CU_GRAPH_COND_TYPE_SWITCH, 3, 2));
    IS(0, chosen(CU_GRAPH_COND_TYPE_SWITCH, 3, 3));

    CUgraph first = choice(CU_GRAPH_COND_TYPE_SWITCH, 2, 0);
    CUgraph second = choice(CU_GRAPH_COND_TYPE_SWITCH, 2, 1);
    CUgraph other = choice(CU_GRAPH_COND_TYPE_IF, 2, 1);
    CUgraphExec executable = instantiate(first);
    IS(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE, update(executable, other));
    OK(update(executable, second));
    IS(2, replay(executable));
    OK(cuGraphExecDestroy(executable));
    OK(cuGraphDestroy(first));
    OK(cuGraphDestroy(second));
    OK(cuGraphDestroy(other));
}

/* Adds a loop of `rounds` rounds after `*last`, which becomes the loop. Returns its body, in which
   the caller's nodes need no edges. */
static CUgraph add_loop(CUgraph graph, CUgraphNode *last, CUdeviceptr counter, unsigned rounds) {
    CUgraphConditionalHandle handle;
    CUgraphNode fill;
    CUgraphNodeParams reset = {CU_GRAPH_NODE_TYPE_MEMSET};
    reset.memset = (CUDA_MEMSET_NODE_PARAMS_v2){counter, 0, rounds, 4, 1, 1, context};
    OK(ADD_NODE(&fill, graph, last, 1, &reset));
    OK(cuGraphConditionalHandleCreate(&handle, graph, context, 0, 0));
    CUgraphNode test = add_kernel(graph, fill, count_down, counter, handle);
    CUgraphNodeParams params = conditional(handle, CU_GRAPH_COND_TYPE_WHILE, 1);
    OK(ADD_NODE(last, graph, &test, 1, &params));
    add_kernel(params.conditional.phGraph_out[0], NULL, count_down, counter, handle);
    return params.conditional.phGraph_out[0];
}

static void loops(void) {
    CUdeviceptr counters;
    OK(cuMemAlloc(&counters, 8));
    CUgraph graph = new_graph();
    CUgraphNode last = add_digit(graph, NULL, 1);
    CUgraph outer = add_loop(graph, &last, counters, 2);
    add_digit(graph, last, 4);
    last = add_digit(outer, NULL, 2);
    capture_into(add_loop(outer, &last, counters + 4, 2), NULL);
    launch_append(digits, 3);
    end_capture();
    CUgraphExec executable = instantiate(graph);
    IS(12332334, replay(executable));
    IS(12332334, replay(executable));
    OK(cuGraphExecDestroy(executable));
    OK(cuGraphDestroy(graph));
    OK(cuMemFree(counters));
}

static void nothing(void *data) {}

static void restrictions(void) {
    CUgraph graph = new_graph(), other = new_graph();
    CUgraphExec second;
    CUgraphNode node;
    CUgraphConditionalHandle handle = handle_with_default(graph, 1);
    IS(CUDA_GRAPH_INSTANTIATE_CONDITIONAL_HANDLE_UNUSED, refusal(graph));
    CUgraphNodeParams params = conditional(handle, CU_GRAPH_COND_TYPE_WHILE, 2);
    BAD(ADD_NODE(&node, graph, NULL, 0, &params));
    params = conditional(handle, CU_GRAPH_COND_TYPE_IF, 1);
    BAD(ADD_NODE(&node, other, NULL, 0, &params));
    OK(ADD_NODE(&node, graph, NULL, 0, &params));
    CUgraph body = params.conditional.phGraph_out[0];
    BAD(ADD_NODE(&node, graph, NULL, 0, &params));
    BAD(cuGraphDestroy(body));
    IS(CUDA_ERROR_NOT_SUPPORTED, cuGraphAddChildGraphNode(&node, other, NULL, 0, graph));

    CUgraphExec first = instantiate(graph);
    IS(CUDA_ERROR_NOT_SUPPORTED, cuGraphInstantiate(&second, graph, 0));
    OK(cuGraphExecDestroy(first));
    IS(0, run_once(graph));

    capture_into(body, NULL);
    OK(cuLaunchHostFunc(stream, nothing, NULL));
    end_capture();
    IS(CUDA_GRAPH_INSTANTIATE_NODE_OPERATION_NOT_SUPPORTED, refusal(graph));
    OK(cuGraphDestroy(graph));
    OK(cuGraphDestroy(other));
}

/* With a seed, the launch stays queued. */
static void destruction(void) {
    CUgraph graph = choice(CU_GRAPH_COND_TYPE_IF, 1, 0);
    CUgraphExec executable = instantiate(graph);
    OK(cuGraphLaunch(executable, stream));
    unsigned long long before = cuSimBlockingCalls(NULL, 0);
    unsigned long long stalls = cuSimStalls();
    OK(cuGraphDestroy(graph));
    IS(before, cuSimBlockingCalls(NULL, 0));
    OK(cuGraphExecDestroy(executable));
    IS(before + 1, cuSimBlockingCalls(NULL, 0));
    IS(stalls + 1, cuSimStalls());
}

static void fault(const char *part) {
    CUgraph graph = new_graph();
    CUgraphNode node;
    CUgraphConditionalHandle handle;
    OK(cuMemsetD32(digits, 0, 1));
    OK(cuGraphConditionalHandleCreate(&handle, graph, context, 0, 0));
    CUgraphNodeParams params = conditional(handle, CU_GRAPH_COND_TYPE_IF, 1);
    OK(ADD_NODE(&node, graph, NULL, 0, &params));
    void *args[] = {&digits, &handle};
    if (!strcmp(part, "unset")) OK(cuGraphLaunch(instantiate(graph), stream));
    else OK(cuLaunchKernel(count_down, 1, 1, 1, 1, 1, 1, 0, stream, args, NULL));
    IS(1, cuStreamSynchronize(stream) != CUDA_SUCCESS);
    exit(0);
}

int main(int argc, char **argv) {
    const char *part = argv[argc - 1];
    set_up();
    if (!strcmp(part, "choices")) choices();
    else if (!strcmp(part, "loops")) loops();
    else if (!strcmp(part, "restrictions")) restrictions();
    else if (!strcmp(part, "destruction")) destruction();
    else fault(part);
    return tear_down();
}
