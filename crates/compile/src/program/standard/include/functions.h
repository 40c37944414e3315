// The names in std that every file has, apart from those of math.h and types.h.
namespace std {
using ::size_t; using ::ptrdiff_t; using ::clock_t;
using ::printf; using ::malloc; using ::free; using ::abs; using ::labs; using ::llabs;
using ::memcpy; using ::memset; using ::clock;
}

#if __cplusplus >= 201103L
namespace std { using nullptr_t = decltype(nullptr); }

// The device functions of the CUDA runtime that are single instructions. Most releases of NVRTC
// leave them out. They are templates, so that a release's own are preferred.
template <class = void> __device__ void cudaGridDependencySynchronize() {
    asm volatile("griddepcontrol.wait;" ::: "memory");
}
template <class = void> __device__ void cudaTriggerProgrammaticLaunchCompletion() {
    asm volatile("griddepcontrol.launch_dependents;");
}
#endif
