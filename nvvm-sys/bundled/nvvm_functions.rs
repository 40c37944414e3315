// @generated from the headers of CUDA 12.9 by `./x bindings`.
functions! {
    fn nvvmGetErrorString (result : nvvmResult) -> * const :: core :: ffi :: c_char;
    fn nvvmVersion (major : * mut :: core :: ffi :: c_int , minor : * mut :: core :: ffi :: c_int) -> nvvmResult;
    fn nvvmIRVersion (majorIR : * mut :: core :: ffi :: c_int , minorIR : * mut :: core :: ffi :: c_int , majorDbg : * mut :: core :: ffi :: c_int , minorDbg : * mut :: core :: ffi :: c_int) -> nvvmResult;
    fn nvvmCreateProgram (prog : * mut nvvmProgram) -> nvvmResult;
    fn nvvmDestroyProgram (prog : * mut nvvmProgram) -> nvvmResult;
    fn nvvmAddModuleToProgram (prog : nvvmProgram , buffer : * const :: core :: ffi :: c_char , size : usize , name : * const :: core :: ffi :: c_char) -> nvvmResult;
    fn nvvmLazyAddModuleToProgram (prog : nvvmProgram , buffer : * const :: core :: ffi :: c_char , size : usize , name : * const :: core :: ffi :: c_char) -> nvvmResult;
    fn nvvmCompileProgram (prog : nvvmProgram , numOptions : :: core :: ffi :: c_int , options : * mut * const :: core :: ffi :: c_char) -> nvvmResult;
    fn nvvmVerifyProgram (prog : nvvmProgram , numOptions : :: core :: ffi :: c_int , options : * mut * const :: core :: ffi :: c_char) -> nvvmResult;
    fn nvvmGetCompiledResultSize (prog : nvvmProgram , bufferSizeRet : * mut usize) -> nvvmResult;
    fn nvvmGetCompiledResult (prog : nvvmProgram , buffer : * mut :: core :: ffi :: c_char) -> nvvmResult;
    fn nvvmGetProgramLogSize (prog : nvvmProgram , bufferSizeRet : * mut usize) -> nvvmResult;
    fn nvvmGetProgramLog (prog : nvvmProgram , buffer : * mut :: core :: ffi :: c_char) -> nvvmResult;
}
