// <bitset>. The host's is made of 64-bit words, and libcu++'s of smaller ones.
#pragma once
#include <cuda/std/bitset>
#include <cuda-rs/libcudacxx.h>

namespace std {
template <size_t __N> struct alignas(__N ? 8 : 1) bitset : ::cuda::std::bitset<__N> {
    using ::cuda::std::bitset<__N>::bitset;
    bitset() = default;
    __device__ constexpr bitset(const ::cuda::std::bitset<__N> &__bits)
        : ::cuda::std::bitset<__N>(__bits) {}
};
}
