/* Libraries and their kernels, on an H100, a T4 and an M60. Its argument picks a part. */
#include "check.h"

/* `count` adds to a global of its context and to a managed one. The M60 cannot run it. */
static const char *PTX =
    ".version 7.0\n.target sm_75\n.address_size 64\n"
    ".global .u32 own = 10;\n"
    ".global .attribute(.managed) .u32 all = 100;\n"
    ".entry count(.param .u32 by) {\n"
    "  .reg .u32 %v; ld.param.u32 %v, [by];\n"
    "  red.global.add.u32 [own], %v; red.global.add.u32 [all], %v; ret;\n"
    "}\n"
    ".entry idle(.param .u8 a, .param .u64 b) .maxntid 64 { ret; }\n";
static const CUfunction_attribute DYNAMIC = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;

static CUlibrary library;
static CUkernel count, idle;

static CUresult launch(unsigned by, unsigned shared_bytes, CUstream stream) {
    void *args[] = {&by};
    return cuLaunchKernel((CUfunction)count, 1, 1, 1, 1, 1, 1, shared_bytes, stream, args, NULL);
}

static unsigned global(const char *name) {
    CUdeviceptr address;
    OK(cuCtxSynchronize());
    OK(cuLibraryGetGlobal(&address, NULL, library, name));
    return fetch(address);
}

static void needs_no_context(void) {
    CUkernel kernels[3] = {0};
    CUlibrary owner;
    CUfunction function;
    const char *name;
    unsigned number;
    size_t offset, size;
    int threads;
    OK(cuLibraryGetKernelCount(&number, library));
    IS(2, number);
    OK(cuLibraryEnumerateKernels(kernels, 1, library));
    IS(1, kernels[0] == count && !kernels[1]);
    OK(cuLibraryEnumerateKernels(kernels, 3, library));
    IS(1, kernels[1] == idle && !kernels[2]);
    IS(CUDA_ERROR_NOT_FOUND, cuLibraryGetKernel(kernels, library, "own"));
    OK(cuKernelGetLibrary(&owner, idle));
    IS(1, owner == library);
    OK(cuKernelGetName(&name, idle));
    IS(0, strcmp(name, "idle"));
    OK(cuKernelGetParamInfo(idle, 1, &offset, &size));
    IS(1, offset == 8 && size == 8);
    BAD(cuKernelGetParamInfo(idle, 2, &offset, NULL));
    OK(cuKernelGetAttribute(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, idle, 1));
    IS(64, threads);
    IS(CUDA_ERROR_INVALID_DEVICE, cuKernelGetAttribute(&threads, DYNAMIC, idle, 3));
    IS(CUDA_ERROR_INVALID_CONTEXT, cuKernelGetFunction(&function, idle));
}

static void globals(void) {
    CUdeviceptr all;
    CUstream stream;
    size_t size;
    enter(0);
    OK(cuLibraryGetManaged(&all, &size, library, "all"));
    IS(4, size);
    IS(CUDA_ERROR_NOT_FOUND, cuLibraryGetManaged(NULL, &size, library, "own"));
    BAD(cuLibraryGetGlobal(NULL, NULL, library, "own"));
    OK(cuStreamCreate(&stream, 0));

    /* A kernel runs in its stream's context, or in the current one on a default stream. */
    CUcontext second = enter(1);
    OK(launch(1, 0, stream));
    OK(cuStreamSynchronize(stream));
    OK(cuStreamDestroy(stream));
    OK(launch(2, 0, NULL));
    IS(12, global("own"));
    enter(0);
    IS(11, global("own"));
    IS(103, *(unsigned *)all);

    /* The managed global outlives the context that first used it, and the other starts anew. */
    OK(cuDevicePrimaryCtxReset(0));
    OK(launch(4, 0, NULL));
    IS(14, global("own"));
    IS(107, *(unsigned *)all);

    enter(2);
    IS(CUDA_ERROR_INVALID_PTX, launch(1, 0, NULL));
    OK(cuCtxSetCurrent(second));
    IS(107, global("all"));
    for (int device = 0; device < 3; device++) OK(cuDevicePrimaryCtxRelease(device));
    OK(cuDevicePrimaryCtxRelease(0));
}

static void modules(void) {
    CUmodule module, owner;
    CUfunction function, named, listed[2];
    const char *name;
    unsigned number;
    enter(0);
    OK(cuKernelGetFunction(&function, idle));
    OK(cuLibraryGetModule(&module, library));
    OK(cuFuncGetModule(&owner, function));
    OK(cuModuleGetFunction(&named, module, "idle"));
    OK(cuModuleGetFunctionCount(&number, module));
    OK(cuModuleEnumerateFunctions(listed, 2, module));
    IS(1, owner == module && named == function && number == 2 && listed[1] == function);
    OK(cuFuncGetName(&name, function));
    IS(0, strcmp(name, "idle"));
    IS(CUDA_ERROR_NOT_PERMITTED, cuModuleUnload(module));

    OK(cuLibraryUnload(library));
    IS(CUDA_ERROR_INVALID_HANDLE, cuFuncGetModule(&owner, function));
    IS(CUDA_ERROR_INVALID_HANDLE, launch(1, 0, NULL));
    IS(CUDA_ERROR_INVALID_HANDLE, cuLibraryUnload(library));
    OK(cuDevicePrimaryCtxRelease(0));
    exit(0);
}

static void attributes(void) {
    CUfunction function;
    size_t bytes;
    int value, grid;
    enter(0);
    OK(cuKernelGetFunction(&function, count));
    BAD(launch(1, 100000, NULL));
    OK(cuKernelSetAttribute(DYNAMIC, 100000, count, 0));
    OK(launch(1, 100000, NULL));
    OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&value, (CUfunction)count, 32, 100000));
    IS(2, value);
    OK(cuOccupancyAvailableDynamicSMemPerBlock(&bytes, (CUfunction)count, 4, 32));
    IS(233472 / 4 - 1024, bytes);
    OK(cuOccupancyMaxPotentialBlockSize(&grid, &value, (CUfunction)idle, NULL, 0, 0));
    IS(64, value);

    /* A setting is for one device, within that device's limit. */
    BAD(cuKernelSetAttribute(DYNAMIC, 100000, count, 1));
    OK(cuKernelGetAttribute(&value, DYNAMIC, count, 1));
    IS(49152, value);
    BAD(cuKernelSetAttribute(CU_FUNC_ATTRIBUTE_NUM_REGS, 16, count, 0));

    /* The function's own setting wins, whichever came first. */
    OK(cuFuncSetAttribute(function, DYNAMIC, 1000));
    OK(cuKernelSetAttribute(DYNAMIC, 2000, count, 0));
    OK(cuFuncGetAttribute(&value, DYNAMIC, function));
    IS(1000, value);
    OK(cuKernelGetAttribute(&value, DYNAMIC, count, 0));
    IS(2000, value);
    BAD(launch(1, 2000, NULL));
    IS(11, global("own"));
    OK(cuDevicePrimaryCtxRelease(0));
}

static void nodes(void) {
    CUgraph graph;
    CUgraphExec executable;
    CUgraphNode first, second;
    unsigned by = 1;
    void *args[] = {&by};
    CUcontext context = enter(0);
    CUDA_KERNEL_NODE_PARAMS params = {(CUfunction)count, 1, 1, 1, 1, 1, 1, .kernelParams = args};
    OK(cuGraphCreate(&graph, 0));
    OK(cuGraphAddKernelNode(&first, graph, NULL, 0, &params));
    OK(cuCtxSetCurrent(NULL));
    params.func = NULL, params.kern = count, params.ctx = context;
    OK(cuGraphAddKernelNode(&second, graph, &first, 1, &params));
    OK(cuCtxSetCurrent(context));
    OK(cuGraphInstantiate(&executable, graph, 0));
    by = 5;
    OK(cuGraphExecKernelNodeSetParams(executable, second, &params));
    OK(cuGraphLaunch(executable, NULL));
    IS(16, global("own"));
    OK(cuGraphExecDestroy(executable));
    OK(cuGraphDestroy(graph));
    OK(cuDevicePrimaryCtxRelease(0));
}

static void loading(const char *path) {
    CUlibrary other;
    CUlibraryOption preserved = CU_LIBRARY_BINARY_IS_PRESERVED;
    void *yes = (void *)1;
    FILE *file = fopen(path, "w");
    IS(1, file && fputs(PTX, file) >= 0 && !fclose(file));
    OK(cuLibraryLoadFromFile(&other, path, NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetKernel(&idle, other, "idle"));
    OK(cuLibraryUnload(other));
    BAD(cuLibraryLoadFromFile(&other, path, NULL, NULL, 0, &preserved, &yes, 1));
    IS(0, remove(path));
    IS(CUDA_ERROR_FILE_NOT_FOUND,
       cuLibraryLoadFromFile(&other, path, NULL, NULL, 0, NULL, NULL, 0));

    char log[256];
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)sizeof log};
    const char *newer = ".version 7.8\n.target sm_100\n.address_size 64\n";
    IS(CUDA_ERROR_INVALID_PTX, cuLibraryLoadData(&other, newer, options, values, 2, NULL, NULL, 0));
    IS(1, strstr(log, "sm_100") && (size_t)values[1] == strlen(log));
}

int main(int argc, char **argv) {
    const char *part = argv[argc - 1];
    OK(cuInit(0));
    OK(cuLibraryLoadData(&library, PTX, NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetKernel(&count, library, "count"));
    OK(cuLibraryGetKernel(&idle, library, "idle"));
    if (!strcmp(part, "no-context")) needs_no_context();
    else if (!strcmp(part, "globals")) globals();
    else if (!strcmp(part, "modules")) modules();
    else if (!strcmp(part, "attributes")) attributes();
    else if (!strcmp(part, "nodes")) nodes();
    else if (!strcmp(part, "loading")) loading(getenv("SCRATCH_FILE"));
    else return strcmp(part, "leak");
    OK(cuLibraryUnload(library));
    return 0;
}
