/* Every operator, on seeded numbers of every length. */
#include <stdint.h>
#include <stdio.h>

static uint64_t state = 88172645463325252u, digests[24];

static uint64_t next(void) {
    state ^= state << 13, state ^= state >> 7, state ^= state << 17;
    uint64_t number = state >> (state >> 20) % 64;
    return state & 1 ? -number : number;
}

int main(void) {
    for (int round = 0; round < 1000; round++) {
        uint64_t a = next(), b = next() | (round & 1), product;
        uint32_t c = a, d = b;
        int shift = b % 64;
        if (!d || d == UINT32_MAX) continue;
        uint64_t results[] = {
            a + b, a - b, a * b, a / b, a % b, (int64_t)a / (int64_t)b, (int64_t)a % (int64_t)b,
            a << shift, a >> shift, (int64_t)a >> shift, a << shift | a >> (-shift & 63),
            (a < b) + 2 * ((int64_t)a < (int64_t)b) + 4 * (c <= d) + 8 * ((int32_t)c > (int32_t)d),
            c / d, c % d, (int32_t)c / (int32_t)d, (int32_t)c % (int32_t)d, (int8_t)c * (int16_t)d,
            __builtin_clzll(b), __builtin_ctzll(b), __builtin_popcountll(a), __builtin_clz(d), __builtin_ctz(d),
            __builtin_bswap64(a), __builtin_mul_overflow(a, b, &product),
        };
        for (int index = 0; index < 24; index++) digests[index] = digests[index] * 1099511628211u + results[index];
    }
    for (int index = 0; index < 24; index++) printf("%d %016llx\n", index, (unsigned long long)digests[index]);
}
