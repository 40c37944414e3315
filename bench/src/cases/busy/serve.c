/* C's side of `serve`: what one thread of the server does. */
#include "support.h"

typedef struct {
    CUstream stream;
    CUfunction kernel;
    CUmemoryPool pool;
    /* Pinned memory for a request's input, and after that for its output. */
    unsigned *pinned;
    unsigned words, seed;
    CUresult (*wait)(CUstream);
} Task;

/* Serves at least one request, and more until the time is up. It counts the wrong words. */
CUresult bench_serve(const Task *task, double nanoseconds, unsigned *requests, unsigned *wrong) {
    const double end = bench_now() + nanoseconds;
    const unsigned words = task->words;
    const size_t bytes = words * sizeof(unsigned);
    unsigned *const input = task->pinned, *const output = input + words;
    do {
        const unsigned first = task->seed + *requests * words;
        for (unsigned i = 0; i < words; i++) input[i] = first + i;
        CUdeviceptr buffer;
        void *args[] = {&buffer};
        TRY(cuMemAllocFromPoolAsync(&buffer, bytes, task->pool, task->stream));
        TRY(cuMemcpyHtoDAsync(buffer, input, bytes, task->stream));
        TRY(cuLaunchKernel(task->kernel, 1, 1, 1, words, 1, 1, 0, task->stream, args, NULL));
        TRY(cuMemcpyDtoHAsync(output, buffer, bytes, task->stream));
        TRY(task->wait(task->stream));
        TRY(cuMemFreeAsync(buffer, task->stream));
        for (unsigned i = 0; i < words; i++) *wrong += output[i] != first + i + 1;
        ++*requests;
    } while (bench_now() < end);
    return CUDA_SUCCESS;
}
