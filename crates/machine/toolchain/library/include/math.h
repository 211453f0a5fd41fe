/* Only what is exact. There are no transcendental functions. */
#pragma once

#define INFINITY __builtin_inff()
#define HUGE_VAL __builtin_huge_val()
#define NAN __builtin_nanf("")
#define M_PI 3.14159265358979323846

#define isnan(x) __builtin_isnan(x)
#define isinf(x) __builtin_isinf(x)
#define isfinite(x) __builtin_isfinite(x)
#define signbit(x) __builtin_signbit(x)

double ceil(double x);
double fabs(double x);
double floor(double x);
double round(double x);
double sqrt(double x);
double trunc(double x);
float ceilf(float x);
float fabsf(float x);
float floorf(float x);
float roundf(float x);
float sqrtf(float x);
float truncf(float x);
