/* The operations on integers that the machine lacks. None may use the operator that it stands for. */
#include <hsx_builtins.h>

#include "internal.h"

#define LOW(wide) ((uint32_t)(wide))
#define HIGH(wide) ((uint32_t)((uint64_t)(wide) >> 32))
#define JOINED(high, low) ((uint64_t)(uint32_t)(high) << 32 | (uint32_t)(low))

HELPER uint32_t __hsx_i32_div_u(uint32_t dividend, uint32_t divisor) {
    if ((int32_t)divisor < 0) return dividend >= divisor;
    uint32_t quotient = (uint32_t)__hsx_builtin_div(dividend >> 1, divisor) << 1;
    return quotient + (dividend - quotient * divisor >= divisor);
}

HELPER uint32_t __hsx_i32_clz(uint32_t word) {
    uint32_t count = 32;
    for (uint32_t width = 16; width; width >>= 1) {
        if (word >> width) count -= width, word >>= width;
    }
    return count - word;
}

HELPER uint32_t __hsx_i32_ctz(uint32_t word) { return 32 - __hsx_i32_clz((word - 1) & ~word); }

HELPER uint32_t __hsx_i32_popcnt(uint32_t word) {
    uint32_t count = 0;
    for (; word; word >>= 1) count += word & 1;
    return count;
}

HELPER uint64_t __hsx_i64_clz(uint64_t wide) { return HIGH(wide) ? __hsx_i32_clz(HIGH(wide)) : 32 + __hsx_i32_clz(wide); }
HELPER uint64_t __hsx_i64_ctz(uint64_t wide) { return LOW(wide) ? __hsx_i32_ctz(wide) : 32 + __hsx_i32_ctz(HIGH(wide)); }
HELPER uint64_t __hsx_i64_popcnt(uint64_t wide) { return __hsx_i32_popcnt(wide) + __hsx_i32_popcnt(HIGH(wide)); }

HELPER uint64_t __hsx_i64_shl(uint64_t wide, uint32_t count) {
    uint32_t low = LOW(wide) << (count & 31);
    if (count & 32) return JOINED(low, 0);
    return JOINED(HIGH(wide) << (count & 31) | LOW(wide) >> 1 >> (~count & 31), low);
}

HELPER uint64_t __hsx_i64_shr_u(uint64_t wide, uint32_t count) {
    uint32_t high = HIGH(wide) >> (count & 31);
    if (count & 32) return high;
    return JOINED(high, LOW(wide) >> (count & 31) | HIGH(wide) << 1 << (~count & 31));
}

HELPER uint64_t __hsx_i64_shr_s(int64_t wide, uint32_t count) {
    uint64_t sign = wide >> 63;
    return __hsx_i64_shr_u(wide ^ sign, count) ^ sign;
}

HELPER uint64_t __hsx_i64_rotl(uint64_t wide, uint64_t count) { return __hsx_i64_shl(wide, count) | __hsx_i64_shr_u(wide, -count); }
HELPER uint64_t __hsx_i64_rotr(uint64_t wide, uint64_t count) { return __hsx_i64_rotl(wide, -count); }

/* Apart, or the optimiser would multiply the words where they came from, as wide numbers. */
__attribute__((noinline)) static uint64_t multiply(uint32_t a, uint32_t b, uint32_t a_high, uint32_t b_high) {
    uint32_t a0 = a & 0xFFFF, a1 = a >> 16, b0 = b & 0xFFFF, b1 = b >> 16;
    uint32_t first = a1 * b0 + (a0 * b0 >> 16), second = a0 * b1 + (first & 0xFFFF);
    return JOINED(a1 * b1 + (first >> 16) + (second >> 16) + a_high * b + a * b_high, a * b);
}

HELPER uint64_t __hsx_i64_mul(uint64_t a, uint64_t b) { return multiply(a, b, HIGH(a), HIGH(b)); }

HELPER uint64_t __hsx_i64_div_u(uint64_t dividend, uint64_t divisor) {
    /* A division by 0 goes this way too, and faults. */
    if (!HIGH(divisor) && (!HIGH(dividend) || !LOW(divisor))) return __hsx_i32_div_u(dividend, divisor);
    uint64_t quotient = 0;
    int steps = 1;
    for (; divisor < dividend && (int64_t)divisor >= 0; divisor <<= 1) steps++;
    for (; steps; steps--, divisor >>= 1) {
        quotient <<= 1;
        if (dividend >= divisor) dividend -= divisor, quotient |= 1;
    }
    return quotient;
}

HELPER uint64_t __hsx_i64_div_s(int64_t dividend, int64_t divisor) {
    uint64_t quotient = __hsx_i64_div_u(dividend < 0 ? -(uint64_t)dividend : (uint64_t)dividend, divisor < 0 ? -(uint64_t)divisor : (uint64_t)divisor);
    return (dividend ^ divisor) < 0 ? -quotient : quotient;
}

HELPER uint64_t __hsx_i64_rem_u(uint64_t dividend, uint64_t divisor) { return dividend - __hsx_i64_div_u(dividend, divisor) * divisor; }
HELPER uint64_t __hsx_i64_rem_s(uint64_t dividend, uint64_t divisor) { return dividend - __hsx_i64_div_s(dividend, divisor) * divisor; }

/* LLVM calls it to see whether a product overflows. */
PUBLIC unsigned __int128 __multi3(unsigned __int128 a, unsigned __int128 b) {
    uint64_t a0 = LOW(a), a1 = HIGH(a), b0 = LOW(b), b1 = HIGH(b);
    uint64_t first = a1 * b0 + (a0 * b0 >> 32), second = a0 * b1 + LOW(first);
    uint64_t high = a1 * b1 + HIGH(first) + HIGH(second) + (uint64_t)(a >> 64) * (uint64_t)b + (uint64_t)a * (uint64_t)(b >> 64);
    return (unsigned __int128)high << 64 | (uint64_t)a * (uint64_t)b;
}
