// Makes libcu++'s names visible in std, except the types that it lays out differently.
#pragma once
namespace cuda { namespace std {} }
namespace std {
using namespace ::cuda::std;

#define __CUDA_RS_LAYOUT(name) \
    "only nvcc knows the layout of std::" name ". cuda::std::" name " is alike under each compiler"
#define __CUDA_RS_FOR_NVCC(name) \
    template <class... __T> struct name { \
        static_assert(sizeof...(__T) + 1 == 0, __CUDA_RS_LAYOUT(#name)); \
    };
__CUDA_RS_FOR_NVCC(tuple) __CUDA_RS_FOR_NVCC(reverse_iterator)

template <size_t __size, size_t __alignment = 16> struct aligned_storage {
    struct type { alignas(__alignment) unsigned char __bytes[__size]; };
};
template <size_t __size, size_t __alignment = 16>
using aligned_storage_t = typename aligned_storage<__size, __alignment>::type;
}
