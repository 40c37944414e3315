/* Pools, 3D copies, advice, peers and mappings, on two devices. Its argument picks a part. */
#include "check.h"

#define MIB ((size_t)1 << 20)

static const char *PTX =
    ".version 7.0\n.target sm_50\n.address_size 64\n"
    ".entry mark(.param .u64 to) { .reg .u64 %p; ld.param.u64 %p, [to]; st.u32 [%p], 42; ret; }\n";
static const CUmemLocation HERE = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = 0};
static const CUmemLocation THERE = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = 1};

static const char *part;
static CUcontext here, there;
static CUfunction kernel;

static void mark(CUdeviceptr to) {
    void *args[] = {&to};
    OK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, args, NULL));
}

/* Ends a part in which the kernel that has just been launched must fault. */
static void faults(void) {
    IS(CUDA_ERROR_ILLEGAL_ADDRESS, cuCtxSynchronize());
    exit(0);
}

static void faults_in(const char *name, CUdeviceptr to) {
    if (!strcmp(part, name)) mark(to), faults();
}

static size_t figure(CUmemoryPool pool, CUmemPool_attribute attribute) {
    cuuint64_t bytes;
    OK(cuMemPoolGetAttribute(pool, attribute, &bytes));
    return bytes;
}

static size_t taken(void) {
    size_t spare, total;
    OK(cuMemGetInfo(&spare, &total));
    return total - spare;
}

static void pools(void) {
    CUmemoryPool pool;
    CUdeviceptr a, b;
    cuuint64_t threshold = 2 * MIB;
    CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED, .location = HERE};
#if CUDA_VERSION >= 12020
    properties.maxSize = 6 * MIB;
#endif
    OK(cuMemPoolCreate(&pool, &properties));
    OK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold));
    BAD(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &threshold));
    for (int round = 0; round < 3; round++) {
        OK(cuMemAllocFromPoolAsync(&a, 4 * MIB, pool, NULL));
#if CUDA_VERSION >= 12020
        IS(CUDA_ERROR_OUT_OF_MEMORY, cuMemAllocFromPoolAsync(&b, 4 * MIB, pool, NULL));
#endif
        OK(cuMemFreeAsync(a, NULL));
    }
    faults_in("pool-freed", a);
    IS(0, figure(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT));
    IS(4 * MIB, figure(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH));
    IS(4 * MIB, taken());
    IS(CUDA_ERROR_OUT_OF_MEMORY, cuMemAlloc(&b, 13 * MIB));
    OK(cuStreamSynchronize(NULL));
    IS(2 * MIB, figure(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT));
    OK(cuMemPoolTrimTo(pool, MIB));
    IS(MIB, taken());

    OK(cuMemAllocFromPoolAsync(&a, 4, pool, NULL));
    OK(cuMemPoolDestroy(pool));
    BAD(cuMemAllocFromPoolAsync(&b, 4, pool, NULL));
    mark(a);
    IS(42, fetch(a));
    OK(cuMemFree(a));
    IS(0, taken());
    OK(cuDeviceGetDefaultMemPool(&pool, 0));
    BAD(cuMemPoolDestroy(pool));
}

static void boxes_and_advice(void) {
    unsigned box[2][2][2] = {{{1, 2}, {3, 4}}, {{5, 6}, {7, 8}}};
    CUdeviceptr cube;
    OK(cuMemAllocManaged(&cube, 27 * 4, CU_MEM_ATTACH_GLOBAL));
    CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST, .srcHost = box, .srcPitch = 8, .srcHeight = 2,
                          .dstMemoryType = CU_MEMORYTYPE_UNIFIED, .dstDevice = cube, .dstPitch = 12, .dstHeight = 3,
                          .dstXInBytes = 4, .dstY = 1, .dstZ = 1, .WidthInBytes = 8, .Height = 2, .Depth = 2};
    OK(cuMemcpy3D(&copy));
    IS(1, fetch(cube + 13 * 4));
    IS(8, fetch(cube + 26 * 4));
    copy.dstZ = 2;
    BAD(cuMemcpy3DAsync(&copy, NULL));
    copy.dstZ = 0, copy.dstY = 2;
    BAD(cuMemcpy3D(&copy));

    int devices[2];
#if CUDA_VERSION >= 13000
    OK(cuMemAdvise(cube, 4, CU_MEM_ADVISE_SET_ACCESSED_BY, THERE));
    BAD(cuMemPrefetchAsync(cube, 28 * 4, HERE, 0, NULL));
#else
    OK(cuMemAdvise(cube, 4, CU_MEM_ADVISE_SET_ACCESSED_BY, 1));
    BAD(cuMemPrefetchAsync(cube, 28 * 4, 0, NULL));
#endif
    OK(cuMemRangeGetAttribute(devices, 8, CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY, cube, 4));
    IS(1, devices[0]);
    IS(CU_DEVICE_INVALID, devices[1]);
    OK(cuMemFree(cube));
}

static void peers(void) {
    CUmemoryPool pool;
    CUdeviceptr near, plain, pooled;
    OK(cuMemAlloc(&near, 4));
    OK(cuCtxPushCurrent(there));
    OK(cuMemAlloc(&plain, 4));
    OK(cuMemAllocAsync(&pooled, 4, NULL));
    OK(cuMemsetD32(pooled, 7, 1));
    OK(cuCtxPopCurrent(NULL));
    OK(cuMemcpyPeer(near, here, pooled, there, 4));
    IS(7, fetch(near));
    BAD(cuMemcpyPeer(near, there, pooled, here, 4));

    faults_in("peer-plain", plain);
    OK(cuCtxEnablePeerAccess(there, 0));
    IS(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, cuCtxEnablePeerAccess(there, 0));
    mark(plain);
    IS(42, fetch(plain));
    faults_in("peer-pooled", pooled);
    BAD(cuMemcpyDtoD(near, pooled, 4));
    BAD(cuMemsetD32(pooled, 0, 1));
    OK(cuCtxDisablePeerAccess(there));

    OK(cuDeviceGetMemPool(&pool, 1));
    OK(cuMemPoolSetAccess(pool, &(CUmemAccessDesc){HERE, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}, 1));
    BAD(cuMemPoolSetAccess(pool, &(CUmemAccessDesc){THERE, CU_MEM_ACCESS_FLAGS_PROT_NONE}, 1));
    mark(pooled);
    IS(42, fetch(pooled));
    OK(cuMemFree(near));
    OK(cuMemFree(plain));
    OK(cuMemFree(pooled));
}

static void mappings(void) {
    CUdeviceptr start;
    CUmemGenericAllocationHandle handle;
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = HERE};
    OK(cuMemAddressReserve(&start, 6 * MIB, 0, 0, 0));
    BAD(cuMemCreate(&handle, MIB, &properties, 0));
    for (int half = 0; half < 2; half++) {
        OK(cuMemCreate(&handle, 2 * MIB, &properties, 0));
        OK(cuMemMap(start + half * 2 * MIB, 2 * MIB, 0, handle, 0));
        BAD(cuMemMap(start, 2 * MIB, 0, handle, 0));
        OK(cuMemRelease(handle));
        BAD(cuMemRelease(handle));
    }
    IS(4 * MIB, taken());
    const CUdeviceptr seam = start + 2 * MIB;
    faults_in("map-shut", start);
    OK(cuMemSetAccess(start, 4 * MIB, &(CUmemAccessDesc){HERE, CU_MEM_ACCESS_FLAGS_PROT_READ}, 1));
    BAD(cuMemsetD32(start, 7, 1));
    OK(cuMemSetAccess(start, 4 * MIB, &(CUmemAccessDesc){HERE, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}, 1));

    unsigned words[4];
    OK(cuMemsetD32(seam - 8, 7, 4));
    mark(seam - 4);
    mark(seam);
    OK(cuMemcpyDtoH(words, seam - 8, sizeof words));
    IS(0, memcmp(words, (unsigned[]){7, 42, 42, 7}, sizeof words));
    faults_in("map-hole", start + 4 * MIB);
    BAD(cuMemsetD8(seam, 0, 2 * MIB + 1));
    BAD(cuMemUnmap(start, 3 * MIB));
    BAD(cuMemAddressFree(start, 6 * MIB));
    BAD(cuMemFree(start));
    if (!strcmp(part, "leak")) exit(0);

    if (!strcmp(part, "map-early")) mark(start);
    OK(cuMemUnmap(start, 4 * MIB));
    if (!strcmp(part, "map-early")) faults();
    OK(cuMemAddressFree(start, 6 * MIB));
    IS(0, taken());
}

int main(int argc, char **argv) {
    CUmodule module;
    part = argv[argc - 1];
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&here, 0));
    OK(cuDevicePrimaryCtxRetain(&there, 1));
    OK(cuCtxSetCurrent(here));
    OK(cuModuleLoadData(&module, PTX));
    OK(cuModuleGetFunction(&kernel, module, "mark"));
    pools();
    boxes_and_advice();
    peers();
    mappings();
    OK(cuModuleUnload(module));
    OK(cuDevicePrimaryCtxRelease(0));
    OK(cuDevicePrimaryCtxRelease(1));
    return 0;
}
