//! What the patched Lua adds for a script: traps in place of line hooks, events in place of call hooks
//! and message handlers, and a clock. They lead to the same [`Event`]s as a stock Lua's hook does.
//!
//! Lua's errors and a snapshot's return both leave through these functions, so none holds anything to drop.

pub mod bridge;
mod flow;
pub mod traps;

use std::cell::UnsafeCell;
use std::ffi::c_int;
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

use mlua_sys::{self as ffi, lua_State};

use crate::layout::{self, CALL_IS_PROTECTED, State};
use crate::probe::Probe;
use crate::{Builtin, Event, Thread, handlers, masks, record};
use bridge::{Debugger, hsx_extension, hsx_reenter};

/// For what a process has once, since it has one script.
pub struct OnScriptThread<T>(UnsafeCell<T>);

// SAFETY: `get` is for one thread.
unsafe impl<T> Sync for OnScriptThread<T> {}

impl<T> OnScriptThread<T> {
    pub const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    /// # Safety
    /// It has to be the script's thread, and the reference must not be held while Lua runs.
    #[allow(clippy::mut_from_ref)]
    #[inline(always)]
    pub unsafe fn get(&self) -> &mut T {
        // SAFETY: The caller vouches for it.
        unsafe { &mut *self.0.get() }
    }
}

static DEBUGGER: Debugger = Debugger { trap, alarm, raised, loaded, needs_room };
static PROBE: AtomicPtr<Probe> = AtomicPtr::new(null_mut());

/// A script's process has no other.
///
/// # Safety
/// In such a process it has to be the script's thread.
#[inline(always)]
pub unsafe fn probe<'a>() -> Option<&'a Probe> {
    // SAFETY: It is cleared before the probe goes.
    unsafe { PROBE.load(Ordering::Relaxed).as_ref() }
}

/// # Safety
/// It has to be the script's Lua, before it runs, and this build's Lua the patched one.
pub unsafe fn adopt(lua: *mut lua_State, probe: &Probe) {
    // SAFETY: The caller vouches for it.
    unsafe {
        let extension = hsx_extension(lua);
        (*extension).debugger = Some(&DEBUGGER);
        probe.extension.set(extension);
        (*probe.interest.get()).uses_traps = true;
    }
    PROBE.store(std::ptr::from_ref(probe).cast_mut(), Ordering::SeqCst);
}

/// The traps that are left do nothing.
pub fn release(probe: &Probe) {
    if probe.is_patched() {
        PROBE.store(null_mut(), Ordering::SeqCst);
    }
}

unsafe extern "C-unwind" fn trap(lua: *mut lua_State, index: u32) {
    // SAFETY: Lua calls this from a Lua function. The interest is free unless the probe is busy.
    unsafe {
        let (state, trap) = (lua.cast::<State>(), traps::numbered(index as usize));
        let mark = std::mem::replace(&mut (*(*state).call).kind.lua.last_trap, trap.mark);
        let (Some(line), Some(probe)) = (trap.line_after(mark), probe()) else { return };
        if (*state).allows_hook == 0 || probe.is_busy() || probe.has_told_of_trap.take() {
            return;
        }
        let is_stepping = masks::read(state) & masks::LINES != 0;
        if is_stepping || !(*probe.interest.get()).lets_pass(index as usize, state) {
            report_line(probe, state, line, mark);
        }
    }
}

#[cold]
#[inline(never)]
unsafe fn report_line(probe: &Probe, state: *mut State, line: u32, mark: i32) {
    // SAFETY: As in `trap`. The line hook's own memory is kept true, as a step may start from here.
    unsafe {
        let call = (*state).call;
        let pc = (*call).kind.lua.saved_pc.offset_from((*(*call).proto()).code) as c_int - 1;
        (*state).traced_pc = mark.max(0);
        probe.tell_outside_hook(state, Event::Line { line, may_be_under_way: false });
        (*state).traced_pc = pc;
    }
}

unsafe extern "C-unwind" fn alarm(lua: *mut lua_State) {
    // SAFETY: Lua calls this on the thread that runs.
    unsafe {
        let (state, extension) = (lua.cast::<State>(), &mut *hsx_extension(lua));
        let (call, clock) = ((*state).call, extension.clock());
        match probe() {
            None => extension.set(clock, None),
            // Code that has been bent for an edit must not get into a snapshot.
            Some(probe) if probe.edit.get().is_some() => extension.set(clock, Some(clock)),
            Some(probe) => {
                // The line hook may be switched on here.
                if (*call).is_lua() {
                    let next = (*call).kind.lua.saved_pc.offset_from((*(*call).proto()).code);
                    (*state).traced_pc = (next as c_int - 1).max(0);
                }
                probe.tell(state, Event::Alarm);
            }
        }
    }
}

unsafe extern "C-unwind" fn raised(lua: *mut lua_State) {
    // SAFETY: Lua calls this with the error on top. The interest is free unless the probe is busy.
    unsafe {
        let state = lua.cast::<State>();
        let Some(probe) = probe().filter(|probe| !probe.is_busy()) else { return };
        let interest = &*probe.interest.get();
        let is_in_bare_coroutine = || {
            state != (*(*state).global).main
                && layout::calls(state).all(|call| (*call).status & CALL_IS_PROTECTED == 0)
        };
        // No tick follows one that is caught within a hook or a finalizer.
        let has_moment = (*state).allows_hook != 0 || !record::is_on();
        if interest.errors && handlers::is_scripts_own(state)
            || has_moment && (interest.every_error || interest.errors && is_in_bare_coroutine())
        {
            probe.tell_outside_hook(state, Event::Error);
            if probe.edit.get().is_some() {
                hsx_reenter(lua);
            }
        }
    }
}

unsafe extern "C-unwind" fn loaded(lua: *mut lua_State) {
    // SAFETY: Lua calls this with the chunk on top.
    unsafe {
        // `load` tells by itself, once it has handed over the chunk's text.
        let caller = Thread(lua.cast(), PhantomData).top_frame();
        if caller.is_none_or(|frame| frame.function.builtin() != Some(Builtin::Load)) {
            report_chunk(lua);
        }
    }
}

/// # Safety
/// The thread has to be the one that runs, with a function on top that has just been loaded.
pub unsafe fn report_chunk(lua: *mut lua_State) {
    // SAFETY: The caller vouches for it.
    unsafe {
        if let Some(probe) =
            Probe::of(lua.cast()).filter(|probe| probe.is_patched() && !probe.is_busy())
        {
            probe.tell(lua.cast(), Event::Loaded);
        }
    }
}

unsafe extern "C" fn needs_room(lua: *mut lua_State, event: c_int) -> c_int {
    // SAFETY: Lua calls this before a hook.
    unsafe {
        let (state, mask) = (lua.cast::<State>(), masks::read(lua.cast()));
        let wanted = 1 << if event == ffi::LUA_HOOKTAILCALL { ffi::LUA_HOOKCALL } else { event };
        let is_debuggers_alone = (*state).hook.is_some_and(masks::is_ours)
            && masks::foreign_hook(mask).is_none_or(|(_, events)| events & wanted == 0);
        let is_program = probe().is_some_and(|probe| !probe.is_busy());
        (!(record::is_on() && is_debuggers_alone && is_program)).into()
    }
}
