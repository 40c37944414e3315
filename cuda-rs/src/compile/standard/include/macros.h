// The macros of <limits.h>, <stdio.h>, <stdlib.h> and <stddef.h>.
#define CHAR_BIT 8
#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#define CHAR_MIN __CUDA_RS_CHAR_MIN
#define CHAR_MAX (__CUDA_RS_CHAR_MIN + 255)
#define SHRT_MIN (-32767 - 1)
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MIN (-2147483647 - 1)
#define INT_MAX 2147483647
#define UINT_MAX 4294967295U
#define LONG_MIN (-LONG_MAX - 1)
#define LONG_MAX __CUDA_RS_LONG_MAX
#define ULONG_MAX (__CUDA_RS_LONG_MAX * 2UL + 1)
#define LLONG_MIN (-9223372036854775807LL - 1)
#define LLONG_MAX 9223372036854775807LL
#define ULLONG_MAX 18446744073709551615ULL

#define EOF (-1)
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define offsetof(type, member) ((size_t)__INTADDR__(&((type *)0)->member))
