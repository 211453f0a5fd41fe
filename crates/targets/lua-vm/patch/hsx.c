/* What has to be C: everything that calls setjmp, and what keeps the new fields. */

#define LUA_CORE

#include "lprefix.h"

#include <setjmp.h>
#include <string.h>

#include "lua.h"

#include "ldo.h"
#include "lstate.h"
#include "lvm.h"

hsx_Process hsx_process;

hsx_Process *hsx_this_process(void) { return &hsx_process; }

hsx_Extension *hsx_extension(lua_State *L) { return &G(L)->hsx; }

static void join(hsx_Member **list, hsx_Member *member, void *object) {
  *member = (hsx_Member){*list, list, object};
  if (member->next) member->next->place = &member->next;
  *list = member;
}

void hsx_leave(hsx_Member *member) {
  if (!member->place) return;
  *member->place = member->next;
  if (member->next) member->next->place = member->place;
}

/* Only once its chunk is whole. */
void hsx_enlist(lua_State *L, Proto *function) {
  join(&G(L)->hsx.functions, &function->member, function);
  for (int i = 0; i < function->sizep; i++) hsx_enlist(L, function->p[i]);
}

/* Its number tells it from an earlier one at the same address. */
void hsx_enlist_thread(lua_State *L) {
  join(&G(L)->hsx.coroutines, &L->member, L);
  if (G(L)->hsx.debugger) *(uint64_t *)lua_getextraspace(L) = ++G(L)->hsx.threads_made;
}

struct hsx_Entry {
  jmp_buf start;
  lua_State *thread;
  struct lua_longjmp *protection;
  l_uint32 c_calls;
};

static __attribute__((noinline)) void execute_debugged(lua_State *L) {
  struct hsx_Entry entry, *outer = G(L)->hsx.entry;
  entry.thread = L;
  entry.protection = L->errorJmp;
  entry.c_calls = L->nCcalls;
  G(L)->hsx.entry = &entry;
  _setjmp(entry.start);
  (hsx_process.recorder ? hsx_interpret_with_clock : hsx_interpret)(L, L->ci);
  G(L)->hsx.entry = outer;
}

void luaV_execute(lua_State *L, CallInfo *ci) {
  if (G(L)->hsx.debugger) execute_debugged(L);
  else hsx_interpret(L, ci);
}

/* 0 if the innermost interpreter is not this thread's, 2 if a protected call has begun since it did, or else 1. */
int hsx_standing(lua_State *L) {
  struct hsx_Entry *entry = G(L)->hsx.entry;
  return !entry || entry->thread != L ? 0 : entry->protection == L->errorJmp ? 1 : 2;
}

/* Abandons the error that is being raised, where the standing is 1. That interpreter goes on with L->ci. */
void hsx_reenter(lua_State *L) {
  L->nCcalls = G(L)->hsx.entry->c_calls;
  luaD_shrinkstack(L); /* after an overflow it is too large to overflow again */
  _longjmp(G(L)->hsx.entry->start, 1);
}

/* A continuation is a copy of the C stack from hsx_run's frame down, with a jmp_buf in it. */

typedef void Keeper(char *low, size_t size, jmp_buf *registers);

static char *stack_base;

void hsx_run(void (*work)(void *), void *argument) {
  stack_base = __builtin_frame_address(0);
  work(argument);
  stack_base = NULL; /* keeps this frame, which a tail call would not */
}

static __attribute__((noinline)) void show_stack(Keeper *keep, jmp_buf *registers) {
  char *low = __builtin_frame_address(0);
  keep(low, stack_base - low, registers);
  __asm__ volatile("" ::: "memory"); /* as above */
}

/* Gives 0, and later 1 each time that the continuation is reinstated. */
int hsx_capture(Keeper *keep) {
  jmp_buf registers;
  if (_setjmp(registers)) return 1;
  show_stack(keep, &registers);
  return 0;
}

static __attribute__((noinline)) void overwrite(char *low, const char *copy, size_t size, jmp_buf *registers) {
  memcpy(low, copy, size);
  _longjmp(*registers, 1);
}

void hsx_reinstate(char *low, const char *copy, size_t size, jmp_buf *registers) {
  char *here = __builtin_frame_address(0);
  /* The frame that copies has to lie below all that it overwrites. */
  void *room = __builtin_alloca((here > low ? here - low : 0) + 1024);
  __asm__ volatile("" : : "r"(room) : "memory");
  overwrite(low, copy, size, registers);
  __asm__ volatile("" : : "r"(room) : "memory");
}
