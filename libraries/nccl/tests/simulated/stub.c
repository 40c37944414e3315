// Stands in for NCCL. Its operations report success and do nothing, as an aborted kernel does.
// VERSION is its version's code.

#include <stdio.h>
#include <stdlib.h>

#define PER_THREAD_STREAM ((void *)2)
enum { SUCCESS = 0, SYSTEM_ERROR = 2, INVALID_ARGUMENT = 4 };

static int communicator;

static int operation(void *stream) {
    return stream == PER_THREAD_STREAM ? INVALID_ARGUMENT : SUCCESS;
}

int ncclGetVersion(int *code) { *code = VERSION; return SUCCESS; }
int ncclGetUniqueId(void *id) { return SUCCESS; }
const char *ncclGetErrorString(int status) { return "the stub's error"; }
int ncclGroupStart(void) { return SUCCESS; }
int ncclGroupEnd(void) { return SUCCESS; }

// A group of three fails, and gives a handle all the same.
typedef struct { char bytes[128]; } Id;
int ncclCommInitRankConfig(void **handle, int ranks, Id id, int rank, void *config) {
    *handle = &communicator;
    return ranks == 3 ? SYSTEM_ERROR : SUCCESS;
}

int ncclCommGetAsyncError(void *handle, int *status) { *status = SUCCESS; return SUCCESS; }
int ncclCommFinalize(void *handle) { return SUCCESS; }
int ncclCommDestroy(void *handle) { return SUCCESS; }
int ncclCommAbort(void *handle) { puts("the stub was aborted"); return fflush(stdout); }

int ncclAllReduce(void *from, void *to, size_t len, int type, int op, void *handle, void *stream) {
    return operation(stream);
}
int ncclSend(void *from, size_t len, int type, int peer, void *handle, void *stream) {
    return operation(stream);
}
int ncclRecv(void *to, size_t len, int type, int peer, void *handle, void *stream) {
    return operation(stream);
}
