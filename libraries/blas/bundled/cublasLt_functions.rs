// @generated from the headers of CUDA 12.9 by `./x bindings`.
functions! {
    fn cublasLtCreate (lightHandle : * mut cublasLtHandle_t) -> cublasStatus_t;
    fn cublasLtDestroy (lightHandle : cublasLtHandle_t) -> cublasStatus_t;
    fn cublasLtGetStatusName (status : cublasStatus_t) -> * const :: core :: ffi :: c_char;
    fn cublasLtGetProperty (type_ : libraryPropertyType , value : * mut :: core :: ffi :: c_int) -> cublasStatus_t;
    fn cublasLtMatmul (lightHandle : cublasLtHandle_t , computeDesc : cublasLtMatmulDesc_t , alpha : * const :: core :: ffi :: c_void , A : * const :: core :: ffi :: c_void , Adesc : cublasLtMatrixLayout_t , B : * const :: core :: ffi :: c_void , Bdesc : cublasLtMatrixLayout_t , beta : * const :: core :: ffi :: c_void , C : * const :: core :: ffi :: c_void , Cdesc : cublasLtMatrixLayout_t , D : * mut :: core :: ffi :: c_void , Ddesc : cublasLtMatrixLayout_t , algo : * const cublasLtMatmulAlgo_t , workspace : * mut :: core :: ffi :: c_void , workspaceSizeInBytes : usize , stream : cudaStream_t) -> cublasStatus_t;
    fn cublasLtMatrixLayoutCreate (matLayout : * mut cublasLtMatrixLayout_t , type_ : cudaDataType , rows : u64 , cols : u64 , ld : i64) -> cublasStatus_t;
    fn cublasLtMatrixLayoutDestroy (matLayout : cublasLtMatrixLayout_t) -> cublasStatus_t;
    fn cublasLtMatrixLayoutSetAttribute (matLayout : cublasLtMatrixLayout_t , attr : cublasLtMatrixLayoutAttribute_t , buf : * const :: core :: ffi :: c_void , sizeInBytes : usize) -> cublasStatus_t;
    fn cublasLtMatmulDescCreate (matmulDesc : * mut cublasLtMatmulDesc_t , computeType : cublasComputeType_t , scaleType : cudaDataType_t) -> cublasStatus_t;
    fn cublasLtMatmulDescDestroy (matmulDesc : cublasLtMatmulDesc_t) -> cublasStatus_t;
    fn cublasLtMatmulDescSetAttribute (matmulDesc : cublasLtMatmulDesc_t , attr : cublasLtMatmulDescAttributes_t , buf : * const :: core :: ffi :: c_void , sizeInBytes : usize) -> cublasStatus_t;
    fn cublasLtMatmulPreferenceCreate (pref : * mut cublasLtMatmulPreference_t) -> cublasStatus_t;
    fn cublasLtMatmulPreferenceDestroy (pref : cublasLtMatmulPreference_t) -> cublasStatus_t;
    fn cublasLtMatmulPreferenceSetAttribute (pref : cublasLtMatmulPreference_t , attr : cublasLtMatmulPreferenceAttributes_t , buf : * const :: core :: ffi :: c_void , sizeInBytes : usize) -> cublasStatus_t;
    fn cublasLtMatmulAlgoGetHeuristic (lightHandle : cublasLtHandle_t , operationDesc : cublasLtMatmulDesc_t , Adesc : cublasLtMatrixLayout_t , Bdesc : cublasLtMatrixLayout_t , Cdesc : cublasLtMatrixLayout_t , Ddesc : cublasLtMatrixLayout_t , preference : cublasLtMatmulPreference_t , requestedAlgoCount : :: core :: ffi :: c_int , heuristicResultsArray : * mut cublasLtMatmulHeuristicResult_t , returnAlgoCount : * mut :: core :: ffi :: c_int) -> cublasStatus_t;
    fn cublasLtMatmulAlgoConfigGetAttribute (algo : * const cublasLtMatmulAlgo_t , attr : cublasLtMatmulAlgoConfigAttributes_t , buf : * mut :: core :: ffi :: c_void , sizeInBytes : usize , sizeWritten : * mut usize) -> cublasStatus_t;
}
