// <assert.h>. NVRTC has the macro, but each inclusion must look at NDEBUG again.
#ifdef __CUDA_RS_ASSERT_IS_OFF
#undef __CUDA_RS_ASSERT_IS_OFF
#pragma pop_macro("assert")
#endif

#ifdef NDEBUG
#define __CUDA_RS_ASSERT_IS_OFF
#pragma push_macro("assert")
#undef assert
#define assert(...) ((void)0)
#endif
