// @generated from the headers of CUDA 12.9 by `./x bindings`.
functions! {
    fn nvrtcGetErrorString (result : nvrtcResult) -> * const :: core :: ffi :: c_char;
    fn nvrtcVersion (major : * mut :: core :: ffi :: c_int , minor : * mut :: core :: ffi :: c_int) -> nvrtcResult;
    fn nvrtcGetNumSupportedArchs (numArchs : * mut :: core :: ffi :: c_int) -> nvrtcResult;
    fn nvrtcGetSupportedArchs (supportedArchs : * mut :: core :: ffi :: c_int) -> nvrtcResult;
    fn nvrtcCreateProgram (prog : * mut nvrtcProgram , src : * const :: core :: ffi :: c_char , name : * const :: core :: ffi :: c_char , numHeaders : :: core :: ffi :: c_int , headers : * const * const :: core :: ffi :: c_char , includeNames : * const * const :: core :: ffi :: c_char) -> nvrtcResult;
    fn nvrtcDestroyProgram (prog : * mut nvrtcProgram) -> nvrtcResult;
    fn nvrtcCompileProgram (prog : nvrtcProgram , numOptions : :: core :: ffi :: c_int , options : * const * const :: core :: ffi :: c_char) -> nvrtcResult;
    fn nvrtcGetPTXSize (prog : nvrtcProgram , ptxSizeRet : * mut usize) -> nvrtcResult;
    fn nvrtcGetPTX (prog : nvrtcProgram , ptx : * mut :: core :: ffi :: c_char) -> nvrtcResult;
    fn nvrtcGetCUBINSize (prog : nvrtcProgram , cubinSizeRet : * mut usize) -> nvrtcResult;
    fn nvrtcGetCUBIN (prog : nvrtcProgram , cubin : * mut :: core :: ffi :: c_char) -> nvrtcResult;
    fn nvrtcGetNVVMSize (prog : nvrtcProgram , nvvmSizeRet : * mut usize) -> nvrtcResult;
    fn nvrtcGetNVVM (prog : nvrtcProgram , nvvm : * mut :: core :: ffi :: c_char) -> nvrtcResult;
    fn nvrtcGetLTOIRSize (prog : nvrtcProgram , LTOIRSizeRet : * mut usize) -> nvrtcResult;
    fn nvrtcGetLTOIR (prog : nvrtcProgram , LTOIR : * mut :: core :: ffi :: c_char) -> nvrtcResult;
    fn nvrtcGetOptiXIRSize (prog : nvrtcProgram , optixirSizeRet : * mut usize) -> nvrtcResult;
    fn nvrtcGetOptiXIR (prog : nvrtcProgram , optixir : * mut :: core :: ffi :: c_char) -> nvrtcResult;
    fn nvrtcGetProgramLogSize (prog : nvrtcProgram , logSizeRet : * mut usize) -> nvrtcResult;
    fn nvrtcGetProgramLog (prog : nvrtcProgram , log : * mut :: core :: ffi :: c_char) -> nvrtcResult;
    fn nvrtcAddNameExpression (prog : nvrtcProgram , name_expression : * const :: core :: ffi :: c_char) -> nvrtcResult;
    fn nvrtcGetLoweredName (prog : nvrtcProgram , name_expression : * const :: core :: ffi :: c_char , lowered_name : * mut * const :: core :: ffi :: c_char) -> nvrtcResult;
    fn nvrtcGetPCHHeapSize (ret : * mut usize) -> nvrtcResult;
    fn nvrtcSetPCHHeapSize (size : usize) -> nvrtcResult;
    fn nvrtcGetPCHCreateStatus (prog : nvrtcProgram) -> nvrtcResult;
    fn nvrtcGetPCHHeapSizeRequired (prog : nvrtcProgram , size : * mut usize) -> nvrtcResult;
    fn nvrtcSetFlowCallback (prog : nvrtcProgram , callback : :: core :: option :: Option < unsafe extern "C" fn (arg1 : * mut :: core :: ffi :: c_void , arg2 : * mut :: core :: ffi :: c_void) -> :: core :: ffi :: c_int > , payload : * mut :: core :: ffi :: c_void) -> nvrtcResult;
}
