// @generated from the headers of CUDA 12.9 by `./x bindings`.
pub const CUDA_VERSION : u32 = 12090 ;
pub const CU_IPC_HANDLE_SIZE : u32 = 64 ;
pub const CU_COMPUTE_ACCELERATED_TARGET_BASE : u32 = 65536 ;
pub const CU_COMPUTE_FAMILY_TARGET_BASE : u32 = 131072 ;
pub const CU_GRAPH_COND_ASSIGN_DEFAULT : u32 = 1 ;
pub const CU_GRAPH_KERNEL_NODE_PORT_DEFAULT : u32 = 0 ;
pub const CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC : u32 = 1 ;
pub const CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER : u32 = 2 ;
pub const CU_MEMHOSTALLOC_PORTABLE : u32 = 1 ;
pub const CU_MEMHOSTALLOC_DEVICEMAP : u32 = 2 ;
pub const CU_MEMHOSTALLOC_WRITECOMBINED : u32 = 4 ;
pub const CU_MEMHOSTREGISTER_PORTABLE : u32 = 1 ;
pub const CU_MEMHOSTREGISTER_DEVICEMAP : u32 = 2 ;
pub const CU_MEMHOSTREGISTER_IOMEMORY : u32 = 4 ;
pub const CU_MEMHOSTREGISTER_READ_ONLY : u32 = 8 ;
pub const CU_ARRAY_SPARSE_PROPERTIES_SINGLE_MIPTAIL : u32 = 1 ;
pub const CU_TENSOR_MAP_NUM_QWORDS : u32 = 16 ;
pub const CUDA_EXTERNAL_MEMORY_DEDICATED : u32 = 1 ;
pub const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_SKIP_NVSCIBUF_MEMSYNC : u32 = 1 ;
pub const CUDA_EXTERNAL_SEMAPHORE_WAIT_SKIP_NVSCIBUF_MEMSYNC : u32 = 2 ;
pub const CUDA_NVSCISYNC_ATTR_SIGNAL : u32 = 1 ;
pub const CUDA_NVSCISYNC_ATTR_WAIT : u32 = 2 ;
pub const CU_MEM_CREATE_USAGE_TILE_POOL : u32 = 1 ;
pub const CU_MEM_CREATE_USAGE_HW_DECOMPRESS : u32 = 2 ;
pub const CU_MEM_POOL_CREATE_USAGE_HW_DECOMPRESS : u32 = 2 ;
pub const CUDA_COOPERATIVE_LAUNCH_MULTI_DEVICE_NO_PRE_LAUNCH_SYNC : u32 = 1 ;
pub const CUDA_COOPERATIVE_LAUNCH_MULTI_DEVICE_NO_POST_LAUNCH_SYNC : u32 = 2 ;
pub const CUDA_ARRAY3D_LAYERED : u32 = 1 ;
pub const CUDA_ARRAY3D_2DARRAY : u32 = 1 ;
pub const CUDA_ARRAY3D_SURFACE_LDST : u32 = 2 ;
pub const CUDA_ARRAY3D_CUBEMAP : u32 = 4 ;
pub const CUDA_ARRAY3D_TEXTURE_GATHER : u32 = 8 ;
pub const CUDA_ARRAY3D_DEPTH_TEXTURE : u32 = 16 ;
pub const CUDA_ARRAY3D_COLOR_ATTACHMENT : u32 = 32 ;
pub const CUDA_ARRAY3D_SPARSE : u32 = 64 ;
pub const CUDA_ARRAY3D_DEFERRED_MAPPING : u32 = 128 ;
pub const CUDA_ARRAY3D_VIDEO_ENCODE_DECODE : u32 = 256 ;
pub const CU_TRSA_OVERRIDE_FORMAT : u32 = 1 ;
pub const CU_TRSF_READ_AS_INTEGER : u32 = 1 ;
pub const CU_TRSF_NORMALIZED_COORDINATES : u32 = 2 ;
pub const CU_TRSF_SRGB : u32 = 16 ;
pub const CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION : u32 = 32 ;
pub const CU_TRSF_SEAMLESS_CUBEMAP : u32 = 64 ;
pub const CU_LAUNCH_KERNEL_REQUIRED_BLOCK_DIM : u32 = 1 ;
pub const CU_LAUNCH_PARAM_END_AS_INT : u32 = 0 ;
pub const CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT : u32 = 1 ;
pub const CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT : u32 = 2 ;
pub const CU_PARAM_TR_DEFAULT : i32 = - 1 ;
pub const RESOURCE_ABI_VERSION : u32 = 1 ;
pub const RESOURCE_ABI_EXTERNAL_BYTES : u32 = 48 ;
pub type cuuint32_t = u32 ;
pub type cuuint64_t = u64 ;
pub type CUdeviceptr_v2 = :: core :: ffi :: c_ulonglong ;
pub type CUdeviceptr = CUdeviceptr_v2 ;
pub type CUdevice_v1 = :: core :: ffi :: c_int ;
pub type CUdevice = CUdevice_v1 ;
# [repr (C)] # [derive (Debug)] pub struct CUctx_st { _unused : [u8 ; 0] , }
pub type CUcontext = * mut CUctx_st ;
# [repr (C)] # [derive (Debug)] pub struct CUmod_st { _unused : [u8 ; 0] , }
pub type CUmodule = * mut CUmod_st ;
# [repr (C)] # [derive (Debug)] pub struct CUfunc_st { _unused : [u8 ; 0] , }
pub type CUfunction = * mut CUfunc_st ;
# [repr (C)] # [derive (Debug)] pub struct CUlib_st { _unused : [u8 ; 0] , }
pub type CUlibrary = * mut CUlib_st ;
# [repr (C)] # [derive (Debug)] pub struct CUkern_st { _unused : [u8 ; 0] , }
pub type CUkernel = * mut CUkern_st ;
# [repr (C)] # [derive (Debug)] pub struct CUarray_st { _unused : [u8 ; 0] , }
pub type CUarray = * mut CUarray_st ;
# [repr (C)] # [derive (Debug)] pub struct CUmipmappedArray_st { _unused : [u8 ; 0] , }
pub type CUmipmappedArray = * mut CUmipmappedArray_st ;
# [repr (C)] # [derive (Debug)] pub struct CUtexref_st { _unused : [u8 ; 0] , }
pub type CUtexref = * mut CUtexref_st ;
# [repr (C)] # [derive (Debug)] pub struct CUsurfref_st { _unused : [u8 ; 0] , }
pub type CUsurfref = * mut CUsurfref_st ;
# [repr (C)] # [derive (Debug)] pub struct CUevent_st { _unused : [u8 ; 0] , }
pub type CUevent = * mut CUevent_st ;
# [repr (C)] # [derive (Debug)] pub struct CUstream_st { _unused : [u8 ; 0] , }
pub type CUstream = * mut CUstream_st ;
# [repr (C)] # [derive (Debug)] pub struct CUgraphicsResource_st { _unused : [u8 ; 0] , }
pub type CUgraphicsResource = * mut CUgraphicsResource_st ;
pub type CUtexObject_v1 = :: core :: ffi :: c_ulonglong ;
pub type CUtexObject = CUtexObject_v1 ;
pub type CUsurfObject_v1 = :: core :: ffi :: c_ulonglong ;
pub type CUsurfObject = CUsurfObject_v1 ;
# [repr (C)] # [derive (Debug)] pub struct CUextMemory_st { _unused : [u8 ; 0] , }
pub type CUexternalMemory = * mut CUextMemory_st ;
# [repr (C)] # [derive (Debug)] pub struct CUextSemaphore_st { _unused : [u8 ; 0] , }
pub type CUexternalSemaphore = * mut CUextSemaphore_st ;
# [repr (C)] # [derive (Debug)] pub struct CUgraph_st { _unused : [u8 ; 0] , }
pub type CUgraph = * mut CUgraph_st ;
# [repr (C)] # [derive (Debug)] pub struct CUgraphNode_st { _unused : [u8 ; 0] , }
pub type CUgraphNode = * mut CUgraphNode_st ;
# [repr (C)] # [derive (Debug)] pub struct CUgraphExec_st { _unused : [u8 ; 0] , }
pub type CUgraphExec = * mut CUgraphExec_st ;
# [repr (C)] # [derive (Debug)] pub struct CUmemPoolHandle_st { _unused : [u8 ; 0] , }
pub type CUmemoryPool = * mut CUmemPoolHandle_st ;
# [repr (C)] # [derive (Debug)] pub struct CUuserObject_st { _unused : [u8 ; 0] , }
pub type CUuserObject = * mut CUuserObject_st ;
pub type CUgraphConditionalHandle = cuuint64_t ;
# [repr (C)] # [derive (Debug)] pub struct CUgraphDeviceUpdatableNode_st { _unused : [u8 ; 0] , }
pub type CUgraphDeviceNode = * mut CUgraphDeviceUpdatableNode_st ;
# [repr (C)] # [derive (Debug)] pub struct CUasyncCallbackEntry_st { _unused : [u8 ; 0] , }
pub type CUasyncCallbackHandle = * mut CUasyncCallbackEntry_st ;
# [repr (C)] # [derive (Debug)] pub struct CUgreenCtx_st { _unused : [u8 ; 0] , }
pub type CUgreenCtx = * mut CUgreenCtx_st ;
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUuuid_st { pub bytes : [:: core :: ffi :: c_char ; 16usize] , }
pub type CUuuid = CUuuid_st ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUmemFabricHandle_st { pub data : [:: core :: ffi :: c_uchar ; 64usize] , }
impl Default for CUmemFabricHandle_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUmemFabricHandle_v1 = CUmemFabricHandle_st ;
pub type CUmemFabricHandle = CUmemFabricHandle_v1 ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUipcEventHandle_st { pub reserved : [:: core :: ffi :: c_char ; 64usize] , }
impl Default for CUipcEventHandle_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUipcEventHandle_v1 = CUipcEventHandle_st ;
pub type CUipcEventHandle = CUipcEventHandle_v1 ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUipcMemHandle_st { pub reserved : [:: core :: ffi :: c_char ; 64usize] , }
impl Default for CUipcMemHandle_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUipcMemHandle_v1 = CUipcMemHandle_st ;
pub type CUipcMemHandle = CUipcMemHandle_v1 ;
pub const CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS : CUipcMem_flags_enum = CUipcMem_flags_enum (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUipcMem_flags_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUipcMem_flags_enum as CUipcMem_flags ;
pub const CU_MEM_ATTACH_GLOBAL : CUmemAttach_flags_enum = CUmemAttach_flags_enum (1) ;
pub const CU_MEM_ATTACH_HOST : CUmemAttach_flags_enum = CUmemAttach_flags_enum (2) ;
pub const CU_MEM_ATTACH_SINGLE : CUmemAttach_flags_enum = CUmemAttach_flags_enum (4) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUmemAttach_flags_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUmemAttach_flags_enum as CUmemAttach_flags ;
pub const CU_CTX_SCHED_AUTO : CUctx_flags_enum = CUctx_flags_enum (0) ;
pub const CU_CTX_SCHED_SPIN : CUctx_flags_enum = CUctx_flags_enum (1) ;
pub const CU_CTX_SCHED_YIELD : CUctx_flags_enum = CUctx_flags_enum (2) ;
pub const CU_CTX_SCHED_BLOCKING_SYNC : CUctx_flags_enum = CUctx_flags_enum (4) ;
pub const CU_CTX_BLOCKING_SYNC : CUctx_flags_enum = CUctx_flags_enum (4) ;
pub const CU_CTX_SCHED_MASK : CUctx_flags_enum = CUctx_flags_enum (7) ;
pub const CU_CTX_MAP_HOST : CUctx_flags_enum = CUctx_flags_enum (8) ;
pub const CU_CTX_LMEM_RESIZE_TO_MAX : CUctx_flags_enum = CUctx_flags_enum (16) ;
pub const CU_CTX_COREDUMP_ENABLE : CUctx_flags_enum = CUctx_flags_enum (32) ;
pub const CU_CTX_USER_COREDUMP_ENABLE : CUctx_flags_enum = CUctx_flags_enum (64) ;
pub const CU_CTX_SYNC_MEMOPS : CUctx_flags_enum = CUctx_flags_enum (128) ;
pub const CU_CTX_FLAGS_MASK : CUctx_flags_enum = CUctx_flags_enum (255) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUctx_flags_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUctx_flags_enum as CUctx_flags ;
pub const CU_EVENT_SCHED_AUTO : CUevent_sched_flags_enum = CUevent_sched_flags_enum (0) ;
pub const CU_EVENT_SCHED_SPIN : CUevent_sched_flags_enum = CUevent_sched_flags_enum (1) ;
pub const CU_EVENT_SCHED_YIELD : CUevent_sched_flags_enum = CUevent_sched_flags_enum (2) ;
pub const CU_EVENT_SCHED_BLOCKING_SYNC : CUevent_sched_flags_enum = CUevent_sched_flags_enum (4) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUevent_sched_flags_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUevent_sched_flags_enum as CUevent_sched_flags ;
pub const NVCL_EVENT_SCHED_AUTO : cl_event_flags_enum = cl_event_flags_enum (0) ;
pub const NVCL_EVENT_SCHED_SPIN : cl_event_flags_enum = cl_event_flags_enum (1) ;
pub const NVCL_EVENT_SCHED_YIELD : cl_event_flags_enum = cl_event_flags_enum (2) ;
pub const NVCL_EVENT_SCHED_BLOCKING_SYNC : cl_event_flags_enum = cl_event_flags_enum (4) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct cl_event_flags_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: cl_event_flags_enum as cl_event_flags ;
pub const NVCL_CTX_SCHED_AUTO : cl_context_flags_enum = cl_context_flags_enum (0) ;
pub const NVCL_CTX_SCHED_SPIN : cl_context_flags_enum = cl_context_flags_enum (1) ;
pub const NVCL_CTX_SCHED_YIELD : cl_context_flags_enum = cl_context_flags_enum (2) ;
pub const NVCL_CTX_SCHED_BLOCKING_SYNC : cl_context_flags_enum = cl_context_flags_enum (4) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct cl_context_flags_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: cl_context_flags_enum as cl_context_flags ;
pub const CU_STREAM_DEFAULT : CUstream_flags_enum = CUstream_flags_enum (0) ;
pub const CU_STREAM_NON_BLOCKING : CUstream_flags_enum = CUstream_flags_enum (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUstream_flags_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUstream_flags_enum as CUstream_flags ;
pub const CU_EVENT_DEFAULT : CUevent_flags_enum = CUevent_flags_enum (0) ;
pub const CU_EVENT_BLOCKING_SYNC : CUevent_flags_enum = CUevent_flags_enum (1) ;
pub const CU_EVENT_DISABLE_TIMING : CUevent_flags_enum = CUevent_flags_enum (2) ;
pub const CU_EVENT_INTERPROCESS : CUevent_flags_enum = CUevent_flags_enum (4) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUevent_flags_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUevent_flags_enum as CUevent_flags ;
pub const CU_EVENT_RECORD_DEFAULT : CUevent_record_flags_enum = CUevent_record_flags_enum (0) ;
pub const CU_EVENT_RECORD_EXTERNAL : CUevent_record_flags_enum = CUevent_record_flags_enum (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUevent_record_flags_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUevent_record_flags_enum as CUevent_record_flags ;
pub const CU_EVENT_WAIT_DEFAULT : CUevent_wait_flags_enum = CUevent_wait_flags_enum (0) ;
pub const CU_EVENT_WAIT_EXTERNAL : CUevent_wait_flags_enum = CUevent_wait_flags_enum (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUevent_wait_flags_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUevent_wait_flags_enum as CUevent_wait_flags ;
pub const CU_STREAM_WAIT_VALUE_GEQ : CUstreamWaitValue_flags_enum = CUstreamWaitValue_flags_enum (0) ;
pub const CU_STREAM_WAIT_VALUE_EQ : CUstreamWaitValue_flags_enum = CUstreamWaitValue_flags_enum (1) ;
pub const CU_STREAM_WAIT_VALUE_AND : CUstreamWaitValue_flags_enum = CUstreamWaitValue_flags_enum (2) ;
pub const CU_STREAM_WAIT_VALUE_NOR : CUstreamWaitValue_flags_enum = CUstreamWaitValue_flags_enum (3) ;
pub const CU_STREAM_WAIT_VALUE_FLUSH : CUstreamWaitValue_flags_enum = CUstreamWaitValue_flags_enum (1073741824) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUstreamWaitValue_flags_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUstreamWaitValue_flags_enum as CUstreamWaitValue_flags ;
pub const CU_STREAM_WRITE_VALUE_DEFAULT : CUstreamWriteValue_flags_enum = CUstreamWriteValue_flags_enum (0) ;
pub const CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER : CUstreamWriteValue_flags_enum = CUstreamWriteValue_flags_enum (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUstreamWriteValue_flags_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUstreamWriteValue_flags_enum as CUstreamWriteValue_flags ;
pub const CU_STREAM_MEM_OP_WAIT_VALUE_32 : CUstreamBatchMemOpType_enum = CUstreamBatchMemOpType_enum (1) ;
pub const CU_STREAM_MEM_OP_WRITE_VALUE_32 : CUstreamBatchMemOpType_enum = CUstreamBatchMemOpType_enum (2) ;
pub const CU_STREAM_MEM_OP_WAIT_VALUE_64 : CUstreamBatchMemOpType_enum = CUstreamBatchMemOpType_enum (4) ;
pub const CU_STREAM_MEM_OP_WRITE_VALUE_64 : CUstreamBatchMemOpType_enum = CUstreamBatchMemOpType_enum (5) ;
pub const CU_STREAM_MEM_OP_BARRIER : CUstreamBatchMemOpType_enum = CUstreamBatchMemOpType_enum (6) ;
pub const CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES : CUstreamBatchMemOpType_enum = CUstreamBatchMemOpType_enum (3) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUstreamBatchMemOpType_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUstreamBatchMemOpType_enum as CUstreamBatchMemOpType ;
pub const CU_STREAM_MEMORY_BARRIER_TYPE_SYS : CUstreamMemoryBarrier_flags_enum = CUstreamMemoryBarrier_flags_enum (0) ;
pub const CU_STREAM_MEMORY_BARRIER_TYPE_GPU : CUstreamMemoryBarrier_flags_enum = CUstreamMemoryBarrier_flags_enum (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUstreamMemoryBarrier_flags_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUstreamMemoryBarrier_flags_enum as CUstreamMemoryBarrier_flags ;
# [repr (C)] # [derive (Copy , Clone)] pub union CUstreamBatchMemOpParams_union { pub operation : CUstreamBatchMemOpType , pub waitValue : CUstreamBatchMemOpParams_union_CUstreamMemOpWaitValueParams_st , pub writeValue : CUstreamBatchMemOpParams_union_CUstreamMemOpWriteValueParams_st , pub flushRemoteWrites : CUstreamBatchMemOpParams_union_CUstreamMemOpFlushRemoteWritesParams_st , pub memoryBarrier : CUstreamBatchMemOpParams_union_CUstreamMemOpMemoryBarrierParams_st , pub pad : [cuuint64_t ; 6usize] , }
# [repr (C)] # [derive (Copy , Clone)] pub struct CUstreamBatchMemOpParams_union_CUstreamMemOpWaitValueParams_st { pub operation : CUstreamBatchMemOpType , pub address : CUdeviceptr , pub __bindgen_anon_1 : CUstreamBatchMemOpParams_union_CUstreamMemOpWaitValueParams_st__bindgen_ty_1 , pub flags : :: core :: ffi :: c_uint , pub alias : CUdeviceptr , }
# [repr (C)] # [derive (Copy , Clone)] pub union CUstreamBatchMemOpParams_union_CUstreamMemOpWaitValueParams_st__bindgen_ty_1 { pub value : cuuint32_t , pub value64 : cuuint64_t , }
impl Default for CUstreamBatchMemOpParams_union_CUstreamMemOpWaitValueParams_st__bindgen_ty_1 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
impl Default for CUstreamBatchMemOpParams_union_CUstreamMemOpWaitValueParams_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
# [repr (C)] # [derive (Copy , Clone)] pub struct CUstreamBatchMemOpParams_union_CUstreamMemOpWriteValueParams_st { pub operation : CUstreamBatchMemOpType , pub address : CUdeviceptr , pub __bindgen_anon_1 : CUstreamBatchMemOpParams_union_CUstreamMemOpWriteValueParams_st__bindgen_ty_1 , pub flags : :: core :: ffi :: c_uint , pub alias : CUdeviceptr , }
# [repr (C)] # [derive (Copy , Clone)] pub union CUstreamBatchMemOpParams_union_CUstreamMemOpWriteValueParams_st__bindgen_ty_1 { pub value : cuuint32_t , pub value64 : cuuint64_t , }
impl Default for CUstreamBatchMemOpParams_union_CUstreamMemOpWriteValueParams_st__bindgen_ty_1 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
impl Default for CUstreamBatchMemOpParams_union_CUstreamMemOpWriteValueParams_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUstreamBatchMemOpParams_union_CUstreamMemOpFlushRemoteWritesParams_st { pub operation : CUstreamBatchMemOpType , pub flags : :: core :: ffi :: c_uint , }
impl Default for CUstreamBatchMemOpParams_union_CUstreamMemOpFlushRemoteWritesParams_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUstreamBatchMemOpParams_union_CUstreamMemOpMemoryBarrierParams_st { pub operation : CUstreamBatchMemOpType , pub flags : :: core :: ffi :: c_uint , }
impl Default for CUstreamBatchMemOpParams_union_CUstreamMemOpMemoryBarrierParams_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
impl Default for CUstreamBatchMemOpParams_union { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUstreamBatchMemOpParams_v1 = CUstreamBatchMemOpParams_union ;
pub type CUstreamBatchMemOpParams = CUstreamBatchMemOpParams_v1 ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_BATCH_MEM_OP_NODE_PARAMS_v1_st { pub ctx : CUcontext , pub count : :: core :: ffi :: c_uint , pub paramArray : * mut CUstreamBatchMemOpParams , pub flags : :: core :: ffi :: c_uint , }
impl Default for CUDA_BATCH_MEM_OP_NODE_PARAMS_v1_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_BATCH_MEM_OP_NODE_PARAMS_v1 = CUDA_BATCH_MEM_OP_NODE_PARAMS_v1_st ;
pub type CUDA_BATCH_MEM_OP_NODE_PARAMS = CUDA_BATCH_MEM_OP_NODE_PARAMS_v1 ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_BATCH_MEM_OP_NODE_PARAMS_v2_st { pub ctx : CUcontext , pub count : :: core :: ffi :: c_uint , pub paramArray : * mut CUstreamBatchMemOpParams , pub flags : :: core :: ffi :: c_uint , }
impl Default for CUDA_BATCH_MEM_OP_NODE_PARAMS_v2_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_BATCH_MEM_OP_NODE_PARAMS_v2 = CUDA_BATCH_MEM_OP_NODE_PARAMS_v2_st ;
pub const CU_OCCUPANCY_DEFAULT : CUoccupancy_flags_enum = CUoccupancy_flags_enum (0) ;
pub const CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE : CUoccupancy_flags_enum = CUoccupancy_flags_enum (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUoccupancy_flags_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUoccupancy_flags_enum as CUoccupancy_flags ;
pub const CU_STREAM_ADD_CAPTURE_DEPENDENCIES : CUstreamUpdateCaptureDependencies_flags_enum = CUstreamUpdateCaptureDependencies_flags_enum (0) ;
pub const CU_STREAM_SET_CAPTURE_DEPENDENCIES : CUstreamUpdateCaptureDependencies_flags_enum = CUstreamUpdateCaptureDependencies_flags_enum (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUstreamUpdateCaptureDependencies_flags_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUstreamUpdateCaptureDependencies_flags_enum as CUstreamUpdateCaptureDependencies_flags ;
pub const CU_ASYNC_NOTIFICATION_TYPE_OVER_BUDGET : CUasyncNotificationType_enum = CUasyncNotificationType_enum (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUasyncNotificationType_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUasyncNotificationType_enum as CUasyncNotificationType ;
# [repr (C)] # [derive (Copy , Clone)] pub struct CUasyncNotificationInfo_st { pub type_ : CUasyncNotificationType , pub info : CUasyncNotificationInfo_st__bindgen_ty_1 , }
# [repr (C)] # [derive (Copy , Clone)] pub union CUasyncNotificationInfo_st__bindgen_ty_1 { pub overBudget : CUasyncNotificationInfo_st__bindgen_ty_1__bindgen_ty_1 , }
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUasyncNotificationInfo_st__bindgen_ty_1__bindgen_ty_1 { pub bytesOverBudget : :: core :: ffi :: c_ulonglong , }
impl Default for CUasyncNotificationInfo_st__bindgen_ty_1 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
impl Default for CUasyncNotificationInfo_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUasyncNotificationInfo = CUasyncNotificationInfo_st ;
pub type CUasyncCallback = :: core :: option :: Option < unsafe extern "C" fn (info : * mut CUasyncNotificationInfo , userData : * mut :: core :: ffi :: c_void , callback : CUasyncCallbackHandle) > ;
pub const CU_AD_FORMAT_UNSIGNED_INT8 : CUarray_format_enum = CUarray_format_enum (1) ;
pub const CU_AD_FORMAT_UNSIGNED_INT16 : CUarray_format_enum = CUarray_format_enum (2) ;
pub const CU_AD_FORMAT_UNSIGNED_INT32 : CUarray_format_enum = CUarray_format_enum (3) ;
pub const CU_AD_FORMAT_SIGNED_INT8 : CUarray_format_enum = CUarray_format_enum (8) ;
pub const CU_AD_FORMAT_SIGNED_INT16 : CUarray_format_enum = CUarray_format_enum (9) ;
pub const CU_AD_FORMAT_SIGNED_INT32 : CUarray_format_enum = CUarray_format_enum (10) ;
pub const CU_AD_FORMAT_HALF : CUarray_format_enum = CUarray_format_enum (16) ;
pub const CU_AD_FORMAT_FLOAT : CUarray_format_enum = CUarray_format_enum (32) ;
pub const CU_AD_FORMAT_NV12 : CUarray_format_enum = CUarray_format_enum (176) ;
pub const CU_AD_FORMAT_UNORM_INT8X1 : CUarray_format_enum = CUarray_format_enum (192) ;
pub const CU_AD_FORMAT_UNORM_INT8X2 : CUarray_format_enum = CUarray_format_enum (193) ;
pub const CU_AD_FORMAT_UNORM_INT8X4 : CUarray_format_enum = CUarray_format_enum (194) ;
pub const CU_AD_FORMAT_UNORM_INT16X1 : CUarray_format_enum = CUarray_format_enum (195) ;
pub const CU_AD_FORMAT_UNORM_INT16X2 : CUarray_format_enum = CUarray_format_enum (196) ;
pub const CU_AD_FORMAT_UNORM_INT16X4 : CUarray_format_enum = CUarray_format_enum (197) ;
pub const CU_AD_FORMAT_SNORM_INT8X1 : CUarray_format_enum = CUarray_format_enum (198) ;
pub const CU_AD_FORMAT_SNORM_INT8X2 : CUarray_format_enum = CUarray_format_enum (199) ;
pub const CU_AD_FORMAT_SNORM_INT8X4 : CUarray_format_enum = CUarray_format_enum (200) ;
pub const CU_AD_FORMAT_SNORM_INT16X1 : CUarray_format_enum = CUarray_format_enum (201) ;
pub const CU_AD_FORMAT_SNORM_INT16X2 : CUarray_format_enum = CUarray_format_enum (202) ;
pub const CU_AD_FORMAT_SNORM_INT16X4 : CUarray_format_enum = CUarray_format_enum (203) ;
pub const CU_AD_FORMAT_BC1_UNORM : CUarray_format_enum = CUarray_format_enum (145) ;
pub const CU_AD_FORMAT_BC1_UNORM_SRGB : CUarray_format_enum = CUarray_format_enum (146) ;
pub const CU_AD_FORMAT_BC2_UNORM : CUarray_format_enum = CUarray_format_enum (147) ;
pub const CU_AD_FORMAT_BC2_UNORM_SRGB : CUarray_format_enum = CUarray_format_enum (148) ;
pub const CU_AD_FORMAT_BC3_UNORM : CUarray_format_enum = CUarray_format_enum (149) ;
pub const CU_AD_FORMAT_BC3_UNORM_SRGB : CUarray_format_enum = CUarray_format_enum (150) ;
pub const CU_AD_FORMAT_BC4_UNORM : CUarray_format_enum = CUarray_format_enum (151) ;
pub const CU_AD_FORMAT_BC4_SNORM : CUarray_format_enum = CUarray_format_enum (152) ;
pub const CU_AD_FORMAT_BC5_UNORM : CUarray_format_enum = CUarray_format_enum (153) ;
pub const CU_AD_FORMAT_BC5_SNORM : CUarray_format_enum = CUarray_format_enum (154) ;
pub const CU_AD_FORMAT_BC6H_UF16 : CUarray_format_enum = CUarray_format_enum (155) ;
pub const CU_AD_FORMAT_BC6H_SF16 : CUarray_format_enum = CUarray_format_enum (156) ;
pub const CU_AD_FORMAT_BC7_UNORM : CUarray_format_enum = CUarray_format_enum (157) ;
pub const CU_AD_FORMAT_BC7_UNORM_SRGB : CUarray_format_enum = CUarray_format_enum (158) ;
pub const CU_AD_FORMAT_P010 : CUarray_format_enum = CUarray_format_enum (159) ;
pub const CU_AD_FORMAT_P016 : CUarray_format_enum = CUarray_format_enum (161) ;
pub const CU_AD_FORMAT_NV16 : CUarray_format_enum = CUarray_format_enum (162) ;
pub const CU_AD_FORMAT_P210 : CUarray_format_enum = CUarray_format_enum (163) ;
pub const CU_AD_FORMAT_P216 : CUarray_format_enum = CUarray_format_enum (164) ;
pub const CU_AD_FORMAT_YUY2 : CUarray_format_enum = CUarray_format_enum (165) ;
pub const CU_AD_FORMAT_Y210 : CUarray_format_enum = CUarray_format_enum (166) ;
pub const CU_AD_FORMAT_Y216 : CUarray_format_enum = CUarray_format_enum (167) ;
pub const CU_AD_FORMAT_AYUV : CUarray_format_enum = CUarray_format_enum (168) ;
pub const CU_AD_FORMAT_Y410 : CUarray_format_enum = CUarray_format_enum (169) ;
pub const CU_AD_FORMAT_Y416 : CUarray_format_enum = CUarray_format_enum (177) ;
pub const CU_AD_FORMAT_Y444_PLANAR8 : CUarray_format_enum = CUarray_format_enum (178) ;
pub const CU_AD_FORMAT_Y444_PLANAR10 : CUarray_format_enum = CUarray_format_enum (179) ;
pub const CU_AD_FORMAT_YUV444_8bit_SemiPlanar : CUarray_format_enum = CUarray_format_enum (180) ;
pub const CU_AD_FORMAT_YUV444_16bit_SemiPlanar : CUarray_format_enum = CUarray_format_enum (181) ;
pub const CU_AD_FORMAT_UNORM_INT_101010_2 : CUarray_format_enum = CUarray_format_enum (80) ;
pub const CU_AD_FORMAT_MAX : CUarray_format_enum = CUarray_format_enum (2147483647) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUarray_format_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUarray_format_enum as CUarray_format ;
pub const CU_TR_ADDRESS_MODE_WRAP : CUaddress_mode_enum = CUaddress_mode_enum (0) ;
pub const CU_TR_ADDRESS_MODE_CLAMP : CUaddress_mode_enum = CUaddress_mode_enum (1) ;
pub const CU_TR_ADDRESS_MODE_MIRROR : CUaddress_mode_enum = CUaddress_mode_enum (2) ;
pub const CU_TR_ADDRESS_MODE_BORDER : CUaddress_mode_enum = CUaddress_mode_enum (3) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUaddress_mode_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUaddress_mode_enum as CUaddress_mode ;
pub const CU_TR_FILTER_MODE_POINT : CUfilter_mode_enum = CUfilter_mode_enum (0) ;
pub const CU_TR_FILTER_MODE_LINEAR : CUfilter_mode_enum = CUfilter_mode_enum (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUfilter_mode_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUfilter_mode_enum as CUfilter_mode ;
pub const CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK : CUdevice_attribute_enum = CUdevice_attribute_enum (1) ;
pub const CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X : CUdevice_attribute_enum = CUdevice_attribute_enum (2) ;
pub const CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y : CUdevice_attribute_enum = CUdevice_attribute_enum (3) ;
pub const CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z : CUdevice_attribute_enum = CUdevice_attribute_enum (4) ;
pub const CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X : CUdevice_attribute_enum = CUdevice_attribute_enum (5) ;
pub const CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y : CUdevice_attribute_enum = CUdevice_attribute_enum (6) ;
pub const CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z : CUdevice_attribute_enum = CUdevice_attribute_enum (7) ;
pub const CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK : CUdevice_attribute_enum = CUdevice_attribute_enum (8) ;
pub const CU_DEVICE_ATTRIBUTE_SHARED_MEMORY_PER_BLOCK : CUdevice_attribute_enum = CUdevice_attribute_enum (8) ;
pub const CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY : CUdevice_attribute_enum = CUdevice_attribute_enum (9) ;
pub const CU_DEVICE_ATTRIBUTE_WARP_SIZE : CUdevice_attribute_enum = CUdevice_attribute_enum (10) ;
pub const CU_DEVICE_ATTRIBUTE_MAX_PITCH : CUdevice_attribute_enum = CUdevice_attribute_enum (11) ;
pub const CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK : CUdevice_attribute_enum = CUdevice_attribute_enum (12) ;
pub const CU_DEVICE_ATTRIBUTE_REGISTERS_PER_BLOCK : CUdevice_attribute_enum = CUdevice_attribute_enum (12) ;
pub const CU_DEVICE_ATTRIBUTE_CLOCK_RATE : CUdevice_attribute_enum = CUdevice_attribute_enum (13) ;
pub const CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT : CUdevice_attribute_enum = CUdevice_attribute_enum (14) ;
pub const CU_DEVICE_ATTRIBUTE_GPU_OVERLAP : CUdevice_attribute_enum = CUdevice_attribute_enum (15) ;
pub const CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT : CUdevice_attribute_enum = CUdevice_attribute_enum (16) ;
pub const CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT : CUdevice_attribute_enum = CUdevice_attribute_enum (17) ;
pub const CU_DEVICE_ATTRIBUTE_INTEGRATED : CUdevice_attribute_enum = CUdevice_attribute_enum (18) ;
pub const CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY : CUdevice_attribute_enum = CUdevice_attribute_enum (19) ;
pub const CU_DEVICE_ATTRIBUTE_COMPUTE_MODE : CUdevice_attribute_enum = CUdevice_attribute_enum (20) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH : CUdevice_attribute_enum = CUdevice_attribute_enum (21) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH : CUdevice_attribute_enum = CUdevice_attribute_enum (22) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT : CUdevice_attribute_enum = CUdevice_attribute_enum (23) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH : CUdevice_attribute_enum = CUdevice_attribute_enum (24) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT : CUdevice_attribute_enum = CUdevice_attribute_enum (25) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH : CUdevice_attribute_enum = CUdevice_attribute_enum (26) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH : CUdevice_attribute_enum = CUdevice_attribute_enum (27) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_HEIGHT : CUdevice_attribute_enum = CUdevice_attribute_enum (28) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS : CUdevice_attribute_enum = CUdevice_attribute_enum (29) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_ARRAY_WIDTH : CUdevice_attribute_enum = CUdevice_attribute_enum (27) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_ARRAY_HEIGHT : CUdevice_attribute_enum = CUdevice_attribute_enum (28) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_ARRAY_NUMSLICES : CUdevice_attribute_enum = CUdevice_attribute_enum (29) ;
pub const CU_DEVICE_ATTRIBUTE_SURFACE_ALIGNMENT : CUdevice_attribute_enum = CUdevice_attribute_enum (30) ;
pub const CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS : CUdevice_attribute_enum = CUdevice_attribute_enum (31) ;
pub const CU_DEVICE_ATTRIBUTE_ECC_ENABLED : CUdevice_attribute_enum = CUdevice_attribute_enum (32) ;
pub const CU_DEVICE_ATTRIBUTE_PCI_BUS_ID : CUdevice_attribute_enum = CUdevice_attribute_enum (33) ;
pub const CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID : CUdevice_attribute_enum = CUdevice_attribute_enum (34) ;
pub const CU_DEVICE_ATTRIBUTE_TCC_DRIVER : CUdevice_attribute_enum = CUdevice_attribute_enum (35) ;
pub const CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE : CUdevice_attribute_enum = CUdevice_attribute_enum (36) ;
pub const CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH : CUdevice_attribute_enum = CUdevice_attribute_enum (37) ;
pub const CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE : CUdevice_attribute_enum = CUdevice_attribute_enum (38) ;
pub const CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR : CUdevice_attribute_enum = CUdevice_attribute_enum (39) ;
pub const CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT : CUdevice_attribute_enum = CUdevice_attribute_enum (40) ;
pub const CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING : CUdevice_attribute_enum = CUdevice_attribute_enum (41) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_WIDTH : CUdevice_attribute_enum = CUdevice_attribute_enum (42) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_LAYERS : CUdevice_attribute_enum = CUdevice_attribute_enum (43) ;
pub const CU_DEVICE_ATTRIBUTE_CAN_TEX2D_GATHER : CUdevice_attribute_enum = CUdevice_attribute_enum (44) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_WIDTH : CUdevice_attribute_enum = CUdevice_attribute_enum (45) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_HEIGHT : CUdevice_attribute_enum = CUdevice_attribute_enum (46) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH_ALTERNATE : CUdevice_attribute_enum = CUdevice_attribute_enum (47) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT_ALTERNATE : CUdevice_attribute_enum = CUdevice_attribute_enum (48) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE : CUdevice_attribute_enum = CUdevice_attribute_enum (49) ;
pub const CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID : CUdevice_attribute_enum = CUdevice_attribute_enum (50) ;
pub const CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT : CUdevice_attribute_enum = CUdevice_attribute_enum (51) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_WIDTH : CUdevice_attribute_enum = CUdevice_attribute_enum (52) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_WIDTH : CUdevice_attribute_enum = CUdevice_attribute_enum (53) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_LAYERS : CUdevice_attribute_enum = CUdevice_attribute_enum (54) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH : CUdevice_attribute_enum = CUdevice_attribute_enum (55) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_WIDTH : CUdevice_attribute_enum = CUdevice_attribute_enum (56) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_HEIGHT : CUdevice_attribute_enum = CUdevice_attribute_enum (57) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_WIDTH : CUdevice_attribute_enum = CUdevice_attribute_enum (58) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_HEIGHT : CUdevice_attribute_enum = CUdevice_attribute_enum (59) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_DEPTH : CUdevice_attribute_enum = CUdevice_attribute_enum (60) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_LAYERED_WIDTH : CUdevice_attribute_enum = CUdevice_attribute_enum (61) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_LAYERED_LAYERS : CUdevice_attribute_enum = CUdevice_attribute_enum (62) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_WIDTH : CUdevice_attribute_enum = CUdevice_attribute_enum (63) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_HEIGHT : CUdevice_attribute_enum = CUdevice_attribute_enum (64) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_LAYERS : CUdevice_attribute_enum = CUdevice_attribute_enum (65) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_WIDTH : CUdevice_attribute_enum = CUdevice_attribute_enum (66) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_LAYERED_WIDTH : CUdevice_attribute_enum = CUdevice_attribute_enum (67) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_LAYERED_LAYERS : CUdevice_attribute_enum = CUdevice_attribute_enum (68) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH : CUdevice_attribute_enum = CUdevice_attribute_enum (69) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH : CUdevice_attribute_enum = CUdevice_attribute_enum (70) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT : CUdevice_attribute_enum = CUdevice_attribute_enum (71) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH : CUdevice_attribute_enum = CUdevice_attribute_enum (72) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_WIDTH : CUdevice_attribute_enum = CUdevice_attribute_enum (73) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_HEIGHT : CUdevice_attribute_enum = CUdevice_attribute_enum (74) ;
pub const CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR : CUdevice_attribute_enum = CUdevice_attribute_enum (75) ;
pub const CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR : CUdevice_attribute_enum = CUdevice_attribute_enum (76) ;
pub const CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH : CUdevice_attribute_enum = CUdevice_attribute_enum (77) ;
pub const CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (78) ;
pub const CU_DEVICE_ATTRIBUTE_GLOBAL_L1_CACHE_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (79) ;
pub const CU_DEVICE_ATTRIBUTE_LOCAL_L1_CACHE_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (80) ;
pub const CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR : CUdevice_attribute_enum = CUdevice_attribute_enum (81) ;
pub const CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR : CUdevice_attribute_enum = CUdevice_attribute_enum (82) ;
pub const CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY : CUdevice_attribute_enum = CUdevice_attribute_enum (83) ;
pub const CU_DEVICE_ATTRIBUTE_MULTI_GPU_BOARD : CUdevice_attribute_enum = CUdevice_attribute_enum (84) ;
pub const CU_DEVICE_ATTRIBUTE_MULTI_GPU_BOARD_GROUP_ID : CUdevice_attribute_enum = CUdevice_attribute_enum (85) ;
pub const CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (86) ;
pub const CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO : CUdevice_attribute_enum = CUdevice_attribute_enum (87) ;
pub const CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS : CUdevice_attribute_enum = CUdevice_attribute_enum (88) ;
pub const CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS : CUdevice_attribute_enum = CUdevice_attribute_enum (89) ;
pub const CU_DEVICE_ATTRIBUTE_COMPUTE_PREEMPTION_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (90) ;
pub const CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM : CUdevice_attribute_enum = CUdevice_attribute_enum (91) ;
pub const CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_MEM_OPS_V1 : CUdevice_attribute_enum = CUdevice_attribute_enum (92) ;
pub const CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS_V1 : CUdevice_attribute_enum = CUdevice_attribute_enum (93) ;
pub const CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR_V1 : CUdevice_attribute_enum = CUdevice_attribute_enum (94) ;
pub const CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH : CUdevice_attribute_enum = CUdevice_attribute_enum (95) ;
pub const CU_DEVICE_ATTRIBUTE_COOPERATIVE_MULTI_DEVICE_LAUNCH : CUdevice_attribute_enum = CUdevice_attribute_enum (96) ;
pub const CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN : CUdevice_attribute_enum = CUdevice_attribute_enum (97) ;
pub const CU_DEVICE_ATTRIBUTE_CAN_FLUSH_REMOTE_WRITES : CUdevice_attribute_enum = CUdevice_attribute_enum (98) ;
pub const CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (99) ;
pub const CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES : CUdevice_attribute_enum = CUdevice_attribute_enum (100) ;
pub const CU_DEVICE_ATTRIBUTE_DIRECT_MANAGED_MEM_ACCESS_FROM_HOST : CUdevice_attribute_enum = CUdevice_attribute_enum (101) ;
pub const CU_DEVICE_ATTRIBUTE_VIRTUAL_ADDRESS_MANAGEMENT_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (102) ;
pub const CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (102) ;
pub const CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (103) ;
pub const CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_WIN32_HANDLE_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (104) ;
pub const CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_WIN32_KMT_HANDLE_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (105) ;
pub const CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR : CUdevice_attribute_enum = CUdevice_attribute_enum (106) ;
pub const CU_DEVICE_ATTRIBUTE_GENERIC_COMPRESSION_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (107) ;
pub const CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE : CUdevice_attribute_enum = CUdevice_attribute_enum (108) ;
pub const CU_DEVICE_ATTRIBUTE_MAX_ACCESS_POLICY_WINDOW_SIZE : CUdevice_attribute_enum = CUdevice_attribute_enum (109) ;
pub const CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (110) ;
pub const CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK : CUdevice_attribute_enum = CUdevice_attribute_enum (111) ;
pub const CU_DEVICE_ATTRIBUTE_SPARSE_CUDA_ARRAY_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (112) ;
pub const CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (113) ;
pub const CU_DEVICE_ATTRIBUTE_TIMELINE_SEMAPHORE_INTEROP_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (114) ;
pub const CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (115) ;
pub const CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (116) ;
pub const CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS : CUdevice_attribute_enum = CUdevice_attribute_enum (117) ;
pub const CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WRITES_ORDERING : CUdevice_attribute_enum = CUdevice_attribute_enum (118) ;
pub const CU_DEVICE_ATTRIBUTE_MEMPOOL_SUPPORTED_HANDLE_TYPES : CUdevice_attribute_enum = CUdevice_attribute_enum (119) ;
pub const CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH : CUdevice_attribute_enum = CUdevice_attribute_enum (120) ;
pub const CU_DEVICE_ATTRIBUTE_DEFERRED_MAPPING_CUDA_ARRAY_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (121) ;
pub const CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS : CUdevice_attribute_enum = CUdevice_attribute_enum (122) ;
pub const CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR : CUdevice_attribute_enum = CUdevice_attribute_enum (123) ;
pub const CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (124) ;
pub const CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (125) ;
pub const CU_DEVICE_ATTRIBUTE_MEM_SYNC_DOMAIN_COUNT : CUdevice_attribute_enum = CUdevice_attribute_enum (126) ;
pub const CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (127) ;
pub const CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_FABRIC_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (128) ;
pub const CU_DEVICE_ATTRIBUTE_UNIFIED_FUNCTION_POINTERS : CUdevice_attribute_enum = CUdevice_attribute_enum (129) ;
pub const CU_DEVICE_ATTRIBUTE_NUMA_CONFIG : CUdevice_attribute_enum = CUdevice_attribute_enum (130) ;
pub const CU_DEVICE_ATTRIBUTE_NUMA_ID : CUdevice_attribute_enum = CUdevice_attribute_enum (131) ;
pub const CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (132) ;
pub const CU_DEVICE_ATTRIBUTE_MPS_ENABLED : CUdevice_attribute_enum = CUdevice_attribute_enum (133) ;
pub const CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID : CUdevice_attribute_enum = CUdevice_attribute_enum (134) ;
pub const CU_DEVICE_ATTRIBUTE_D3D12_CIG_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (135) ;
pub const CU_DEVICE_ATTRIBUTE_MEM_DECOMPRESS_ALGORITHM_MASK : CUdevice_attribute_enum = CUdevice_attribute_enum (136) ;
pub const CU_DEVICE_ATTRIBUTE_MEM_DECOMPRESS_MAXIMUM_LENGTH : CUdevice_attribute_enum = CUdevice_attribute_enum (137) ;
pub const CU_DEVICE_ATTRIBUTE_VULKAN_CIG_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (138) ;
pub const CU_DEVICE_ATTRIBUTE_GPU_PCI_DEVICE_ID : CUdevice_attribute_enum = CUdevice_attribute_enum (139) ;
pub const CU_DEVICE_ATTRIBUTE_GPU_PCI_SUBSYSTEM_ID : CUdevice_attribute_enum = CUdevice_attribute_enum (140) ;
pub const CU_DEVICE_ATTRIBUTE_HOST_NUMA_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (141) ;
pub const CU_DEVICE_ATTRIBUTE_HOST_NUMA_MEMORY_POOLS_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (142) ;
pub const CU_DEVICE_ATTRIBUTE_HOST_NUMA_MULTINODE_IPC_SUPPORTED : CUdevice_attribute_enum = CUdevice_attribute_enum (143) ;
pub const CU_DEVICE_ATTRIBUTE_MAX : CUdevice_attribute_enum = CUdevice_attribute_enum (144) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUdevice_attribute_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUdevice_attribute_enum as CUdevice_attribute ;
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUdevprop_st { pub maxThreadsPerBlock : :: core :: ffi :: c_int , pub maxThreadsDim : [:: core :: ffi :: c_int ; 3usize] , pub maxGridSize : [:: core :: ffi :: c_int ; 3usize] , pub sharedMemPerBlock : :: core :: ffi :: c_int , pub totalConstantMemory : :: core :: ffi :: c_int , pub SIMDWidth : :: core :: ffi :: c_int , pub memPitch : :: core :: ffi :: c_int , pub regsPerBlock : :: core :: ffi :: c_int , pub clockRate : :: core :: ffi :: c_int , pub textureAlign : :: core :: ffi :: c_int , }
pub type CUdevprop_v1 = CUdevprop_st ;
pub type CUdevprop = CUdevprop_v1 ;
pub const CU_POINTER_ATTRIBUTE_CONTEXT : CUpointer_attribute_enum = CUpointer_attribute_enum (1) ;
pub const CU_POINTER_ATTRIBUTE_MEMORY_TYPE : CUpointer_attribute_enum = CUpointer_attribute_enum (2) ;
pub const CU_POINTER_ATTRIBUTE_DEVICE_POINTER : CUpointer_attribute_enum = CUpointer_attribute_enum (3) ;
pub const CU_POINTER_ATTRIBUTE_HOST_POINTER : CUpointer_attribute_enum = CUpointer_attribute_enum (4) ;
pub const CU_POINTER_ATTRIBUTE_P2P_TOKENS : CUpointer_attribute_enum = CUpointer_attribute_enum (5) ;
pub const CU_POINTER_ATTRIBUTE_SYNC_MEMOPS : CUpointer_attribute_enum = CUpointer_attribute_enum (6) ;
pub const CU_POINTER_ATTRIBUTE_BUFFER_ID : CUpointer_attribute_enum = CUpointer_attribute_enum (7) ;
pub const CU_POINTER_ATTRIBUTE_IS_MANAGED : CUpointer_attribute_enum = CUpointer_attribute_enum (8) ;
pub const CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL : CUpointer_attribute_enum = CUpointer_attribute_enum (9) ;
pub const CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE : CUpointer_attribute_enum = CUpointer_attribute_enum (10) ;
pub const CU_POINTER_ATTRIBUTE_RANGE_START_ADDR : CUpointer_attribute_enum = CUpointer_attribute_enum (11) ;
pub const CU_POINTER_ATTRIBUTE_RANGE_SIZE : CUpointer_attribute_enum = CUpointer_attribute_enum (12) ;
pub const CU_POINTER_ATTRIBUTE_MAPPED : CUpointer_attribute_enum = CUpointer_attribute_enum (13) ;
pub const CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES : CUpointer_attribute_enum = CUpointer_attribute_enum (14) ;
pub const CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE : CUpointer_attribute_enum = CUpointer_attribute_enum (15) ;
pub const CU_POINTER_ATTRIBUTE_ACCESS_FLAGS : CUpointer_attribute_enum = CUpointer_attribute_enum (16) ;
pub const CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE : CUpointer_attribute_enum = CUpointer_attribute_enum (17) ;
pub const CU_POINTER_ATTRIBUTE_MAPPING_SIZE : CUpointer_attribute_enum = CUpointer_attribute_enum (18) ;
pub const CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR : CUpointer_attribute_enum = CUpointer_attribute_enum (19) ;
pub const CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID : CUpointer_attribute_enum = CUpointer_attribute_enum (20) ;
pub const CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE : CUpointer_attribute_enum = CUpointer_attribute_enum (21) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUpointer_attribute_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUpointer_attribute_enum as CUpointer_attribute ;
pub const CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK : CUfunction_attribute_enum = CUfunction_attribute_enum (0) ;
pub const CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES : CUfunction_attribute_enum = CUfunction_attribute_enum (1) ;
pub const CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES : CUfunction_attribute_enum = CUfunction_attribute_enum (2) ;
pub const CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES : CUfunction_attribute_enum = CUfunction_attribute_enum (3) ;
pub const CU_FUNC_ATTRIBUTE_NUM_REGS : CUfunction_attribute_enum = CUfunction_attribute_enum (4) ;
pub const CU_FUNC_ATTRIBUTE_PTX_VERSION : CUfunction_attribute_enum = CUfunction_attribute_enum (5) ;
pub const CU_FUNC_ATTRIBUTE_BINARY_VERSION : CUfunction_attribute_enum = CUfunction_attribute_enum (6) ;
pub const CU_FUNC_ATTRIBUTE_CACHE_MODE_CA : CUfunction_attribute_enum = CUfunction_attribute_enum (7) ;
pub const CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES : CUfunction_attribute_enum = CUfunction_attribute_enum (8) ;
pub const CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT : CUfunction_attribute_enum = CUfunction_attribute_enum (9) ;
pub const CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET : CUfunction_attribute_enum = CUfunction_attribute_enum (10) ;
pub const CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH : CUfunction_attribute_enum = CUfunction_attribute_enum (11) ;
pub const CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT : CUfunction_attribute_enum = CUfunction_attribute_enum (12) ;
pub const CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH : CUfunction_attribute_enum = CUfunction_attribute_enum (13) ;
pub const CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED : CUfunction_attribute_enum = CUfunction_attribute_enum (14) ;
pub const CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE : CUfunction_attribute_enum = CUfunction_attribute_enum (15) ;
pub const CU_FUNC_ATTRIBUTE_MAX : CUfunction_attribute_enum = CUfunction_attribute_enum (16) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUfunction_attribute_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUfunction_attribute_enum as CUfunction_attribute ;
pub const CU_FUNC_CACHE_PREFER_NONE : CUfunc_cache_enum = CUfunc_cache_enum (0) ;
pub const CU_FUNC_CACHE_PREFER_SHARED : CUfunc_cache_enum = CUfunc_cache_enum (1) ;
pub const CU_FUNC_CACHE_PREFER_L1 : CUfunc_cache_enum = CUfunc_cache_enum (2) ;
pub const CU_FUNC_CACHE_PREFER_EQUAL : CUfunc_cache_enum = CUfunc_cache_enum (3) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUfunc_cache_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUfunc_cache_enum as CUfunc_cache ;
pub const CU_SHARED_MEM_CONFIG_DEFAULT_BANK_SIZE : CUsharedconfig_enum = CUsharedconfig_enum (0) ;
pub const CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE : CUsharedconfig_enum = CUsharedconfig_enum (1) ;
pub const CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE : CUsharedconfig_enum = CUsharedconfig_enum (2) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUsharedconfig_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUsharedconfig_enum as CUsharedconfig ;
pub const CU_SHAREDMEM_CARVEOUT_DEFAULT : CUshared_carveout_enum = CUshared_carveout_enum (- 1) ;
pub const CU_SHAREDMEM_CARVEOUT_MAX_SHARED : CUshared_carveout_enum = CUshared_carveout_enum (100) ;
pub const CU_SHAREDMEM_CARVEOUT_MAX_L1 : CUshared_carveout_enum = CUshared_carveout_enum (0) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUshared_carveout_enum (pub :: core :: ffi :: c_int) ;
pub use self :: CUshared_carveout_enum as CUshared_carveout ;
pub const CU_MEMORYTYPE_HOST : CUmemorytype_enum = CUmemorytype_enum (1) ;
pub const CU_MEMORYTYPE_DEVICE : CUmemorytype_enum = CUmemorytype_enum (2) ;
pub const CU_MEMORYTYPE_ARRAY : CUmemorytype_enum = CUmemorytype_enum (3) ;
pub const CU_MEMORYTYPE_UNIFIED : CUmemorytype_enum = CUmemorytype_enum (4) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUmemorytype_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUmemorytype_enum as CUmemorytype ;
pub const CU_COMPUTEMODE_DEFAULT : CUcomputemode_enum = CUcomputemode_enum (0) ;
pub const CU_COMPUTEMODE_PROHIBITED : CUcomputemode_enum = CUcomputemode_enum (2) ;
pub const CU_COMPUTEMODE_EXCLUSIVE_PROCESS : CUcomputemode_enum = CUcomputemode_enum (3) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUcomputemode_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUcomputemode_enum as CUcomputemode ;
pub const CU_MEM_ADVISE_SET_READ_MOSTLY : CUmem_advise_enum = CUmem_advise_enum (1) ;
pub const CU_MEM_ADVISE_UNSET_READ_MOSTLY : CUmem_advise_enum = CUmem_advise_enum (2) ;
pub const CU_MEM_ADVISE_SET_PREFERRED_LOCATION : CUmem_advise_enum = CUmem_advise_enum (3) ;
pub const CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION : CUmem_advise_enum = CUmem_advise_enum (4) ;
pub const CU_MEM_ADVISE_SET_ACCESSED_BY : CUmem_advise_enum = CUmem_advise_enum (5) ;
pub const CU_MEM_ADVISE_UNSET_ACCESSED_BY : CUmem_advise_enum = CUmem_advise_enum (6) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUmem_advise_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUmem_advise_enum as CUmem_advise ;
pub const CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY : CUmem_range_attribute_enum = CUmem_range_attribute_enum (1) ;
pub const CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION : CUmem_range_attribute_enum = CUmem_range_attribute_enum (2) ;
pub const CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY : CUmem_range_attribute_enum = CUmem_range_attribute_enum (3) ;
pub const CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION : CUmem_range_attribute_enum = CUmem_range_attribute_enum (4) ;
pub const CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE : CUmem_range_attribute_enum = CUmem_range_attribute_enum (5) ;
pub const CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID : CUmem_range_attribute_enum = CUmem_range_attribute_enum (6) ;
pub const CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE : CUmem_range_attribute_enum = CUmem_range_attribute_enum (7) ;
pub const CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID : CUmem_range_attribute_enum = CUmem_range_attribute_enum (8) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUmem_range_attribute_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUmem_range_attribute_enum as CUmem_range_attribute ;
pub const CU_JIT_MAX_REGISTERS : CUjit_option_enum = CUjit_option_enum (0) ;
pub const CU_JIT_THREADS_PER_BLOCK : CUjit_option_enum = CUjit_option_enum (1) ;
pub const CU_JIT_WALL_TIME : CUjit_option_enum = CUjit_option_enum (2) ;
pub const CU_JIT_INFO_LOG_BUFFER : CUjit_option_enum = CUjit_option_enum (3) ;
pub const CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES : CUjit_option_enum = CUjit_option_enum (4) ;
pub const CU_JIT_ERROR_LOG_BUFFER : CUjit_option_enum = CUjit_option_enum (5) ;
pub const CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES : CUjit_option_enum = CUjit_option_enum (6) ;
pub const CU_JIT_OPTIMIZATION_LEVEL : CUjit_option_enum = CUjit_option_enum (7) ;
pub const CU_JIT_TARGET_FROM_CUCONTEXT : CUjit_option_enum = CUjit_option_enum (8) ;
pub const CU_JIT_TARGET : CUjit_option_enum = CUjit_option_enum (9) ;
pub const CU_JIT_FALLBACK_STRATEGY : CUjit_option_enum = CUjit_option_enum (10) ;
pub const CU_JIT_GENERATE_DEBUG_INFO : CUjit_option_enum = CUjit_option_enum (11) ;
pub const CU_JIT_LOG_VERBOSE : CUjit_option_enum = CUjit_option_enum (12) ;
pub const CU_JIT_GENERATE_LINE_INFO : CUjit_option_enum = CUjit_option_enum (13) ;
pub const CU_JIT_CACHE_MODE : CUjit_option_enum = CUjit_option_enum (14) ;
pub const CU_JIT_NEW_SM3X_OPT : CUjit_option_enum = CUjit_option_enum (15) ;
pub const CU_JIT_FAST_COMPILE : CUjit_option_enum = CUjit_option_enum (16) ;
pub const CU_JIT_GLOBAL_SYMBOL_NAMES : CUjit_option_enum = CUjit_option_enum (17) ;
pub const CU_JIT_GLOBAL_SYMBOL_ADDRESSES : CUjit_option_enum = CUjit_option_enum (18) ;
pub const CU_JIT_GLOBAL_SYMBOL_COUNT : CUjit_option_enum = CUjit_option_enum (19) ;
pub const CU_JIT_LTO : CUjit_option_enum = CUjit_option_enum (20) ;
pub const CU_JIT_FTZ : CUjit_option_enum = CUjit_option_enum (21) ;
pub const CU_JIT_PREC_DIV : CUjit_option_enum = CUjit_option_enum (22) ;
pub const CU_JIT_PREC_SQRT : CUjit_option_enum = CUjit_option_enum (23) ;
pub const CU_JIT_FMA : CUjit_option_enum = CUjit_option_enum (24) ;
pub const CU_JIT_REFERENCED_KERNEL_NAMES : CUjit_option_enum = CUjit_option_enum (25) ;
pub const CU_JIT_REFERENCED_KERNEL_COUNT : CUjit_option_enum = CUjit_option_enum (26) ;
pub const CU_JIT_REFERENCED_VARIABLE_NAMES : CUjit_option_enum = CUjit_option_enum (27) ;
pub const CU_JIT_REFERENCED_VARIABLE_COUNT : CUjit_option_enum = CUjit_option_enum (28) ;
pub const CU_JIT_OPTIMIZE_UNUSED_DEVICE_VARIABLES : CUjit_option_enum = CUjit_option_enum (29) ;
pub const CU_JIT_POSITION_INDEPENDENT_CODE : CUjit_option_enum = CUjit_option_enum (30) ;
pub const CU_JIT_MIN_CTA_PER_SM : CUjit_option_enum = CUjit_option_enum (31) ;
pub const CU_JIT_MAX_THREADS_PER_BLOCK : CUjit_option_enum = CUjit_option_enum (32) ;
pub const CU_JIT_OVERRIDE_DIRECTIVE_VALUES : CUjit_option_enum = CUjit_option_enum (33) ;
pub const CU_JIT_NUM_OPTIONS : CUjit_option_enum = CUjit_option_enum (34) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUjit_option_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUjit_option_enum as CUjit_option ;
pub const CU_TARGET_COMPUTE_30 : CUjit_target_enum = CUjit_target_enum (30) ;
pub const CU_TARGET_COMPUTE_32 : CUjit_target_enum = CUjit_target_enum (32) ;
pub const CU_TARGET_COMPUTE_35 : CUjit_target_enum = CUjit_target_enum (35) ;
pub const CU_TARGET_COMPUTE_37 : CUjit_target_enum = CUjit_target_enum (37) ;
pub const CU_TARGET_COMPUTE_50 : CUjit_target_enum = CUjit_target_enum (50) ;
pub const CU_TARGET_COMPUTE_52 : CUjit_target_enum = CUjit_target_enum (52) ;
pub const CU_TARGET_COMPUTE_53 : CUjit_target_enum = CUjit_target_enum (53) ;
pub const CU_TARGET_COMPUTE_60 : CUjit_target_enum = CUjit_target_enum (60) ;
pub const CU_TARGET_COMPUTE_61 : CUjit_target_enum = CUjit_target_enum (61) ;
pub const CU_TARGET_COMPUTE_62 : CUjit_target_enum = CUjit_target_enum (62) ;
pub const CU_TARGET_COMPUTE_70 : CUjit_target_enum = CUjit_target_enum (70) ;
pub const CU_TARGET_COMPUTE_72 : CUjit_target_enum = CUjit_target_enum (72) ;
pub const CU_TARGET_COMPUTE_75 : CUjit_target_enum = CUjit_target_enum (75) ;
pub const CU_TARGET_COMPUTE_80 : CUjit_target_enum = CUjit_target_enum (80) ;
pub const CU_TARGET_COMPUTE_86 : CUjit_target_enum = CUjit_target_enum (86) ;
pub const CU_TARGET_COMPUTE_87 : CUjit_target_enum = CUjit_target_enum (87) ;
pub const CU_TARGET_COMPUTE_89 : CUjit_target_enum = CUjit_target_enum (89) ;
pub const CU_TARGET_COMPUTE_90 : CUjit_target_enum = CUjit_target_enum (90) ;
pub const CU_TARGET_COMPUTE_100 : CUjit_target_enum = CUjit_target_enum (100) ;
pub const CU_TARGET_COMPUTE_101 : CUjit_target_enum = CUjit_target_enum (101) ;
pub const CU_TARGET_COMPUTE_103 : CUjit_target_enum = CUjit_target_enum (103) ;
pub const CU_TARGET_COMPUTE_120 : CUjit_target_enum = CUjit_target_enum (120) ;
pub const CU_TARGET_COMPUTE_121 : CUjit_target_enum = CUjit_target_enum (121) ;
pub const CU_TARGET_COMPUTE_90A : CUjit_target_enum = CUjit_target_enum (65626) ;
pub const CU_TARGET_COMPUTE_100A : CUjit_target_enum = CUjit_target_enum (65636) ;
pub const CU_TARGET_COMPUTE_101A : CUjit_target_enum = CUjit_target_enum (65637) ;
pub const CU_TARGET_COMPUTE_103A : CUjit_target_enum = CUjit_target_enum (65639) ;
pub const CU_TARGET_COMPUTE_120A : CUjit_target_enum = CUjit_target_enum (65656) ;
pub const CU_TARGET_COMPUTE_121A : CUjit_target_enum = CUjit_target_enum (65657) ;
pub const CU_TARGET_COMPUTE_100F : CUjit_target_enum = CUjit_target_enum (131172) ;
pub const CU_TARGET_COMPUTE_101F : CUjit_target_enum = CUjit_target_enum (131173) ;
pub const CU_TARGET_COMPUTE_103F : CUjit_target_enum = CUjit_target_enum (131175) ;
pub const CU_TARGET_COMPUTE_120F : CUjit_target_enum = CUjit_target_enum (131192) ;
pub const CU_TARGET_COMPUTE_121F : CUjit_target_enum = CUjit_target_enum (131193) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUjit_target_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUjit_target_enum as CUjit_target ;
pub const CU_PREFER_PTX : CUjit_fallback_enum = CUjit_fallback_enum (0) ;
pub const CU_PREFER_BINARY : CUjit_fallback_enum = CUjit_fallback_enum (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUjit_fallback_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUjit_fallback_enum as CUjit_fallback ;
pub const CU_JIT_CACHE_OPTION_NONE : CUjit_cacheMode_enum = CUjit_cacheMode_enum (0) ;
pub const CU_JIT_CACHE_OPTION_CG : CUjit_cacheMode_enum = CUjit_cacheMode_enum (1) ;
pub const CU_JIT_CACHE_OPTION_CA : CUjit_cacheMode_enum = CUjit_cacheMode_enum (2) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUjit_cacheMode_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUjit_cacheMode_enum as CUjit_cacheMode ;
pub const CU_JIT_INPUT_CUBIN : CUjitInputType_enum = CUjitInputType_enum (0) ;
pub const CU_JIT_INPUT_PTX : CUjitInputType_enum = CUjitInputType_enum (1) ;
pub const CU_JIT_INPUT_FATBINARY : CUjitInputType_enum = CUjitInputType_enum (2) ;
pub const CU_JIT_INPUT_OBJECT : CUjitInputType_enum = CUjitInputType_enum (3) ;
pub const CU_JIT_INPUT_LIBRARY : CUjitInputType_enum = CUjitInputType_enum (4) ;
pub const CU_JIT_INPUT_NVVM : CUjitInputType_enum = CUjitInputType_enum (5) ;
pub const CU_JIT_NUM_INPUT_TYPES : CUjitInputType_enum = CUjitInputType_enum (6) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUjitInputType_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUjitInputType_enum as CUjitInputType ;
# [repr (C)] # [derive (Debug)] pub struct CUlinkState_st { _unused : [u8 ; 0] , }
pub type CUlinkState = * mut CUlinkState_st ;
pub const CU_GRAPHICS_REGISTER_FLAGS_NONE : CUgraphicsRegisterFlags_enum = CUgraphicsRegisterFlags_enum (0) ;
pub const CU_GRAPHICS_REGISTER_FLAGS_READ_ONLY : CUgraphicsRegisterFlags_enum = CUgraphicsRegisterFlags_enum (1) ;
pub const CU_GRAPHICS_REGISTER_FLAGS_WRITE_DISCARD : CUgraphicsRegisterFlags_enum = CUgraphicsRegisterFlags_enum (2) ;
pub const CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST : CUgraphicsRegisterFlags_enum = CUgraphicsRegisterFlags_enum (4) ;
pub const CU_GRAPHICS_REGISTER_FLAGS_TEXTURE_GATHER : CUgraphicsRegisterFlags_enum = CUgraphicsRegisterFlags_enum (8) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUgraphicsRegisterFlags_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUgraphicsRegisterFlags_enum as CUgraphicsRegisterFlags ;
pub const CU_GRAPHICS_MAP_RESOURCE_FLAGS_NONE : CUgraphicsMapResourceFlags_enum = CUgraphicsMapResourceFlags_enum (0) ;
pub const CU_GRAPHICS_MAP_RESOURCE_FLAGS_READ_ONLY : CUgraphicsMapResourceFlags_enum = CUgraphicsMapResourceFlags_enum (1) ;
pub const CU_GRAPHICS_MAP_RESOURCE_FLAGS_WRITE_DISCARD : CUgraphicsMapResourceFlags_enum = CUgraphicsMapResourceFlags_enum (2) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUgraphicsMapResourceFlags_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUgraphicsMapResourceFlags_enum as CUgraphicsMapResourceFlags ;
pub const CU_CUBEMAP_FACE_POSITIVE_X : CUarray_cubemap_face_enum = CUarray_cubemap_face_enum (0) ;
pub const CU_CUBEMAP_FACE_NEGATIVE_X : CUarray_cubemap_face_enum = CUarray_cubemap_face_enum (1) ;
pub const CU_CUBEMAP_FACE_POSITIVE_Y : CUarray_cubemap_face_enum = CUarray_cubemap_face_enum (2) ;
pub const CU_CUBEMAP_FACE_NEGATIVE_Y : CUarray_cubemap_face_enum = CUarray_cubemap_face_enum (3) ;
pub const CU_CUBEMAP_FACE_POSITIVE_Z : CUarray_cubemap_face_enum = CUarray_cubemap_face_enum (4) ;
pub const CU_CUBEMAP_FACE_NEGATIVE_Z : CUarray_cubemap_face_enum = CUarray_cubemap_face_enum (5) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUarray_cubemap_face_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUarray_cubemap_face_enum as CUarray_cubemap_face ;
pub const CU_LIMIT_STACK_SIZE : CUlimit_enum = CUlimit_enum (0) ;
pub const CU_LIMIT_PRINTF_FIFO_SIZE : CUlimit_enum = CUlimit_enum (1) ;
pub const CU_LIMIT_MALLOC_HEAP_SIZE : CUlimit_enum = CUlimit_enum (2) ;
pub const CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH : CUlimit_enum = CUlimit_enum (3) ;
pub const CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT : CUlimit_enum = CUlimit_enum (4) ;
pub const CU_LIMIT_MAX_L2_FETCH_GRANULARITY : CUlimit_enum = CUlimit_enum (5) ;
pub const CU_LIMIT_PERSISTING_L2_CACHE_SIZE : CUlimit_enum = CUlimit_enum (6) ;
pub const CU_LIMIT_SHMEM_SIZE : CUlimit_enum = CUlimit_enum (7) ;
pub const CU_LIMIT_CIG_ENABLED : CUlimit_enum = CUlimit_enum (8) ;
pub const CU_LIMIT_CIG_SHMEM_FALLBACK_ENABLED : CUlimit_enum = CUlimit_enum (9) ;
pub const CU_LIMIT_MAX : CUlimit_enum = CUlimit_enum (10) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUlimit_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUlimit_enum as CUlimit ;
pub const CU_RESOURCE_TYPE_ARRAY : CUresourcetype_enum = CUresourcetype_enum (0) ;
pub const CU_RESOURCE_TYPE_MIPMAPPED_ARRAY : CUresourcetype_enum = CUresourcetype_enum (1) ;
pub const CU_RESOURCE_TYPE_LINEAR : CUresourcetype_enum = CUresourcetype_enum (2) ;
pub const CU_RESOURCE_TYPE_PITCH2D : CUresourcetype_enum = CUresourcetype_enum (3) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUresourcetype_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUresourcetype_enum as CUresourcetype ;
pub type CUhostFn = :: core :: option :: Option < unsafe extern "C" fn (userData : * mut :: core :: ffi :: c_void) > ;
pub const CU_ACCESS_PROPERTY_NORMAL : CUaccessProperty_enum = CUaccessProperty_enum (0) ;
pub const CU_ACCESS_PROPERTY_STREAMING : CUaccessProperty_enum = CUaccessProperty_enum (1) ;
pub const CU_ACCESS_PROPERTY_PERSISTING : CUaccessProperty_enum = CUaccessProperty_enum (2) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUaccessProperty_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUaccessProperty_enum as CUaccessProperty ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUaccessPolicyWindow_st { pub base_ptr : * mut :: core :: ffi :: c_void , pub num_bytes : usize , pub hitRatio : f32 , pub hitProp : CUaccessProperty , pub missProp : CUaccessProperty , }
impl Default for CUaccessPolicyWindow_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUaccessPolicyWindow_v1 = CUaccessPolicyWindow_st ;
pub type CUaccessPolicyWindow = CUaccessPolicyWindow_v1 ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_KERNEL_NODE_PARAMS_st { pub func : CUfunction , pub gridDimX : :: core :: ffi :: c_uint , pub gridDimY : :: core :: ffi :: c_uint , pub gridDimZ : :: core :: ffi :: c_uint , pub blockDimX : :: core :: ffi :: c_uint , pub blockDimY : :: core :: ffi :: c_uint , pub blockDimZ : :: core :: ffi :: c_uint , pub sharedMemBytes : :: core :: ffi :: c_uint , pub kernelParams : * mut * mut :: core :: ffi :: c_void , pub extra : * mut * mut :: core :: ffi :: c_void , }
impl Default for CUDA_KERNEL_NODE_PARAMS_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_KERNEL_NODE_PARAMS_v1 = CUDA_KERNEL_NODE_PARAMS_st ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_KERNEL_NODE_PARAMS_v2_st { pub func : CUfunction , pub gridDimX : :: core :: ffi :: c_uint , pub gridDimY : :: core :: ffi :: c_uint , pub gridDimZ : :: core :: ffi :: c_uint , pub blockDimX : :: core :: ffi :: c_uint , pub blockDimY : :: core :: ffi :: c_uint , pub blockDimZ : :: core :: ffi :: c_uint , pub sharedMemBytes : :: core :: ffi :: c_uint , pub kernelParams : * mut * mut :: core :: ffi :: c_void , pub extra : * mut * mut :: core :: ffi :: c_void , pub kern : CUkernel , pub ctx : CUcontext , }
impl Default for CUDA_KERNEL_NODE_PARAMS_v2_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_KERNEL_NODE_PARAMS_v2 = CUDA_KERNEL_NODE_PARAMS_v2_st ;
pub type CUDA_KERNEL_NODE_PARAMS = CUDA_KERNEL_NODE_PARAMS_v2 ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_KERNEL_NODE_PARAMS_v3_st { pub func : CUfunction , pub gridDimX : :: core :: ffi :: c_uint , pub gridDimY : :: core :: ffi :: c_uint , pub gridDimZ : :: core :: ffi :: c_uint , pub blockDimX : :: core :: ffi :: c_uint , pub blockDimY : :: core :: ffi :: c_uint , pub blockDimZ : :: core :: ffi :: c_uint , pub sharedMemBytes : :: core :: ffi :: c_uint , pub kernelParams : * mut * mut :: core :: ffi :: c_void , pub extra : * mut * mut :: core :: ffi :: c_void , pub kern : CUkernel , pub ctx : CUcontext , }
impl Default for CUDA_KERNEL_NODE_PARAMS_v3_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_KERNEL_NODE_PARAMS_v3 = CUDA_KERNEL_NODE_PARAMS_v3_st ;
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUDA_MEMSET_NODE_PARAMS_st { pub dst : CUdeviceptr , pub pitch : usize , pub value : :: core :: ffi :: c_uint , pub elementSize : :: core :: ffi :: c_uint , pub width : usize , pub height : usize , }
pub type CUDA_MEMSET_NODE_PARAMS_v1 = CUDA_MEMSET_NODE_PARAMS_st ;
pub type CUDA_MEMSET_NODE_PARAMS = CUDA_MEMSET_NODE_PARAMS_v1 ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_MEMSET_NODE_PARAMS_v2_st { pub dst : CUdeviceptr , pub pitch : usize , pub value : :: core :: ffi :: c_uint , pub elementSize : :: core :: ffi :: c_uint , pub width : usize , pub height : usize , pub ctx : CUcontext , }
impl Default for CUDA_MEMSET_NODE_PARAMS_v2_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_MEMSET_NODE_PARAMS_v2 = CUDA_MEMSET_NODE_PARAMS_v2_st ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_HOST_NODE_PARAMS_st { pub fn_ : CUhostFn , pub userData : * mut :: core :: ffi :: c_void , }
impl Default for CUDA_HOST_NODE_PARAMS_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_HOST_NODE_PARAMS_v1 = CUDA_HOST_NODE_PARAMS_st ;
pub type CUDA_HOST_NODE_PARAMS = CUDA_HOST_NODE_PARAMS_v1 ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_HOST_NODE_PARAMS_v2_st { pub fn_ : CUhostFn , pub userData : * mut :: core :: ffi :: c_void , }
impl Default for CUDA_HOST_NODE_PARAMS_v2_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_HOST_NODE_PARAMS_v2 = CUDA_HOST_NODE_PARAMS_v2_st ;
pub const CU_GRAPH_COND_TYPE_IF : CUgraphConditionalNodeType_enum = CUgraphConditionalNodeType_enum (0) ;
pub const CU_GRAPH_COND_TYPE_WHILE : CUgraphConditionalNodeType_enum = CUgraphConditionalNodeType_enum (1) ;
pub const CU_GRAPH_COND_TYPE_SWITCH : CUgraphConditionalNodeType_enum = CUgraphConditionalNodeType_enum (2) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUgraphConditionalNodeType_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUgraphConditionalNodeType_enum as CUgraphConditionalNodeType ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_CONDITIONAL_NODE_PARAMS { pub handle : CUgraphConditionalHandle , pub type_ : CUgraphConditionalNodeType , pub size : :: core :: ffi :: c_uint , pub phGraph_out : * mut CUgraph , pub ctx : CUcontext , }
impl Default for CUDA_CONDITIONAL_NODE_PARAMS { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub const CU_GRAPH_NODE_TYPE_KERNEL : CUgraphNodeType_enum = CUgraphNodeType_enum (0) ;
pub const CU_GRAPH_NODE_TYPE_MEMCPY : CUgraphNodeType_enum = CUgraphNodeType_enum (1) ;
pub const CU_GRAPH_NODE_TYPE_MEMSET : CUgraphNodeType_enum = CUgraphNodeType_enum (2) ;
pub const CU_GRAPH_NODE_TYPE_HOST : CUgraphNodeType_enum = CUgraphNodeType_enum (3) ;
pub const CU_GRAPH_NODE_TYPE_GRAPH : CUgraphNodeType_enum = CUgraphNodeType_enum (4) ;
pub const CU_GRAPH_NODE_TYPE_EMPTY : CUgraphNodeType_enum = CUgraphNodeType_enum (5) ;
pub const CU_GRAPH_NODE_TYPE_WAIT_EVENT : CUgraphNodeType_enum = CUgraphNodeType_enum (6) ;
pub const CU_GRAPH_NODE_TYPE_EVENT_RECORD : CUgraphNodeType_enum = CUgraphNodeType_enum (7) ;
pub const CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL : CUgraphNodeType_enum = CUgraphNodeType_enum (8) ;
pub const CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT : CUgraphNodeType_enum = CUgraphNodeType_enum (9) ;
pub const CU_GRAPH_NODE_TYPE_MEM_ALLOC : CUgraphNodeType_enum = CUgraphNodeType_enum (10) ;
pub const CU_GRAPH_NODE_TYPE_MEM_FREE : CUgraphNodeType_enum = CUgraphNodeType_enum (11) ;
pub const CU_GRAPH_NODE_TYPE_BATCH_MEM_OP : CUgraphNodeType_enum = CUgraphNodeType_enum (12) ;
pub const CU_GRAPH_NODE_TYPE_CONDITIONAL : CUgraphNodeType_enum = CUgraphNodeType_enum (13) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUgraphNodeType_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUgraphNodeType_enum as CUgraphNodeType ;
pub const CU_GRAPH_DEPENDENCY_TYPE_DEFAULT : CUgraphDependencyType_enum = CUgraphDependencyType_enum (0) ;
pub const CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC : CUgraphDependencyType_enum = CUgraphDependencyType_enum (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUgraphDependencyType_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUgraphDependencyType_enum as CUgraphDependencyType ;
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUgraphEdgeData_st { pub from_port : :: core :: ffi :: c_uchar , pub to_port : :: core :: ffi :: c_uchar , pub type_ : :: core :: ffi :: c_uchar , pub reserved : [:: core :: ffi :: c_uchar ; 5usize] , }
pub type CUgraphEdgeData = CUgraphEdgeData_st ;
pub const CUDA_GRAPH_INSTANTIATE_SUCCESS : CUgraphInstantiateResult_enum = CUgraphInstantiateResult_enum (0) ;
pub const CUDA_GRAPH_INSTANTIATE_ERROR : CUgraphInstantiateResult_enum = CUgraphInstantiateResult_enum (1) ;
pub const CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE : CUgraphInstantiateResult_enum = CUgraphInstantiateResult_enum (2) ;
pub const CUDA_GRAPH_INSTANTIATE_NODE_OPERATION_NOT_SUPPORTED : CUgraphInstantiateResult_enum = CUgraphInstantiateResult_enum (3) ;
pub const CUDA_GRAPH_INSTANTIATE_MULTIPLE_CTXS_NOT_SUPPORTED : CUgraphInstantiateResult_enum = CUgraphInstantiateResult_enum (4) ;
pub const CUDA_GRAPH_INSTANTIATE_CONDITIONAL_HANDLE_UNUSED : CUgraphInstantiateResult_enum = CUgraphInstantiateResult_enum (5) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUgraphInstantiateResult_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUgraphInstantiateResult_enum as CUgraphInstantiateResult ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_GRAPH_INSTANTIATE_PARAMS_st { pub flags : cuuint64_t , pub hUploadStream : CUstream , pub hErrNode_out : CUgraphNode , pub result_out : CUgraphInstantiateResult , }
impl Default for CUDA_GRAPH_INSTANTIATE_PARAMS_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_GRAPH_INSTANTIATE_PARAMS = CUDA_GRAPH_INSTANTIATE_PARAMS_st ;
pub const CU_SYNC_POLICY_AUTO : CUsynchronizationPolicy_enum = CUsynchronizationPolicy_enum (1) ;
pub const CU_SYNC_POLICY_SPIN : CUsynchronizationPolicy_enum = CUsynchronizationPolicy_enum (2) ;
pub const CU_SYNC_POLICY_YIELD : CUsynchronizationPolicy_enum = CUsynchronizationPolicy_enum (3) ;
pub const CU_SYNC_POLICY_BLOCKING_SYNC : CUsynchronizationPolicy_enum = CUsynchronizationPolicy_enum (4) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUsynchronizationPolicy_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUsynchronizationPolicy_enum as CUsynchronizationPolicy ;
pub const CU_CLUSTER_SCHEDULING_POLICY_DEFAULT : CUclusterSchedulingPolicy_enum = CUclusterSchedulingPolicy_enum (0) ;
pub const CU_CLUSTER_SCHEDULING_POLICY_SPREAD : CUclusterSchedulingPolicy_enum = CUclusterSchedulingPolicy_enum (1) ;
pub const CU_CLUSTER_SCHEDULING_POLICY_LOAD_BALANCING : CUclusterSchedulingPolicy_enum = CUclusterSchedulingPolicy_enum (2) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUclusterSchedulingPolicy_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUclusterSchedulingPolicy_enum as CUclusterSchedulingPolicy ;
pub const CU_LAUNCH_MEM_SYNC_DOMAIN_DEFAULT : CUlaunchMemSyncDomain_enum = CUlaunchMemSyncDomain_enum (0) ;
pub const CU_LAUNCH_MEM_SYNC_DOMAIN_REMOTE : CUlaunchMemSyncDomain_enum = CUlaunchMemSyncDomain_enum (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUlaunchMemSyncDomain_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUlaunchMemSyncDomain_enum as CUlaunchMemSyncDomain ;
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUlaunchMemSyncDomainMap_st { pub default_ : :: core :: ffi :: c_uchar , pub remote : :: core :: ffi :: c_uchar , }
pub type CUlaunchMemSyncDomainMap = CUlaunchMemSyncDomainMap_st ;
pub const CU_LAUNCH_ATTRIBUTE_IGNORE : CUlaunchAttributeID_enum = CUlaunchAttributeID_enum (0) ;
pub const CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW : CUlaunchAttributeID_enum = CUlaunchAttributeID_enum (1) ;
pub const CU_LAUNCH_ATTRIBUTE_COOPERATIVE : CUlaunchAttributeID_enum = CUlaunchAttributeID_enum (2) ;
pub const CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY : CUlaunchAttributeID_enum = CUlaunchAttributeID_enum (3) ;
pub const CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION : CUlaunchAttributeID_enum = CUlaunchAttributeID_enum (4) ;
pub const CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE : CUlaunchAttributeID_enum = CUlaunchAttributeID_enum (5) ;
pub const CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION : CUlaunchAttributeID_enum = CUlaunchAttributeID_enum (6) ;
pub const CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT : CUlaunchAttributeID_enum = CUlaunchAttributeID_enum (7) ;
pub const CU_LAUNCH_ATTRIBUTE_PRIORITY : CUlaunchAttributeID_enum = CUlaunchAttributeID_enum (8) ;
pub const CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP : CUlaunchAttributeID_enum = CUlaunchAttributeID_enum (9) ;
pub const CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN : CUlaunchAttributeID_enum = CUlaunchAttributeID_enum (10) ;
pub const CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION : CUlaunchAttributeID_enum = CUlaunchAttributeID_enum (11) ;
pub const CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT : CUlaunchAttributeID_enum = CUlaunchAttributeID_enum (12) ;
pub const CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE : CUlaunchAttributeID_enum = CUlaunchAttributeID_enum (13) ;
pub const CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT : CUlaunchAttributeID_enum = CUlaunchAttributeID_enum (14) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUlaunchAttributeID_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUlaunchAttributeID_enum as CUlaunchAttributeID ;
# [repr (C)] # [derive (Copy , Clone)] pub union CUlaunchAttributeValue_union { pub pad : [:: core :: ffi :: c_char ; 64usize] , pub accessPolicyWindow : CUaccessPolicyWindow , pub cooperative : :: core :: ffi :: c_int , pub syncPolicy : CUsynchronizationPolicy , pub clusterDim : CUlaunchAttributeValue_union__bindgen_ty_1 , pub clusterSchedulingPolicyPreference : CUclusterSchedulingPolicy , pub programmaticStreamSerializationAllowed : :: core :: ffi :: c_int , pub programmaticEvent : CUlaunchAttributeValue_union__bindgen_ty_2 , pub launchCompletionEvent : CUlaunchAttributeValue_union__bindgen_ty_3 , pub priority : :: core :: ffi :: c_int , pub memSyncDomainMap : CUlaunchMemSyncDomainMap , pub memSyncDomain : CUlaunchMemSyncDomain , pub preferredClusterDim : CUlaunchAttributeValue_union__bindgen_ty_4 , pub deviceUpdatableKernelNode : CUlaunchAttributeValue_union__bindgen_ty_5 , pub sharedMemCarveout : :: core :: ffi :: c_uint , }
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUlaunchAttributeValue_union__bindgen_ty_1 { pub x : :: core :: ffi :: c_uint , pub y : :: core :: ffi :: c_uint , pub z : :: core :: ffi :: c_uint , }
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUlaunchAttributeValue_union__bindgen_ty_2 { pub event : CUevent , pub flags : :: core :: ffi :: c_int , pub triggerAtBlockStart : :: core :: ffi :: c_int , }
impl Default for CUlaunchAttributeValue_union__bindgen_ty_2 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUlaunchAttributeValue_union__bindgen_ty_3 { pub event : CUevent , pub flags : :: core :: ffi :: c_int , }
impl Default for CUlaunchAttributeValue_union__bindgen_ty_3 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUlaunchAttributeValue_union__bindgen_ty_4 { pub x : :: core :: ffi :: c_uint , pub y : :: core :: ffi :: c_uint , pub z : :: core :: ffi :: c_uint , }
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUlaunchAttributeValue_union__bindgen_ty_5 { pub deviceUpdatable : :: core :: ffi :: c_int , pub devNode : CUgraphDeviceNode , }
impl Default for CUlaunchAttributeValue_union__bindgen_ty_5 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
impl Default for CUlaunchAttributeValue_union { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUlaunchAttributeValue = CUlaunchAttributeValue_union ;
# [repr (C)] # [derive (Copy , Clone)] pub struct CUlaunchAttribute_st { pub id : CUlaunchAttributeID , pub pad : [:: core :: ffi :: c_char ; 4usize] , pub value : CUlaunchAttributeValue , }
impl Default for CUlaunchAttribute_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUlaunchAttribute = CUlaunchAttribute_st ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUlaunchConfig_st { pub gridDimX : :: core :: ffi :: c_uint , pub gridDimY : :: core :: ffi :: c_uint , pub gridDimZ : :: core :: ffi :: c_uint , pub blockDimX : :: core :: ffi :: c_uint , pub blockDimY : :: core :: ffi :: c_uint , pub blockDimZ : :: core :: ffi :: c_uint , pub sharedMemBytes : :: core :: ffi :: c_uint , pub hStream : CUstream , pub attrs : * mut CUlaunchAttribute , pub numAttrs : :: core :: ffi :: c_uint , }
impl Default for CUlaunchConfig_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUlaunchConfig = CUlaunchConfig_st ;
pub use self :: CUlaunchAttributeID as CUkernelNodeAttrID ;
pub type CUkernelNodeAttrValue_v1 = CUlaunchAttributeValue ;
pub type CUkernelNodeAttrValue = CUkernelNodeAttrValue_v1 ;
pub const CU_STREAM_CAPTURE_STATUS_NONE : CUstreamCaptureStatus_enum = CUstreamCaptureStatus_enum (0) ;
pub const CU_STREAM_CAPTURE_STATUS_ACTIVE : CUstreamCaptureStatus_enum = CUstreamCaptureStatus_enum (1) ;
pub const CU_STREAM_CAPTURE_STATUS_INVALIDATED : CUstreamCaptureStatus_enum = CUstreamCaptureStatus_enum (2) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUstreamCaptureStatus_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUstreamCaptureStatus_enum as CUstreamCaptureStatus ;
pub const CU_STREAM_CAPTURE_MODE_GLOBAL : CUstreamCaptureMode_enum = CUstreamCaptureMode_enum (0) ;
pub const CU_STREAM_CAPTURE_MODE_THREAD_LOCAL : CUstreamCaptureMode_enum = CUstreamCaptureMode_enum (1) ;
pub const CU_STREAM_CAPTURE_MODE_RELAXED : CUstreamCaptureMode_enum = CUstreamCaptureMode_enum (2) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUstreamCaptureMode_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUstreamCaptureMode_enum as CUstreamCaptureMode ;
pub use self :: CUlaunchAttributeID as CUstreamAttrID ;
pub type CUstreamAttrValue_v1 = CUlaunchAttributeValue ;
pub type CUstreamAttrValue = CUstreamAttrValue_v1 ;
pub const CU_GET_PROC_ADDRESS_DEFAULT : CUdriverProcAddress_flags_enum = CUdriverProcAddress_flags_enum (0) ;
pub const CU_GET_PROC_ADDRESS_LEGACY_STREAM : CUdriverProcAddress_flags_enum = CUdriverProcAddress_flags_enum (1) ;
pub const CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : CUdriverProcAddress_flags_enum = CUdriverProcAddress_flags_enum (2) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUdriverProcAddress_flags_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUdriverProcAddress_flags_enum as CUdriverProcAddress_flags ;
pub const CU_GET_PROC_ADDRESS_SUCCESS : CUdriverProcAddressQueryResult_enum = CUdriverProcAddressQueryResult_enum (0) ;
pub const CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND : CUdriverProcAddressQueryResult_enum = CUdriverProcAddressQueryResult_enum (1) ;
pub const CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT : CUdriverProcAddressQueryResult_enum = CUdriverProcAddressQueryResult_enum (2) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUdriverProcAddressQueryResult_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUdriverProcAddressQueryResult_enum as CUdriverProcAddressQueryResult ;
pub const CU_EXEC_AFFINITY_TYPE_SM_COUNT : CUexecAffinityType_enum = CUexecAffinityType_enum (0) ;
pub const CU_EXEC_AFFINITY_TYPE_MAX : CUexecAffinityType_enum = CUexecAffinityType_enum (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUexecAffinityType_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUexecAffinityType_enum as CUexecAffinityType ;
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUexecAffinitySmCount_st { pub val : :: core :: ffi :: c_uint , }
pub type CUexecAffinitySmCount_v1 = CUexecAffinitySmCount_st ;
pub type CUexecAffinitySmCount = CUexecAffinitySmCount_v1 ;
# [repr (C)] # [derive (Copy , Clone)] pub struct CUexecAffinityParam_st { pub type_ : CUexecAffinityType , pub param : CUexecAffinityParam_st__bindgen_ty_1 , }
# [repr (C)] # [derive (Copy , Clone)] pub union CUexecAffinityParam_st__bindgen_ty_1 { pub smCount : CUexecAffinitySmCount , }
impl Default for CUexecAffinityParam_st__bindgen_ty_1 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
impl Default for CUexecAffinityParam_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUexecAffinityParam_v1 = CUexecAffinityParam_st ;
pub type CUexecAffinityParam = CUexecAffinityParam_v1 ;
pub const CIG_DATA_TYPE_D3D12_COMMAND_QUEUE : CUcigDataType_enum = CUcigDataType_enum (1) ;
pub const CIG_DATA_TYPE_NV_BLOB : CUcigDataType_enum = CUcigDataType_enum (2) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUcigDataType_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUcigDataType_enum as CUcigDataType ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUctxCigParam_st { pub sharedDataType : CUcigDataType , pub sharedData : * mut :: core :: ffi :: c_void , }
impl Default for CUctxCigParam_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUctxCigParam = CUctxCigParam_st ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUctxCreateParams_st { pub execAffinityParams : * mut CUexecAffinityParam , pub numExecAffinityParams : :: core :: ffi :: c_int , pub cigParams : * mut CUctxCigParam , }
impl Default for CUctxCreateParams_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUctxCreateParams = CUctxCreateParams_st ;
pub const CU_LIBRARY_HOST_UNIVERSAL_FUNCTION_AND_DATA_TABLE : CUlibraryOption_enum = CUlibraryOption_enum (0) ;
pub const CU_LIBRARY_BINARY_IS_PRESERVED : CUlibraryOption_enum = CUlibraryOption_enum (1) ;
pub const CU_LIBRARY_NUM_OPTIONS : CUlibraryOption_enum = CUlibraryOption_enum (2) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUlibraryOption_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUlibraryOption_enum as CUlibraryOption ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUlibraryHostUniversalFunctionAndDataTable_st { pub functionTable : * mut :: core :: ffi :: c_void , pub functionWindowSize : usize , pub dataTable : * mut :: core :: ffi :: c_void , pub dataWindowSize : usize , }
impl Default for CUlibraryHostUniversalFunctionAndDataTable_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUlibraryHostUniversalFunctionAndDataTable = CUlibraryHostUniversalFunctionAndDataTable_st ;
pub const CUDA_SUCCESS : cudaError_enum = cudaError_enum (0) ;
pub const CUDA_ERROR_INVALID_VALUE : cudaError_enum = cudaError_enum (1) ;
pub const CUDA_ERROR_OUT_OF_MEMORY : cudaError_enum = cudaError_enum (2) ;
pub const CUDA_ERROR_NOT_INITIALIZED : cudaError_enum = cudaError_enum (3) ;
pub const CUDA_ERROR_DEINITIALIZED : cudaError_enum = cudaError_enum (4) ;
pub const CUDA_ERROR_PROFILER_DISABLED : cudaError_enum = cudaError_enum (5) ;
pub const CUDA_ERROR_PROFILER_NOT_INITIALIZED : cudaError_enum = cudaError_enum (6) ;
pub const CUDA_ERROR_PROFILER_ALREADY_STARTED : cudaError_enum = cudaError_enum (7) ;
pub const CUDA_ERROR_PROFILER_ALREADY_STOPPED : cudaError_enum = cudaError_enum (8) ;
pub const CUDA_ERROR_STUB_LIBRARY : cudaError_enum = cudaError_enum (34) ;
pub const CUDA_ERROR_DEVICE_UNAVAILABLE : cudaError_enum = cudaError_enum (46) ;
pub const CUDA_ERROR_NO_DEVICE : cudaError_enum = cudaError_enum (100) ;
pub const CUDA_ERROR_INVALID_DEVICE : cudaError_enum = cudaError_enum (101) ;
pub const CUDA_ERROR_DEVICE_NOT_LICENSED : cudaError_enum = cudaError_enum (102) ;
pub const CUDA_ERROR_INVALID_IMAGE : cudaError_enum = cudaError_enum (200) ;
pub const CUDA_ERROR_INVALID_CONTEXT : cudaError_enum = cudaError_enum (201) ;
pub const CUDA_ERROR_CONTEXT_ALREADY_CURRENT : cudaError_enum = cudaError_enum (202) ;
pub const CUDA_ERROR_MAP_FAILED : cudaError_enum = cudaError_enum (205) ;
pub const CUDA_ERROR_UNMAP_FAILED : cudaError_enum = cudaError_enum (206) ;
pub const CUDA_ERROR_ARRAY_IS_MAPPED : cudaError_enum = cudaError_enum (207) ;
pub const CUDA_ERROR_ALREADY_MAPPED : cudaError_enum = cudaError_enum (208) ;
pub const CUDA_ERROR_NO_BINARY_FOR_GPU : cudaError_enum = cudaError_enum (209) ;
pub const CUDA_ERROR_ALREADY_ACQUIRED : cudaError_enum = cudaError_enum (210) ;
pub const CUDA_ERROR_NOT_MAPPED : cudaError_enum = cudaError_enum (211) ;
pub const CUDA_ERROR_NOT_MAPPED_AS_ARRAY : cudaError_enum = cudaError_enum (212) ;
pub const CUDA_ERROR_NOT_MAPPED_AS_POINTER : cudaError_enum = cudaError_enum (213) ;
pub const CUDA_ERROR_ECC_UNCORRECTABLE : cudaError_enum = cudaError_enum (214) ;
pub const CUDA_ERROR_UNSUPPORTED_LIMIT : cudaError_enum = cudaError_enum (215) ;
pub const CUDA_ERROR_CONTEXT_ALREADY_IN_USE : cudaError_enum = cudaError_enum (216) ;
pub const CUDA_ERROR_PEER_ACCESS_UNSUPPORTED : cudaError_enum = cudaError_enum (217) ;
pub const CUDA_ERROR_INVALID_PTX : cudaError_enum = cudaError_enum (218) ;
pub const CUDA_ERROR_INVALID_GRAPHICS_CONTEXT : cudaError_enum = cudaError_enum (219) ;
pub const CUDA_ERROR_NVLINK_UNCORRECTABLE : cudaError_enum = cudaError_enum (220) ;
pub const CUDA_ERROR_JIT_COMPILER_NOT_FOUND : cudaError_enum = cudaError_enum (221) ;
pub const CUDA_ERROR_UNSUPPORTED_PTX_VERSION : cudaError_enum = cudaError_enum (222) ;
pub const CUDA_ERROR_JIT_COMPILATION_DISABLED : cudaError_enum = cudaError_enum (223) ;
pub const CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY : cudaError_enum = cudaError_enum (224) ;
pub const CUDA_ERROR_UNSUPPORTED_DEVSIDE_SYNC : cudaError_enum = cudaError_enum (225) ;
pub const CUDA_ERROR_CONTAINED : cudaError_enum = cudaError_enum (226) ;
pub const CUDA_ERROR_INVALID_SOURCE : cudaError_enum = cudaError_enum (300) ;
pub const CUDA_ERROR_FILE_NOT_FOUND : cudaError_enum = cudaError_enum (301) ;
pub const CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND : cudaError_enum = cudaError_enum (302) ;
pub const CUDA_ERROR_SHARED_OBJECT_INIT_FAILED : cudaError_enum = cudaError_enum (303) ;
pub const CUDA_ERROR_OPERATING_SYSTEM : cudaError_enum = cudaError_enum (304) ;
pub const CUDA_ERROR_INVALID_HANDLE : cudaError_enum = cudaError_enum (400) ;
pub const CUDA_ERROR_ILLEGAL_STATE : cudaError_enum = cudaError_enum (401) ;
pub const CUDA_ERROR_LOSSY_QUERY : cudaError_enum = cudaError_enum (402) ;
pub const CUDA_ERROR_NOT_FOUND : cudaError_enum = cudaError_enum (500) ;
pub const CUDA_ERROR_NOT_READY : cudaError_enum = cudaError_enum (600) ;
pub const CUDA_ERROR_ILLEGAL_ADDRESS : cudaError_enum = cudaError_enum (700) ;
pub const CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES : cudaError_enum = cudaError_enum (701) ;
pub const CUDA_ERROR_LAUNCH_TIMEOUT : cudaError_enum = cudaError_enum (702) ;
pub const CUDA_ERROR_LAUNCH_INCOMPATIBLE_TEXTURING : cudaError_enum = cudaError_enum (703) ;
pub const CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED : cudaError_enum = cudaError_enum (704) ;
pub const CUDA_ERROR_PEER_ACCESS_NOT_ENABLED : cudaError_enum = cudaError_enum (705) ;
pub const CUDA_ERROR_PRIMARY_CONTEXT_ACTIVE : cudaError_enum = cudaError_enum (708) ;
pub const CUDA_ERROR_CONTEXT_IS_DESTROYED : cudaError_enum = cudaError_enum (709) ;
pub const CUDA_ERROR_ASSERT : cudaError_enum = cudaError_enum (710) ;
pub const CUDA_ERROR_TOO_MANY_PEERS : cudaError_enum = cudaError_enum (711) ;
pub const CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED : cudaError_enum = cudaError_enum (712) ;
pub const CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED : cudaError_enum = cudaError_enum (713) ;
pub const CUDA_ERROR_HARDWARE_STACK_ERROR : cudaError_enum = cudaError_enum (714) ;
pub const CUDA_ERROR_ILLEGAL_INSTRUCTION : cudaError_enum = cudaError_enum (715) ;
pub const CUDA_ERROR_MISALIGNED_ADDRESS : cudaError_enum = cudaError_enum (716) ;
pub const CUDA_ERROR_INVALID_ADDRESS_SPACE : cudaError_enum = cudaError_enum (717) ;
pub const CUDA_ERROR_INVALID_PC : cudaError_enum = cudaError_enum (718) ;
pub const CUDA_ERROR_LAUNCH_FAILED : cudaError_enum = cudaError_enum (719) ;
pub const CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE : cudaError_enum = cudaError_enum (720) ;
pub const CUDA_ERROR_TENSOR_MEMORY_LEAK : cudaError_enum = cudaError_enum (721) ;
pub const CUDA_ERROR_NOT_PERMITTED : cudaError_enum = cudaError_enum (800) ;
pub const CUDA_ERROR_NOT_SUPPORTED : cudaError_enum = cudaError_enum (801) ;
pub const CUDA_ERROR_SYSTEM_NOT_READY : cudaError_enum = cudaError_enum (802) ;
pub const CUDA_ERROR_SYSTEM_DRIVER_MISMATCH : cudaError_enum = cudaError_enum (803) ;
pub const CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE : cudaError_enum = cudaError_enum (804) ;
pub const CUDA_ERROR_MPS_CONNECTION_FAILED : cudaError_enum = cudaError_enum (805) ;
pub const CUDA_ERROR_MPS_RPC_FAILURE : cudaError_enum = cudaError_enum (806) ;
pub const CUDA_ERROR_MPS_SERVER_NOT_READY : cudaError_enum = cudaError_enum (807) ;
pub const CUDA_ERROR_MPS_MAX_CLIENTS_REACHED : cudaError_enum = cudaError_enum (808) ;
pub const CUDA_ERROR_MPS_MAX_CONNECTIONS_REACHED : cudaError_enum = cudaError_enum (809) ;
pub const CUDA_ERROR_MPS_CLIENT_TERMINATED : cudaError_enum = cudaError_enum (810) ;
pub const CUDA_ERROR_CDP_NOT_SUPPORTED : cudaError_enum = cudaError_enum (811) ;
pub const CUDA_ERROR_CDP_VERSION_MISMATCH : cudaError_enum = cudaError_enum (812) ;
pub const CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : cudaError_enum = cudaError_enum (900) ;
pub const CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : cudaError_enum = cudaError_enum (901) ;
pub const CUDA_ERROR_STREAM_CAPTURE_MERGE : cudaError_enum = cudaError_enum (902) ;
pub const CUDA_ERROR_STREAM_CAPTURE_UNMATCHED : cudaError_enum = cudaError_enum (903) ;
pub const CUDA_ERROR_STREAM_CAPTURE_UNJOINED : cudaError_enum = cudaError_enum (904) ;
pub const CUDA_ERROR_STREAM_CAPTURE_ISOLATION : cudaError_enum = cudaError_enum (905) ;
pub const CUDA_ERROR_STREAM_CAPTURE_IMPLICIT : cudaError_enum = cudaError_enum (906) ;
pub const CUDA_ERROR_CAPTURED_EVENT : cudaError_enum = cudaError_enum (907) ;
pub const CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD : cudaError_enum = cudaError_enum (908) ;
pub const CUDA_ERROR_TIMEOUT : cudaError_enum = cudaError_enum (909) ;
pub const CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE : cudaError_enum = cudaError_enum (910) ;
pub const CUDA_ERROR_EXTERNAL_DEVICE : cudaError_enum = cudaError_enum (911) ;
pub const CUDA_ERROR_INVALID_CLUSTER_SIZE : cudaError_enum = cudaError_enum (912) ;
pub const CUDA_ERROR_FUNCTION_NOT_LOADED : cudaError_enum = cudaError_enum (913) ;
pub const CUDA_ERROR_INVALID_RESOURCE_TYPE : cudaError_enum = cudaError_enum (914) ;
pub const CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION : cudaError_enum = cudaError_enum (915) ;
pub const CUDA_ERROR_KEY_ROTATION : cudaError_enum = cudaError_enum (916) ;
pub const CUDA_ERROR_UNKNOWN : cudaError_enum = cudaError_enum (999) ;
# [repr (transparent)] # [must_use] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct cudaError_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: cudaError_enum as CUresult ;
pub const CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK : CUdevice_P2PAttribute_enum = CUdevice_P2PAttribute_enum (1) ;
pub const CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED : CUdevice_P2PAttribute_enum = CUdevice_P2PAttribute_enum (2) ;
pub const CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED : CUdevice_P2PAttribute_enum = CUdevice_P2PAttribute_enum (3) ;
pub const CU_DEVICE_P2P_ATTRIBUTE_ACCESS_ACCESS_SUPPORTED : CUdevice_P2PAttribute_enum = CUdevice_P2PAttribute_enum (4) ;
pub const CU_DEVICE_P2P_ATTRIBUTE_CUDA_ARRAY_ACCESS_SUPPORTED : CUdevice_P2PAttribute_enum = CUdevice_P2PAttribute_enum (4) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUdevice_P2PAttribute_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUdevice_P2PAttribute_enum as CUdevice_P2PAttribute ;
pub type CUstreamCallback = :: core :: option :: Option < unsafe extern "C" fn (hStream : CUstream , status : CUresult , userData : * mut :: core :: ffi :: c_void) > ;
pub type CUoccupancyB2DSize = :: core :: option :: Option < unsafe extern "C" fn (blockSize : :: core :: ffi :: c_int) -> usize > ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_MEMCPY2D_st { pub srcXInBytes : usize , pub srcY : usize , pub srcMemoryType : CUmemorytype , pub srcHost : * const :: core :: ffi :: c_void , pub srcDevice : CUdeviceptr , pub srcArray : CUarray , pub srcPitch : usize , pub dstXInBytes : usize , pub dstY : usize , pub dstMemoryType : CUmemorytype , pub dstHost : * mut :: core :: ffi :: c_void , pub dstDevice : CUdeviceptr , pub dstArray : CUarray , pub dstPitch : usize , pub WidthInBytes : usize , pub Height : usize , }
impl Default for CUDA_MEMCPY2D_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_MEMCPY2D_v2 = CUDA_MEMCPY2D_st ;
pub type CUDA_MEMCPY2D = CUDA_MEMCPY2D_v2 ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_MEMCPY3D_st { pub srcXInBytes : usize , pub srcY : usize , pub srcZ : usize , pub srcLOD : usize , pub srcMemoryType : CUmemorytype , pub srcHost : * const :: core :: ffi :: c_void , pub srcDevice : CUdeviceptr , pub srcArray : CUarray , pub reserved0 : * mut :: core :: ffi :: c_void , pub srcPitch : usize , pub srcHeight : usize , pub dstXInBytes : usize , pub dstY : usize , pub dstZ : usize , pub dstLOD : usize , pub dstMemoryType : CUmemorytype , pub dstHost : * mut :: core :: ffi :: c_void , pub dstDevice : CUdeviceptr , pub dstArray : CUarray , pub reserved1 : * mut :: core :: ffi :: c_void , pub dstPitch : usize , pub dstHeight : usize , pub WidthInBytes : usize , pub Height : usize , pub Depth : usize , }
impl Default for CUDA_MEMCPY3D_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_MEMCPY3D_v2 = CUDA_MEMCPY3D_st ;
pub type CUDA_MEMCPY3D = CUDA_MEMCPY3D_v2 ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_MEMCPY3D_PEER_st { pub srcXInBytes : usize , pub srcY : usize , pub srcZ : usize , pub srcLOD : usize , pub srcMemoryType : CUmemorytype , pub srcHost : * const :: core :: ffi :: c_void , pub srcDevice : CUdeviceptr , pub srcArray : CUarray , pub srcContext : CUcontext , pub srcPitch : usize , pub srcHeight : usize , pub dstXInBytes : usize , pub dstY : usize , pub dstZ : usize , pub dstLOD : usize , pub dstMemoryType : CUmemorytype , pub dstHost : * mut :: core :: ffi :: c_void , pub dstDevice : CUdeviceptr , pub dstArray : CUarray , pub dstContext : CUcontext , pub dstPitch : usize , pub dstHeight : usize , pub WidthInBytes : usize , pub Height : usize , pub Depth : usize , }
impl Default for CUDA_MEMCPY3D_PEER_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_MEMCPY3D_PEER_v1 = CUDA_MEMCPY3D_PEER_st ;
pub type CUDA_MEMCPY3D_PEER = CUDA_MEMCPY3D_PEER_v1 ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_MEMCPY_NODE_PARAMS_st { pub flags : :: core :: ffi :: c_int , pub reserved : :: core :: ffi :: c_int , pub copyCtx : CUcontext , pub copyParams : CUDA_MEMCPY3D , }
impl Default for CUDA_MEMCPY_NODE_PARAMS_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_MEMCPY_NODE_PARAMS = CUDA_MEMCPY_NODE_PARAMS_st ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_ARRAY_DESCRIPTOR_st { pub Width : usize , pub Height : usize , pub Format : CUarray_format , pub NumChannels : :: core :: ffi :: c_uint , }
impl Default for CUDA_ARRAY_DESCRIPTOR_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_ARRAY_DESCRIPTOR_v2 = CUDA_ARRAY_DESCRIPTOR_st ;
pub type CUDA_ARRAY_DESCRIPTOR = CUDA_ARRAY_DESCRIPTOR_v2 ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_ARRAY3D_DESCRIPTOR_st { pub Width : usize , pub Height : usize , pub Depth : usize , pub Format : CUarray_format , pub NumChannels : :: core :: ffi :: c_uint , pub Flags : :: core :: ffi :: c_uint , }
impl Default for CUDA_ARRAY3D_DESCRIPTOR_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_ARRAY3D_DESCRIPTOR_v2 = CUDA_ARRAY3D_DESCRIPTOR_st ;
pub type CUDA_ARRAY3D_DESCRIPTOR = CUDA_ARRAY3D_DESCRIPTOR_v2 ;
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUDA_ARRAY_SPARSE_PROPERTIES_st { pub tileExtent : CUDA_ARRAY_SPARSE_PROPERTIES_st__bindgen_ty_1 , pub miptailFirstLevel : :: core :: ffi :: c_uint , pub miptailSize : :: core :: ffi :: c_ulonglong , pub flags : :: core :: ffi :: c_uint , pub reserved : [:: core :: ffi :: c_uint ; 4usize] , }
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUDA_ARRAY_SPARSE_PROPERTIES_st__bindgen_ty_1 { pub width : :: core :: ffi :: c_uint , pub height : :: core :: ffi :: c_uint , pub depth : :: core :: ffi :: c_uint , }
pub type CUDA_ARRAY_SPARSE_PROPERTIES_v1 = CUDA_ARRAY_SPARSE_PROPERTIES_st ;
pub type CUDA_ARRAY_SPARSE_PROPERTIES = CUDA_ARRAY_SPARSE_PROPERTIES_v1 ;
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUDA_ARRAY_MEMORY_REQUIREMENTS_st { pub size : usize , pub alignment : usize , pub reserved : [:: core :: ffi :: c_uint ; 4usize] , }
pub type CUDA_ARRAY_MEMORY_REQUIREMENTS_v1 = CUDA_ARRAY_MEMORY_REQUIREMENTS_st ;
pub type CUDA_ARRAY_MEMORY_REQUIREMENTS = CUDA_ARRAY_MEMORY_REQUIREMENTS_v1 ;
# [repr (C)] # [derive (Copy , Clone)] pub struct CUDA_RESOURCE_DESC_st { pub resType : CUresourcetype , pub res : CUDA_RESOURCE_DESC_st__bindgen_ty_1 , pub flags : :: core :: ffi :: c_uint , }
# [repr (C)] # [derive (Copy , Clone)] pub union CUDA_RESOURCE_DESC_st__bindgen_ty_1 { pub array : CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_1 , pub mipmap : CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_2 , pub linear : CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_3 , pub pitch2D : CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_4 , pub reserved : CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_5 , }
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_1 { pub hArray : CUarray , }
impl Default for CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_1 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_2 { pub hMipmappedArray : CUmipmappedArray , }
impl Default for CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_2 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_3 { pub devPtr : CUdeviceptr , pub format : CUarray_format , pub numChannels : :: core :: ffi :: c_uint , pub sizeInBytes : usize , }
impl Default for CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_3 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_4 { pub devPtr : CUdeviceptr , pub format : CUarray_format , pub numChannels : :: core :: ffi :: c_uint , pub width : usize , pub height : usize , pub pitchInBytes : usize , }
impl Default for CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_4 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_5 { pub reserved : [:: core :: ffi :: c_int ; 32usize] , }
impl Default for CUDA_RESOURCE_DESC_st__bindgen_ty_1 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
impl Default for CUDA_RESOURCE_DESC_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_RESOURCE_DESC_v1 = CUDA_RESOURCE_DESC_st ;
pub type CUDA_RESOURCE_DESC = CUDA_RESOURCE_DESC_v1 ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_TEXTURE_DESC_st { pub addressMode : [CUaddress_mode ; 3usize] , pub filterMode : CUfilter_mode , pub flags : :: core :: ffi :: c_uint , pub maxAnisotropy : :: core :: ffi :: c_uint , pub mipmapFilterMode : CUfilter_mode , pub mipmapLevelBias : f32 , pub minMipmapLevelClamp : f32 , pub maxMipmapLevelClamp : f32 , pub borderColor : [f32 ; 4usize] , pub reserved : [:: core :: ffi :: c_int ; 12usize] , }
impl Default for CUDA_TEXTURE_DESC_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_TEXTURE_DESC_v1 = CUDA_TEXTURE_DESC_st ;
pub type CUDA_TEXTURE_DESC = CUDA_TEXTURE_DESC_v1 ;
pub const CU_RES_VIEW_FORMAT_NONE : CUresourceViewFormat_enum = CUresourceViewFormat_enum (0) ;
pub const CU_RES_VIEW_FORMAT_UINT_1X8 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (1) ;
pub const CU_RES_VIEW_FORMAT_UINT_2X8 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (2) ;
pub const CU_RES_VIEW_FORMAT_UINT_4X8 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (3) ;
pub const CU_RES_VIEW_FORMAT_SINT_1X8 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (4) ;
pub const CU_RES_VIEW_FORMAT_SINT_2X8 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (5) ;
pub const CU_RES_VIEW_FORMAT_SINT_4X8 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (6) ;
pub const CU_RES_VIEW_FORMAT_UINT_1X16 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (7) ;
pub const CU_RES_VIEW_FORMAT_UINT_2X16 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (8) ;
pub const CU_RES_VIEW_FORMAT_UINT_4X16 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (9) ;
pub const CU_RES_VIEW_FORMAT_SINT_1X16 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (10) ;
pub const CU_RES_VIEW_FORMAT_SINT_2X16 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (11) ;
pub const CU_RES_VIEW_FORMAT_SINT_4X16 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (12) ;
pub const CU_RES_VIEW_FORMAT_UINT_1X32 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (13) ;
pub const CU_RES_VIEW_FORMAT_UINT_2X32 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (14) ;
pub const CU_RES_VIEW_FORMAT_UINT_4X32 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (15) ;
pub const CU_RES_VIEW_FORMAT_SINT_1X32 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (16) ;
pub const CU_RES_VIEW_FORMAT_SINT_2X32 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (17) ;
pub const CU_RES_VIEW_FORMAT_SINT_4X32 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (18) ;
pub const CU_RES_VIEW_FORMAT_FLOAT_1X16 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (19) ;
pub const CU_RES_VIEW_FORMAT_FLOAT_2X16 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (20) ;
pub const CU_RES_VIEW_FORMAT_FLOAT_4X16 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (21) ;
pub const CU_RES_VIEW_FORMAT_FLOAT_1X32 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (22) ;
pub const CU_RES_VIEW_FORMAT_FLOAT_2X32 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (23) ;
pub const CU_RES_VIEW_FORMAT_FLOAT_4X32 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (24) ;
pub const CU_RES_VIEW_FORMAT_UNSIGNED_BC1 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (25) ;
pub const CU_RES_VIEW_FORMAT_UNSIGNED_BC2 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (26) ;
pub const CU_RES_VIEW_FORMAT_UNSIGNED_BC3 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (27) ;
pub const CU_RES_VIEW_FORMAT_UNSIGNED_BC4 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (28) ;
pub const CU_RES_VIEW_FORMAT_SIGNED_BC4 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (29) ;
pub const CU_RES_VIEW_FORMAT_UNSIGNED_BC5 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (30) ;
pub const CU_RES_VIEW_FORMAT_SIGNED_BC5 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (31) ;
pub const CU_RES_VIEW_FORMAT_UNSIGNED_BC6H : CUresourceViewFormat_enum = CUresourceViewFormat_enum (32) ;
pub const CU_RES_VIEW_FORMAT_SIGNED_BC6H : CUresourceViewFormat_enum = CUresourceViewFormat_enum (33) ;
pub const CU_RES_VIEW_FORMAT_UNSIGNED_BC7 : CUresourceViewFormat_enum = CUresourceViewFormat_enum (34) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUresourceViewFormat_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUresourceViewFormat_enum as CUresourceViewFormat ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_RESOURCE_VIEW_DESC_st { pub format : CUresourceViewFormat , pub width : usize , pub height : usize , pub depth : usize , pub firstMipmapLevel : :: core :: ffi :: c_uint , pub lastMipmapLevel : :: core :: ffi :: c_uint , pub firstLayer : :: core :: ffi :: c_uint , pub lastLayer : :: core :: ffi :: c_uint , pub reserved : [:: core :: ffi :: c_uint ; 16usize] , }
impl Default for CUDA_RESOURCE_VIEW_DESC_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_RESOURCE_VIEW_DESC_v1 = CUDA_RESOURCE_VIEW_DESC_st ;
pub type CUDA_RESOURCE_VIEW_DESC = CUDA_RESOURCE_VIEW_DESC_v1 ;
# [repr (C)] # [repr (align (64))] # [derive (Debug , Copy , Clone)] pub struct CUtensorMap_st { pub opaque : [cuuint64_t ; 16usize] , }
impl Default for CUtensorMap_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUtensorMap = CUtensorMap_st ;
pub const CU_TENSOR_MAP_DATA_TYPE_UINT8 : CUtensorMapDataType_enum = CUtensorMapDataType_enum (0) ;
pub const CU_TENSOR_MAP_DATA_TYPE_UINT16 : CUtensorMapDataType_enum = CUtensorMapDataType_enum (1) ;
pub const CU_TENSOR_MAP_DATA_TYPE_UINT32 : CUtensorMapDataType_enum = CUtensorMapDataType_enum (2) ;
pub const CU_TENSOR_MAP_DATA_TYPE_INT32 : CUtensorMapDataType_enum = CUtensorMapDataType_enum (3) ;
pub const CU_TENSOR_MAP_DATA_TYPE_UINT64 : CUtensorMapDataType_enum = CUtensorMapDataType_enum (4) ;
pub const CU_TENSOR_MAP_DATA_TYPE_INT64 : CUtensorMapDataType_enum = CUtensorMapDataType_enum (5) ;
pub const CU_TENSOR_MAP_DATA_TYPE_FLOAT16 : CUtensorMapDataType_enum = CUtensorMapDataType_enum (6) ;
pub const CU_TENSOR_MAP_DATA_TYPE_FLOAT32 : CUtensorMapDataType_enum = CUtensorMapDataType_enum (7) ;
pub const CU_TENSOR_MAP_DATA_TYPE_FLOAT64 : CUtensorMapDataType_enum = CUtensorMapDataType_enum (8) ;
pub const CU_TENSOR_MAP_DATA_TYPE_BFLOAT16 : CUtensorMapDataType_enum = CUtensorMapDataType_enum (9) ;
pub const CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ : CUtensorMapDataType_enum = CUtensorMapDataType_enum (10) ;
pub const CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 : CUtensorMapDataType_enum = CUtensorMapDataType_enum (11) ;
pub const CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ : CUtensorMapDataType_enum = CUtensorMapDataType_enum (12) ;
pub const CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B : CUtensorMapDataType_enum = CUtensorMapDataType_enum (13) ;
pub const CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B : CUtensorMapDataType_enum = CUtensorMapDataType_enum (14) ;
pub const CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B : CUtensorMapDataType_enum = CUtensorMapDataType_enum (15) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUtensorMapDataType_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUtensorMapDataType_enum as CUtensorMapDataType ;
pub const CU_TENSOR_MAP_INTERLEAVE_NONE : CUtensorMapInterleave_enum = CUtensorMapInterleave_enum (0) ;
pub const CU_TENSOR_MAP_INTERLEAVE_16B : CUtensorMapInterleave_enum = CUtensorMapInterleave_enum (1) ;
pub const CU_TENSOR_MAP_INTERLEAVE_32B : CUtensorMapInterleave_enum = CUtensorMapInterleave_enum (2) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUtensorMapInterleave_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUtensorMapInterleave_enum as CUtensorMapInterleave ;
pub const CU_TENSOR_MAP_SWIZZLE_NONE : CUtensorMapSwizzle_enum = CUtensorMapSwizzle_enum (0) ;
pub const CU_TENSOR_MAP_SWIZZLE_32B : CUtensorMapSwizzle_enum = CUtensorMapSwizzle_enum (1) ;
pub const CU_TENSOR_MAP_SWIZZLE_64B : CUtensorMapSwizzle_enum = CUtensorMapSwizzle_enum (2) ;
pub const CU_TENSOR_MAP_SWIZZLE_128B : CUtensorMapSwizzle_enum = CUtensorMapSwizzle_enum (3) ;
pub const CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B : CUtensorMapSwizzle_enum = CUtensorMapSwizzle_enum (4) ;
pub const CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B_FLIP_8B : CUtensorMapSwizzle_enum = CUtensorMapSwizzle_enum (5) ;
pub const CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B : CUtensorMapSwizzle_enum = CUtensorMapSwizzle_enum (6) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUtensorMapSwizzle_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUtensorMapSwizzle_enum as CUtensorMapSwizzle ;
pub const CU_TENSOR_MAP_L2_PROMOTION_NONE : CUtensorMapL2promotion_enum = CUtensorMapL2promotion_enum (0) ;
pub const CU_TENSOR_MAP_L2_PROMOTION_L2_64B : CUtensorMapL2promotion_enum = CUtensorMapL2promotion_enum (1) ;
pub const CU_TENSOR_MAP_L2_PROMOTION_L2_128B : CUtensorMapL2promotion_enum = CUtensorMapL2promotion_enum (2) ;
pub const CU_TENSOR_MAP_L2_PROMOTION_L2_256B : CUtensorMapL2promotion_enum = CUtensorMapL2promotion_enum (3) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUtensorMapL2promotion_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUtensorMapL2promotion_enum as CUtensorMapL2promotion ;
pub const CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE : CUtensorMapFloatOOBfill_enum = CUtensorMapFloatOOBfill_enum (0) ;
pub const CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA : CUtensorMapFloatOOBfill_enum = CUtensorMapFloatOOBfill_enum (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUtensorMapFloatOOBfill_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUtensorMapFloatOOBfill_enum as CUtensorMapFloatOOBfill ;
pub const CU_TENSOR_MAP_IM2COL_WIDE_MODE_W : CUtensorMapIm2ColWideMode_enum = CUtensorMapIm2ColWideMode_enum (0) ;
pub const CU_TENSOR_MAP_IM2COL_WIDE_MODE_W128 : CUtensorMapIm2ColWideMode_enum = CUtensorMapIm2ColWideMode_enum (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUtensorMapIm2ColWideMode_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUtensorMapIm2ColWideMode_enum as CUtensorMapIm2ColWideMode ;
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUDA_POINTER_ATTRIBUTE_P2P_TOKENS_st { pub p2pToken : :: core :: ffi :: c_ulonglong , pub vaSpaceToken : :: core :: ffi :: c_uint , }
pub type CUDA_POINTER_ATTRIBUTE_P2P_TOKENS_v1 = CUDA_POINTER_ATTRIBUTE_P2P_TOKENS_st ;
pub type CUDA_POINTER_ATTRIBUTE_P2P_TOKENS = CUDA_POINTER_ATTRIBUTE_P2P_TOKENS_v1 ;
pub const CU_POINTER_ATTRIBUTE_ACCESS_FLAG_NONE : CUDA_POINTER_ATTRIBUTE_ACCESS_FLAGS_enum = CUDA_POINTER_ATTRIBUTE_ACCESS_FLAGS_enum (0) ;
pub const CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READ : CUDA_POINTER_ATTRIBUTE_ACCESS_FLAGS_enum = CUDA_POINTER_ATTRIBUTE_ACCESS_FLAGS_enum (1) ;
pub const CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE : CUDA_POINTER_ATTRIBUTE_ACCESS_FLAGS_enum = CUDA_POINTER_ATTRIBUTE_ACCESS_FLAGS_enum (3) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUDA_POINTER_ATTRIBUTE_ACCESS_FLAGS_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUDA_POINTER_ATTRIBUTE_ACCESS_FLAGS_enum as CUDA_POINTER_ATTRIBUTE_ACCESS_FLAGS ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_LAUNCH_PARAMS_st { pub function : CUfunction , pub gridDimX : :: core :: ffi :: c_uint , pub gridDimY : :: core :: ffi :: c_uint , pub gridDimZ : :: core :: ffi :: c_uint , pub blockDimX : :: core :: ffi :: c_uint , pub blockDimY : :: core :: ffi :: c_uint , pub blockDimZ : :: core :: ffi :: c_uint , pub sharedMemBytes : :: core :: ffi :: c_uint , pub hStream : CUstream , pub kernelParams : * mut * mut :: core :: ffi :: c_void , }
impl Default for CUDA_LAUNCH_PARAMS_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_LAUNCH_PARAMS_v1 = CUDA_LAUNCH_PARAMS_st ;
pub type CUDA_LAUNCH_PARAMS = CUDA_LAUNCH_PARAMS_v1 ;
pub const CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD : CUexternalMemoryHandleType_enum = CUexternalMemoryHandleType_enum (1) ;
pub const CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32 : CUexternalMemoryHandleType_enum = CUexternalMemoryHandleType_enum (2) ;
pub const CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_KMT : CUexternalMemoryHandleType_enum = CUexternalMemoryHandleType_enum (3) ;
pub const CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_HEAP : CUexternalMemoryHandleType_enum = CUexternalMemoryHandleType_enum (4) ;
pub const CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_RESOURCE : CUexternalMemoryHandleType_enum = CUexternalMemoryHandleType_enum (5) ;
pub const CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_RESOURCE : CUexternalMemoryHandleType_enum = CUexternalMemoryHandleType_enum (6) ;
pub const CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_RESOURCE_KMT : CUexternalMemoryHandleType_enum = CUexternalMemoryHandleType_enum (7) ;
pub const CU_EXTERNAL_MEMORY_HANDLE_TYPE_NVSCIBUF : CUexternalMemoryHandleType_enum = CUexternalMemoryHandleType_enum (8) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUexternalMemoryHandleType_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUexternalMemoryHandleType_enum as CUexternalMemoryHandleType ;
# [repr (C)] # [derive (Copy , Clone)] pub struct CUDA_EXTERNAL_MEMORY_HANDLE_DESC_st { pub type_ : CUexternalMemoryHandleType , pub handle : CUDA_EXTERNAL_MEMORY_HANDLE_DESC_st__bindgen_ty_1 , pub size : :: core :: ffi :: c_ulonglong , pub flags : :: core :: ffi :: c_uint , pub reserved : [:: core :: ffi :: c_uint ; 16usize] , }
# [repr (C)] # [derive (Copy , Clone)] pub union CUDA_EXTERNAL_MEMORY_HANDLE_DESC_st__bindgen_ty_1 { pub fd : :: core :: ffi :: c_int , pub win32 : CUDA_EXTERNAL_MEMORY_HANDLE_DESC_st__bindgen_ty_1__bindgen_ty_1 , pub nvSciBufObject : * const :: core :: ffi :: c_void , }
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_EXTERNAL_MEMORY_HANDLE_DESC_st__bindgen_ty_1__bindgen_ty_1 { pub handle : * mut :: core :: ffi :: c_void , pub name : * const :: core :: ffi :: c_void , }
impl Default for CUDA_EXTERNAL_MEMORY_HANDLE_DESC_st__bindgen_ty_1__bindgen_ty_1 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
impl Default for CUDA_EXTERNAL_MEMORY_HANDLE_DESC_st__bindgen_ty_1 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
impl Default for CUDA_EXTERNAL_MEMORY_HANDLE_DESC_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_EXTERNAL_MEMORY_HANDLE_DESC_v1 = CUDA_EXTERNAL_MEMORY_HANDLE_DESC_st ;
pub type CUDA_EXTERNAL_MEMORY_HANDLE_DESC = CUDA_EXTERNAL_MEMORY_HANDLE_DESC_v1 ;
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUDA_EXTERNAL_MEMORY_BUFFER_DESC_st { pub offset : :: core :: ffi :: c_ulonglong , pub size : :: core :: ffi :: c_ulonglong , pub flags : :: core :: ffi :: c_uint , pub reserved : [:: core :: ffi :: c_uint ; 16usize] , }
pub type CUDA_EXTERNAL_MEMORY_BUFFER_DESC_v1 = CUDA_EXTERNAL_MEMORY_BUFFER_DESC_st ;
pub type CUDA_EXTERNAL_MEMORY_BUFFER_DESC = CUDA_EXTERNAL_MEMORY_BUFFER_DESC_v1 ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC_st { pub offset : :: core :: ffi :: c_ulonglong , pub arrayDesc : CUDA_ARRAY3D_DESCRIPTOR , pub numLevels : :: core :: ffi :: c_uint , pub reserved : [:: core :: ffi :: c_uint ; 16usize] , }
impl Default for CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC_v1 = CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC_st ;
pub type CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC = CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC_v1 ;
pub const CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD : CUexternalSemaphoreHandleType_enum = CUexternalSemaphoreHandleType_enum (1) ;
pub const CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_WIN32 : CUexternalSemaphoreHandleType_enum = CUexternalSemaphoreHandleType_enum (2) ;
pub const CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_WIN32_KMT : CUexternalSemaphoreHandleType_enum = CUexternalSemaphoreHandleType_enum (3) ;
pub const CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D12_FENCE : CUexternalSemaphoreHandleType_enum = CUexternalSemaphoreHandleType_enum (4) ;
pub const CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D11_FENCE : CUexternalSemaphoreHandleType_enum = CUexternalSemaphoreHandleType_enum (5) ;
pub const CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_NVSCISYNC : CUexternalSemaphoreHandleType_enum = CUexternalSemaphoreHandleType_enum (6) ;
pub const CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D11_KEYED_MUTEX : CUexternalSemaphoreHandleType_enum = CUexternalSemaphoreHandleType_enum (7) ;
pub const CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D11_KEYED_MUTEX_KMT : CUexternalSemaphoreHandleType_enum = CUexternalSemaphoreHandleType_enum (8) ;
pub const CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD : CUexternalSemaphoreHandleType_enum = CUexternalSemaphoreHandleType_enum (9) ;
pub const CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_WIN32 : CUexternalSemaphoreHandleType_enum = CUexternalSemaphoreHandleType_enum (10) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUexternalSemaphoreHandleType_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUexternalSemaphoreHandleType_enum as CUexternalSemaphoreHandleType ;
# [repr (C)] # [derive (Copy , Clone)] pub struct CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC_st { pub type_ : CUexternalSemaphoreHandleType , pub handle : CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC_st__bindgen_ty_1 , pub flags : :: core :: ffi :: c_uint , pub reserved : [:: core :: ffi :: c_uint ; 16usize] , }
# [repr (C)] # [derive (Copy , Clone)] pub union CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC_st__bindgen_ty_1 { pub fd : :: core :: ffi :: c_int , pub win32 : CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC_st__bindgen_ty_1__bindgen_ty_1 , pub nvSciSyncObj : * const :: core :: ffi :: c_void , }
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC_st__bindgen_ty_1__bindgen_ty_1 { pub handle : * mut :: core :: ffi :: c_void , pub name : * const :: core :: ffi :: c_void , }
impl Default for CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC_st__bindgen_ty_1__bindgen_ty_1 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
impl Default for CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC_st__bindgen_ty_1 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
impl Default for CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC_v1 = CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC_st ;
pub type CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC = CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC_v1 ;
# [repr (C)] # [derive (Copy , Clone)] pub struct CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_st { pub params : CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_st__bindgen_ty_1 , pub flags : :: core :: ffi :: c_uint , pub reserved : [:: core :: ffi :: c_uint ; 16usize] , }
# [repr (C)] # [derive (Copy , Clone)] pub struct CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_st__bindgen_ty_1 { pub fence : CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_st__bindgen_ty_1__bindgen_ty_1 , pub nvSciSync : CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_st__bindgen_ty_1__bindgen_ty_2 , pub keyedMutex : CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_st__bindgen_ty_1__bindgen_ty_3 , pub reserved : [:: core :: ffi :: c_uint ; 12usize] , }
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_st__bindgen_ty_1__bindgen_ty_1 { pub value : :: core :: ffi :: c_ulonglong , }
# [repr (C)] # [derive (Copy , Clone)] pub union CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_st__bindgen_ty_1__bindgen_ty_2 { pub fence : * mut :: core :: ffi :: c_void , pub reserved : :: core :: ffi :: c_ulonglong , }
impl Default for CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_st__bindgen_ty_1__bindgen_ty_2 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_st__bindgen_ty_1__bindgen_ty_3 { pub key : :: core :: ffi :: c_ulonglong , }
impl Default for CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_st__bindgen_ty_1 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
impl Default for CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_v1 = CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_st ;
pub type CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS = CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_v1 ;
# [repr (C)] # [derive (Copy , Clone)] pub struct CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_st { pub params : CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_st__bindgen_ty_1 , pub flags : :: core :: ffi :: c_uint , pub reserved : [:: core :: ffi :: c_uint ; 16usize] , }
# [repr (C)] # [derive (Copy , Clone)] pub struct CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_st__bindgen_ty_1 { pub fence : CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_st__bindgen_ty_1__bindgen_ty_1 , pub nvSciSync : CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_st__bindgen_ty_1__bindgen_ty_2 , pub keyedMutex : CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_st__bindgen_ty_1__bindgen_ty_3 , pub reserved : [:: core :: ffi :: c_uint ; 10usize] , }
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_st__bindgen_ty_1__bindgen_ty_1 { pub value : :: core :: ffi :: c_ulonglong , }
# [repr (C)] # [derive (Copy , Clone)] pub union CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_st__bindgen_ty_1__bindgen_ty_2 { pub fence : * mut :: core :: ffi :: c_void , pub reserved : :: core :: ffi :: c_ulonglong , }
impl Default for CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_st__bindgen_ty_1__bindgen_ty_2 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_st__bindgen_ty_1__bindgen_ty_3 { pub key : :: core :: ffi :: c_ulonglong , pub timeoutMs : :: core :: ffi :: c_uint , }
impl Default for CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_st__bindgen_ty_1 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
impl Default for CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_v1 = CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_st ;
pub type CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS = CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_v1 ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_EXT_SEM_SIGNAL_NODE_PARAMS_st { pub extSemArray : * mut CUexternalSemaphore , pub paramsArray : * const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS , pub numExtSems : :: core :: ffi :: c_uint , }
impl Default for CUDA_EXT_SEM_SIGNAL_NODE_PARAMS_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_EXT_SEM_SIGNAL_NODE_PARAMS_v1 = CUDA_EXT_SEM_SIGNAL_NODE_PARAMS_st ;
pub type CUDA_EXT_SEM_SIGNAL_NODE_PARAMS = CUDA_EXT_SEM_SIGNAL_NODE_PARAMS_v1 ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_EXT_SEM_SIGNAL_NODE_PARAMS_v2_st { pub extSemArray : * mut CUexternalSemaphore , pub paramsArray : * const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS , pub numExtSems : :: core :: ffi :: c_uint , }
impl Default for CUDA_EXT_SEM_SIGNAL_NODE_PARAMS_v2_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_EXT_SEM_SIGNAL_NODE_PARAMS_v2 = CUDA_EXT_SEM_SIGNAL_NODE_PARAMS_v2_st ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_EXT_SEM_WAIT_NODE_PARAMS_st { pub extSemArray : * mut CUexternalSemaphore , pub paramsArray : * const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS , pub numExtSems : :: core :: ffi :: c_uint , }
impl Default for CUDA_EXT_SEM_WAIT_NODE_PARAMS_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_EXT_SEM_WAIT_NODE_PARAMS_v1 = CUDA_EXT_SEM_WAIT_NODE_PARAMS_st ;
pub type CUDA_EXT_SEM_WAIT_NODE_PARAMS = CUDA_EXT_SEM_WAIT_NODE_PARAMS_v1 ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_EXT_SEM_WAIT_NODE_PARAMS_v2_st { pub extSemArray : * mut CUexternalSemaphore , pub paramsArray : * const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS , pub numExtSems : :: core :: ffi :: c_uint , }
impl Default for CUDA_EXT_SEM_WAIT_NODE_PARAMS_v2_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_EXT_SEM_WAIT_NODE_PARAMS_v2 = CUDA_EXT_SEM_WAIT_NODE_PARAMS_v2_st ;
pub type CUmemGenericAllocationHandle_v1 = :: core :: ffi :: c_ulonglong ;
pub type CUmemGenericAllocationHandle = CUmemGenericAllocationHandle_v1 ;
pub const CU_MEM_HANDLE_TYPE_NONE : CUmemAllocationHandleType_enum = CUmemAllocationHandleType_enum (0) ;
pub const CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR : CUmemAllocationHandleType_enum = CUmemAllocationHandleType_enum (1) ;
pub const CU_MEM_HANDLE_TYPE_WIN32 : CUmemAllocationHandleType_enum = CUmemAllocationHandleType_enum (2) ;
pub const CU_MEM_HANDLE_TYPE_WIN32_KMT : CUmemAllocationHandleType_enum = CUmemAllocationHandleType_enum (4) ;
pub const CU_MEM_HANDLE_TYPE_FABRIC : CUmemAllocationHandleType_enum = CUmemAllocationHandleType_enum (8) ;
pub const CU_MEM_HANDLE_TYPE_MAX : CUmemAllocationHandleType_enum = CUmemAllocationHandleType_enum (2147483647) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUmemAllocationHandleType_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUmemAllocationHandleType_enum as CUmemAllocationHandleType ;
pub const CU_MEM_ACCESS_FLAGS_PROT_NONE : CUmemAccess_flags_enum = CUmemAccess_flags_enum (0) ;
pub const CU_MEM_ACCESS_FLAGS_PROT_READ : CUmemAccess_flags_enum = CUmemAccess_flags_enum (1) ;
pub const CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CUmemAccess_flags_enum = CUmemAccess_flags_enum (3) ;
pub const CU_MEM_ACCESS_FLAGS_PROT_MAX : CUmemAccess_flags_enum = CUmemAccess_flags_enum (2147483647) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUmemAccess_flags_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUmemAccess_flags_enum as CUmemAccess_flags ;
pub const CU_MEM_LOCATION_TYPE_INVALID : CUmemLocationType_enum = CUmemLocationType_enum (0) ;
pub const CU_MEM_LOCATION_TYPE_DEVICE : CUmemLocationType_enum = CUmemLocationType_enum (1) ;
pub const CU_MEM_LOCATION_TYPE_HOST : CUmemLocationType_enum = CUmemLocationType_enum (2) ;
pub const CU_MEM_LOCATION_TYPE_HOST_NUMA : CUmemLocationType_enum = CUmemLocationType_enum (3) ;
pub const CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT : CUmemLocationType_enum = CUmemLocationType_enum (4) ;
pub const CU_MEM_LOCATION_TYPE_MAX : CUmemLocationType_enum = CUmemLocationType_enum (2147483647) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUmemLocationType_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUmemLocationType_enum as CUmemLocationType ;
pub const CU_MEM_ALLOCATION_TYPE_INVALID : CUmemAllocationType_enum = CUmemAllocationType_enum (0) ;
pub const CU_MEM_ALLOCATION_TYPE_PINNED : CUmemAllocationType_enum = CUmemAllocationType_enum (1) ;
pub const CU_MEM_ALLOCATION_TYPE_MAX : CUmemAllocationType_enum = CUmemAllocationType_enum (2147483647) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUmemAllocationType_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUmemAllocationType_enum as CUmemAllocationType ;
pub const CU_MEM_ALLOC_GRANULARITY_MINIMUM : CUmemAllocationGranularity_flags_enum = CUmemAllocationGranularity_flags_enum (0) ;
pub const CU_MEM_ALLOC_GRANULARITY_RECOMMENDED : CUmemAllocationGranularity_flags_enum = CUmemAllocationGranularity_flags_enum (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUmemAllocationGranularity_flags_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUmemAllocationGranularity_flags_enum as CUmemAllocationGranularity_flags ;
pub const CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD : CUmemRangeHandleType_enum = CUmemRangeHandleType_enum (1) ;
pub const CU_MEM_RANGE_HANDLE_TYPE_MAX : CUmemRangeHandleType_enum = CUmemRangeHandleType_enum (2147483647) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUmemRangeHandleType_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUmemRangeHandleType_enum as CUmemRangeHandleType ;
pub const CU_MEM_RANGE_FLAG_DMA_BUF_MAPPING_TYPE_PCIE : CUmemRangeFlags_enum = CUmemRangeFlags_enum (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUmemRangeFlags_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUmemRangeFlags_enum as CUmemRangeFlags ;
pub const CU_ARRAY_SPARSE_SUBRESOURCE_TYPE_SPARSE_LEVEL : CUarraySparseSubresourceType_enum = CUarraySparseSubresourceType_enum (0) ;
pub const CU_ARRAY_SPARSE_SUBRESOURCE_TYPE_MIPTAIL : CUarraySparseSubresourceType_enum = CUarraySparseSubresourceType_enum (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUarraySparseSubresourceType_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUarraySparseSubresourceType_enum as CUarraySparseSubresourceType ;
pub const CU_MEM_OPERATION_TYPE_MAP : CUmemOperationType_enum = CUmemOperationType_enum (1) ;
pub const CU_MEM_OPERATION_TYPE_UNMAP : CUmemOperationType_enum = CUmemOperationType_enum (2) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUmemOperationType_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUmemOperationType_enum as CUmemOperationType ;
pub const CU_MEM_HANDLE_TYPE_GENERIC : CUmemHandleType_enum = CUmemHandleType_enum (0) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUmemHandleType_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUmemHandleType_enum as CUmemHandleType ;
# [repr (C)] # [derive (Copy , Clone)] pub struct CUarrayMapInfo_st { pub resourceType : CUresourcetype , pub resource : CUarrayMapInfo_st__bindgen_ty_1 , pub subresourceType : CUarraySparseSubresourceType , pub subresource : CUarrayMapInfo_st__bindgen_ty_2 , pub memOperationType : CUmemOperationType , pub memHandleType : CUmemHandleType , pub memHandle : CUarrayMapInfo_st__bindgen_ty_3 , pub offset : :: core :: ffi :: c_ulonglong , pub deviceBitMask : :: core :: ffi :: c_uint , pub flags : :: core :: ffi :: c_uint , pub reserved : [:: core :: ffi :: c_uint ; 2usize] , }
# [repr (C)] # [derive (Copy , Clone)] pub union CUarrayMapInfo_st__bindgen_ty_1 { pub mipmap : CUmipmappedArray , pub array : CUarray , }
impl Default for CUarrayMapInfo_st__bindgen_ty_1 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
# [repr (C)] # [derive (Copy , Clone)] pub union CUarrayMapInfo_st__bindgen_ty_2 { pub sparseLevel : CUarrayMapInfo_st__bindgen_ty_2__bindgen_ty_1 , pub miptail : CUarrayMapInfo_st__bindgen_ty_2__bindgen_ty_2 , }
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUarrayMapInfo_st__bindgen_ty_2__bindgen_ty_1 { pub level : :: core :: ffi :: c_uint , pub layer : :: core :: ffi :: c_uint , pub offsetX : :: core :: ffi :: c_uint , pub offsetY : :: core :: ffi :: c_uint , pub offsetZ : :: core :: ffi :: c_uint , pub extentWidth : :: core :: ffi :: c_uint , pub extentHeight : :: core :: ffi :: c_uint , pub extentDepth : :: core :: ffi :: c_uint , }
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUarrayMapInfo_st__bindgen_ty_2__bindgen_ty_2 { pub layer : :: core :: ffi :: c_uint , pub offset : :: core :: ffi :: c_ulonglong , pub size : :: core :: ffi :: c_ulonglong , }
impl Default for CUarrayMapInfo_st__bindgen_ty_2 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
# [repr (C)] # [derive (Copy , Clone)] pub union CUarrayMapInfo_st__bindgen_ty_3 { pub memHandle : CUmemGenericAllocationHandle , }
impl Default for CUarrayMapInfo_st__bindgen_ty_3 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
impl Default for CUarrayMapInfo_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUarrayMapInfo_v1 = CUarrayMapInfo_st ;
pub type CUarrayMapInfo = CUarrayMapInfo_v1 ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUmemLocation_st { pub type_ : CUmemLocationType , pub id : :: core :: ffi :: c_int , }
impl Default for CUmemLocation_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUmemLocation_v1 = CUmemLocation_st ;
pub type CUmemLocation = CUmemLocation_v1 ;
pub const CU_MEM_ALLOCATION_COMP_NONE : CUmemAllocationCompType_enum = CUmemAllocationCompType_enum (0) ;
pub const CU_MEM_ALLOCATION_COMP_GENERIC : CUmemAllocationCompType_enum = CUmemAllocationCompType_enum (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUmemAllocationCompType_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUmemAllocationCompType_enum as CUmemAllocationCompType ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUmemAllocationProp_st { pub type_ : CUmemAllocationType , pub requestedHandleTypes : CUmemAllocationHandleType , pub location : CUmemLocation , pub win32HandleMetaData : * mut :: core :: ffi :: c_void , pub allocFlags : CUmemAllocationProp_st__bindgen_ty_1 , }
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUmemAllocationProp_st__bindgen_ty_1 { pub compressionType : :: core :: ffi :: c_uchar , pub gpuDirectRDMACapable : :: core :: ffi :: c_uchar , pub usage : :: core :: ffi :: c_ushort , pub reserved : [:: core :: ffi :: c_uchar ; 4usize] , }
impl Default for CUmemAllocationProp_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUmemAllocationProp_v1 = CUmemAllocationProp_st ;
pub type CUmemAllocationProp = CUmemAllocationProp_v1 ;
pub const CU_MULTICAST_GRANULARITY_MINIMUM : CUmulticastGranularity_flags_enum = CUmulticastGranularity_flags_enum (0) ;
pub const CU_MULTICAST_GRANULARITY_RECOMMENDED : CUmulticastGranularity_flags_enum = CUmulticastGranularity_flags_enum (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUmulticastGranularity_flags_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUmulticastGranularity_flags_enum as CUmulticastGranularity_flags ;
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUmulticastObjectProp_st { pub numDevices : :: core :: ffi :: c_uint , pub size : usize , pub handleTypes : :: core :: ffi :: c_ulonglong , pub flags : :: core :: ffi :: c_ulonglong , }
pub type CUmulticastObjectProp_v1 = CUmulticastObjectProp_st ;
pub type CUmulticastObjectProp = CUmulticastObjectProp_v1 ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUmemAccessDesc_st { pub location : CUmemLocation , pub flags : CUmemAccess_flags , }
impl Default for CUmemAccessDesc_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUmemAccessDesc_v1 = CUmemAccessDesc_st ;
pub type CUmemAccessDesc = CUmemAccessDesc_v1 ;
pub const CU_GRAPH_EXEC_UPDATE_SUCCESS : CUgraphExecUpdateResult_enum = CUgraphExecUpdateResult_enum (0) ;
pub const CU_GRAPH_EXEC_UPDATE_ERROR : CUgraphExecUpdateResult_enum = CUgraphExecUpdateResult_enum (1) ;
pub const CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED : CUgraphExecUpdateResult_enum = CUgraphExecUpdateResult_enum (2) ;
pub const CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED : CUgraphExecUpdateResult_enum = CUgraphExecUpdateResult_enum (3) ;
pub const CU_GRAPH_EXEC_UPDATE_ERROR_FUNCTION_CHANGED : CUgraphExecUpdateResult_enum = CUgraphExecUpdateResult_enum (4) ;
pub const CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED : CUgraphExecUpdateResult_enum = CUgraphExecUpdateResult_enum (5) ;
pub const CU_GRAPH_EXEC_UPDATE_ERROR_NOT_SUPPORTED : CUgraphExecUpdateResult_enum = CUgraphExecUpdateResult_enum (6) ;
pub const CU_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE : CUgraphExecUpdateResult_enum = CUgraphExecUpdateResult_enum (7) ;
pub const CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED : CUgraphExecUpdateResult_enum = CUgraphExecUpdateResult_enum (8) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUgraphExecUpdateResult_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUgraphExecUpdateResult_enum as CUgraphExecUpdateResult ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUgraphExecUpdateResultInfo_st { pub result : CUgraphExecUpdateResult , pub errorNode : CUgraphNode , pub errorFromNode : CUgraphNode , }
impl Default for CUgraphExecUpdateResultInfo_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUgraphExecUpdateResultInfo_v1 = CUgraphExecUpdateResultInfo_st ;
pub type CUgraphExecUpdateResultInfo = CUgraphExecUpdateResultInfo_v1 ;
pub const CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES : CUmemPool_attribute_enum = CUmemPool_attribute_enum (1) ;
pub const CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC : CUmemPool_attribute_enum = CUmemPool_attribute_enum (2) ;
pub const CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES : CUmemPool_attribute_enum = CUmemPool_attribute_enum (3) ;
pub const CU_MEMPOOL_ATTR_RELEASE_THRESHOLD : CUmemPool_attribute_enum = CUmemPool_attribute_enum (4) ;
pub const CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT : CUmemPool_attribute_enum = CUmemPool_attribute_enum (5) ;
pub const CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH : CUmemPool_attribute_enum = CUmemPool_attribute_enum (6) ;
pub const CU_MEMPOOL_ATTR_USED_MEM_CURRENT : CUmemPool_attribute_enum = CUmemPool_attribute_enum (7) ;
pub const CU_MEMPOOL_ATTR_USED_MEM_HIGH : CUmemPool_attribute_enum = CUmemPool_attribute_enum (8) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUmemPool_attribute_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUmemPool_attribute_enum as CUmemPool_attribute ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUmemPoolProps_st { pub allocType : CUmemAllocationType , pub handleTypes : CUmemAllocationHandleType , pub location : CUmemLocation , pub win32SecurityAttributes : * mut :: core :: ffi :: c_void , pub maxSize : usize , pub usage : :: core :: ffi :: c_ushort , pub reserved : [:: core :: ffi :: c_uchar ; 54usize] , }
impl Default for CUmemPoolProps_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUmemPoolProps_v1 = CUmemPoolProps_st ;
pub type CUmemPoolProps = CUmemPoolProps_v1 ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUmemPoolPtrExportData_st { pub reserved : [:: core :: ffi :: c_uchar ; 64usize] , }
impl Default for CUmemPoolPtrExportData_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUmemPoolPtrExportData_v1 = CUmemPoolPtrExportData_st ;
pub type CUmemPoolPtrExportData = CUmemPoolPtrExportData_v1 ;
pub const CU_MEMCPY_FLAG_DEFAULT : CUmemcpyFlags_enum = CUmemcpyFlags_enum (0) ;
pub const CU_MEMCPY_FLAG_PREFER_OVERLAP_WITH_COMPUTE : CUmemcpyFlags_enum = CUmemcpyFlags_enum (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUmemcpyFlags_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUmemcpyFlags_enum as CUmemcpyFlags ;
pub const CU_MEMCPY_SRC_ACCESS_ORDER_INVALID : CUmemcpySrcAccessOrder_enum = CUmemcpySrcAccessOrder_enum (0) ;
pub const CU_MEMCPY_SRC_ACCESS_ORDER_STREAM : CUmemcpySrcAccessOrder_enum = CUmemcpySrcAccessOrder_enum (1) ;
pub const CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL : CUmemcpySrcAccessOrder_enum = CUmemcpySrcAccessOrder_enum (2) ;
pub const CU_MEMCPY_SRC_ACCESS_ORDER_ANY : CUmemcpySrcAccessOrder_enum = CUmemcpySrcAccessOrder_enum (3) ;
pub const CU_MEMCPY_SRC_ACCESS_ORDER_MAX : CUmemcpySrcAccessOrder_enum = CUmemcpySrcAccessOrder_enum (2147483647) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUmemcpySrcAccessOrder_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUmemcpySrcAccessOrder_enum as CUmemcpySrcAccessOrder ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUmemcpyAttributes_st { pub srcAccessOrder : CUmemcpySrcAccessOrder , pub srcLocHint : CUmemLocation , pub dstLocHint : CUmemLocation , pub flags : :: core :: ffi :: c_uint , }
impl Default for CUmemcpyAttributes_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUmemcpyAttributes_v1 = CUmemcpyAttributes_st ;
pub type CUmemcpyAttributes = CUmemcpyAttributes_v1 ;
pub const CU_MEMCPY_OPERAND_TYPE_POINTER : CUmemcpy3DOperandType_enum = CUmemcpy3DOperandType_enum (1) ;
pub const CU_MEMCPY_OPERAND_TYPE_ARRAY : CUmemcpy3DOperandType_enum = CUmemcpy3DOperandType_enum (2) ;
pub const CU_MEMCPY_OPERAND_TYPE_MAX : CUmemcpy3DOperandType_enum = CUmemcpy3DOperandType_enum (2147483647) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUmemcpy3DOperandType_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUmemcpy3DOperandType_enum as CUmemcpy3DOperandType ;
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUoffset3D_st { pub x : usize , pub y : usize , pub z : usize , }
pub type CUoffset3D_v1 = CUoffset3D_st ;
pub type CUoffset3D = CUoffset3D_v1 ;
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUextent3D_st { pub width : usize , pub height : usize , pub depth : usize , }
pub type CUextent3D_v1 = CUextent3D_st ;
pub type CUextent3D = CUextent3D_v1 ;
# [repr (C)] # [derive (Copy , Clone)] pub struct CUmemcpy3DOperand_st { pub type_ : CUmemcpy3DOperandType , pub op : CUmemcpy3DOperand_st__bindgen_ty_1 , }
# [repr (C)] # [derive (Copy , Clone)] pub union CUmemcpy3DOperand_st__bindgen_ty_1 { pub ptr : CUmemcpy3DOperand_st__bindgen_ty_1__bindgen_ty_1 , pub array : CUmemcpy3DOperand_st__bindgen_ty_1__bindgen_ty_2 , }
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUmemcpy3DOperand_st__bindgen_ty_1__bindgen_ty_1 { pub ptr : CUdeviceptr , pub rowLength : usize , pub layerHeight : usize , pub locHint : CUmemLocation , }
impl Default for CUmemcpy3DOperand_st__bindgen_ty_1__bindgen_ty_1 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUmemcpy3DOperand_st__bindgen_ty_1__bindgen_ty_2 { pub array : CUarray , pub offset : CUoffset3D , }
impl Default for CUmemcpy3DOperand_st__bindgen_ty_1__bindgen_ty_2 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
impl Default for CUmemcpy3DOperand_st__bindgen_ty_1 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
impl Default for CUmemcpy3DOperand_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUmemcpy3DOperand_v1 = CUmemcpy3DOperand_st ;
pub type CUmemcpy3DOperand = CUmemcpy3DOperand_v1 ;
# [repr (C)] # [derive (Copy , Clone)] pub struct CUDA_MEMCPY3D_BATCH_OP_st { pub src : CUmemcpy3DOperand , pub dst : CUmemcpy3DOperand , pub extent : CUextent3D , pub srcAccessOrder : CUmemcpySrcAccessOrder , pub flags : :: core :: ffi :: c_uint , }
impl Default for CUDA_MEMCPY3D_BATCH_OP_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_MEMCPY3D_BATCH_OP_v1 = CUDA_MEMCPY3D_BATCH_OP_st ;
pub type CUDA_MEMCPY3D_BATCH_OP = CUDA_MEMCPY3D_BATCH_OP_v1 ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_MEM_ALLOC_NODE_PARAMS_v1_st { pub poolProps : CUmemPoolProps , pub accessDescs : * const CUmemAccessDesc , pub accessDescCount : usize , pub bytesize : usize , pub dptr : CUdeviceptr , }
impl Default for CUDA_MEM_ALLOC_NODE_PARAMS_v1_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_MEM_ALLOC_NODE_PARAMS_v1 = CUDA_MEM_ALLOC_NODE_PARAMS_v1_st ;
pub type CUDA_MEM_ALLOC_NODE_PARAMS = CUDA_MEM_ALLOC_NODE_PARAMS_v1 ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_MEM_ALLOC_NODE_PARAMS_v2_st { pub poolProps : CUmemPoolProps , pub accessDescs : * const CUmemAccessDesc , pub accessDescCount : usize , pub bytesize : usize , pub dptr : CUdeviceptr , }
impl Default for CUDA_MEM_ALLOC_NODE_PARAMS_v2_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_MEM_ALLOC_NODE_PARAMS_v2 = CUDA_MEM_ALLOC_NODE_PARAMS_v2_st ;
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUDA_MEM_FREE_NODE_PARAMS_st { pub dptr : CUdeviceptr , }
pub type CUDA_MEM_FREE_NODE_PARAMS = CUDA_MEM_FREE_NODE_PARAMS_st ;
pub const CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT : CUgraphMem_attribute_enum = CUgraphMem_attribute_enum (0) ;
pub const CU_GRAPH_MEM_ATTR_USED_MEM_HIGH : CUgraphMem_attribute_enum = CUgraphMem_attribute_enum (1) ;
pub const CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT : CUgraphMem_attribute_enum = CUgraphMem_attribute_enum (2) ;
pub const CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH : CUgraphMem_attribute_enum = CUgraphMem_attribute_enum (3) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUgraphMem_attribute_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUgraphMem_attribute_enum as CUgraphMem_attribute ;
pub const CU_GRAPH_CHILD_GRAPH_OWNERSHIP_CLONE : CUgraphChildGraphNodeOwnership_enum = CUgraphChildGraphNodeOwnership_enum (0) ;
pub const CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE : CUgraphChildGraphNodeOwnership_enum = CUgraphChildGraphNodeOwnership_enum (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUgraphChildGraphNodeOwnership_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUgraphChildGraphNodeOwnership_enum as CUgraphChildGraphNodeOwnership ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_CHILD_GRAPH_NODE_PARAMS_st { pub graph : CUgraph , pub ownership : CUgraphChildGraphNodeOwnership , }
impl Default for CUDA_CHILD_GRAPH_NODE_PARAMS_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_CHILD_GRAPH_NODE_PARAMS = CUDA_CHILD_GRAPH_NODE_PARAMS_st ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_EVENT_RECORD_NODE_PARAMS_st { pub event : CUevent , }
impl Default for CUDA_EVENT_RECORD_NODE_PARAMS_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_EVENT_RECORD_NODE_PARAMS = CUDA_EVENT_RECORD_NODE_PARAMS_st ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUDA_EVENT_WAIT_NODE_PARAMS_st { pub event : CUevent , }
impl Default for CUDA_EVENT_WAIT_NODE_PARAMS_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUDA_EVENT_WAIT_NODE_PARAMS = CUDA_EVENT_WAIT_NODE_PARAMS_st ;
# [repr (C)] # [derive (Copy , Clone)] pub struct CUgraphNodeParams_st { pub type_ : CUgraphNodeType , pub reserved0 : [:: core :: ffi :: c_int ; 3usize] , pub __bindgen_anon_1 : CUgraphNodeParams_st__bindgen_ty_1 , pub reserved2 : :: core :: ffi :: c_longlong , }
# [repr (C)] # [derive (Copy , Clone)] pub union CUgraphNodeParams_st__bindgen_ty_1 { pub reserved1 : [:: core :: ffi :: c_longlong ; 29usize] , pub kernel : CUDA_KERNEL_NODE_PARAMS_v3 , pub memcpy : CUDA_MEMCPY_NODE_PARAMS , pub memset : CUDA_MEMSET_NODE_PARAMS_v2 , pub host : CUDA_HOST_NODE_PARAMS_v2 , pub graph : CUDA_CHILD_GRAPH_NODE_PARAMS , pub eventWait : CUDA_EVENT_WAIT_NODE_PARAMS , pub eventRecord : CUDA_EVENT_RECORD_NODE_PARAMS , pub extSemSignal : CUDA_EXT_SEM_SIGNAL_NODE_PARAMS_v2 , pub extSemWait : CUDA_EXT_SEM_WAIT_NODE_PARAMS_v2 , pub alloc : CUDA_MEM_ALLOC_NODE_PARAMS_v2 , pub free : CUDA_MEM_FREE_NODE_PARAMS , pub memOp : CUDA_BATCH_MEM_OP_NODE_PARAMS_v2 , pub conditional : CUDA_CONDITIONAL_NODE_PARAMS , }
impl Default for CUgraphNodeParams_st__bindgen_ty_1 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
impl Default for CUgraphNodeParams_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUgraphNodeParams = CUgraphNodeParams_st ;
pub const CU_FLUSH_GPU_DIRECT_RDMA_WRITES_OPTION_HOST : CUflushGPUDirectRDMAWritesOptions_enum = CUflushGPUDirectRDMAWritesOptions_enum (1) ;
pub const CU_FLUSH_GPU_DIRECT_RDMA_WRITES_OPTION_MEMOPS : CUflushGPUDirectRDMAWritesOptions_enum = CUflushGPUDirectRDMAWritesOptions_enum (2) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUflushGPUDirectRDMAWritesOptions_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUflushGPUDirectRDMAWritesOptions_enum as CUflushGPUDirectRDMAWritesOptions ;
pub const CU_GPU_DIRECT_RDMA_WRITES_ORDERING_NONE : CUGPUDirectRDMAWritesOrdering_enum = CUGPUDirectRDMAWritesOrdering_enum (0) ;
pub const CU_GPU_DIRECT_RDMA_WRITES_ORDERING_OWNER : CUGPUDirectRDMAWritesOrdering_enum = CUGPUDirectRDMAWritesOrdering_enum (100) ;
pub const CU_GPU_DIRECT_RDMA_WRITES_ORDERING_ALL_DEVICES : CUGPUDirectRDMAWritesOrdering_enum = CUGPUDirectRDMAWritesOrdering_enum (200) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUGPUDirectRDMAWritesOrdering_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUGPUDirectRDMAWritesOrdering_enum as CUGPUDirectRDMAWritesOrdering ;
pub const CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_OWNER : CUflushGPUDirectRDMAWritesScope_enum = CUflushGPUDirectRDMAWritesScope_enum (100) ;
pub const CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_ALL_DEVICES : CUflushGPUDirectRDMAWritesScope_enum = CUflushGPUDirectRDMAWritesScope_enum (200) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUflushGPUDirectRDMAWritesScope_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUflushGPUDirectRDMAWritesScope_enum as CUflushGPUDirectRDMAWritesScope ;
pub const CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TARGET_CURRENT_CTX : CUflushGPUDirectRDMAWritesTarget_enum = CUflushGPUDirectRDMAWritesTarget_enum (0) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUflushGPUDirectRDMAWritesTarget_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUflushGPUDirectRDMAWritesTarget_enum as CUflushGPUDirectRDMAWritesTarget ;
pub const CU_GRAPH_DEBUG_DOT_FLAGS_VERBOSE : CUgraphDebugDot_flags_enum = CUgraphDebugDot_flags_enum (1) ;
pub const CU_GRAPH_DEBUG_DOT_FLAGS_RUNTIME_TYPES : CUgraphDebugDot_flags_enum = CUgraphDebugDot_flags_enum (2) ;
pub const CU_GRAPH_DEBUG_DOT_FLAGS_KERNEL_NODE_PARAMS : CUgraphDebugDot_flags_enum = CUgraphDebugDot_flags_enum (4) ;
pub const CU_GRAPH_DEBUG_DOT_FLAGS_MEMCPY_NODE_PARAMS : CUgraphDebugDot_flags_enum = CUgraphDebugDot_flags_enum (8) ;
pub const CU_GRAPH_DEBUG_DOT_FLAGS_MEMSET_NODE_PARAMS : CUgraphDebugDot_flags_enum = CUgraphDebugDot_flags_enum (16) ;
pub const CU_GRAPH_DEBUG_DOT_FLAGS_HOST_NODE_PARAMS : CUgraphDebugDot_flags_enum = CUgraphDebugDot_flags_enum (32) ;
pub const CU_GRAPH_DEBUG_DOT_FLAGS_EVENT_NODE_PARAMS : CUgraphDebugDot_flags_enum = CUgraphDebugDot_flags_enum (64) ;
pub const CU_GRAPH_DEBUG_DOT_FLAGS_EXT_SEMAS_SIGNAL_NODE_PARAMS : CUgraphDebugDot_flags_enum = CUgraphDebugDot_flags_enum (128) ;
pub const CU_GRAPH_DEBUG_DOT_FLAGS_EXT_SEMAS_WAIT_NODE_PARAMS : CUgraphDebugDot_flags_enum = CUgraphDebugDot_flags_enum (256) ;
pub const CU_GRAPH_DEBUG_DOT_FLAGS_KERNEL_NODE_ATTRIBUTES : CUgraphDebugDot_flags_enum = CUgraphDebugDot_flags_enum (512) ;
pub const CU_GRAPH_DEBUG_DOT_FLAGS_HANDLES : CUgraphDebugDot_flags_enum = CUgraphDebugDot_flags_enum (1024) ;
pub const CU_GRAPH_DEBUG_DOT_FLAGS_MEM_ALLOC_NODE_PARAMS : CUgraphDebugDot_flags_enum = CUgraphDebugDot_flags_enum (2048) ;
pub const CU_GRAPH_DEBUG_DOT_FLAGS_MEM_FREE_NODE_PARAMS : CUgraphDebugDot_flags_enum = CUgraphDebugDot_flags_enum (4096) ;
pub const CU_GRAPH_DEBUG_DOT_FLAGS_BATCH_MEM_OP_NODE_PARAMS : CUgraphDebugDot_flags_enum = CUgraphDebugDot_flags_enum (8192) ;
pub const CU_GRAPH_DEBUG_DOT_FLAGS_EXTRA_TOPO_INFO : CUgraphDebugDot_flags_enum = CUgraphDebugDot_flags_enum (16384) ;
pub const CU_GRAPH_DEBUG_DOT_FLAGS_CONDITIONAL_NODE_PARAMS : CUgraphDebugDot_flags_enum = CUgraphDebugDot_flags_enum (32768) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUgraphDebugDot_flags_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUgraphDebugDot_flags_enum as CUgraphDebugDot_flags ;
pub const CU_USER_OBJECT_NO_DESTRUCTOR_SYNC : CUuserObject_flags_enum = CUuserObject_flags_enum (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUuserObject_flags_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUuserObject_flags_enum as CUuserObject_flags ;
pub const CU_GRAPH_USER_OBJECT_MOVE : CUuserObjectRetain_flags_enum = CUuserObjectRetain_flags_enum (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUuserObjectRetain_flags_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUuserObjectRetain_flags_enum as CUuserObjectRetain_flags ;
pub const CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH : CUgraphInstantiate_flags_enum = CUgraphInstantiate_flags_enum (1) ;
pub const CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD : CUgraphInstantiate_flags_enum = CUgraphInstantiate_flags_enum (2) ;
pub const CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH : CUgraphInstantiate_flags_enum = CUgraphInstantiate_flags_enum (4) ;
pub const CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY : CUgraphInstantiate_flags_enum = CUgraphInstantiate_flags_enum (8) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUgraphInstantiate_flags_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUgraphInstantiate_flags_enum as CUgraphInstantiate_flags ;
pub const CU_DEVICE_NUMA_CONFIG_NONE : CUdeviceNumaConfig_enum = CUdeviceNumaConfig_enum (0) ;
pub const CU_DEVICE_NUMA_CONFIG_NUMA_NODE : CUdeviceNumaConfig_enum = CUdeviceNumaConfig_enum (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUdeviceNumaConfig_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUdeviceNumaConfig_enum as CUdeviceNumaConfig ;
pub const CU_PROCESS_STATE_RUNNING : CUprocessState_enum = CUprocessState_enum (0) ;
pub const CU_PROCESS_STATE_LOCKED : CUprocessState_enum = CUprocessState_enum (1) ;
pub const CU_PROCESS_STATE_CHECKPOINTED : CUprocessState_enum = CUprocessState_enum (2) ;
pub const CU_PROCESS_STATE_FAILED : CUprocessState_enum = CUprocessState_enum (3) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUprocessState_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUprocessState_enum as CUprocessState ;
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUcheckpointLockArgs_st { pub timeoutMs : :: core :: ffi :: c_uint , pub reserved0 : :: core :: ffi :: c_uint , pub reserved1 : [cuuint64_t ; 7usize] , }
pub type CUcheckpointLockArgs = CUcheckpointLockArgs_st ;
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUcheckpointCheckpointArgs_st { pub reserved : [cuuint64_t ; 8usize] , }
pub type CUcheckpointCheckpointArgs = CUcheckpointCheckpointArgs_st ;
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUcheckpointRestoreArgs_st { pub reserved : [cuuint64_t ; 8usize] , }
pub type CUcheckpointRestoreArgs = CUcheckpointRestoreArgs_st ;
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUcheckpointUnlockArgs_st { pub reserved : [cuuint64_t ; 8usize] , }
pub type CUcheckpointUnlockArgs = CUcheckpointUnlockArgs_st ;
pub const CU_MODULE_EAGER_LOADING : CUmoduleLoadingMode_enum = CUmoduleLoadingMode_enum (1) ;
pub const CU_MODULE_LAZY_LOADING : CUmoduleLoadingMode_enum = CUmoduleLoadingMode_enum (2) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUmoduleLoadingMode_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUmoduleLoadingMode_enum as CUmoduleLoadingMode ;
pub const CU_MEM_DECOMPRESS_UNSUPPORTED : CUmemDecompressAlgorithm_enum = CUmemDecompressAlgorithm_enum (0) ;
pub const CU_MEM_DECOMPRESS_ALGORITHM_DEFLATE : CUmemDecompressAlgorithm_enum = CUmemDecompressAlgorithm_enum (1) ;
pub const CU_MEM_DECOMPRESS_ALGORITHM_SNAPPY : CUmemDecompressAlgorithm_enum = CUmemDecompressAlgorithm_enum (2) ;
pub const CU_MEM_DECOMPRESS_ALGORITHM_LZ4 : CUmemDecompressAlgorithm_enum = CUmemDecompressAlgorithm_enum (4) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUmemDecompressAlgorithm_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUmemDecompressAlgorithm_enum as CUmemDecompressAlgorithm ;
# [repr (C)] # [derive (Debug , Copy , Clone)] pub struct CUmemDecompressParams_st { pub srcNumBytes : usize , pub dstNumBytes : usize , pub dstActBytes : * mut cuuint32_t , pub src : * const :: core :: ffi :: c_void , pub dst : * mut :: core :: ffi :: c_void , pub algo : CUmemDecompressAlgorithm , pub padding : [:: core :: ffi :: c_uchar ; 20usize] , }
impl Default for CUmemDecompressParams_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUmemDecompressParams = CUmemDecompressParams_st ;
pub const CU_FUNCTION_LOADING_STATE_UNLOADED : CUfunctionLoadingState_enum = CUfunctionLoadingState_enum (0) ;
pub const CU_FUNCTION_LOADING_STATE_LOADED : CUfunctionLoadingState_enum = CUfunctionLoadingState_enum (1) ;
pub const CU_FUNCTION_LOADING_STATE_MAX : CUfunctionLoadingState_enum = CUfunctionLoadingState_enum (2) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUfunctionLoadingState_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUfunctionLoadingState_enum as CUfunctionLoadingState ;
pub const CU_COREDUMP_ENABLE_ON_EXCEPTION : CUcoredumpSettings_enum = CUcoredumpSettings_enum (1) ;
pub const CU_COREDUMP_TRIGGER_HOST : CUcoredumpSettings_enum = CUcoredumpSettings_enum (2) ;
pub const CU_COREDUMP_LIGHTWEIGHT : CUcoredumpSettings_enum = CUcoredumpSettings_enum (3) ;
pub const CU_COREDUMP_ENABLE_USER_TRIGGER : CUcoredumpSettings_enum = CUcoredumpSettings_enum (4) ;
pub const CU_COREDUMP_FILE : CUcoredumpSettings_enum = CUcoredumpSettings_enum (5) ;
pub const CU_COREDUMP_PIPE : CUcoredumpSettings_enum = CUcoredumpSettings_enum (6) ;
pub const CU_COREDUMP_GENERATION_FLAGS : CUcoredumpSettings_enum = CUcoredumpSettings_enum (7) ;
pub const CU_COREDUMP_MAX : CUcoredumpSettings_enum = CUcoredumpSettings_enum (8) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUcoredumpSettings_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUcoredumpSettings_enum as CUcoredumpSettings ;
pub const CU_COREDUMP_DEFAULT_FLAGS : CUCoredumpGenerationFlags = CUCoredumpGenerationFlags (0) ;
pub const CU_COREDUMP_SKIP_NONRELOCATED_ELF_IMAGES : CUCoredumpGenerationFlags = CUCoredumpGenerationFlags (1) ;
pub const CU_COREDUMP_SKIP_GLOBAL_MEMORY : CUCoredumpGenerationFlags = CUCoredumpGenerationFlags (2) ;
pub const CU_COREDUMP_SKIP_SHARED_MEMORY : CUCoredumpGenerationFlags = CUCoredumpGenerationFlags (4) ;
pub const CU_COREDUMP_SKIP_LOCAL_MEMORY : CUCoredumpGenerationFlags = CUCoredumpGenerationFlags (8) ;
pub const CU_COREDUMP_SKIP_ABORT : CUCoredumpGenerationFlags = CUCoredumpGenerationFlags (16) ;
pub const CU_COREDUMP_SKIP_CONSTBANK_MEMORY : CUCoredumpGenerationFlags = CUCoredumpGenerationFlags (32) ;
pub const CU_COREDUMP_LIGHTWEIGHT_FLAGS : CUCoredumpGenerationFlags = CUCoredumpGenerationFlags (47) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUCoredumpGenerationFlags (pub :: core :: ffi :: c_uint) ;
# [repr (C)] # [derive (Debug)] pub struct CUdevResourceDesc_st { _unused : [u8 ; 0] , }
pub type CUdevResourceDesc = * mut CUdevResourceDesc_st ;
pub const CU_GREEN_CTX_DEFAULT_STREAM : CUgreenCtxCreate_flags = CUgreenCtxCreate_flags (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUgreenCtxCreate_flags (pub :: core :: ffi :: c_uint) ;
pub const CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING : CUdevSmResourceSplit_flags = CUdevSmResourceSplit_flags (1) ;
pub const CU_DEV_SM_RESOURCE_SPLIT_MAX_POTENTIAL_CLUSTER_SIZE : CUdevSmResourceSplit_flags = CUdevSmResourceSplit_flags (2) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUdevSmResourceSplit_flags (pub :: core :: ffi :: c_uint) ;
pub const CU_DEV_RESOURCE_TYPE_INVALID : CUdevResourceType = CUdevResourceType (0) ;
pub const CU_DEV_RESOURCE_TYPE_SM : CUdevResourceType = CUdevResourceType (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUdevResourceType (pub :: core :: ffi :: c_uint) ;
# [repr (C)] # [derive (Debug , Default , Copy , Clone)] pub struct CUdevSmResource_st { pub smCount : :: core :: ffi :: c_uint , }
pub type CUdevSmResource = CUdevSmResource_st ;
# [repr (C)] # [derive (Copy , Clone)] pub struct CUdevResource_st { pub type_ : CUdevResourceType , pub _internal_padding : [:: core :: ffi :: c_uchar ; 92usize] , pub __bindgen_anon_1 : CUdevResource_st__bindgen_ty_1 , }
# [repr (C)] # [derive (Copy , Clone)] pub union CUdevResource_st__bindgen_ty_1 { pub sm : CUdevSmResource , pub _oversize : [:: core :: ffi :: c_uchar ; 48usize] , }
impl Default for CUdevResource_st__bindgen_ty_1 { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
impl Default for CUdevResource_st { fn default () -> Self { let mut s = :: core :: mem :: MaybeUninit :: < Self > :: uninit () ; unsafe { :: core :: ptr :: write_bytes (s . as_mut_ptr () , 0 , 1) ; s . assume_init () } } }
pub type CUdevResource_v1 = CUdevResource_st ;
pub type CUdevResource = CUdevResource_v1 ;
pub const CU_LOG_LEVEL_ERROR : CUlogLevel_enum = CUlogLevel_enum (0) ;
pub const CU_LOG_LEVEL_WARNING : CUlogLevel_enum = CUlogLevel_enum (1) ;
# [repr (transparent)] # [derive (Debug , Copy , Clone , Hash , PartialEq , Eq)] pub struct CUlogLevel_enum (pub :: core :: ffi :: c_uint) ;
pub use self :: CUlogLevel_enum as CUlogLevel ;
# [repr (C)] # [derive (Debug)] pub struct CUlogsCallbackEntry_st { _unused : [u8 ; 0] , }
pub type CUlogsCallbackHandle = * mut CUlogsCallbackEntry_st ;
pub type CUlogsCallback = :: core :: option :: Option < unsafe extern "C" fn (data : * mut :: core :: ffi :: c_void , logLevel : CUlogLevel , message : * mut :: core :: ffi :: c_char , length : usize) > ;
pub type CUlogIterator = :: core :: ffi :: c_uint ;
pub const CU_DEVICE_CPU: CUdevice = -1 as _;
pub const CU_DEVICE_INVALID: CUdevice = -2 as _;
pub use self::CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW as CU_KERNEL_NODE_ATTRIBUTE_ACCESS_POLICY_WINDOW;
pub use self::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION as CU_KERNEL_NODE_ATTRIBUTE_CLUSTER_DIMENSION;
pub use self::CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE as CU_KERNEL_NODE_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE;
pub use self::CU_LAUNCH_ATTRIBUTE_COOPERATIVE as CU_KERNEL_NODE_ATTRIBUTE_COOPERATIVE;
pub use self::CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE as CU_KERNEL_NODE_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE;
pub use self::CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN as CU_KERNEL_NODE_ATTRIBUTE_MEM_SYNC_DOMAIN;
pub use self::CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP as CU_KERNEL_NODE_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP;
pub use self::CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION as CU_KERNEL_NODE_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION;
pub use self::CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT as CU_KERNEL_NODE_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT;
pub use self::CU_LAUNCH_ATTRIBUTE_PRIORITY as CU_KERNEL_NODE_ATTRIBUTE_PRIORITY;
pub const CU_LAUNCH_PARAM_BUFFER_POINTER: *mut ::core::ffi::c_void = CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT as _;
pub const CU_LAUNCH_PARAM_BUFFER_SIZE: *mut ::core::ffi::c_void = CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT as _;
pub const CU_LAUNCH_PARAM_END: *mut ::core::ffi::c_void = CU_LAUNCH_PARAM_END_AS_INT as _;
pub use self::CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW as CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW;
pub use self::CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN as CU_STREAM_ATTRIBUTE_MEM_SYNC_DOMAIN;
pub use self::CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP as CU_STREAM_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP;
pub use self::CU_LAUNCH_ATTRIBUTE_PRIORITY as CU_STREAM_ATTRIBUTE_PRIORITY;
pub use self::CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY as CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY;
pub const CU_STREAM_LEGACY: CUstream = 0x1 as _;
pub const CU_STREAM_PER_THREAD: CUstream = 0x2 as _;
