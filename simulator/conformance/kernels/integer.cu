// Hashes, generators and wide arithmetic.

KERNEL crc32(const u8 *bytes, u32 *sums, u32 length) {
    __shared__ u32 table[256];
    for (u32 i = threadIdx.x; i < 256; i += blockDim.x) {
        u32 entry = i;
        for (int bit = 0; bit < 8; bit++) entry = entry >> 1 ^ (entry & 1 ? 0xedb88320 : 0);
        table[i] = entry;
    }
    __syncthreads();
    u32 crc = ~0u;
    for (u32 i = 0; i < length; i++)
        crc = crc >> 8 ^ table[u8(crc ^ bytes[thread_index() * length + i])];
    sums[thread_index()] = ~crc;
}

KERNEL hash_strings(const signed char *text, u64 *hashes, u32 longest) {
    u64 hash = 0xcbf29ce484222325;
    text += thread_index() * longest;
    for (u32 i = 0; i < longest && text[i] % 16; i++) hash = (hash ^ text[i]) * 0x100000001b3;
    hashes[thread_index()] = hash << 23 | hash >> 41;
}

KERNEL chacha_block(u32 *states) {
    u32 x[16], *state = states + thread_index() * 16;
    for (int i = 0; i < 16; i++) x[i] = state[i];
    const auto mix = [&](int a, int b, int d, int by) {
        x[a] += x[b];
        x[d] = __funnelshift_l(x[d] ^ x[a], x[d] ^ x[a], by);
    };
    for (int round = 0; round < 20; round++)
        for (int a = 0; a < 4; a++) {
            const int skew = round & 1, b = 4 + (a + skew) % 4;
            const int c = 8 + (a + 2 * skew) % 4, d = 12 + (a + 3 * skew) % 4;
            mix(a, b, d, 16), mix(c, d, b, 12), mix(a, b, d, 8), mix(c, d, b, 7);
        }
    for (int i = 0; i < 16; i++) state[i] += x[i];
}

KERNEL counter_rng(uint2 *out, u32 key) {
    uint2 x = {thread_index(), 0};
    for (int round = 0; round < 10; round++, key += 0x9e3779b9)
        x = {__umulhi(x.x, 0xd256d193) ^ x.y ^ key, x.x * 0xd256d193};
    out[thread_index()] = x;
}

KERNEL monte_carlo_pi(const u64 *seeds, u32 *hits, int draws) {
    u64 state = seeds[thread_index()];
    const auto uniform = [&] {
        state ^= state << 13, state ^= state >> 7, state ^= state << 17;
        return __fmul_rn(state, 0x1p-64f);
    };
    u32 inside = 0;
    for (int i = 0; i < draws; i++) {
        const float x = uniform(), y = uniform();
        inside += fmaf(x, x, __fmul_rn(y, y)) < 1;
    }
    inside = __reduce_add_sync(ALL_LANES, inside);
    if (lane() == 0) hits[thread_index() / 32] = inside;
}

// Montgomery's method, which keeps both halves of each 128-bit product.
KERNEL modular_power(const u64 *x, u64 *out) {
    const u64 *mine = x + thread_index() * 3, modulus = mine[2] | 1;
    u64 inverse = modulus;
    for (int i = 0; i < 5; i++) inverse *= 2 - modulus * inverse;
    const auto times = [=](u64 a, u64 b) {
        const u64 high = __umul64hi(a, b), excess = __umul64hi(a * b * inverse, modulus);
        return high - excess + (high < excess ? modulus : 0);
    };
    u64 base = mine[0] % modulus, result = -modulus % modulus;
    for (u64 exponent = mine[1]; exponent; exponent /= 2, base = times(base, base))
        if (exponent & 1) result = times(result, base);
    out[thread_index()] = times(result, 1);
}

// 128 by 128 bits, with the carry flag.
KERNEL bignum_multiply(const u32 *x, u32 *out) {
    const u32 *a = x + thread_index() * 8, *b = a + 4;
    u32 product[8] = {};
    for (int i = 0; i < 4; i++) {
        u32 carry = 0;
        for (int j = 0; j < 4; j++)
            asm("{ .reg .u32 high;\n"
                "mad.lo.cc.u32 %0, %2, %3, %0; madc.hi.u32 high, %2, %3, 0;\n"
                "add.cc.u32 %0, %0, %1; addc.u32 %1, high, 0; }"
                : "+r"(product[i + j]), "+r"(carry)
                : "r"(a[i]), "r"(b[j]));
        product[i + 4] = carry;
    }
    for (int i = 0; i < 8; i++) out[thread_index() * 8 + i] = product[i];
}

KERNEL gcd_and_digits(const i64 *x, i64 *out) {
    const u32 i = thread_index();
    i64 a = x[i * 2] >> 1, b = x[i * 2 + 1] >> (1 + i % 40), digits = 0;
    for (i64 rest = a; rest; rest /= 10) digits += rest % 10;
    while (b) a %= b, exchange(a, b);
    out[i * 2] = llabs(a);
    out[i * 2 + 1] = digits + __mul64hi(x[i * 2], x[i * 2 + 1]);
}

KERNEL bit_tricks(const u64 *x, u32 *out) {
    const u64 wide = x[thread_index()] >> thread_index() % 64;
    const u32 a = wide, b = x[thread_index()] >> 32;
    out += thread_index() * 5;
    out[0] = __popcll(wide) | __clzll(wide) << 8 | __ffsll(wide) << 16;
    out[1] = __brevll(wide) >> 20;
    out[2] = __byte_perm(a, b, b & 0x7777);
    out[3] = __sad(a, b, 7) + __mul24(a, b) + __rhadd(a, b);
    out[4] = __fns(b, 0, a % 20 + 1);
}

KERNEL packed_pixels(const u32 *x, u32 *out) {
    const u32 a = x[thread_index() * 2], b = x[thread_index() * 2 + 1];
    out += thread_index() * 5;
    out[0] = __vaddus4(a, b);
    out[1] = __vsadu4(a, b);
    out[2] = __vavgu4(a, b) ^ __vcmpgtu4(a, b);
    out[3] = __vmaxs2(a, b);
    out[4] = __vsubss2(a, b);
}
