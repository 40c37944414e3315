// <limits.h>. libcu++ goes first, since it defines its macros without testing for them.
#pragma once
#if __has_include(<cuda/std/climits>)
#include <cuda/std/climits>
#endif

#define CHAR_BIT 8
#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#define CHAR_MIN ('\xff' < 0 ? -128 : 0)
#define CHAR_MAX ('\xff' < 0 ? 127 : 255)
#define SHRT_MIN (-32767 - 1)
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MIN (-2147483647 - 1)
#define INT_MAX 2147483647
#define UINT_MAX 4294967295U
#define LONG_MIN (-(long)(~0UL >> 1) - 1)
#define LONG_MAX ((long)(~0UL >> 1))
#define ULONG_MAX (~0UL)
#define LLONG_MIN (-9223372036854775807LL - 1)
#define LLONG_MAX 9223372036854775807LL
#define ULLONG_MAX 18446744073709551615ULL
