/* Captures, executable graphs, user objects, and when a fault shows. Its argument picks a part. */
#include "check.h"

#include <stdatomic.h>
#include <unistd.h>

unsigned long long cuSimMisuses(void);
CUresult cuSimHold(CUstream stream);
void cuSimRelease(CUstream stream);

static const char *PTX =
    ".version 7.0\n.target sm_50\n.address_size 64\n"
    ".entry bump(.param .u64 to) {\n"
    "  .reg .u64 %p; ld.param.u64 %p, [to]; red.add.u32 [%p], 1; ret;\n"
    "}\n";

static CUcontext context;
static CUfunction kernel;
static CUstream stream;
static CUevent event;
static CUdeviceptr memory;

static CUresult bump(CUdeviceptr to) {
    void *args[] = {&to};
    return cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, args, NULL);
}

static CUgraph captured_bump(CUdeviceptr to) {
    CUgraph graph;
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(bump(to));
    OK(cuStreamEndCapture(stream, &graph));
    return graph;
}

static void identity(void) {
    unsigned long long own, legacy;
    CUdevice device;
    CUcontext owner;
    CUgreenCtx green = (CUgreenCtx)1;
    CUresult (*first_version)(CUstream, CUcontext *);
    void *second_version;
    OK(cuStreamGetId(stream, &own));
    OK(cuStreamGetId(NULL, &legacy));
    IS(1, own != legacy);
    enter(0);
    OK(cuStreamGetDevice(stream, &device));
    IS(1, device);
    OK(cuStreamGetCtx_v2(stream, &owner, &green));
    IS(1, owner == context && !green);
    OK(cuGetProcAddress("cuStreamGetCtx", (void **)&first_version, 12040, 0, NULL));
    OK(cuGetProcAddress("cuStreamGetCtx", &second_version, 12050, 0, NULL));
    IS(1, first_version == cuStreamGetCtx && second_version == (void *)cuStreamGetCtx_v2);
    OK(cuDevicePrimaryCtxRelease(0));
    OK(cuCtxSetCurrent(context));
}

static void capture(void) {
    CUresult (*info)(CUstream, CUstreamCaptureStatus *, cuuint64_t *, CUgraph *,
                     const CUgraphNode **, size_t *);
    CUstreamCaptureStatus status;
    CUgraph open, graph;
    CUgraphExec executable;
    CUgraphNode added;
    const CUgraphNode *last;
    size_t count;
    OK(cuGetProcAddress("cuStreamGetCaptureInfo", (void **)&info, 11030, 0, NULL));
    OK(info(stream, &status, NULL, NULL, NULL, NULL));
    IS(CU_STREAM_CAPTURE_STATUS_NONE, status);

    /* The program may add a node of its own, which need not join the capture's end. */
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(bump(memory));
    OK(info(stream, &status, NULL, &open, &last, &count));
    IS(1, status == CU_STREAM_CAPTURE_STATUS_ACTIVE && count == 1);
    void *args[] = {&memory};
    CUDA_KERNEL_NODE_PARAMS params = {kernel, 1, 1, 1, 1, 1, 1, .kernelParams = args};
    OK(cuGraphAddKernelNode(&added, open, last, count, &params));
    IS(CUDA_ERROR_ILLEGAL_STATE, cuGraphDestroy(open));
    OK(cuStreamEndCapture(stream, &graph));
    IS(1, graph == open);
    OK(cuGraphInstantiate(&executable, graph, 0));
    OK(cuGraphLaunch(executable, stream));
    IS(2, fetch(memory));
    OK(cuGraphExecDestroy(executable));
    OK(cuGraphDestroy(graph));

    /* A query is refused during a capture, and that of a captured event has its own error. */
    for (int recorded = 0; recorded < 2; recorded++) {
        OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
        if (recorded) OK(cuEventRecord(event, stream));
        IS(recorded ? CUDA_ERROR_CAPTURED_EVENT : CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
           cuEventQuery(event));
        IS(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, cuStreamEndCapture(stream, &graph));
    }
}

static void flags(void) {
    const int auto_free = CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    const int from_device = CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH;
    CUgraph graph = captured_bump(memory);
    CUgraphExec executable;
    CUstream other;
    BAD(cuGraphInstantiate(&executable, graph, CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD));
    BAD(cuGraphInstantiate(&executable, graph, auto_free | from_device));
    OK(cuStreamCreate(&other, CU_STREAM_NON_BLOCKING));
    CUDA_GRAPH_INSTANTIATE_PARAMS params = {
        auto_free | CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD, other, .result_out = 9};
    OK(cuGraphInstantiateWithParams(&executable, graph, &params));
    IS(CUDA_GRAPH_INSTANTIATE_SUCCESS, params.result_out);

    /* An upload waits for earlier launches, and runs nothing. */
    OK(cuSimHold(stream));
    OK(cuGraphLaunch(executable, stream));
    OK(cuGraphUpload(executable, other));
    IS(CUDA_ERROR_NOT_READY, cuStreamQuery(other));
    cuSimRelease(stream);
    OK(cuStreamSynchronize(other));
    IS(1, fetch(memory));
    OK(cuStreamDestroy(other));
    OK(cuGraphExecDestroy(executable));
    OK(cuGraphDestroy(graph));
}

static void set_flag(void *flag) {
    *(atomic_int *)flag = 1;
}

/* Destructors run in order, so this returns once all that are due have run. */
static void await_destructors(void) {
    CUuserObject marker;
    atomic_int done = 0;
    OK(cuUserObjectCreate(&marker, &done, set_flag, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    OK(cuUserObjectRelease(marker, 1));
    while (!done) usleep(100);
}

static void user_objects(void) {
    CUgraph graph = captured_bump(memory);
    CUgraphExec executable;
    CUuserObject object;
    atomic_int destroyed = 0;
    BAD(cuUserObjectCreate(&object, &destroyed, set_flag, 1, 0));
    OK(cuUserObjectCreate(&object, &destroyed, set_flag, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    OK(cuUserObjectRetain(object, 1));
    OK(cuGraphRetainUserObject(graph, object, 2, CU_GRAPH_USER_OBJECT_MOVE));
    BAD(cuUserObjectRelease(object, 1));
    OK(cuGraphReleaseUserObject(graph, object, 1));
    BAD(cuGraphReleaseUserObject(graph, object, 2));

    /* In the end only the queued launch refers to it. */
    OK(cuGraphInstantiate(&executable, graph, 0));
    OK(cuGraphDestroy(graph));
    OK(cuSimHold(stream));
    OK(cuGraphLaunch(executable, stream));
    OK(cuGraphExecDestroy(executable));
    await_destructors();
    IS(0, destroyed);
    cuSimRelease(stream);
    IS(1, fetch(memory));
    await_destructors();
    IS(1, destroyed);
    IS(CUDA_ERROR_INVALID_HANDLE, cuUserObjectRetain(object, 1));
}

/* Lets a kernel fault before the calls that a library makes after a launch. */
static void fault(const char *part) {
    CUgraphExec executable;
    if (strstr(part, "graph")) {
        OK(cuGraphInstantiate(&executable, captured_bump(16), 0));
        OK(cuGraphLaunch(executable, stream));
    } else {
        OK(bump(16));
    }
    while (!cuSimMisuses()) usleep(100);
    OK(cuEventCreate(&event, 0));
    OK(cuEventRecord(event, stream));
    if (strstr(part, "stream-query")) IS(CUDA_ERROR_ILLEGAL_ADDRESS, cuStreamQuery(stream));
    else if (strstr(part, "event-query")) IS(CUDA_ERROR_ILLEGAL_ADDRESS, cuEventQuery(event));
    else if (strstr(part, "copy")) IS(CUDA_ERROR_ILLEGAL_ADDRESS, cuMemcpyDtoH(&event, memory, 4));
    else if (strstr(part, "free")) IS(CUDA_ERROR_ILLEGAL_ADDRESS, cuMemFree(memory));
    else IS(CUDA_ERROR_ILLEGAL_ADDRESS, cuCtxSynchronize());
    IS(CUDA_ERROR_ILLEGAL_ADDRESS, bump(memory));
    exit(0);
}

int main(int argc, char **argv) {
    const char *part = argv[argc - 1];
    CUmodule module;
    OK(cuInit(0));
    context = enter(1);
    OK(cuModuleLoadData(&module, PTX));
    OK(cuModuleGetFunction(&kernel, module, "bump"));
    OK(cuStreamCreate(&stream, 0));
    OK(cuEventCreate(&event, 0));
    OK(cuMemAlloc(&memory, 4));
    OK(cuMemsetD32(memory, 0, 1));
    OK(cuCtxSynchronize());
    if (!strcmp(part, "identity")) identity();
    else if (!strcmp(part, "capture")) capture();
    else if (!strcmp(part, "flags")) flags();
    else if (!strcmp(part, "user-objects")) user_objects();
    else fault(part);
    OK(cuMemFree(memory));
    OK(cuEventDestroy(event));
    OK(cuStreamDestroy(stream));
    OK(cuModuleUnload(module));
    OK(cuDevicePrimaryCtxRelease(1));
    return 0;
}
