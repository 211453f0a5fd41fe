/* Arithmetic on doubles. That on floats goes through it: a double is wide enough for two roundings to equal one. */
#include <math.h>

#include "floats.h"

/* With the leading one at bit 52. */
static uint64_t normalised(uint64_t bits, int *exponent) {
    int zeros = __builtin_clzll(significand_of(bits)) - 11;
    *exponent = exponent_of(bits) - zeros;
    return significand_of(bits) << zeros;
}

HELPER uint64_t __hsx_f64_add(uint64_t a, uint64_t b) {
    if (MAGNITUDE(a) < MAGNITUDE(b)) return __hsx_f64_add(b, a);
    if (MAGNITUDE(a) >= INFINITE) return IS_NAN(a) || (a ^ b) == SIGN ? NOT_A_NUMBER : a;
    uint64_t larger = significand_of(a) << 9, smaller = __hsx_shift_sticky(significand_of(b) << 9, exponent_of(a) - exponent_of(b));
    uint64_t sum = (a ^ b) & SIGN ? larger - smaller : larger + smaller;
    return __hsx_float_pack(DOUBLE, (sum ? a : a & b) >> 63, exponent_of(a) - 9, sum);
}

HELPER uint64_t __hsx_f64_sub(uint64_t a, uint64_t b) { return __hsx_f64_add(a, b ^ SIGN); }

HELPER uint64_t __hsx_f64_mul(uint64_t a, uint64_t b) {
    uint64_t sign = (a ^ b) & SIGN;
    if (MAGNITUDE(a) < MAGNITUDE(b)) return __hsx_f64_mul(b, a);
    if (MAGNITUDE(a) >= INFINITE) return IS_NAN(a) || !MAGNITUDE(b) ? NOT_A_NUMBER : sign | INFINITE;
    if (!MAGNITUDE(b)) return sign;
    int a_exponent, b_exponent;
    a = normalised(a, &a_exponent) << 11, b = normalised(b, &b_exponent) << 11;
    uint64_t a0 = (uint32_t)a, a1 = a >> 32, b0 = (uint32_t)b, b1 = b >> 32, lowest = a0 * b0;
    uint64_t first = a1 * b0 + (lowest >> 32), second = a0 * b1 + (uint32_t)first;
    uint64_t high = a1 * b1 + (first >> 32) + (second >> 32);
    return __hsx_float_pack(DOUBLE, sign, a_exponent + b_exponent + 42, high | ((uint32_t)(second | lowest) != 0));
}

HELPER uint64_t __hsx_f64_div(uint64_t a, uint64_t b) {
    uint64_t sign = (a ^ b) & SIGN, quotient = 0;
    a = MAGNITUDE(a), b = MAGNITUDE(b);
    if (a > INFINITE || b > INFINITE || (a == b && (!a || a == INFINITE))) return NOT_A_NUMBER;
    if (a == INFINITE || !b) return sign | INFINITE;
    if (b == INFINITE || !a) return sign;
    int a_exponent, b_exponent;
    a = normalised(a, &a_exponent), b = normalised(b, &b_exponent);
    for (int bit = 0; bit < 57; bit++, a <<= 1) {
        quotient <<= 1;
        if (a >= b) a -= b, quotient |= 1;
    }
    return __hsx_float_pack(DOUBLE, sign, a_exponent - b_exponent - 56, quotient | (a != 0));
}

HELPER uint64_t __hsx_f64_sqrt(uint64_t a) {
    if (!MAGNITUDE(a) || a == INFINITE) return a;
    if (a > INFINITE) return NOT_A_NUMBER;
    int exponent;
    uint64_t digits = normalised(a, &exponent) << 10, root = 0, rest = 0;
    if (exponent & 1) digits <<= 1, exponent--;
    for (int bit = 0; bit < 56; bit++, digits <<= 2) {
        rest = rest << 2 | digits >> 62, root <<= 1;
        if (rest > root << 1) rest -= root << 1 | 1, root |= 1;
    }
    return __hsx_float_pack(DOUBLE, false, exponent / 2 - 29, root | (rest != 0));
}

HELPER uint64_t __hsx_f64_trunc(uint64_t a) {
    int fraction_bits = -exponent_of(a);
    return fraction_bits <= 0 ? a : fraction_bits > 52 ? a & SIGN : a >> fraction_bits << fraction_bits;
}

HELPER uint64_t __hsx_f64_floor(uint64_t a) {
    uint64_t whole = __hsx_f64_trunc(a);
    return whole != a && a & SIGN ? __hsx_f64_sub(whole, ONE) : whole;
}

HELPER uint64_t __hsx_f64_ceil(uint64_t a) { return __hsx_f64_floor(a ^ SIGN) ^ SIGN; }

/* As integers that are in the same order, with one zero. */
static int64_t rank(uint64_t a) { return a & SIGN ? -(int64_t)MAGNITUDE(a) : (int64_t)a; }

HELPER int __hsx_f64_le(uint64_t a, uint64_t b) { return !IS_NAN(a) && !IS_NAN(b) && rank(a) <= rank(b); }
HELPER int __hsx_f64_ge(uint64_t a, uint64_t b) { return __hsx_f64_le(b, a); }
HELPER int __hsx_f64_lt(uint64_t a, uint64_t b) { return __hsx_f64_le(a, b) && !__hsx_f64_le(b, a); }
HELPER int __hsx_f64_gt(uint64_t a, uint64_t b) { return __hsx_f64_lt(b, a); }
HELPER int __hsx_f64_eq(uint64_t a, uint64_t b) { return __hsx_f64_le(a, b) && __hsx_f64_le(b, a); }
HELPER int __hsx_f64_ne(uint64_t a, uint64_t b) { return !__hsx_f64_eq(a, b); }

#define BINARY(name) HELPER uint32_t __hsx_f32_##name(uint32_t a, uint32_t b) { return NARROW(__hsx_f64_##name(WIDE(a), WIDE(b))); }
#define RELATION(name) HELPER int __hsx_f32_##name(uint32_t a, uint32_t b) { return __hsx_f64_##name(WIDE(a), WIDE(b)); }
#define UNARY(name) HELPER uint32_t __hsx_f32_##name(uint32_t a) { return NARROW(__hsx_f64_##name(WIDE(a))); }
/* clang makes the builtin an operator, and that a call of its helper. */
#define FUNCTIONS(name)                                          \
    PUBLIC double name(double x) { return __builtin_##name(x); } \
    PUBLIC float name##f(float x) { return __builtin_##name##f(x); }

BINARY(add) BINARY(sub) BINARY(mul) BINARY(div)
RELATION(le) RELATION(ge) RELATION(lt) RELATION(gt) RELATION(eq) RELATION(ne)
UNARY(sqrt) UNARY(trunc) UNARY(floor) UNARY(ceil)
FUNCTIONS(sqrt) FUNCTIONS(trunc) FUNCTIONS(floor) FUNCTIONS(ceil) FUNCTIONS(fabs)

/* A whole half would take the number just below it up too. */
PUBLIC double round(double x) { return __builtin_trunc(x + __builtin_copysign(0.49999999999999994, x)); }
PUBLIC float roundf(float x) { return round(x); }
