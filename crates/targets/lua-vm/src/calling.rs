//! Running code during a halt, on a thread of the debugger's own and within a budget.

use std::cell::Cell;
use std::ffi::{CStr, c_int};

use mlua_sys::{self as ffi, lua_Debug, lua_Hook, lua_State};

use crate::halt::bytes_in_use;
use crate::layout::{LuaClosure, Object, State, Upvalue, WHITES};
use crate::probe::Probe;
use crate::{Frame, Function, Halt, Value, masks};

/// The name of the chunks that [`Halt::compile`] makes.
pub const EVALUATION: &CStr = c"=(debugger)";
pub const INSTRUCTION_BUDGET: u64 = 10_000_000;
/// Nothing is collected during a halt, so garbage counts too.
pub const MEMORY_BUDGET: usize = 256 << 20;
/// Few enough that a string which doubles cannot get far past the budget.
const INSTRUCTIONS_BETWEEN_CHECKS: c_int = 4;

#[derive(Clone, Copy)]
pub enum Failure<'h> {
    Raised(Value<'h>),
    OutOfInstructions,
    OutOfMemory,
    /// It was to call nothing, and has tried to.
    WouldCall,
}

#[derive(Default)]
pub(crate) struct Budget {
    instructions: Cell<u64>,
    most_bytes: Cell<isize>,
    is_running: Cell<bool>,
    /// How many calls have begun, where they are counted.
    calls: Cell<u32>,
}

impl Budget {
    /// # Safety
    /// The thread has to be the one that runs.
    pub unsafe fn is_spent_after(&self, instructions: u64, state: *mut State) -> bool {
        self.instructions.set(self.instructions.get().saturating_sub(instructions));
        // SAFETY: The caller vouches for it.
        self.is_running.get()
            && (self.instructions.get() == 0
                || unsafe { bytes_in_use((*state).global) } > self.most_bytes.get())
    }
}

/// Lua takes this message for a memory error, and so calls no message handler, which would run
/// with hooks off.
///
/// # Safety
/// The thread has to be in its hook, and no Rust frame above Lua may hold anything to drop.
pub(crate) unsafe fn raise_past_handlers(state: *mut State) -> ! {
    // SAFETY: The caller vouches for it. The string is always there, so nothing is allocated.
    unsafe {
        // A coroutine that dies of this would run its `__close` handlers without hooks.
        (*state).allows_hook = 1;
        ffi::lua_pushstring(state.cast(), c"not enough memory".as_ptr());
        ffi::lua_error(state.cast())
    }
}

unsafe extern "C-unwind" fn budget_hook(lua: *mut lua_State, event: *mut lua_Debug) {
    // SAFETY: Lua calls this on a running thread.
    unsafe {
        let state = lua.cast::<State>();
        match Probe::of(state) {
            Some(probe) if !probe.is_busy() => probe.arm(state),
            Some(probe) if matches!((*event).event, ffi::LUA_HOOKCALL | ffi::LUA_HOOKTAILCALL) => {
                // The first is the evaluation itself.
                let earlier = probe.budget.calls.replace(probe.budget.calls.get() + 1);
                if earlier > 0 {
                    raise_past_handlers(state)
                }
            }
            Some(probe)
                if probe.budget.is_spent_after(INSTRUCTIONS_BETWEEN_CHECKS as u64, state) =>
            {
                // Whatever catches this gets no further.
                ((*state).hook_period, (*state).hook_countdown) = (1, 1);
                raise_past_handlers(state)
            }
            _ => {}
        }
    }
}

/// A coroutine that an evaluation has made keeps it until it next runs.
pub(crate) fn is_budget_hook(function: lua_Hook) -> bool {
    std::ptr::fn_addr_eq(function, budget_hook as lua_Hook)
}

/// Calls `work` as a native function, so that it may allocate. An error is dropped.
///
/// # Safety
/// The thread needs two spare slots, and `work` must hold nothing to drop.
pub(crate) unsafe fn protect<F: FnMut(*mut lua_State)>(
    lua: *mut lua_State,
    mut work: F,
) -> Result<(), ()> {
    unsafe extern "C-unwind" fn call<F: FnMut(*mut lua_State)>(lua: *mut lua_State) -> c_int {
        // SAFETY: The argument is the closure below.
        unsafe { (*ffi::lua_touserdata(lua, 1).cast::<F>())(lua) };
        0
    }
    // SAFETY: The caller vouches for it.
    unsafe {
        ffi::lua_pushcfunction(lua, call::<F>);
        ffi::lua_pushlightuserdata(lua, (&raw mut work).cast());
        if ffi::lua_pcall(lua, 1, 0, 0) == ffi::LUA_OK {
            return Ok(());
        }
        ffi::lua_pop(lua, 1);
        Err(())
    }
}

/// # Safety
/// The thread needs a spare slot.
pub(crate) unsafe fn push(lua: *mut lua_State, value: Value) {
    // SAFETY: The caller vouches for it.
    unsafe {
        ffi::lua_pushnil(lua);
        value.store((*lua.cast::<State>()).top.sub(1));
    }
}

impl Halt<'_> {
    /// The program can get hold of it, through `coroutine.running`. Its stack is empty between calls,
    /// so that it is then just a dead coroutine.
    pub(crate) fn helper(&self) -> *mut lua_State {
        self.prepare_for_changes();
        self.probe.helper().cast()
    }

    /// Takes what lies on the helper's stack. It needs no anchor, as nothing is collected.
    fn take_results(&self) -> Vec<Value<'_>> {
        // SAFETY: The helper is idle.
        unsafe {
            let (count, top) =
                (ffi::lua_gettop(self.helper()) as usize, (*self.probe.helper()).top);
            let results = (1..=count).rev().map(|back| Value::from_raw(*top.sub(back))).collect();
            ffi::lua_settop(self.helper(), 0);
            results
        }
    }

    fn conclude(&self, status: c_int) -> Result<Vec<Value<'_>>, Failure<'_>> {
        let results = self.take_results();
        match status {
            ffi::LUA_OK => Ok(results),
            ffi::LUA_ERRMEM => Err(Failure::OutOfMemory),
            _ => Err(Failure::Raised(results.last().copied().unwrap_or(Value::Nil))),
        }
    }

    /// Gives a chunk's main function.
    pub fn compile(&self, text: &str) -> Result<Function<'_>, Failure<'_>> {
        self.compile_as(text.as_bytes(), EVALUATION)
    }

    pub(crate) fn compile_as(&self, text: &[u8], name: &CStr) -> Result<Function<'_>, Failure<'_>> {
        // SAFETY: The helper is idle, and loading is protected.
        let status = unsafe {
            ffi::luaL_loadbufferx(
                self.helper(),
                text.as_ptr().cast(),
                text.len(),
                name.as_ptr(),
                c"t".as_ptr(),
            )
        };
        self.conclude(status)
            .map(|results| results[0].as_function().expect("a chunk is a function"))
    }

    /// A coroutine of the program's that this resumes is held to the budget once an interrupter rings.
    pub fn call<'h>(
        &'h self,
        function: Function<'h>,
        arguments: &[Value<'h>],
    ) -> Result<Vec<Value<'h>>, Failure<'h>> {
        self.call_hooked(function, arguments, ffi::LUA_MASKCOUNT)
    }

    /// Like [`Halt::call`], but it fails before any further function begins, a metamethod included.
    pub fn call_alone<'h>(
        &'h self,
        function: Function<'h>,
        arguments: &[Value<'h>],
    ) -> Result<Vec<Value<'h>>, Failure<'h>> {
        self.probe.budget.calls.set(0);
        let outcome = self.call_hooked(function, arguments, ffi::LUA_MASKCOUNT | ffi::LUA_MASKCALL);
        if self.probe.budget.calls.get() > 1 { Err(Failure::WouldCall) } else { outcome }
    }

    fn call_hooked<'h>(
        &'h self,
        function: Function<'h>,
        arguments: &[Value<'h>],
        mask: c_int,
    ) -> Result<Vec<Value<'h>>, Failure<'h>> {
        let (lua, budget) = (self.helper(), &self.probe.budget);
        let most_bytes = (self.bytes_in_use() + MEMORY_BUDGET) as isize;
        budget.instructions.set(INSTRUCTION_BUDGET);
        budget.most_bytes.set(most_bytes);
        // SAFETY: The helper is idle, the call is protected, and the room is checked.
        let status = unsafe {
            if ffi::lua_checkstack(lua, arguments.len() as c_int + 1) == 0 {
                return Err(Failure::OutOfMemory);
            }
            [Value::Function(function)].iter().chain(arguments).for_each(|&value| push(lua, value));
            ffi::lua_sethook(lua, Some(budget_hook), mask, INSTRUCTIONS_BETWEEN_CHECKS);
            masks::write(lua.cast(), mask | self.probe.slot << masks::SLOT_SHIFT);
            budget.is_running.set(true);
            let status = ffi::lua_pcall(lua, arguments.len() as c_int, ffi::LUA_MULTRET, 0);
            budget.is_running.set(false);
            ffi::lua_sethook(lua, None, 0, 0);
            status
        };
        match self.conclude(status) {
            _ if budget.instructions.get() == 0 => Err(Failure::OutOfInstructions),
            outcome => outcome,
        }
    }

    /// Upvalues count from 0. One that the function lacks is ignored, as are those of a native function.
    pub fn set_upvalue<'h>(&'h self, function: Function<'h>, index: usize, value: Value<'h>) {
        if function.proto().is_some() && function.upvalue(index).is_some() {
            // SAFETY: The helper is idle, and this allocates nothing.
            unsafe {
                push(self.helper(), Value::Function(function));
                push(self.helper(), value);
                ffi::lua_setupvalue(self.helper(), -2, index as c_int + 1);
                ffi::lua_settop(self.helper(), 0);
            }
        }
    }

    /// Makes a function that was made during this halt share a local with the program's closures, if
    /// any of those has it. Tells whether one has.
    pub fn join_local<'h>(
        &'h self,
        (function, index): (Function<'h>, usize),
        frame: &Frame<'h>,
        register: usize,
    ) -> bool {
        // SAFETY: The closure has that upvalue, and the list holds the thread's open ones. A white object needs no barrier.
        unsafe {
            let (closure, thread) = (function.address() as *mut LuaClosure, frame.thread.0);
            if function.proto().is_none()
                || function.upvalue(index).is_none()
                || (*closure.cast::<Object>()).marks & WHITES == 0
            {
                return false;
            }
            let slot = (*thread).stack.wrapping_add(frame.position + 1 + register);
            let mut open = (*thread).open_upvalues;
            while !open.is_null() && (*open).value != slot {
                open = (*open).next_open;
            }
            if !open.is_null() {
                (&raw mut (*closure).upvalues).cast::<*mut Upvalue>().add(index).write(open);
            }
            !open.is_null()
        }
    }

    /// Makes the first function share an upvalue of the second.
    pub fn join_upvalue<'h>(&'h self, ours: (Function<'h>, usize), theirs: (Function<'h>, usize)) {
        if [ours, theirs].iter().all(|(function, index)| {
            function.proto().is_some() && function.upvalue(*index).is_some()
        }) {
            // SAFETY: The helper is idle, and both upvalues exist.
            unsafe {
                push(self.helper(), Value::Function(ours.0));
                push(self.helper(), Value::Function(theirs.0));
                ffi::lua_upvaluejoin(
                    self.helper(),
                    -2,
                    ours.1 as c_int + 1,
                    -1,
                    theirs.1 as c_int + 1,
                );
                ffi::lua_settop(self.helper(), 0);
            }
        }
    }
}
