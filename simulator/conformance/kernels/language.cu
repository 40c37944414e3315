// What C++ asks of calls, the stack and the address spaces.

static __device__ __noinline__ u32 ackermann(u32 m, u32 n) {
    if (m == 0) return n + 1;
    return ackermann(m - 1, n ? ackermann(m, n - 1) : 1);
}

KERNEL recursion(const u32 *x, u32 *out) {
    const u32 value = x[thread_index()];
    out[thread_index()] = ackermann(value % 3, value / 3 % 4);
}

// Each frame lends its own array to the next.
static __device__ __noinline__ u32 descend(const u32 *parent, int depth) {
    if (depth == 0) return parent[parent[0] % 4];
    u32 mine[4];
    for (int i = 0; i < 4; i++) mine[i] = parent[(i + depth) % 4] * 3 + i;
    const u32 below = descend(mine, depth - 1);
    return below ^ descend(mine, depth / 2) + mine[below % 4];
}

KERNEL recursion_with_arrays(const u32 *x, u32 *out) {
    out[thread_index()] = descend(x + thread_index() * 4, thread_index() % 6);
}

static __device__ u32 add(u32 a, u32 b) { return a + b; }
static __device__ u32 multiply(u32 a, u32 b) { return a * (b | 1); }
static __device__ u32 rotate(u32 a, u32 b) { return __funnelshift_r(a, a, b); }
__device__ u32 (*operations[])(u32, u32) = {add, multiply, rotate};

KERNEL function_pointers(const u32 *x, u32 *out) {
    u32 value = 1;
    for (int i = 0; i < 8; i++) {
        const u32 operand = x[thread_index() * 8 + i];
        value = operations[operand % 3](value, operand);
    }
    out[thread_index()] = value;
}

struct Shape {
    __device__ virtual float area() const = 0;
    __device__ virtual int corners() const { return 0; }
};

struct Circle : Shape {
    float radius;
    __device__ Circle(float radius) : radius(radius) {}
    __device__ float area() const override { return 3.14159265f * radius * radius; }
};

struct Rectangle : Shape {
    float width, height;
    __device__ Rectangle(float width, float height) : width(width), height(height) {}
    __device__ float area() const override { return width * height; }
    __device__ int corners() const override { return 4; }
};

static __device__ __noinline__ float measure(const Shape &shape) {
    return __fadd_rn(shape.area(), shape.corners());
}

KERNEL virtual_calls(const float2 *x, float *out) {
    const float2 size = x[thread_index()];
    const Circle circle(size.x);
    const Rectangle rectangle(size.x, size.y);
    out[thread_index()] = size.x < size.y ? measure(circle) : measure(rectangle);
}

KERNEL bytecode(const u8 *programs, u32 *out, u32 length) {
    const u8 *code = programs + thread_index() * length;
    u32 stack[8] = {1, 2, 3, 4, 5, 6, 7, 8}, top = 0, value = thread_index();
    for (u32 at = 0; at < length; at++) switch (const u8 op = code[at]; op % 16) {
        case 0: stack[top++ % 8] = value; break;
        case 1: value ^= stack[--top % 8]; break;
        case 2: value += op; break;
        case 3: value *= stack[top % 8] | 1; break;
        case 4: value = ~value; [[fallthrough]];
        case 5: value = __brev(value); break;
        case 6: at += value & 1; break;
        case 7: value += int(value) >> op / 16; break;
        case 8: value += value / (op + 1); break;
        case 9: value ^= short(value * 77); break;
        case 10: exchange(value, stack[op / 32]); break;
        case 11: value -= __popc(value); break;
        case 13: if (op > 240) at = length; break;
        default: value = value * 69069 + 1;
    }
    out[thread_index()] = value;
}

KERNEL local_median(const short *x, short *out, int window) {
    short sorted[32];
    for (int i = 0; i < window; i++) {
        const short next = x[thread_index() + i];
        int at = i;
        for (; at && sorted[at - 1] > next; at--) sorted[at] = sorted[at - 1];
        sorted[at] = next;
    }
    out[thread_index()] = sorted[window / 2];
}

struct Settings {
    signed char shift;
    u16 steps[5];
    u32 low : 5;
    int high : 27;
    u64 seed;
};

static __device__ __noinline__ Settings advance(Settings s, u8 index, bool negate, short by) {
    s.steps[index % 5] += by;
    s.seed = s.seed * 6364136223846793005 + s.steps[(index + 1) % 5] + s.shift + s.high;
    s.low += 3;
    s.shift = negate ? ~s.shift : s.shift;
    return s;
}

KERNEL structs_by_value(signed char first, Settings settings, short last, u64 *out) {
    for (u32 i = 0; i <= thread_index() % 4; i++)
        settings = advance(settings, thread_index() + i, thread_index() & 4, last + first);
    out[thread_index()] = settings.seed + settings.low + settings.steps[thread_index() % 5];
}

KERNEL constant_parameter(const __grid_constant__ Settings settings, u32 *out) {
    out[thread_index()] = settings.steps[thread_index() % 5] + settings.shift;
}

KERNEL vector_types(const uchar4 *a, const short2 *b, const int4 *c, ushort4 *narrow,
                    longlong2 *wide) {
    const u32 i = thread_index();
    const uchar4 pixel = __ldg(a + i);
    const short2 pair = __ldcs(b + i);
    const int4 quad = __ldcg(c + i);
    narrow[i] = make_ushort4(pixel.w * pixel.x, pixel.z - pair.x, pair.y >> 3, quad.w ^ pixel.y);
    __stwt(wide + i, make_longlong2(i64(quad.x) * quad.y, i64(quad.z) * pair.x));
}

__constant__ u32 in_constant[4] = {11, 22, 33, 44};
__device__ u32 in_global[4] = {5, 6, 7};
__managed__ u32 in_managed[4] = {900, 800, 700, 600};
__device__ const u32 *into_global = in_global + 1;
__device__ const char *words[] = {"grid", "block", "warp", "thread"};

static __device__ __noinline__ u32 inspect(const u32 *p, u32 i) {
    return p[i] << 4 | __isShared(p) | __isLocal(p) << 1 | __isConstant(p) << 2;
}

KERNEL generic_pointers(const u32 *x, u32 *out) {
    __shared__ u32 in_shared[4];
    const u32 i = thread_index(), in_local[4] = {i, x[i], ~i, 9};
    if (threadIdx.x < 4) in_shared[threadIdx.x] = x[i];
    __syncthreads();
    const u32 *places[] = {x, in_shared, in_local, in_constant, in_global, in_managed, into_global};
    out[i] = inspect(places[i % 7], x[i] % 3) + words[i % 4][x[i] % 4];
}

KERNEL byte_copies(const u8 *in, u8 *out) {
    u8 buffer[40];
    const u32 i = thread_index();
    memset(buffer, i, sizeof buffer);
    memcpy(buffer + i % 7, in + i * 33, i % 33);
    memcpy(out + i * 40, buffer, sizeof buffer);
}

KERNEL special_registers(u32 *out) {
    const u32 thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    const u32 block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    out += (block * blockDim.x * blockDim.y * blockDim.z + thread) * 5;
    asm("mov.u32 %0, %%laneid;" : "=r"(out[0]));
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(out[1]));
    asm("mov.u32 %0, %%lanemask_ge;" : "=r"(out[2]));
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(out[3]));
    out[4] = warpSize + gridDim.z * 100;
}
