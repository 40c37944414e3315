/* C's side of `busy_pinned`: a download through pinned memory that is reused. */
#include "support.h"

#include <string.h>

CUresult bench_fetch(CUstream stream, CUdeviceptr from, void *pinned, void *to, size_t bytes) {
    TRY(cuMemcpyDtoHAsync(pinned, from, bytes, stream));
    TRY(bench_await(stream));
    memcpy(to, pinned, bytes);
    return CUDA_SUCCESS;
}
