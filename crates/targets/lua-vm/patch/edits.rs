//! Every change to Lua's own files. `hsx.h` has what they call.
//!
//! Each is a file, how often a text must occur in it, that text, and what takes its place, where `@`
//! stands for the text itself.

#[rustfmt::skip]
pub const EDITS: &[(&str, usize, &str, &str)] = &[
    // What a state and a call have besides. Both leave every other field where it was.
    ("lstate.h", 1, "} global_State;", "  hsx_Extension hsx;\n@"),
    ("lstate.h", 1, "int nextraargs;", "@ int last_trap;"),
    ("lstate.c", 1, "g->seed = luai_makeseed(L);", "@ hsx_init(g);"),
    ("ldo.c", 2, "ci->u.l.savedpc = p->code;", "@ ci->u.l.last_trap = -1;"),

    // Functions and coroutines are on lists of their own, so that finding them takes no walk of the heap.
    ("lstate.h", 1, "volatile l_signalT hookmask;", "@ hsx_Member member;"),
    ("lobject.h", 1, "} Proto;", "  hsx_Member member;\n@"),
    ("lfunc.c", 1, "f->source = NULL;", "@ f->member.place = NULL;"),
    ("lfunc.c", 1, "luaM_free(L, f);", "hsx_leave(&f->member); @"),

    // The trap is an opcode, which stands in for another instruction.
    ("lopcodes.h", 1, "\nOP_EXTRAARG/*", "\nOP_EXTRAARG, OP_TRAP/*"),
    ("lopcodes.h", 1, "((int)(OP_EXTRAARG) + 1)", "((int)(OP_TRAP) + 1)"),
    ("ljumptab.h", 1, "&&L_OP_EXTRAARG", "@, &&L_OP_TRAP"),
    ("lvm.c", 1, "vmdispatch (GET_OPCODE(i)) {", "dispatch: @"),
    ("lvm.c", 1, "vmcase(OP_EXTRAARG) {", "vmcase(OP_TRAP) { hsx_spring(); goto dispatch; }\n@"),

    // Whatever else reads code sees the instruction that is behind a trap.
    ("lvm.c", 3, "*(pc - 2)", "hsx_plain(@)"),
    ("lvm.c", 1, "*(ci->u.l.savedpc - 1)", "hsx_plain(@)"),
    ("lvm.c", 1, "*(ci->u.l.savedpc - 2)", "hsx_plain(@)"),
    ("lvm.c", 2, "/* go to next instruction */", "i = hsx_plain(i);"),
    ("ldebug.c", 2, "p->code[lastpc]", "hsx_plain(@)"),
    ("ldebug.c", 3, "p->code[pc]", "hsx_plain(@)"),
    ("ldebug.c", 1, "*(ci->u.l.savedpc - 1)", "hsx_plain(@)"),
    ("ldump.c", 1, "#include \"lobject.h\"", "@\n#include \"lopcodes.h\""),
    ("ldump.c", 1, "dumpVector(D, f->code, f->sizecode);",
        "for (int pc = 0; pc < f->sizecode; pc++) { Instruction i = hsx_plain(f->code[pc]); dumpVar(D, i); }"),

    // The clock ticks whenever control does anything but go forwards within one call: at a call, a
    // return and a loop, where an error is caught, and when a coroutine hands back.
    ("lvm.c", 1, " startfunc:", "@ hsx_clocked(hsx_tick(L, (void)0, (void)0));"),
    ("lvm.c", 1, " ret:", "@ hsx_clocked(hsx_tick(L, (void)0, trap = 1));"),
    ("lvm.c", 1, "pc += GETARG_sJ(i) + e;", "hsx_clocked(if (GETARG_sJ(i) + e < 0) hsx_loop()); @"),
    ("lvm.c", 3, "pc -= GETARG_Bx(i);", "{ hsx_clocked(hsx_loop()); @ }"),
    ("ldo.c", 2, "L->allowhook = old_allowhooks;", "@ hsx_tick(L, (void)0, (void)0);"),
    ("ldo.c", 1, "L->allowhook = getoah(ci->callstatus);", "@ hsx_tick(L, (void)0, (void)0);"),
    ("ldo.c", 1, "*nresults = (status == LUA_YIELD)", "hsx_tick_by(L, 1, (void)0, (void)0); @"),

    // Events that would otherwise take a hook or a message handler, which a program could feel.
    ("ldebug.c", 1, "l_noret luaG_errormsg (lua_State *L) {", "@ hsx_tell(L, raised);"),
    ("ldo.c", 1, "luaF_initupvals(L, cl);", "@ hsx_enlist(L, cl->p); hsx_tell(L, loaded);"),

    // The debugger's hook must not grow the stack of a recorded run, as replay has other hooks.
    ("ldo.c", 1, "luaD_checkstack(L, LUA_MINSTACK);  /* ensure", "if (hsx_needs_room(L, event)) { @"),
    ("ldo.c", 1, "L->allowhook = 0;  /* cannot", "} @"),

    // A recorded state has an allocator of its own, and the usual warnings.
    ("lauxlib.c", 1, "LUALIB_API lua_State *luaL_newstate (void) {",
        "@ return hsx_newstate(l_alloc, NULL); }\nlua_State *hsx_newstate (lua_Alloc l_alloc, void *data) {"),
    ("lauxlib.c", 1, "lua_newstate(l_alloc, NULL)", "lua_newstate(l_alloc, data)"),

    // A native module's code cannot be replayed.
    ("ldo.c", 1, "n = (*f)(L);", "hsx_native(L, f); @"),
    ("ldo.c", 2, "n = (*ci->u.c.k)(", "hsx_native(L, ci->u.c.k); @"),
    ("ldo.c", 1, "(*hook)(L, &ar);", "hsx_native(L, hook); @"),

    // interpreters.c includes it twice, and hsx.c chooses.
    ("lvm.c", 1, "#define lvm_c", "#if !defined(HSX_ONLY_THE_INTERPRETER)\n@"),
    ("lvm.c", 1, "void luaV_execute (", "#endif\nvoid hsx_interpreter ("),

    // An interpreter can be entered again from an error, once a frame has been edited.
    ("ldo.c", 1, "struct lua_longjmp lj;", "@ struct hsx_Entry *entry = G(L)->hsx.entry;"),
    ("ldo.c", 1, "L->errorJmp = lj.previous;", "@ G(L)->hsx.entry = entry;"),
];
