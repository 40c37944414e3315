// @generated from the headers of CUDA 12.9 by `./x bindings`.
functions! {
    fn __nvJitLinkCreate_12_9 (handle : * mut nvJitLinkHandle , numOptions : u32 , options : * mut * const :: core :: ffi :: c_char) -> nvJitLinkResult;
    fn __nvJitLinkDestroy_12_9 (handle : * mut nvJitLinkHandle) -> nvJitLinkResult;
    fn __nvJitLinkAddData_12_9 (handle : nvJitLinkHandle , inputType : nvJitLinkInputType , data : * const :: core :: ffi :: c_void , size : usize , name : * const :: core :: ffi :: c_char) -> nvJitLinkResult;
    fn __nvJitLinkAddFile_12_9 (handle : nvJitLinkHandle , inputType : nvJitLinkInputType , fileName : * const :: core :: ffi :: c_char) -> nvJitLinkResult;
    fn __nvJitLinkComplete_12_9 (handle : nvJitLinkHandle) -> nvJitLinkResult;
    fn __nvJitLinkGetLinkedCubinSize_12_9 (handle : nvJitLinkHandle , size : * mut usize) -> nvJitLinkResult;
    fn __nvJitLinkGetLinkedCubin_12_9 (handle : nvJitLinkHandle , cubin : * mut :: core :: ffi :: c_void) -> nvJitLinkResult;
    fn __nvJitLinkGetLinkedPtxSize_12_9 (handle : nvJitLinkHandle , size : * mut usize) -> nvJitLinkResult;
    fn __nvJitLinkGetLinkedPtx_12_9 (handle : nvJitLinkHandle , ptx : * mut :: core :: ffi :: c_char) -> nvJitLinkResult;
    fn __nvJitLinkGetErrorLogSize_12_9 (handle : nvJitLinkHandle , size : * mut usize) -> nvJitLinkResult;
    fn __nvJitLinkGetErrorLog_12_9 (handle : nvJitLinkHandle , log : * mut :: core :: ffi :: c_char) -> nvJitLinkResult;
    fn __nvJitLinkGetInfoLogSize_12_9 (handle : nvJitLinkHandle , size : * mut usize) -> nvJitLinkResult;
    fn __nvJitLinkGetInfoLog_12_9 (handle : nvJitLinkHandle , log : * mut :: core :: ffi :: c_char) -> nvJitLinkResult;
    fn nvJitLinkVersion (major : * mut :: core :: ffi :: c_uint , minor : * mut :: core :: ffi :: c_uint) -> nvJitLinkResult;
}
pub use self::__nvJitLinkCreate_12_9 as nvJitLinkCreate;
pub use self::__nvJitLinkDestroy_12_9 as nvJitLinkDestroy;
pub use self::__nvJitLinkAddData_12_9 as nvJitLinkAddData;
pub use self::__nvJitLinkAddFile_12_9 as nvJitLinkAddFile;
pub use self::__nvJitLinkComplete_12_9 as nvJitLinkComplete;
pub use self::__nvJitLinkGetLinkedCubinSize_12_9 as nvJitLinkGetLinkedCubinSize;
pub use self::__nvJitLinkGetLinkedCubin_12_9 as nvJitLinkGetLinkedCubin;
pub use self::__nvJitLinkGetLinkedPtxSize_12_9 as nvJitLinkGetLinkedPtxSize;
pub use self::__nvJitLinkGetLinkedPtx_12_9 as nvJitLinkGetLinkedPtx;
pub use self::__nvJitLinkGetErrorLogSize_12_9 as nvJitLinkGetErrorLogSize;
pub use self::__nvJitLinkGetErrorLog_12_9 as nvJitLinkGetErrorLog;
pub use self::__nvJitLinkGetInfoLogSize_12_9 as nvJitLinkGetInfoLogSize;
pub use self::__nvJitLinkGetInfoLog_12_9 as nvJitLinkGetInfoLog;
