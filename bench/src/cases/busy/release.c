/* C's side of `busy_release`: a buffer that two streams read, freed in stream order. */
#include "support.h"

/* Fills a new buffer on `first`, copies its last byte on each of the streams, and frees it on
 * `second`. A wait takes the event as it then is, so one event serves for all. */
CUresult bench_use_on_two(CUmemoryPool pool, CUevent event, size_t bytes, unsigned char value,
                          CUstream first, CUdeviceptr first_to, CUstream second,
                          CUdeviceptr second_to) {
    CUdeviceptr buffer;
    TRY(cuMemAllocFromPoolAsync(&buffer, bytes, pool, first));
    TRY(cuMemsetD8Async(buffer, value, bytes, first));
    TRY(cuEventRecord(event, first));
    TRY(cuStreamWaitEvent(second, event, 0));
    TRY(cuMemcpyDtoDAsync(second_to, buffer + bytes - 1, 1, second));
    TRY(cuMemcpyDtoDAsync(first_to, buffer + bytes - 1, 1, first));
    TRY(cuEventRecord(event, first));
    TRY(cuStreamWaitEvent(second, event, 0));
    return cuMemFreeAsync(buffer, second);
}
