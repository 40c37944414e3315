// <math.h> and <cmath>. NVRTC has the functions for float and for double. This adds the macros, the
// overloads for integers and for mixed types, and the names in std. It does not use libcu++'s
// <cmath>, which takes a second to compile.
#define INFINITY __CUDA_RS_FLOAT(0x7f800000)
#define NAN __CUDA_RS_FLOAT(0x7fc00000)
#define HUGE_VALF __CUDA_RS_FLOAT(0x7f800000)
#define HUGE_VAL ((double)__CUDA_RS_FLOAT(0x7f800000))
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

namespace __cuda_rs {
// The type that an argument is converted to. Any other type has no match.
template <class __T> struct real {};
template <> struct real<float> { typedef float type; };
#define __CUDA_RS_WIDE(__T) template <> struct real<__T> { typedef double type; };
__CUDA_RS_WIDE(double) __CUDA_RS_WIDE(bool) __CUDA_RS_WIDE(char) __CUDA_RS_WIDE(signed char)
__CUDA_RS_WIDE(unsigned char) __CUDA_RS_WIDE(short) __CUDA_RS_WIDE(unsigned short)
__CUDA_RS_WIDE(int) __CUDA_RS_WIDE(unsigned) __CUDA_RS_WIDE(long) __CUDA_RS_WIDE(unsigned long)
__CUDA_RS_WIDE(long long) __CUDA_RS_WIDE(unsigned long long) __CUDA_RS_WIDE(wchar_t)
__CUDA_RS_WIDE(char16_t) __CUDA_RS_WIDE(char32_t)

// The type that all of a call's arguments are converted to.
template <class __A, class __B = float, class __C = float>
__device__ decltype(__A() + __B() + __C()) widest(__A, __B = 0, __C = 0);
template <class... __A> using common = decltype(__cuda_rs::widest(typename real<__A>::type()...));

// A type only if some argument is not a number.
template <class... __A, class = common<__A...>> __device__ void match(int, __A *...);
template <class... __A> __device__ int match(long, __A *...);
template <class... __A> using unless_real = decltype(__cuda_rs::match(0, (__A *)0 ...));
}

// The overloads take a pack, so that any template of the user's or of libcu++ is preferred.
#define __CUDA_RS_MIXED(name) \
    template <class... __A, class __R = __cuda_rs::common<__A...>> \
    __device__ auto name(__A... __a) -> decltype(::name(__R(__a)...)) { return ::name(__R(__a)...); } \
    namespace std { using ::name; using ::name##f; }
#define __CUDA_RS_SCALE(name, __exponent) \
    template <class __A, class... __none, class __R = __cuda_rs::common<__A>> \
    __device__ __R name(__A __a, __exponent __e, __none...) { return ::name(__R(__a), __e); } \
    namespace std { using ::name; using ::name##f; }
#define __CUDA_RS_AS_IS(name) namespace std { using ::name; using ::name##f; }

__CUDA_RS_MIXED(acos) __CUDA_RS_MIXED(acosh) __CUDA_RS_MIXED(asin) __CUDA_RS_MIXED(asinh)
__CUDA_RS_MIXED(atan) __CUDA_RS_MIXED(atan2) __CUDA_RS_MIXED(atanh) __CUDA_RS_MIXED(cbrt)
__CUDA_RS_MIXED(ceil) __CUDA_RS_MIXED(copysign) __CUDA_RS_MIXED(cos) __CUDA_RS_MIXED(cosh)
__CUDA_RS_MIXED(erf) __CUDA_RS_MIXED(erfc) __CUDA_RS_MIXED(exp) __CUDA_RS_MIXED(exp2)
__CUDA_RS_MIXED(expm1) __CUDA_RS_MIXED(fabs) __CUDA_RS_MIXED(fdim) __CUDA_RS_MIXED(floor)
__CUDA_RS_MIXED(fma) __CUDA_RS_MIXED(fmax) __CUDA_RS_MIXED(fmin) __CUDA_RS_MIXED(fmod)
__CUDA_RS_MIXED(hypot) __CUDA_RS_MIXED(ilogb) __CUDA_RS_MIXED(lgamma) __CUDA_RS_MIXED(llrint)
__CUDA_RS_MIXED(llround) __CUDA_RS_MIXED(log) __CUDA_RS_MIXED(log10) __CUDA_RS_MIXED(log1p)
__CUDA_RS_MIXED(log2) __CUDA_RS_MIXED(logb) __CUDA_RS_MIXED(lrint) __CUDA_RS_MIXED(lround)
__CUDA_RS_MIXED(nearbyint) __CUDA_RS_MIXED(nextafter) __CUDA_RS_MIXED(remainder)
__CUDA_RS_MIXED(rint) __CUDA_RS_MIXED(round) __CUDA_RS_MIXED(sin) __CUDA_RS_MIXED(sinh)
__CUDA_RS_MIXED(sqrt) __CUDA_RS_MIXED(tan) __CUDA_RS_MIXED(tanh) __CUDA_RS_MIXED(tgamma)
__CUDA_RS_MIXED(trunc)
__CUDA_RS_SCALE(ldexp, int) __CUDA_RS_SCALE(scalbn, int) __CUDA_RS_SCALE(scalbln, long)
__CUDA_RS_AS_IS(frexp) __CUDA_RS_AS_IS(modf) __CUDA_RS_AS_IS(nan) __CUDA_RS_AS_IS(remquo)

// NVRTC's own pow(float, int) is a float, and its own tests give an int. No overload can outrank
// them, so the user's calls are renamed to those below. See `edits.rs`.
#define __CUDA_RS_RENAMED(name, __result) \
    template <class... __A, class __R = __cuda_rs::common<__A...>> \
    __device__ __result __cuda_rs_##name(__A... __a) { return ::name(__R(__a)...); } \
    template <class... __A, class __R = __cuda_rs::common<__A...>> \
    __device__ __result name(__A... __a) { return ::name(__R(__a)...); } \
    template <class... __A, __cuda_rs::unless_real<__A...> = 0> \
    __device__ auto __cuda_rs_##name(const __A &...__a) -> decltype(name(__a...)) { \
        return name(__a...); \
    } \
    namespace std { \
    template <class... __A, class __R = __cuda_rs::common<__A...>> \
    __device__ __result name(__A... __a) { return ::name(__R(__a)...); } \
    template <class... __A, __cuda_rs::unless_real<__A...> = 0> \
    __device__ auto name(const __A &...__a) -> decltype(::name(__a...)) { return ::name(__a...); } \
    }
__CUDA_RS_RENAMED(pow, __R) __CUDA_RS_RENAMED(isfinite, bool) __CUDA_RS_RENAMED(isinf, bool)
__CUDA_RS_RENAMED(isnan, bool) __CUDA_RS_RENAMED(signbit, bool)
namespace std { using ::abs; using ::powf; }

// Where a call of pow could not be renamed, this makes it ambiguous and not wrong.
namespace __cuda_rs_host { __device__ double pow(float, int); }
using namespace __cuda_rs_host;
