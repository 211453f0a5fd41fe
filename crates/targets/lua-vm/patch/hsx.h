/* What the changes in edits.rs call. Lua includes this in each of its files, as LUA_USER_H.
   src/patched/bridge.rs has the same structures. */

#ifndef hsx_h
#define hsx_h

#include <stdint.h>

/* Whom a script's Lua calls. */
typedef struct hsx_Debugger {
  void (*trap)(lua_State *L, uint32_t index);
  void (*alarm)(lua_State *L);
  void (*raised)(lua_State *L);
  void (*loaded)(lua_State *L);
  int (*needs_room)(lua_State *L, int event);
} hsx_Debugger;

typedef struct hsx_Member {
  struct hsx_Member *next, **place; /* what points to it, unless it is on no list */
  void *object;
} hsx_Member;

/* A state's clock shows `due - fuel`, so a tick is one decrement. */
typedef struct hsx_Extension {
  int64_t fuel, due;
  uint64_t threads_made;
  const hsx_Debugger *debugger;
  struct hsx_Entry *entry; /* of the innermost interpreter */
  hsx_Member *functions, *coroutines; /* newest first */
} hsx_Extension;

/* Whom the libraries call while a run is recorded. journal.c says what for. */
typedef struct hsx_Recorder {
  int (*admit)(const void *file, int effect);
  void (*note)(const void *data, size_t size);
  void (*recall)(void *data, size_t size);
  void (*opened)(const void *file);
  int (*is_interrupted)(void);
  void (*attend)(void);
  void (*barrier)(const char *what, const char *name);
  void (*native)(lua_State *L, const void *function);
} hsx_Recorder;

typedef struct hsx_Process {
  const uint32_t *originals; /* by the index in a trap */
  const hsx_Recorder *recorder;
  int has_modules;
} hsx_Process;

extern __attribute__((visibility("hidden"))) hsx_Process hsx_process;

struct CallInfo;
struct Proto;
void hsx_enlist(lua_State *L, struct Proto *function);
void hsx_enlist_thread(lua_State *L);
void hsx_leave(hsx_Member *member);
lua_State *hsx_newstate(lua_Alloc allocate, void *data);
void hsx_interpret(lua_State *L, struct CallInfo *ci);
void hsx_interpret_with_clock(lua_State *L, struct CallInfo *ci);

#define hsx_init(g) ((g)->hsx = (hsx_Extension){INT64_MAX, INT64_MAX, 0, NULL, NULL, NULL, NULL})

#define luai_userstatethread(L, made) hsx_enlist_thread(made)
#define luai_userstatefree(L, freed) hsx_leave(&(freed)->member)

#define hsx_plain(i) (l_unlikely(GET_OPCODE(i) == OP_TRAP) ? hsx_process.originals[GETARG_Ax(i)] : (i))

/* The instruction is read again, as the debugger may have put another there. */
#define hsx_spring() \
  { savepc(L); G(L)->hsx.debugger->trap(L, GETARG_Ax(i)); updatetrap(ci); updatebase(ci); i = hsx_plain(pc[-1]); }

#define hsx_tick_by(L, count, before, after) \
  { if (l_unlikely((G(L)->hsx.fuel -= (count)) <= 0)) { before; G(L)->hsx.debugger->alarm(L); after; } }

/* Nothing stops in a hook or a finalizer, so they take no time. A line then has the same, whether it
   is told of before a program's own hook or after. */
#define hsx_tick(L, before, after) hsx_tick_by(L, L->allowhook, before, after)

#define hsx_loop() hsx_tick(L, savepc(L), updatetrap(ci))

#define hsx_tell(L, event) { if (G(L)->hsx.debugger) G(L)->hsx.debugger->event(L); }

#define hsx_needs_room(L, event) (!G(L)->hsx.debugger || G(L)->hsx.debugger->needs_room(L, event))

#define hsx_native(L, function) \
  { if (l_unlikely(hsx_process.has_modules)) hsx_process.recorder->native(L, (const void *)(function)); }

#if defined(LUA_LIB)
#include "journal.h"
#endif

#endif
