// <atomic>. libcu++ gives an atomic at least four bytes, and the host does not.
#pragma once
#include <cuda/std/atomic>
#include <cuda-rs/libcudacxx.h>

namespace std {
template <class __T> struct __small_atomic {
    static_assert(sizeof(__T) >= 4, __CUDA_RS_LAYOUT("atomic of under four bytes"));
    typedef void type;
};
template <class __T, class = typename __small_atomic<__T>::type>
using atomic = ::cuda::std::atomic<__T>;

typedef __small_atomic<bool> atomic_flag, atomic_bool, atomic_char, atomic_schar, atomic_uchar,
    atomic_short, atomic_ushort, atomic_int8_t, atomic_uint8_t, atomic_int16_t, atomic_uint16_t;
}
