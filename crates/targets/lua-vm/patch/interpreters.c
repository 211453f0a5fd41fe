/* Lua's interpreter, twice. The clock costs a tenth of its speed, so only a recorded run has it. */

#define hsx_interpreter hsx_interpret
#define hsx_clocked(tick)
#include "lvm.c"

#define HSX_ONLY_THE_INTERPRETER
#undef hsx_interpreter
#undef hsx_clocked
#define hsx_interpreter hsx_interpret_with_clock
#define hsx_clocked(tick) tick
#include "lvm.c"
