// What the other headers build on. `long` has 64 bits on Linux, and 32 on Windows.
#ifdef __LP64__
#define __CUDA_RS_INT64 long
#define __CUDA_RS_I64(n) n##L
#define __CUDA_RS_U64(n) n##UL
#define __CUDA_RS_PRI64 "l"
#define __CUDA_RS_LONG_MAX 9223372036854775807L
#define __CUDA_RS_FAST long
#define __CUDA_RS_FAST_MAX 9223372036854775807L
#define __CUDA_RS_UFAST_MAX 18446744073709551615UL
#else
#define __CUDA_RS_INT64 long long
#define __CUDA_RS_I64(n) n##LL
#define __CUDA_RS_U64(n) n##ULL
#define __CUDA_RS_PRI64 "ll"
#define __CUDA_RS_LONG_MAX 2147483647L
#define __CUDA_RS_FAST int
#define __CUDA_RS_FAST_MAX 2147483647
#define __CUDA_RS_UFAST_MAX 4294967295U
#endif

#if '\xff' < 0
#define __CUDA_RS_CHAR_MIN (-128)
#else
#define __CUDA_RS_CHAR_MIN 0
#endif

#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1209
#define __CUDA_RS_FLOAT(bits) __builtin_bit_cast(float, bits)
#define __CUDA_RS_DOUBLE(bits) __builtin_bit_cast(double, bits)
#else
// These are not constant expressions, but every release has them.
#define __CUDA_RS_FLOAT(bits) __int_as_float(bits)
#define __CUDA_RS_DOUBLE(bits) __longlong_as_double(bits)
#endif
