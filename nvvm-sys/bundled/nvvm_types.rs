// @generated from the headers of CUDA 12.9 by `./x bindings`.
pub const NVVM_SUCCESS : nvvmResult = nvvmResult (0) ;
pub const NVVM_ERROR_OUT_OF_MEMORY : nvvmResult = nvvmResult (1) ;
pub const NVVM_ERROR_PROGRAM_CREATION_FAILURE : nvvmResult = nvvmResult (2) ;
pub const NVVM_ERROR_IR_VERSION_MISMATCH : nvvmResult = nvvmResult (3) ;
pub const NVVM_ERROR_INVALID_INPUT : nvvmResult = nvvmResult (4) ;
pub const NVVM_ERROR_INVALID_PROGRAM : nvvmResult = nvvmResult (5) ;
pub const NVVM_ERROR_INVALID_IR : nvvmResult = nvvmResult (6) ;
pub const NVVM_ERROR_INVALID_OPTION : nvvmResult = nvvmResult (7) ;
pub const NVVM_ERROR_NO_MODULE_IN_PROGRAM : nvvmResult = nvvmResult (8) ;
pub const NVVM_ERROR_COMPILATION : nvvmResult = nvvmResult (9) ;
pub const NVVM_ERROR_CANCELLED : nvvmResult = nvvmResult (10) ;
# [repr (transparent)] # [must_use] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct nvvmResult (pub :: core :: ffi :: c_uint) ;
# [repr (C)] # [derive (Debug)] pub struct _nvvmProgram { _unused : [u8 ; 0] , }
pub type nvvmProgram = * mut _nvvmProgram ;
