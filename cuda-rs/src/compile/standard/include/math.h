// <math.h> and <cmath>. NVRTC has the functions for float and for double. This adds the macros, the
// overloads for integers and for mixed types, and the names in std. It does not use libcu++'s
// <cmath>, which takes a second to compile.
#pragma once
#include <cuda-rs/base.h>

#define INFINITY __CUDA_RS_FLOAT(0x7f800000)
#define NAN __CUDA_RS_FLOAT(0x7fc00000)
#define HUGE_VALF __CUDA_RS_FLOAT(0x7f800000)
#define HUGE_VAL ((double)__CUDA_RS_FLOAT(0x7f800000))
#define MAXFLOAT 3.40282347e+38F
#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4
#define M_E 2.718281828459045
#define M_LOG2E 1.4426950408889634
#define M_LOG10E 0.4342944819032518
#define M_LN2 0.6931471805599453
#define M_LN10 2.302585092994046
#define M_PI 3.141592653589793
#define M_PI_2 1.5707963267948966
#define M_PI_4 0.7853981633974483
#define M_1_PI 0.3183098861837907
#define M_2_PI 0.6366197723675814
#define M_2_SQRTPI 1.1283791670955126
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476

typedef float float_t;
typedef double double_t;

// The overloads have a namespace of their own, so that libcu++'s `using ::sqrt` does not take them
// in beside its own.
namespace __cuda_rs {
// Declares the type that an argument is converted to. Any other type has no match.
template <class T> struct real {};
template <> struct real<float> { typedef float type; };
#define __CUDA_RS_WIDE(T) template <> struct real<T> { typedef double type; };
__CUDA_RS_WIDE(double) __CUDA_RS_WIDE(bool) __CUDA_RS_WIDE(char) __CUDA_RS_WIDE(signed char)
__CUDA_RS_WIDE(unsigned char) __CUDA_RS_WIDE(short) __CUDA_RS_WIDE(unsigned short)
__CUDA_RS_WIDE(int) __CUDA_RS_WIDE(unsigned) __CUDA_RS_WIDE(long) __CUDA_RS_WIDE(unsigned long)
__CUDA_RS_WIDE(long long) __CUDA_RS_WIDE(unsigned long long)
template <class A, class B = float, class C = float>
using common = decltype(typename real<A>::type() + typename real<B>::type() +
                        typename real<C>::type());

template <class A, class B, class C, class R = common<A, B, C>>
__device__ R fma(A a, B b, C c) { return ::fma(R(a), R(b), R(c)); }
}
using namespace __cuda_rs;

#define __CUDA_RS_UNARY(f) \
    namespace __cuda_rs { \
    template <class A, class R = common<A>> \
    __device__ auto f(A a) -> decltype(::f(R())) { return ::f(R(a)); } \
    } \
    namespace std { using ::f; using __cuda_rs::f; }
#define __CUDA_RS_BINARY(f) \
    namespace __cuda_rs { \
    template <class A, class B, class R = common<A, B>> \
    __device__ R f(A a, B b) { return ::f(R(a), R(b)); } \
    } \
    namespace std { using ::f; using __cuda_rs::f; }
// Each of these also has a form for float, whose name ends in f.
#define __CUDA_RS_1(name) __CUDA_RS_UNARY(name) namespace std { using ::name##f; }
#define __CUDA_RS_2(name) __CUDA_RS_BINARY(name) namespace std { using ::name##f; }
#define __CUDA_RS_AS_IS(name) namespace std { using ::name; using ::name##f; }

__CUDA_RS_1(acos) __CUDA_RS_1(acosh) __CUDA_RS_1(asin) __CUDA_RS_1(asinh) __CUDA_RS_1(atan)
__CUDA_RS_1(atanh) __CUDA_RS_1(cbrt) __CUDA_RS_1(ceil) __CUDA_RS_1(cos) __CUDA_RS_1(cosh)
__CUDA_RS_1(erf) __CUDA_RS_1(erfc) __CUDA_RS_1(exp) __CUDA_RS_1(exp2) __CUDA_RS_1(expm1)
__CUDA_RS_1(fabs) __CUDA_RS_1(floor) __CUDA_RS_1(ilogb) __CUDA_RS_1(lgamma) __CUDA_RS_1(llrint)
__CUDA_RS_1(llround) __CUDA_RS_1(log) __CUDA_RS_1(log10) __CUDA_RS_1(log1p) __CUDA_RS_1(log2)
__CUDA_RS_1(logb) __CUDA_RS_1(lrint) __CUDA_RS_1(lround) __CUDA_RS_1(nearbyint) __CUDA_RS_1(rint)
__CUDA_RS_1(round) __CUDA_RS_1(sin) __CUDA_RS_1(sinh) __CUDA_RS_1(sqrt) __CUDA_RS_1(tan)
__CUDA_RS_1(tanh) __CUDA_RS_1(tgamma) __CUDA_RS_1(trunc)
__CUDA_RS_2(atan2) __CUDA_RS_2(copysign) __CUDA_RS_2(fdim) __CUDA_RS_2(fmax) __CUDA_RS_2(fmin)
__CUDA_RS_2(fmod) __CUDA_RS_2(hypot) __CUDA_RS_2(nextafter) __CUDA_RS_2(pow) __CUDA_RS_2(remainder)
__CUDA_RS_UNARY(isfinite) __CUDA_RS_UNARY(isinf) __CUDA_RS_UNARY(isnan) __CUDA_RS_UNARY(signbit)
__CUDA_RS_AS_IS(fma) __CUDA_RS_AS_IS(frexp) __CUDA_RS_AS_IS(ldexp) __CUDA_RS_AS_IS(modf)
__CUDA_RS_AS_IS(nan) __CUDA_RS_AS_IS(remquo) __CUDA_RS_AS_IS(scalbln) __CUDA_RS_AS_IS(scalbn)
namespace std { using ::abs; using ::float_t; using ::double_t; using __cuda_rs::fma; }
