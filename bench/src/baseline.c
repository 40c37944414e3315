/* The C contender: the driver's calls, made as a careful C programmer would make them. */
#include <cuda.h>
#include <stdlib.h>

#define TRY(call) do { CUresult status = (call); if (status) return status; } while (0)

typedef struct {
    CUmodule module;
    CUfunction kernel;
    CUstream stream;
    CUdeviceptr a, b, c;
    unsigned n;
} Launch;

/* The caller has made a context current. */
CUresult launch_open(Launch **opened, const char *ptx, const float *a, const float *b, unsigned n) {
    Launch *l = *opened = calloc(1, sizeof *l);
    if (!l) return CUDA_ERROR_OUT_OF_MEMORY;
    l->n = n;
    TRY(cuModuleLoadData(&l->module, ptx));
    TRY(cuModuleGetFunction(&l->kernel, l->module, "add"));
    TRY(cuStreamCreate(&l->stream, CU_STREAM_NON_BLOCKING));
    TRY(cuMemAllocAsync(&l->a, n * sizeof *a, l->stream));
    TRY(cuMemAllocAsync(&l->b, n * sizeof *a, l->stream));
    TRY(cuMemAllocAsync(&l->c, n * sizeof *a, l->stream));
    TRY(cuMemcpyHtoDAsync(l->a, a, n * sizeof *a, l->stream));
    TRY(cuMemcpyHtoDAsync(l->b, b, n * sizeof *a, l->stream));
    return cuStreamSynchronize(l->stream);
}

CUresult launch_run(Launch *l, unsigned times) {
    while (times--) {
        void *args[] = {&l->a, &l->b, &l->c, &l->n};
        TRY(cuLaunchKernel(l->kernel, 1, 1, 1, l->n, 1, 1, 0, l->stream, args, NULL));
    }
    return CUDA_SUCCESS;
}

CUresult launch_result(Launch *l, float *c) {
    TRY(cuMemcpyDtoHAsync(c, l->c, l->n * sizeof *c, l->stream));
    return cuStreamSynchronize(l->stream);
}

CUresult launch_close(Launch *l) {
    const Launch was = *l;
    free(l);
    TRY(cuMemFreeAsync(was.a, was.stream));
    TRY(cuMemFreeAsync(was.b, was.stream));
    TRY(cuMemFreeAsync(was.c, was.stream));
    TRY(cuStreamDestroy(was.stream));
    return cuModuleUnload(was.module);
}
