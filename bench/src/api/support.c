/* The C contender's tools: clocks, a pool, the end of a capture, the kernel that keeps a stream
 * busy, and a wait that sleeps. */
#include "support.h"

#include <semaphore.h>
#include <time.h>

static double nanoseconds_of(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

double bench_now(void) { return nanoseconds_of(CLOCK_MONOTONIC); }

double bench_cpu_time(void) { return nanoseconds_of(CLOCK_PROCESS_CPUTIME_ID); }

CUresult bench_pool(CUmemoryPool *pool) {
    CUmemPoolProps properties = {
        .allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE},
    };
    cuuint64_t keep = 1 << 30;
    int off = 0;
    TRY(cuCtxGetDevice(&properties.location.id));
    TRY(cuMemPoolCreate(pool, &properties));
    TRY(cuMemPoolSetAttribute(*pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep));
    return cuMemPoolSetAttribute(*pool, CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES, &off);
}

CUresult bench_end_capture(CUstream stream, CUresult queued, CUgraphExec *executable) {
    CUgraph graph;
    TRY(cuStreamEndCapture(stream, &graph));
    const CUresult result = queued ? queued : cuGraphInstantiateWithFlags(executable, graph, 0);
    cuGraphDestroy(graph);
    return result;
}

CUresult bench_spin(CUstream stream, CUfunction kernel, unsigned nanoseconds) {
    void *args[] = {&nanoseconds};
    return cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, args, NULL);
}

static void post(void *semaphore) { sem_post(semaphore); }

CUresult bench_await(CUstream stream) {
    sem_t ended;
    sem_init(&ended, 0, 0);
    CUresult result = cuLaunchHostFunc(stream, post, &ended);
    while (!result) {
        const struct timespec limit = {.tv_sec = time(NULL) + 2};
        if (sem_timedwait(&ended, &limit) == 0) break;
        /* After a fault the host function never runs. */
        result = cuStreamQuery(stream);
        if (result == CUDA_ERROR_NOT_READY) result = CUDA_SUCCESS;
    }
    sem_destroy(&ended);
    return result;
}
