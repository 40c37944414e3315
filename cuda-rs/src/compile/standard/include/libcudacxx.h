// Makes libcu++'s names visible in std, except the types that it lays out differently.
#pragma once
namespace cuda { namespace std {} }
namespace std {
using namespace ::cuda::std;

#define __CUDA_RS_HOST_LAYOUT(name) \
    template <class... __T> struct name { \
        static_assert(sizeof...(__T) + 1 == 0, \
                      "only nvcc knows the layout of std::" #name ". cuda::std::" #name \
                      " has the same layout under every compiler"); \
    };
__CUDA_RS_HOST_LAYOUT(tuple)
}
