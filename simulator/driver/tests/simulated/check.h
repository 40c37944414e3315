/* What the C programs share. */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define IS(want, got) do { long long seen = (got); if (seen != (long long)(want)) { \
    printf("line %d: %lld\n", __LINE__, seen); exit(1); } } while (0)
#define OK(call) IS(CUDA_SUCCESS, call)
#define BAD(call) IS(CUDA_ERROR_INVALID_VALUE, call)

static inline unsigned fetch(CUdeviceptr from) {
    unsigned value;
    OK(cuMemcpyDtoH(&value, from, sizeof value));
    return value;
}

/* Retains a device's primary context, and makes it current. */
static inline CUcontext enter(CUdevice device) {
    CUcontext context;
    OK(cuDevicePrimaryCtxRetain(&context, device));
    OK(cuCtxSetCurrent(context));
    return context;
}
