//! Putting the hook on a thread, beside any that it has, and taking it off.
//!
//! Lua uses only the low byte of a thread's hook mask, and copies the whole of it to each coroutine
//! that the thread makes. The rest therefore holds what the hook needs to know of its thread, with
//! no table to keep in step. The count is left alone, so a host's instruction limit runs on.

use std::ffi::c_int;
use std::sync::OnceLock;

use mlua_sys::{LUA_MASKCALL, LUA_MASKLINE, LUA_MASKRET, lua_Hook};

use crate::layout::{self, CallInfo, State};
use crate::probe::Probe;
use crate::{Interest, ThreadId, calling, handlers, hook};

pub const CALLS: c_int = LUA_MASKCALL;
pub const RETURNS: c_int = LUA_MASKRET;
pub const LINES: c_int = LUA_MASKLINE;
const EVENTS: c_int = 0xF;
/// The thread had a hook of its own: its mask, and then its place in [`FOREIGN_HOOKS`].
pub const FOREIGN: c_int = 0x7F << FOREIGN_SHIFT;
const FOREIGN_SHIFT: c_int = 8;
/// Lines were switched on in mid-flight, so the first that is reported may be half done.
pub const POKED: c_int = 1 << 15;
/// From here on: the probe's slot.
pub const SLOT_SHIFT: c_int = 16;

/// Lua's debug library has one, and mlua two.
static FOREIGN_HOOKS: [OnceLock<lua_Hook>; 8] = [const { OnceLock::new() }; 8];

/// The hook that a thread had, with its mask.
pub fn foreign_hook(mask: c_int) -> Option<(lua_Hook, c_int)> {
    let bits = (mask & FOREIGN) >> FOREIGN_SHIFT;
    Some((*FOREIGN_HOOKS[(bits >> 4) as usize].get()?, bits & EVENTS)).filter(|_| bits != 0)
}

pub fn is_ours(function: lua_Hook) -> bool {
    std::ptr::fn_addr_eq(function, hook::hook as lua_Hook)
}

/// # Safety
/// The thread has to be alive. An interrupter may write the mask at the same time.
pub unsafe fn read(state: *mut State) -> c_int {
    // SAFETY: The caller vouches for it.
    unsafe { (&raw const (*state).hook_mask).read_volatile() }
}

/// # Safety
/// As for [`read`].
pub unsafe fn write(state: *mut State, mask: c_int) {
    // SAFETY: The caller vouches for it.
    unsafe { (&raw mut (*state).hook_mask).write_volatile(mask) };
}

/// Makes the interpreter look at the mask again in this call.
///
/// # Safety
/// The call has to be alive.
pub unsafe fn set_trap(call: *mut CallInfo) {
    // SAFETY: The caller vouches for it.
    unsafe {
        if (*call).is_lua() {
            (&raw mut (*call).kind.lua.trap).write_volatile(1);
        }
    }
}

/// Asks for these events and the thread's own, or with none gives the thread its own hook back.
///
/// # Safety
/// The thread has to be alive, and the probe's door locked.
pub unsafe fn want(probe: &Probe, state: *mut State, events: c_int) {
    // SAFETY: The caller vouches for it. Lua expects both fields to change under it, in this order.
    unsafe {
        let (mask, field) = (read(state), &raw mut (*state).hook);
        let foreign = match field.read_volatile() {
            Some(function) if is_ours(function) => mask & FOREIGN,
            Some(function) if calling::is_budget_hook(function) => 0,
            _ if events == 0 => return,
            None => 0,
            Some(function) => {
                let is_place = |known: &OnceLock<lua_Hook>| {
                    std::ptr::fn_addr_eq(*known.get_or_init(|| function), function)
                };
                // A ninth kind of hook keeps its thread to itself.
                let Some(place) = FOREIGN_HOOKS.iter().position(is_place) else { return };
                (mask & EVENTS | (place as c_int) << 4) << FOREIGN_SHIFT
            }
        };
        let (own_hook, own_events) = foreign_hook(foreign).unzip();
        if events == 0 {
            write(state, own_events.unwrap_or(0));
            field.write_volatile(own_hook);
        } else {
            field.write_volatile(Some(hook::hook));
            write(state, events | own_events.unwrap_or(0) | foreign | probe.slot << SLOT_SHIFT);
        }
    }
}

/// Makes a thread call the hook at its next call or return, and with [`set_trap`] at its next line.
///
/// # Safety
/// As for [`want`]. The thread may be running.
pub unsafe fn poke(probe: &Probe, state: *mut State) {
    // SAFETY: The caller vouches for it.
    unsafe {
        let mask = read(state);
        want(
            probe,
            state,
            CALLS | RETURNS | LINES | if mask & LINES == 0 { POKED } else { mask & POKED },
        );
    }
}

/// Whether the lines of a call are of interest.
///
/// # Safety
/// It has to be a live call of the thread, which does not run.
pub unsafe fn wants_lines(interest: &Interest, state: *mut State, call: *mut CallInfo) -> bool {
    // SAFETY: The caller vouches for it.
    unsafe {
        interest.every_line
            || interest.is_fatal
            || is_within_depth(interest, state, call)
            || (*call).is_lua() && interest.hooks_function(&*(*call).proto())
    }
}

/// # Safety
/// As for [`wants_lines`].
pub unsafe fn is_within_depth(interest: &Interest, state: *mut State, call: *mut CallInfo) -> bool {
    // SAFETY: A call's function lies on its thread's stack.
    let position = || unsafe { (*call).function.offset_from_unsigned((*state).stack) };
    interest.depth.is_some_and(|depth| {
        depth.thread == ThreadId(state as usize) && position() <= depth.position
    })
}

/// Brings a thread in line with the interest, wherever it stands.
///
/// # Safety
/// As for [`want`]. The thread must not be running, unless it has called this.
pub unsafe fn arm(probe: &Probe, interest: &Interest, state: *mut State) {
    // SAFETY: The caller vouches for it.
    unsafe {
        if !interest.needs_hook() {
            return want(probe, state, 0);
        }
        let lines = if wants_lines(interest, state, (*state).call) { LINES } else { 0 };
        want(probe, state, CALLS | RETURNS | lines);
        layout::calls(state).for_each(|call| set_trap(call));
        if interest.plants_handlers() {
            handlers::plant(state);
        }
    }
}
