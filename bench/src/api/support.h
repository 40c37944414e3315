/* What the C contender's files share. Every caller has made a context current. */
#pragma once
#include <cuda.h>

#define TRY(call) do { CUresult status = (call); if (status) return status; } while (0)

/* Sleeps until a host function reports that the stream's work has ended. It is C's counterpart of
 * awaiting a future: unlike cuStreamSynchronize, it leaves the core free. */
CUresult bench_await(CUstream stream);

/* Ends a stream's capture and instantiates it. `queued` is the result of the captured calls. */
CUresult bench_end_capture(CUstream stream, CUresult queued, CUgraphExec *executable);

/* The monotonic clock, in nanoseconds. */
double bench_now(void);
