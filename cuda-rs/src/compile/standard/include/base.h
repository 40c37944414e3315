// What the other headers and the implicit names build on.
#pragma once
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1209
#define __CUDA_RS_FLOAT(bits) __builtin_bit_cast(float, bits)
#else
// This is not a constant expression, but every release has it.
#define __CUDA_RS_FLOAT(bits) __int_as_float(bits)
#endif
