// <stddef.h>. NVRTC itself has size_t, ptrdiff_t and NULL.
#pragma once
#if __has_include(<cuda/std/cstddef>)
#include <cuda/std/cstddef>
namespace std { using namespace ::cuda::std; }
#endif

// The one in libcu++ is not a constant expression.
#undef offsetof
#define offsetof(type, member) ((size_t)__INTADDR__(&((type *)0)->member))

namespace std {
using ::size_t; using ::ptrdiff_t;
using nullptr_t = decltype(nullptr);
}
