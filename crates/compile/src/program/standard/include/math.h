// The functions of <math.h> and <cmath>. NVRTC has them for float and for double. Each macro here
// adds one function's overloads for integers and for mixed types, and its names in std. `maths.rs`
// says which function takes which macro. libcu++'s <cmath> would take a second to compile.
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
    template <class __A, class __R = __cuda_rs::common<__A>> \
    __device__ __R name(__A __a, __exponent __e) { return ::name(__R(__a), __e); } \
    namespace std { using ::name; using ::name##f; }
#define __CUDA_RS_BY_INT(name) __CUDA_RS_SCALE(name, int)
#define __CUDA_RS_BY_LONG(name) __CUDA_RS_SCALE(name, long)
#define __CUDA_RS_AS_IS(name) namespace std { using ::name; using ::name##f; }

// NVRTC's own pow(float, int) is a float, and its own tests give an int. No overload can outrank
// them, so the user's calls are renamed to those below. See `edits/overloads.rs`.
#define __CUDA_RS_OF_NUMBERS(declared, name, __result) \
    template <class... __A, class __R = __cuda_rs::common<__A...>, \
              class = decltype(::name(__R(__A())...))> \
    __device__ __result declared(__A... __a) { return ::name(__R(__a)...); }
#define __CUDA_RS_RENAMED(name, __result) \
    __CUDA_RS_OF_NUMBERS(__cuda_rs_##name, name, __result) \
    __CUDA_RS_OF_NUMBERS(name, name, __result) \
    template <class... __A, __cuda_rs::unless_real<__A...> = 0> \
    __device__ auto __cuda_rs_##name(const __A &...__a) -> decltype(name(__a...)) { \
        return name(__a...); \
    } \
    namespace std { \
    __CUDA_RS_OF_NUMBERS(name, name, __result) \
    template <class... __A, __cuda_rs::unless_real<__A...> = 0> \
    __device__ auto name(const __A &...__a) -> decltype(::name(__a...)) { return ::name(__a...); } \
    }
#define __CUDA_RS_TEST(name) __CUDA_RS_RENAMED(name, bool)
// Where a call of pow could not be renamed, the last declaration makes it ambiguous and not wrong.
#define __CUDA_RS_POWER(name) \
    __CUDA_RS_RENAMED(name, __R) \
    namespace std { using ::name##f; } \
    namespace __as_on_the_host { __device__ double name(float, int); } \
    using namespace __as_on_the_host;
