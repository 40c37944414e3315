// @generated from the headers of CUDA 12.9 by `./x bindings`.
functions! {
    fn ncclGetVersion (version : * mut :: core :: ffi :: c_int) -> ncclResult_t;
    fn ncclGetUniqueId (uniqueId : * mut ncclUniqueId) -> ncclResult_t;
    fn ncclCommInitRankConfig (comm : * mut ncclComm_t , nranks : :: core :: ffi :: c_int , commId : ncclUniqueId , rank : :: core :: ffi :: c_int , config : * mut ncclConfig_t) -> ncclResult_t;
    fn ncclCommFinalize (comm : ncclComm_t) -> ncclResult_t;
    fn ncclCommDestroy (comm : ncclComm_t) -> ncclResult_t;
    fn ncclCommAbort (comm : ncclComm_t) -> ncclResult_t;
    fn ncclGetErrorString (result : ncclResult_t) -> * const :: core :: ffi :: c_char;
    fn ncclCommGetAsyncError (comm : ncclComm_t , asyncError : * mut ncclResult_t) -> ncclResult_t;
    fn ncclBroadcast (sendbuff : * const :: core :: ffi :: c_void , recvbuff : * mut :: core :: ffi :: c_void , count : usize , datatype : ncclDataType_t , root : :: core :: ffi :: c_int , comm : ncclComm_t , stream : cudaStream_t) -> ncclResult_t;
    fn ncclAllReduce (sendbuff : * const :: core :: ffi :: c_void , recvbuff : * mut :: core :: ffi :: c_void , count : usize , datatype : ncclDataType_t , op : ncclRedOp_t , comm : ncclComm_t , stream : cudaStream_t) -> ncclResult_t;
    fn ncclReduceScatter (sendbuff : * const :: core :: ffi :: c_void , recvbuff : * mut :: core :: ffi :: c_void , recvcount : usize , datatype : ncclDataType_t , op : ncclRedOp_t , comm : ncclComm_t , stream : cudaStream_t) -> ncclResult_t;
    fn ncclAllGather (sendbuff : * const :: core :: ffi :: c_void , recvbuff : * mut :: core :: ffi :: c_void , sendcount : usize , datatype : ncclDataType_t , comm : ncclComm_t , stream : cudaStream_t) -> ncclResult_t;
    fn ncclSend (sendbuff : * const :: core :: ffi :: c_void , count : usize , datatype : ncclDataType_t , peer : :: core :: ffi :: c_int , comm : ncclComm_t , stream : cudaStream_t) -> ncclResult_t;
    fn ncclRecv (recvbuff : * mut :: core :: ffi :: c_void , count : usize , datatype : ncclDataType_t , peer : :: core :: ffi :: c_int , comm : ncclComm_t , stream : cudaStream_t) -> ncclResult_t;
    fn ncclGroupStart () -> ncclResult_t;
    fn ncclGroupEnd () -> ncclResult_t;
}
