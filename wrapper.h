/* Every header that the project binds: the input of the ABI probe. */
#include <cuda.h>
#include <nvrtc.h>
#include <nvvm.h>
#if __has_include(<nvJitLink.h>)
#include <nvJitLink.h>
#endif
