/* C's two counterparts of a future on each of many streams. */
#include "support.h"

CUresult bench_record_each(const CUstream *streams, CUevent *events, size_t count) {
    for (size_t i = 0; i < count; i++) {
        TRY(cuEventCreate(&events[i], CU_EVENT_DISABLE_TIMING));
        TRY(cuEventRecord(events[i], streams[i]));
    }
    return CUDA_SUCCESS;
}

static void count_call(void *calls) { __atomic_fetch_add((size_t *)calls, 1, __ATOMIC_RELEASE); }

CUresult bench_call_back_each(const CUstream *streams, size_t count, size_t *calls) {
    for (size_t i = 0; i < count; i++) TRY(cuLaunchHostFunc(streams[i], count_call, calls));
    return CUDA_SUCCESS;
}
