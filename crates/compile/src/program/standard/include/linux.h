// The macros that gcc predefines on 64-bit Linux, where they do not depend on its version.
// `platform.rs` has those that the toolkit's headers must not see, and those that only nvcc knows.
#define __linux__ 1
#define __linux 1
#define __gnu_linux__ 1
#define __unix__ 1
#define __unix 1
#define __ELF__ 1
#define _LP64 1
#define _GNU_SOURCE 1
#define __STDC_UTF_16__ 1
#define __STDC_UTF_32__ 1
#define __STDC_IEC_559__ 1

#define __ORDER_LITTLE_ENDIAN__ 1234
#define __ORDER_BIG_ENDIAN__ 4321
#define __ORDER_PDP_ENDIAN__ 3412
#define __BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__
#define __FLOAT_WORD_ORDER__ __ORDER_LITTLE_ENDIAN__
#define __CHAR_BIT__ 8
#define __BIGGEST_ALIGNMENT__ 16
#define __FINITE_MATH_ONLY__ 0
#define __ATOMIC_RELAXED 0
#define __ATOMIC_CONSUME 1
#define __ATOMIC_ACQUIRE 2
#define __ATOMIC_RELEASE 3
#define __ATOMIC_ACQ_REL 4
#define __ATOMIC_SEQ_CST 5

#define __SIZEOF_SHORT__ 2
#define __SIZEOF_INT__ 4
#define __SIZEOF_LONG__ 8
#define __SIZEOF_LONG_LONG__ 8
#define __SIZEOF_INT128__ 16
#define __SIZEOF_POINTER__ 8
#define __SIZEOF_SIZE_T__ 8
#define __SIZEOF_PTRDIFF_T__ 8
#define __SIZEOF_WCHAR_T__ 4
#define __SIZEOF_WINT_T__ 4
#define __SIZEOF_FLOAT__ 4
#define __SIZEOF_DOUBLE__ 8
#define __SIZEOF_LONG_DOUBLE__ 16

#define __SCHAR_MAX__ 0x7f
#define __SCHAR_WIDTH__ 8
#define __SHRT_MAX__ 0x7fff
#define __SHRT_WIDTH__ 16
#define __INT_MAX__ 0x7fffffff
#define __INT_WIDTH__ 32
#define __LONG_MAX__ 0x7fffffffffffffffL
#define __LONG_WIDTH__ 64
#define __LONG_LONG_MAX__ 0x7fffffffffffffffLL
#define __LONG_LONG_WIDTH__ 64
#define __SIZE_TYPE__ unsigned long
#define __SIZE_MAX__ 0xffffffffffffffffUL
#define __SIZE_WIDTH__ 64
#define __PTRDIFF_TYPE__ long
#define __PTRDIFF_MAX__ 0x7fffffffffffffffL
#define __PTRDIFF_WIDTH__ 64
#define __WINT_TYPE__ unsigned
#define __WINT_MAX__ 0xffffffffU
#define __WINT_WIDTH__ 32
#define __WINT_MIN__ 0U
#define __WCHAR_WIDTH__ 32
#define __CHAR16_TYPE__ unsigned short
#define __CHAR32_TYPE__ unsigned
#define __INT8_TYPE__ signed char
#define __UINT8_TYPE__ unsigned char
#define __INT8_MAX__ 0x7f
#define __UINT8_MAX__ 0xff
#define __INT16_TYPE__ short
#define __UINT16_TYPE__ unsigned short
#define __INT16_MAX__ 0x7fff
#define __UINT16_MAX__ 0xffff
#define __INT32_TYPE__ int
#define __UINT32_TYPE__ unsigned
#define __INT32_MAX__ 0x7fffffff
#define __UINT32_MAX__ 0xffffffffU
#define __INT64_TYPE__ long
#define __UINT64_TYPE__ unsigned long
#define __INT64_MAX__ 0x7fffffffffffffffL
#define __UINT64_MAX__ 0xffffffffffffffffUL
#define __INTPTR_TYPE__ long
#define __UINTPTR_TYPE__ unsigned long
#define __INTPTR_MAX__ 0x7fffffffffffffffL
#define __UINTPTR_MAX__ 0xffffffffffffffffUL
#define __INTPTR_WIDTH__ 64
#define __INTMAX_TYPE__ long
#define __UINTMAX_TYPE__ unsigned long
#define __INTMAX_MAX__ 0x7fffffffffffffffL
#define __UINTMAX_MAX__ 0xffffffffffffffffUL
#define __INTMAX_WIDTH__ 64

#define __FLT_RADIX__ 2
#define __FLT_EVAL_METHOD__ 0
#define __FLT_MANT_DIG__ 24
#define __FLT_DIG__ 6
#define __FLT_DECIMAL_DIG__ 9
#define __FLT_MIN_EXP__ (-125)
#define __FLT_MIN_10_EXP__ (-37)
#define __FLT_MAX_EXP__ 128
#define __FLT_MAX_10_EXP__ 38
#define __FLT_MAX__ 3.40282347e+38F
#define __FLT_MIN__ 1.17549435e-38F
#define __FLT_DENORM_MIN__ 1.40129846e-45F
#define __FLT_EPSILON__ 1.19209290e-7F
#define __FLT_HAS_DENORM__ 1
#define __FLT_HAS_INFINITY__ 1
#define __FLT_HAS_QUIET_NAN__ 1
#define __DBL_MANT_DIG__ 53
#define __DBL_DIG__ 15
#define __DBL_DECIMAL_DIG__ 17
#define __DBL_MIN_EXP__ (-1021)
#define __DBL_MIN_10_EXP__ (-307)
#define __DBL_MAX_EXP__ 1024
#define __DBL_MAX_10_EXP__ 308
#define __DBL_MAX__ 1.7976931348623157e+308
#define __DBL_MIN__ 2.2250738585072014e-308
#define __DBL_DENORM_MIN__ 4.9406564584124654e-324
#define __DBL_EPSILON__ 2.2204460492503131e-16
#define __DBL_HAS_DENORM__ 1
#define __DBL_HAS_INFINITY__ 1
#define __DBL_HAS_QUIET_NAN__ 1

// What glibc's headers give every file, beyond standard C.
#define __LITTLE_ENDIAN 1234
#define LITTLE_ENDIAN __LITTLE_ENDIAN
#define __BIG_ENDIAN 4321
#define BIG_ENDIAN __BIG_ENDIAN
#define __PDP_ENDIAN 3412
#define PDP_ENDIAN __PDP_ENDIAN
#define __BYTE_ORDER 1234
#define BYTE_ORDER __BYTE_ORDER
#define __WORDSIZE 64
#define WORD_BIT 32
#define LONG_BIT 64
#define SSIZE_MAX LONG_MAX
#define PATH_MAX 4096
#define MB_LEN_MAX 16
#define RAND_MAX 2147483647
#define CLOCKS_PER_SEC 1000000L
#define BUFSIZ 8192
#define MAXFLOAT 3.40282347e+38F
#define M_Ef 2.718281828459045F
#define M_LOG2Ef 1.4426950408889634F
#define M_LOG10Ef 0.4342944819032518F
#define M_LN2f 0.6931471805599453F
#define M_LN10f 2.302585092994046F
#define M_PIf 3.141592653589793F
#define M_PI_2f 1.5707963267948966F
#define M_PI_4f 0.7853981633974483F
#define M_1_PIf 0.3183098861837907F
#define M_2_PIf 0.6366197723675814F
#define M_2_SQRTPIf 1.1283791670955126F
#define M_SQRT2f 1.4142135623730951F
#define M_SQRT1_2f 0.7071067811865476F
#undef NULL
#define NULL 0L

typedef unsigned char u_char;
typedef unsigned short ushort;
typedef unsigned short u_short;
typedef unsigned int uint;
typedef unsigned int u_int;
typedef unsigned long ulong;
typedef unsigned long u_long;
typedef long ssize_t;
typedef long off_t;
typedef struct __align__(16) { char __bytes[32]; } max_align_t;
namespace std { using ::max_align_t; }
