/* C's side of `dropped_streams`: a buffer that outlives the stream that made it. */
#include "support.h"

CUresult bench_from_new_stream(CUmemoryPool pool, size_t bytes, unsigned char value,
                               CUdeviceptr *buffer) {
    CUstream stream;
    TRY(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CUresult result = cuMemAllocFromPoolAsync(buffer, bytes, pool, stream);
    if (!result) result = cuMemsetD8Async(*buffer, value, bytes, stream);
    const CUresult destroyed = cuStreamDestroy(stream);
    return result ? result : destroyed;
}
