// The device functions of the CUDA runtime that are single instructions. NVRTC leaves them out.
static __device__ inline void cudaGridDependencySynchronize() { \
    asm volatile("griddepcontrol.wait;" ::: "memory"); }
static __device__ inline void cudaTriggerProgrammaticLaunchCompletion() { \
    asm volatile("griddepcontrol.launch_dependents;"); }
