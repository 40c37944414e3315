/* C's side of `busy_upload` and `busy_futures`: calls that only queue work. */
#include "support.h"

CUresult bench_upload_new(CUstream stream, CUmemoryPool pool, const void *from, size_t bytes,
                          CUdeviceptr *to) {
    TRY(cuMemAllocFromPoolAsync(to, bytes, pool, stream));
    return cuMemcpyHtoDAsync(*to, from, bytes, stream);
}

CUresult bench_record(CUstream stream, CUevent event) { return cuEventRecord(event, stream); }
