/* What the programs that test graphs share. */
#include "../check.h"

unsigned long long cuSimMisuses(void);
unsigned long long cuSimBlockingCalls(char *last, size_t size);
unsigned long long cuSimStalls(void);
unsigned long long cuSimLive(const char *kind);

/* `append` adds a decimal digit to a number, which so tells the order in which kernels ran.
   `count_down` sets a condition to a counter's value, and lowers the counter unless it is 0. */
static const char *PTX =
    ".version 7.0\n.target sm_50\n.address_size 64\n"
    ".extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);\n"
    ".entry append(.param .u64 to, .param .u64 digit) {\n"
    "  .reg .u64 %p; .reg .u32 %r<2>; ld.param.u64 %p, [to]; ld.param.u32 %r0, [digit];\n"
    "  ld.u32 %r1, [%p]; mad.lo.u32 %r1, %r1, 10, %r0; st.u32 [%p], %r1; ret;\n"
    "}\n"
    ".entry count_down(.param .u64 counter, .param .u64 handle) {\n"
    "  .reg .u64 %p<2>; .reg .u32 %r; ld.param.u64 %p0, [counter]; ld.param.u64 %p1, [handle];\n"
    "  ld.u32 %r, [%p0];\n"
    "  { .param .b64 a; .param .b32 b; st.param.b64 [a], %p1; st.param.b32 [b], %r;\n"
    "    call cudaGraphSetConditional, (a, b); }\n"
    "  max.u32 %r, %r, 1; sub.u32 %r, %r, 1; st.u32 [%p0], %r; ret;\n"
    "}\n";

static CUcontext context;
static CUmodule module;
static CUfunction append, count_down;
static CUstream stream;
static CUdeviceptr digits;

static inline void set_up(void) {
    OK(cuInit(0));
    context = enter(0);
    OK(cuModuleLoadData(&module, PTX));
    OK(cuModuleGetFunction(&append, module, "append"));
    OK(cuModuleGetFunction(&count_down, module, "count_down"));
    OK(cuStreamCreate(&stream, 0));
    OK(cuMemAlloc(&digits, 4));
}

static inline int tear_down(void) {
    OK(cuMemFree(digits));
    OK(cuStreamDestroy(stream));
    OK(cuModuleUnload(module));
    OK(cuDevicePrimaryCtxRelease(0));
    return 0;
}

/* A function in the version that a CUDA version had, which the header may not declare. */
static inline void *as_of(int version, const char *name) {
    void *function;
    OK(cuGetProcAddress(name, &function, version, 0, NULL));
    return function;
}

#define ADD_EDGES(...) ((CUresult (*)(CUgraph, const CUgraphNode *, const CUgraphNode *, \
    const CUgraphEdgeData *, size_t))as_of(12030, "cuGraphAddDependencies"))(__VA_ARGS__)
#define GET_EDGES(...) ((CUresult (*)(CUgraph, CUgraphNode *, CUgraphNode *, CUgraphEdgeData *, \
    size_t *))as_of(12030, "cuGraphGetEdges"))(__VA_ARGS__)
#define ADD_NODE(...) ((CUresult (*)(CUgraphNode *, CUgraph, const CUgraphNode *, size_t, \
    CUgraphNodeParams *))as_of(12020, "cuGraphAddNode"))(__VA_ARGS__)

static inline CUgraph new_graph(void) {
    CUgraph graph;
    OK(cuGraphCreate(&graph, 0));
    return graph;
}

/* Adds a kernel node, which follows `after` unless that is null. */
static inline CUgraphNode add_kernel(CUgraph graph, CUgraphNode after, CUfunction function,
                                     CUdeviceptr first, cuuint64_t second) {
    CUgraphNode node;
    void *args[] = {&first, &second};
    CUDA_KERNEL_NODE_PARAMS params = {function, 1, 1, 1, 1, 1, 1, .kernelParams = args};
    OK(cuGraphAddKernelNode(&node, graph, &after, after != NULL, &params));
    return node;
}

static inline CUgraphNode add_digit(CUgraph graph, CUgraphNode after, int digit) {
    return add_kernel(graph, after, append, digits, digit);
}

static inline void launch_append(CUdeviceptr to, cuuint64_t digit) {
    void *args[] = {&to, &digit};
    OK(cuLaunchKernel(append, 1, 1, 1, 1, 1, 1, 0, stream, args, NULL));
}

/* Begins a capture into a graph, which follows `after` unless that is null. */
static inline void capture_into(CUgraph graph, CUgraphNode after) {
    OK(cuStreamBeginCaptureToGraph(stream, graph, &after, NULL, after != NULL,
                                   CU_STREAM_CAPTURE_MODE_GLOBAL));
}

static inline CUgraph end_capture(void) {
    CUgraph graph;
    OK(cuStreamEndCapture(stream, &graph));
    return graph;
}

static inline CUgraphExec instantiate(CUgraph graph) {
    CUgraphExec executable;
    OK(cuGraphInstantiate(&executable, graph, 0));
    return executable;
}

/* The digits that one launch appends. */
static inline unsigned replay(CUgraphExec executable) {
    OK(cuMemsetD32(digits, 0, 1));
    OK(cuGraphLaunch(executable, stream));
    return fetch(digits);
}

static inline unsigned run_once(CUgraph graph) {
    CUgraphExec executable = instantiate(graph);
    unsigned result = replay(executable);
    OK(cuGraphExecDestroy(executable));
    return result;
}

static inline CUresult update(CUgraphExec executable, CUgraph graph) {
    CUgraphExecUpdateResultInfo info;
    return cuGraphExecUpdate(executable, graph, &info);
}

/* Why a graph cannot be instantiated. */
static inline CUgraphInstantiateResult refusal(CUgraph graph) {
    CUgraphExec executable;
    CUDA_GRAPH_INSTANTIATE_PARAMS params = {0};
    BAD(cuGraphInstantiateWithParams(&executable, graph, &params));
    return params.result_out;
}

static inline CUgraphConditionalHandle handle_with_default(CUgraph graph, unsigned value) {
    CUgraphConditionalHandle handle;
    OK(cuGraphConditionalHandleCreate(&handle, graph, context, value,
                                      CU_GRAPH_COND_ASSIGN_DEFAULT));
    return handle;
}

static inline CUgraphNodeParams conditional(CUgraphConditionalHandle handle,
                                            CUgraphConditionalNodeType type, unsigned size) {
    CUgraphNodeParams params = {CU_GRAPH_NODE_TYPE_CONDITIONAL};
    params.conditional = (CUDA_CONDITIONAL_NODE_PARAMS){handle, type, size, NULL, context};
    return params;
}

/* Adds a node whose body runs once, and returns the body. */
static inline CUgraph add_body(CUgraph graph) {
    CUgraphNode node;
    CUgraphNodeParams params = conditional(handle_with_default(graph, 1), CU_GRAPH_COND_TYPE_IF, 1);
    OK(ADD_NODE(&node, graph, NULL, 0, &params));
    return params.conditional.phGraph_out[0];
}
