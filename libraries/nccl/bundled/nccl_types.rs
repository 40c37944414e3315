// @generated from the headers of CUDA 12.9 by `./x bindings`.
# [repr (C)] # [derive (Debug)] pub struct CUstream_st { _unused : [u8 ; 0] , }
pub type cudaStream_t = * mut CUstream_st ;
# [repr (C)] # [derive (Debug)] pub struct ncclComm { _unused : [u8 ; 0] , }
pub type ncclComm_t = * mut ncclComm ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct ncclUniqueId { pub internal : [:: core :: ffi :: c_char ; 128usize] , }
impl Default for ncclUniqueId { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub const ncclSuccess : ncclResult_t = ncclResult_t (0) ;
pub const ncclUnhandledCudaError : ncclResult_t = ncclResult_t (1) ;
pub const ncclSystemError : ncclResult_t = ncclResult_t (2) ;
pub const ncclInternalError : ncclResult_t = ncclResult_t (3) ;
pub const ncclInvalidArgument : ncclResult_t = ncclResult_t (4) ;
pub const ncclInvalidUsage : ncclResult_t = ncclResult_t (5) ;
pub const ncclRemoteError : ncclResult_t = ncclResult_t (6) ;
pub const ncclInProgress : ncclResult_t = ncclResult_t (7) ;
pub const ncclNumResults : ncclResult_t = ncclResult_t (8) ;
# [repr (transparent)] # [must_use] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct ncclResult_t (pub :: core :: ffi :: c_uint) ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct ncclConfig_v22700 { pub size : usize , pub magic : :: core :: ffi :: c_uint , pub version : :: core :: ffi :: c_uint , pub blocking : :: core :: ffi :: c_int , pub cgaClusterSize : :: core :: ffi :: c_int , pub minCTAs : :: core :: ffi :: c_int , pub maxCTAs : :: core :: ffi :: c_int , pub netName : * const :: core :: ffi :: c_char , pub splitShare : :: core :: ffi :: c_int , pub trafficClass : :: core :: ffi :: c_int , pub commName : * const :: core :: ffi :: c_char , pub collnetEnable : :: core :: ffi :: c_int , pub CTAPolicy : :: core :: ffi :: c_int , pub shrinkShare : :: core :: ffi :: c_int , pub nvlsCTAs : :: core :: ffi :: c_int , }
impl Default for ncclConfig_v22700 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type ncclConfig_t = ncclConfig_v22700 ;
pub const ncclSum : ncclRedOp_t = ncclRedOp_t (0) ;
pub const ncclProd : ncclRedOp_t = ncclRedOp_t (1) ;
pub const ncclMax : ncclRedOp_t = ncclRedOp_t (2) ;
pub const ncclMin : ncclRedOp_t = ncclRedOp_t (3) ;
pub const ncclAvg : ncclRedOp_t = ncclRedOp_t (4) ;
pub const ncclNumOps : ncclRedOp_t = ncclRedOp_t (5) ;
pub const ncclMaxRedOp : ncclRedOp_t = ncclRedOp_t (2147483647) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct ncclRedOp_t (pub :: core :: ffi :: c_uint) ;
pub const ncclInt8 : ncclDataType_t = ncclDataType_t (0) ;
pub const ncclChar : ncclDataType_t = ncclDataType_t (0) ;
pub const ncclUint8 : ncclDataType_t = ncclDataType_t (1) ;
pub const ncclInt32 : ncclDataType_t = ncclDataType_t (2) ;
pub const ncclInt : ncclDataType_t = ncclDataType_t (2) ;
pub const ncclUint32 : ncclDataType_t = ncclDataType_t (3) ;
pub const ncclInt64 : ncclDataType_t = ncclDataType_t (4) ;
pub const ncclUint64 : ncclDataType_t = ncclDataType_t (5) ;
pub const ncclFloat16 : ncclDataType_t = ncclDataType_t (6) ;
pub const ncclHalf : ncclDataType_t = ncclDataType_t (6) ;
pub const ncclFloat32 : ncclDataType_t = ncclDataType_t (7) ;
pub const ncclFloat : ncclDataType_t = ncclDataType_t (7) ;
pub const ncclFloat64 : ncclDataType_t = ncclDataType_t (8) ;
pub const ncclDouble : ncclDataType_t = ncclDataType_t (8) ;
pub const ncclBfloat16 : ncclDataType_t = ncclDataType_t (9) ;
pub const ncclFloat8e4m3 : ncclDataType_t = ncclDataType_t (10) ;
pub const ncclFloat8e5m2 : ncclDataType_t = ncclDataType_t (11) ;
pub const ncclNumTypes : ncclDataType_t = ncclDataType_t (12) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct ncclDataType_t (pub :: core :: ffi :: c_uint) ;
