// <limits>. libcu++'s takes longer to compile than most kernels do, and also covers __half, for
// which the host's gives zeros.
#pragma once
namespace std {
enum float_round_style { round_indeterminate = -1, round_toward_zero, round_to_nearest,
                         round_toward_infinity, round_toward_neg_infinity };
enum float_denorm_style { denorm_indeterminate = -1, denorm_absent, denorm_present };

#define __CUDA_RS_VALUE(name, value) \
    static __device__ constexpr __T name() noexcept { return value; }

template <class __T> struct __no_limits {
    static constexpr bool is_specialized = false, is_signed = false, is_integer = false,
        is_exact = false, has_infinity = false, has_quiet_NaN = false, has_signaling_NaN = false,
        has_denorm_loss = false, is_iec559 = false, is_bounded = false, is_modulo = false,
        traps = false, tinyness_before = false;
    static constexpr int digits = 0, digits10 = 0, max_digits10 = 0, radix = 0, min_exponent = 0,
        min_exponent10 = 0, max_exponent = 0, max_exponent10 = 0;
    static constexpr float_denorm_style has_denorm = denorm_absent;
    static constexpr float_round_style round_style = round_toward_zero;
    __CUDA_RS_VALUE((min), __T()) __CUDA_RS_VALUE((max), __T()) __CUDA_RS_VALUE(lowest, __T())
    __CUDA_RS_VALUE(epsilon, __T()) __CUDA_RS_VALUE(round_error, __T())
    __CUDA_RS_VALUE(infinity, __T()) __CUDA_RS_VALUE(quiet_NaN, __T())
    __CUDA_RS_VALUE(signaling_NaN, __T()) __CUDA_RS_VALUE(denorm_min, __T())
};

template <class __T, bool __signed = (__T(-1) < __T(1)),
          int __bits = __T(2) == __T(1) ? 1 : sizeof(__T) * 8>
struct __integer_limits : __no_limits<__T> {
    static constexpr bool is_specialized = true, is_signed = __signed, is_integer = true,
        is_exact = true, is_bounded = true, is_modulo = !__signed && __bits > 1, traps = true;
    static constexpr int digits = __bits - __signed, digits10 = digits * 643 / 2136, radix = 2;
    __CUDA_RS_VALUE((max), __T(((__T(1) << (digits - 1)) - 1) * 2 + 1))
    __CUDA_RS_VALUE((min), __signed ? __T(~+(max)()) : __T(0)) __CUDA_RS_VALUE(lowest, (min)())
};

template <class __T, bool __single = sizeof(__T) == 4> struct __float_limits : __no_limits<__T> {
    static constexpr bool is_specialized = true, is_signed = true, has_infinity = true,
        has_quiet_NaN = true, has_signaling_NaN = true, is_iec559 = true, is_bounded = true;
    static constexpr int digits = __single ? 24 : 53, digits10 = __single ? 6 : 15,
        max_digits10 = __single ? 9 : 17, radix = 2, min_exponent = __single ? -125 : -1021,
        min_exponent10 = __single ? -37 : -307, max_exponent = __single ? 128 : 1024,
        max_exponent10 = __single ? 38 : 308;
    static constexpr float_denorm_style has_denorm = denorm_present;
    static constexpr float_round_style round_style = round_to_nearest;
    __CUDA_RS_VALUE((min), __T(__single ? 1.17549435e-38F : 2.2250738585072014e-308))
    __CUDA_RS_VALUE((max), __T(__single ? 3.40282347e+38F : 1.7976931348623157e+308))
    __CUDA_RS_VALUE(lowest, -(max)()) __CUDA_RS_VALUE(round_error, __T(0.5))
    __CUDA_RS_VALUE(epsilon, __T(__single ? 1.19209290e-7F : 2.2204460492503131e-16))
    __CUDA_RS_VALUE(denorm_min, __T(__single ? 1.40129846e-45F : 4.9406564584124654e-324))
    __CUDA_RS_VALUE(infinity, __of_bits(__T(), 0x7f800000, 0x7ff0000000000000))
    __CUDA_RS_VALUE(quiet_NaN, __of_bits(__T(), 0x7fc00000, 0x7ff8000000000000))
    __CUDA_RS_VALUE(signaling_NaN, __of_bits(__T(), 0x7fa00000, 0x7ff4000000000000))

private:
    static __device__ constexpr __T __of_bits(float, int __bits, long long) {
        return __CUDA_RS_FLOAT(__bits);
    }
    static __device__ constexpr __T __of_bits(double, int, long long __bits) {
        return __CUDA_RS_DOUBLE(__bits);
    }
};

template <class __T> struct numeric_limits : __no_limits<__T> {};
template <class __T> struct numeric_limits<const __T> : numeric_limits<__T> {};
template <class __T> struct numeric_limits<volatile __T> : numeric_limits<__T> {};
template <class __T> struct numeric_limits<const volatile __T> : numeric_limits<__T> {};
template <> struct numeric_limits<float> : __float_limits<float> {};
template <> struct numeric_limits<double> : __float_limits<double> {};
// Its values are the host's.
template <> struct numeric_limits<long double>;

#define __CUDA_RS_INTEGER(__T) template <> struct numeric_limits<__T> : __integer_limits<__T> {};
#define __CUDA_RS_INTEGERS(__T) __CUDA_RS_INTEGER(signed __T) __CUDA_RS_INTEGER(unsigned __T)
__CUDA_RS_INTEGER(bool) __CUDA_RS_INTEGER(char) __CUDA_RS_INTEGER(wchar_t)
__CUDA_RS_INTEGER(char16_t) __CUDA_RS_INTEGER(char32_t) __CUDA_RS_INTEGERS(char)
__CUDA_RS_INTEGERS(short) __CUDA_RS_INTEGERS(int) __CUDA_RS_INTEGERS(long)
__CUDA_RS_INTEGERS(long long)
#ifdef __CUDACC_RTC_INT128__
__CUDA_RS_INTEGERS(__int128)
#endif
#ifdef __cpp_char8_t
__CUDA_RS_INTEGER(char8_t)
#endif
}
