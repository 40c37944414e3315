// <complex>. The host's is aligned as its parts are, and libcu++'s to its whole size. So this has
// the host's layout, and leaves the arithmetic to libcu++.
#pragma once
#include <cuda/std/complex>
#include <cuda-rs/libcudacxx.h>

namespace std {
template <class __T> class complex {
    __T __real, __imag;

public:
    typedef __T value_type;
    typedef ::cuda::std::complex<__T> __aligned;

    __device__ constexpr complex(__T __r = __T(), __T __i = __T()) : __real(__r), __imag(__i) {}
    template <class __U> __device__ constexpr complex(const complex<__U> &__z)
        : __real(__z.real()), __imag(__z.imag()) {}
    template <class __U> __device__ constexpr complex(const ::cuda::std::complex<__U> &__z)
        : __real(__z.real()), __imag(__z.imag()) {}
    __device__ constexpr operator __aligned() const { return __aligned(__real, __imag); }

    __device__ constexpr __T real() const { return __real; }
    __device__ constexpr __T imag() const { return __imag; }
    __device__ void real(__T __r) { __real = __r; }
    __device__ void imag(__T __i) { __imag = __i; }

#define __CUDA_RS_ASSIGN(op) \
    __device__ complex &operator op##=(const __T &__x) { return *this = *this op __x; } \
    template <class __U> __device__ complex &operator op##=(const complex<__U> &__z) { \
        return *this = *this op complex(__z); \
    }
    __CUDA_RS_ASSIGN(+) __CUDA_RS_ASSIGN(-) __CUDA_RS_ASSIGN(*) __CUDA_RS_ASSIGN(/)
};

#define __CUDA_RS_LIB(z) ::cuda::std::complex<__T>(z.real(), z.imag())
#define __CUDA_RS_OF_ONE(__result, name) \
    template <class __T> __device__ constexpr __result name(const complex<__T> &__z) { \
        return ::cuda::std::name(__CUDA_RS_LIB(__z)); \
    }
#define __CUDA_RS_OF_TWO(__result, name) \
    template <class __T> \
    __device__ constexpr __result name(const complex<__T> &__z, const complex<__T> &__w) { \
        return ::cuda::std::name(__CUDA_RS_LIB(__z), __CUDA_RS_LIB(__w)); \
    } \
    template <class __T> __device__ constexpr __result \
    name(const complex<__T> &__z, const typename complex<__T>::value_type &__x) { \
        return ::cuda::std::name(__CUDA_RS_LIB(__z), __x); \
    } \
    template <class __T> __device__ constexpr __result \
    name(const typename complex<__T>::value_type &__x, const complex<__T> &__z) { \
        return ::cuda::std::name(__x, __CUDA_RS_LIB(__z)); \
    }
#define __CUDA_RS_COMPLEX(name) __CUDA_RS_OF_ONE(complex<__T>, name)

__CUDA_RS_OF_TWO(complex<__T>, operator+) __CUDA_RS_OF_TWO(complex<__T>, operator-)
__CUDA_RS_OF_TWO(complex<__T>, operator*) __CUDA_RS_OF_TWO(complex<__T>, operator/)
__CUDA_RS_OF_TWO(complex<__T>, pow) __CUDA_RS_OF_TWO(bool, operator==)
__CUDA_RS_OF_ONE(__T, real) __CUDA_RS_OF_ONE(__T, imag) __CUDA_RS_OF_ONE(__T, abs)
__CUDA_RS_OF_ONE(__T, arg) __CUDA_RS_OF_ONE(__T, norm)
__CUDA_RS_COMPLEX(operator+) __CUDA_RS_COMPLEX(operator-) __CUDA_RS_COMPLEX(conj)
__CUDA_RS_COMPLEX(proj) __CUDA_RS_COMPLEX(exp) __CUDA_RS_COMPLEX(log) __CUDA_RS_COMPLEX(log10)
__CUDA_RS_COMPLEX(sqrt) __CUDA_RS_COMPLEX(sin) __CUDA_RS_COMPLEX(cos) __CUDA_RS_COMPLEX(tan)
__CUDA_RS_COMPLEX(sinh) __CUDA_RS_COMPLEX(cosh) __CUDA_RS_COMPLEX(tanh) __CUDA_RS_COMPLEX(asin)
__CUDA_RS_COMPLEX(acos) __CUDA_RS_COMPLEX(atan) __CUDA_RS_COMPLEX(asinh) __CUDA_RS_COMPLEX(acosh)
__CUDA_RS_COMPLEX(atanh)

template <class __T, class __U>
__device__ constexpr bool operator!=(const complex<__T> &__z, const __U &__w) { return !(__z == __w); }
template <class __T> __device__ complex<__T> polar(const __T &__r, const __T &__angle = __T()) {
    return ::cuda::std::polar(__r, __angle);
}
}
