// <chrono>. The host's durations count in int64_t, and libcu++'s in long long and long.
#pragma once
#include <cuda/std/chrono>
#include <cuda-rs/libcudacxx.h>

namespace std { namespace chrono {
using namespace ::cuda::std::chrono;
using nanoseconds = duration<__CUDA_RS_INT64, nano>;
using microseconds = duration<__CUDA_RS_INT64, micro>;
using milliseconds = duration<__CUDA_RS_INT64, milli>;
using seconds = duration<__CUDA_RS_INT64>;
} }
