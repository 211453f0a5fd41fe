/* IEEE floats as their bits. Every result is rounded to nearest even. */
#pragma once
#include "internal.h"

#define SIGN (1ull << 63)
#define INFINITE 0x7FF0000000000000ull
#define NOT_A_NUMBER 0x7FF8000000000000ull
#define ONE 0x3FF0000000000000ull

#define MAGNITUDE(bits) ((bits) & ~SIGN)
#define IS_NAN(bits) (MAGNITUDE(bits) > INFINITE)
#define RAW_EXPONENT(bits) ((int)((bits) >> 52) & 0x7FF)

/* The widths of a format's fraction and exponent. */
#define DOUBLE (52 << 8 | 11)
#define SINGLE (23 << 8 | 8)
#define HALF (10 << 8 | 5)

/* A finite double's magnitude is its significand times two to its exponent. */
static inline uint64_t significand_of(uint64_t bits) { return (bits & ((1ull << 52) - 1)) | (uint64_t)(RAW_EXPONENT(bits) != 0) << 52; }
static inline int exponent_of(uint64_t bits) { return (RAW_EXPONENT(bits) ? RAW_EXPONENT(bits) : 1) - 1075; }

/* What falls out is kept as the lowest bit, which is all that rounding needs of it. */
uint64_t __hsx_shift_sticky(uint64_t significand, int count);
uint64_t __hsx_float_pack(int format, bool is_negative, int exponent, uint64_t significand);
uint64_t __hsx_float_widen(int format, uint32_t bits);
uint32_t __hsx_float_narrow(int format, uint64_t bits);

#define WIDE(single) __hsx_float_widen(SINGLE, single)
#define NARROW(wide) __hsx_float_narrow(SINGLE, wide)
