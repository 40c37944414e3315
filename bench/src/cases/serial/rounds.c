/* C's side of `graph_loop`. A round is a graph, which is quicker than its three launches. */
#include "support.h"

struct Round {
    CUfunction mix, end_round;
    /* The kernel writes `flag`. A round copies it to `host_flag`, unless they are the same. */
    CUdeviceptr x, y, state, flag, host_flag;
    unsigned width;
};

static CUresult launch_block(CUfunction kernel, CUstream stream, unsigned threads, void **args) {
    return cuLaunchKernel(kernel, 1, 1, 1, threads, 1, 1, 0, stream, args, NULL);
}

static CUresult queue_round(struct Round *round, CUstream stream) {
    TRY(launch_block(round->mix, stream, round->width, (void *[]){&round->x, &round->y}));
    TRY(launch_block(round->mix, stream, round->width, (void *[]){&round->y, &round->x}));
    void *args[] = {&round->x, &round->state, &round->flag};
    TRY(launch_block(round->end_round, stream, 1, args));
    if (round->flag == round->host_flag) return CUDA_SUCCESS;
    return cuMemcpyAsync(round->host_flag, round->flag, sizeof(unsigned), stream);
}

CUresult bench_capture_round(struct Round *round, CUstream stream, CUgraphExec *executable) {
    TRY(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    return bench_end_capture(stream, queue_round(round, stream), executable);
}

CUresult bench_repeat(CUstream stream, CUgraphExec round, const volatile unsigned *flag) {
    while (*flag) {
        TRY(cuGraphLaunch(round, stream));
        TRY(cuStreamSynchronize(stream));
    }
    return CUDA_SUCCESS;
}
