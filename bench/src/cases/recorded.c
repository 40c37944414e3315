/* cuBLAS, loaded at run time, and C's side of `recorded_step`: the step captured by hand. */
#include <dlfcn.h>

#include "support.h"

static int (*create)(void **), (*destroy)(void *), (*set_stream)(void *, CUstream);
static int (*set_workspace)(void *, CUdeviceptr, size_t);
static int (*sgemm)(void *, int, int, int, int, int, const float *, CUdeviceptr, int, CUdeviceptr,
                    int, const float *, CUdeviceptr, int);

/* A new handle, or null if there is no cuBLAS. */
void *bench_blas_open(void) {
    void *library = dlopen("libcublas.so.13", RTLD_NOW), *handle = 0;
    if (!library) library = dlopen("libcublas.so.12", RTLD_NOW);
    if (!library) return 0;
    *(void **)&create = dlsym(library, "cublasCreate_v2");
    *(void **)&destroy = dlsym(library, "cublasDestroy_v2");
    *(void **)&set_stream = dlsym(library, "cublasSetStream_v2");
    *(void **)&set_workspace = dlsym(library, "cublasSetWorkspace_v2");
    *(void **)&sgemm = dlsym(library, "cublasSgemm_v2");
    return create(&handle) ? 0 : handle;
}

void bench_blas_close(void *handle) { destroy(handle); }

/* c = a * b in column-major order, where c is m by n. */
CUresult bench_blas_product(void *handle, CUstream stream, CUdeviceptr workspace, size_t bytes,
                            int m, int n, int k, CUdeviceptr a, CUdeviceptr b, CUdeviceptr c) {
    const float one = 1, zero = 0;
    const int failed = set_stream(handle, stream) || set_workspace(handle, workspace, bytes) ||
                       sgemm(handle, 0, 0, m, n, k, &one, a, m, b, k, &zero, c, m);
    return failed ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

struct Step {
    void *blas;
    CUfunction relu, add;
    CUdeviceptr workspace, input, up, down, x, hidden, update;
    size_t workspace_bytes;
    int layers, batch, width;
};

static CUresult launch(CUfunction kernel, CUstream stream, int threads, void **arguments) {
    return cuLaunchKernel(kernel, threads / 256, 1, 1, 256, 1, 1, 0, stream, arguments, 0);
}

static CUresult queue(struct Step *s, CUstream stream) {
    const int n = s->batch, narrow = s->width, wide = 4 * s->width;
    TRY(cuMemcpyAsync(s->x, s->input, sizeof(float) * n * narrow, stream));
    for (int layer = 0; layer < s->layers; layer++) {
        TRY(bench_blas_product(s->blas, stream, s->workspace, s->workspace_bytes, wide, n, narrow,
                               s->up, s->x, s->hidden));
        TRY(launch(s->relu, stream, n * wide, (void *[]){&s->hidden}));
        TRY(bench_blas_product(s->blas, stream, s->workspace, s->workspace_bytes, narrow, n, wide,
                               s->down, s->hidden, s->update));
        TRY(launch(s->add, stream, n * narrow, (void *[]){&s->x, &s->update}));
    }
    return CUDA_SUCCESS;
}

CUresult bench_capture_step(struct Step *step, CUstream stream, CUgraphExec *executable) {
    TRY(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    return bench_end_capture(stream, queue(step, stream), executable);
}
