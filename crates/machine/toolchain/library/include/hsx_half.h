/* Half precision, by the machine's own instructions. Arithmetic on _Float16 goes through float, in software. */
#pragma once
#include <hsx_builtins.h>

/* The bits of an IEEE binary16. */
typedef unsigned short hsx_half;

#define hsx_half_add(a, b) ((hsx_half)__hsx_builtin_fadd(a, b))
#define hsx_half_sub(a, b) ((hsx_half)__hsx_builtin_fsub(a, b))
#define hsx_half_mul(a, b) ((hsx_half)__hsx_builtin_fmul(a, b))
#define hsx_half_div(a, b) ((hsx_half)__hsx_builtin_fdiv(a, b))
#define hsx_half_from_int(whole) ((hsx_half)__hsx_builtin_i2f(whole))
#define hsx_half_to_int(half) __hsx_builtin_f2i(half)

hsx_half hsx_half_from_float(float number);
float hsx_half_to_float(hsx_half half);
