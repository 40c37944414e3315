/* C's side of `busy_fill_pinned` and `fill_wide`. */
#include "support.h"

CUresult bench_fill_16(CUstream stream, CUfunction kernel, void *pinned, unsigned len,
                       unsigned value[4]) {
    void *args[] = {&pinned, &value[0], &value[1], &value[2], &value[3]};
    return cuLaunchKernel(kernel, 1, 1, 1, len, 1, 1, 0, stream, args, NULL);
}

CUresult bench_fill_4(CUstream stream, CUdeviceptr to, size_t len, unsigned value, unsigned times) {
    while (times--) {
        TRY(cuMemsetD32Async(to, value, len, stream));
        TRY(cuStreamSynchronize(stream));
    }
    return CUDA_SUCCESS;
}
