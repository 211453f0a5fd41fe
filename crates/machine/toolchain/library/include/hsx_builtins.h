/* Each is one instruction. The number of a service and the code of a break have to be constants. */
#pragma once

/* These pass their other arguments from R1 on. The result has R0 in its low word, and R1 in its high one. */
unsigned long long __hsx_builtin_svc_0(int number);
unsigned long long __hsx_builtin_svc_1(int number, unsigned r1);
unsigned long long __hsx_builtin_svc_2(int number, unsigned r1, unsigned r2);
unsigned long long __hsx_builtin_svc_3(int number, unsigned r1, unsigned r2, unsigned r3);
unsigned long long __hsx_builtin_svc_5(int number, unsigned r1, unsigned r2, unsigned r3, unsigned r4, unsigned r5);
void __hsx_builtin_svc_r0(int number, unsigned r0);
void __hsx_builtin_brk(int code);
/* Unlike the operator, the optimiser cannot make it an unsigned one. */
int __hsx_builtin_div(int dividend, int divisor);

unsigned __hsx_builtin_fadd(unsigned a, unsigned b);
unsigned __hsx_builtin_fsub(unsigned a, unsigned b);
unsigned __hsx_builtin_fmul(unsigned a, unsigned b);
unsigned __hsx_builtin_fdiv(unsigned a, unsigned b);
unsigned __hsx_builtin_i2f(int whole);
int __hsx_builtin_f2i(unsigned half);
