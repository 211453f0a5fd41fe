/* Rounding, and going between formats and integers. */
#include <hsx_half.h>

#include "floats.h"

#define AS(type, other, value) (((union { other from; type to; }){.from = (value)}).to)

uint64_t __hsx_shift_sticky(uint64_t significand, int count) {
    if (count > 63) return significand != 0;
    uint64_t kept = significand >> count;
    return kept | (kept << count != significand);
}

uint64_t __hsx_float_pack(int format, bool is_negative, int exponent, uint64_t significand) {
    int fraction_bits = format >> 8, exponent_bits = format & 0xFF, most = (1 << exponent_bits) - 1;
    uint64_t sign = (uint64_t)is_negative << (fraction_bits + exponent_bits);
    if (!significand) return sign;
    int zeros = __builtin_clzll(significand), biased = exponent + 63 - zeros + (most >> 1), dropped = 63 - fraction_bits;
    if (biased >= most) return sign | (uint64_t)most << fraction_bits;
    if (biased < 1) dropped += 1 - biased, biased = 1;
    uint64_t guarded = __hsx_shift_sticky(significand << zeros, dropped - 2);
    uint64_t rounded = (guarded + 1 + (guarded >> 2 & 1)) >> 2;
    /* The leading one adds to the exponent, and so does a carry out of the fraction. */
    return sign | (((uint64_t)(biased - 1) << fraction_bits) + rounded);
}

uint64_t __hsx_float_widen(int format, uint32_t bits) {
    int fraction_bits = format >> 8, exponent_bits = format & 0xFF, most = (1 << exponent_bits) - 1;
    int biased = bits >> fraction_bits & most;
    uint32_t fraction = bits & ((1u << fraction_bits) - 1);
    bool is_negative = bits >> (fraction_bits + exponent_bits) & 1;
    if (biased == most) return (uint64_t)is_negative << 63 | (fraction ? NOT_A_NUMBER : INFINITE);
    if (biased) fraction |= 1u << fraction_bits;
    return __hsx_float_pack(DOUBLE, is_negative, (biased ? biased : 1) - (most >> 1) - fraction_bits, fraction);
}

uint32_t __hsx_float_narrow(int format, uint64_t bits) {
    uint32_t narrow = __hsx_float_pack(format, bits >> 63, exponent_of(bits), significand_of(bits));
    return IS_NAN(bits) ? narrow | 1u << ((format >> 8) - 1) : narrow;
}

HELPER uint64_t __hsx_f64_promote_f32(uint32_t bits) { return WIDE(bits); }
HELPER uint32_t __hsx_f32_demote_f64(uint64_t bits) { return NARROW(bits); }

static uint64_t from_signed(int format, int64_t whole) { return __hsx_float_pack(format, whole < 0, 0, whole < 0 ? -(uint64_t)whole : (uint64_t)whole); }

HELPER uint64_t __hsx_f64_convert_i64_s(int64_t whole) { return from_signed(DOUBLE, whole); }
HELPER uint32_t __hsx_f32_convert_i64_s(int64_t whole) { return from_signed(SINGLE, whole); }
HELPER uint64_t __hsx_f64_convert_i64_u(uint64_t whole) { return __hsx_float_pack(DOUBLE, false, 0, whole); }
HELPER uint32_t __hsx_f32_convert_i64_u(uint64_t whole) { return __hsx_float_pack(SINGLE, false, 0, whole); }

/* It saturates at the magnitudes that are given for either sign. */
static uint64_t to_whole(uint64_t bits, uint64_t most, bool is_signed) {
    int exponent = exponent_of(bits);
    if (IS_NAN(bits) || exponent < -52) return 0;
    uint64_t whole = exponent > 11 ? UINT64_MAX : exponent < 0 ? significand_of(bits) >> -exponent : significand_of(bits) << exponent;
    if (bits & SIGN) most = is_signed ? most + 1 : 0;
    if (whole > most) whole = most;
    return bits & SIGN ? -whole : whole;
}

#define TRUNCATIONS(name, type, most, is_signed, sign)                                                  \
    HELPER type __hsx_##name##_trunc_sat_f64_##sign(uint64_t bits) { return to_whole(bits, most, is_signed); } \
    HELPER type __hsx_##name##_trunc_sat_f32_##sign(uint32_t bits) { return to_whole(WIDE(bits), most, is_signed); }

TRUNCATIONS(i32, uint32_t, INT32_MAX, true, s)
TRUNCATIONS(i32, uint32_t, UINT32_MAX, false, u)
TRUNCATIONS(i64, uint64_t, INT64_MAX, true, s)
TRUNCATIONS(i64, uint64_t, UINT64_MAX, false, u)

PUBLIC float hsx_half_to_float(hsx_half half) { return AS(float, uint32_t, NARROW(__hsx_float_widen(HALF, half))); }
PUBLIC hsx_half hsx_half_from_float(float number) { return __hsx_float_narrow(HALF, WIDE(AS(uint32_t, float, number))); }

/* LLVM calls these for _Float16. */
PUBLIC float __extendhfsf2(uint32_t half) { return hsx_half_to_float(half); }
PUBLIC uint32_t __truncsfhf2(float number) { return hsx_half_from_float(number); }
PUBLIC uint32_t __truncdfhf2(double number) { return __hsx_float_narrow(HALF, AS(uint64_t, double, number)); }
