/* C's side of the matrix products: cuBLASLt with its descriptors and its kernel chosen beforehand.
 * The library is loaded at run time, so the constants of cublasLt.h are spelt out. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

#include "support.h"

enum { REAL_32F = 0, REAL_16BF = 14, COMPUTE_32F = 68, PREFERENCE_WORKSPACE = 1 };

struct Product {
    int (*matmul)(void *, void *, const float *, CUdeviceptr, void *, CUdeviceptr, void *,
                  const float *, CUdeviceptr, void *, CUdeviceptr, void *, const void *,
                  CUdeviceptr, size_t, CUstream);
    void *handle, *operation, *layout;
    /* A cublasLtMatmulHeuristicResult_t, which starts with the algorithm. */
    uint64_t choice[12];
};

#define CALL(name, types, ...) ((int(*) types)dlsym(library, name))(__VA_ARGS__)

/* For square bf16 matrices. Returns null on any failure. The benchmark never frees it. */
struct Product *bench_plan_product(const char *path, uint64_t size, size_t workspace_bytes) {
    void *library = dlopen(path, RTLD_NOW), *wishes;
    struct Product *p = calloc(1, sizeof *p);
    int count = 0;
    if (!library || !p) return 0;
    *(void **)&p->matmul = dlsym(library, "cublasLtMatmul");
    const int failed =
        CALL("cublasLtCreate", (void **), &p->handle) ||
        CALL("cublasLtMatmulDescCreate", (void **, int, int), &p->operation, COMPUTE_32F, REAL_32F) ||
        CALL("cublasLtMatrixLayoutCreate", (void **, int, uint64_t, uint64_t, int64_t), &p->layout,
             REAL_16BF, size, size, size) ||
        CALL("cublasLtMatmulPreferenceCreate", (void **), &wishes) ||
        CALL("cublasLtMatmulPreferenceSetAttribute", (void *, int, void *, size_t), wishes,
             PREFERENCE_WORKSPACE, &workspace_bytes, sizeof workspace_bytes) ||
        CALL("cublasLtMatmulAlgoGetHeuristic",
             (void *, void *, void *, void *, void *, void *, void *, int, void *, int *), p->handle,
             p->operation, p->layout, p->layout, p->layout, p->layout, wishes, 1, p->choice, &count);
    return failed || !count ? 0 : p;
}

CUresult bench_products(struct Product *p, CUstream stream, const CUdeviceptr buffers[4],
                        size_t workspace_bytes, unsigned times) {
    const float one = 1, zero = 0;
    while (times--) {
        if (p->matmul(p->handle, p->operation, &one, buffers[0], p->layout, buffers[1], p->layout,
                      &zero, buffers[2], p->layout, buffers[2], p->layout, p->choice, buffers[3],
                      workspace_bytes, stream))
            return CUDA_ERROR_UNKNOWN;
    }
    return CUDA_SUCCESS;
}
