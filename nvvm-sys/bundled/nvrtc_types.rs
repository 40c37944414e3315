// @generated from the headers of CUDA 12.9 by `./x bindings`.
pub const NVRTC_SUCCESS : nvrtcResult = nvrtcResult (0) ;
pub const NVRTC_ERROR_OUT_OF_MEMORY : nvrtcResult = nvrtcResult (1) ;
pub const NVRTC_ERROR_PROGRAM_CREATION_FAILURE : nvrtcResult = nvrtcResult (2) ;
pub const NVRTC_ERROR_INVALID_INPUT : nvrtcResult = nvrtcResult (3) ;
pub const NVRTC_ERROR_INVALID_PROGRAM : nvrtcResult = nvrtcResult (4) ;
pub const NVRTC_ERROR_INVALID_OPTION : nvrtcResult = nvrtcResult (5) ;
pub const NVRTC_ERROR_COMPILATION : nvrtcResult = nvrtcResult (6) ;
pub const NVRTC_ERROR_BUILTIN_OPERATION_FAILURE : nvrtcResult = nvrtcResult (7) ;
pub const NVRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION : nvrtcResult = nvrtcResult (8) ;
pub const NVRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION : nvrtcResult = nvrtcResult (9) ;
pub const NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID : nvrtcResult = nvrtcResult (10) ;
pub const NVRTC_ERROR_INTERNAL_ERROR : nvrtcResult = nvrtcResult (11) ;
pub const NVRTC_ERROR_TIME_FILE_WRITE_FAILED : nvrtcResult = nvrtcResult (12) ;
pub const NVRTC_ERROR_NO_PCH_CREATE_ATTEMPTED : nvrtcResult = nvrtcResult (13) ;
pub const NVRTC_ERROR_PCH_CREATE_HEAP_EXHAUSTED : nvrtcResult = nvrtcResult (14) ;
pub const NVRTC_ERROR_PCH_CREATE : nvrtcResult = nvrtcResult (15) ;
pub const NVRTC_ERROR_CANCELLED : nvrtcResult = nvrtcResult (16) ;
# [repr (transparent)] # [must_use] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct nvrtcResult (pub :: core :: ffi :: c_uint) ;
# [repr (C)] # [derive (Debug)] pub struct _nvrtcProgram { _unused : [u8 ; 0] , }
pub type nvrtcProgram = * mut _nvrtcProgram ;
