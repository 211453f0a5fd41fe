//! Seeing an error in a stock Lua before its frames are unwound.
//!
//! Lua calls a message handler there, if the protected call has one. The call hook sees that call.
//! `pcall` and coroutines have none, so they are given one that changes nothing.

use std::ffi::c_int;

use mlua_sys::{lua_CFunction, lua_State};

use crate::bytecode::op;
use crate::layout::{CallInfo, State, TValue, tag};
use crate::probe::Probe;
use crate::{Event, Value, script};

/// A handler has to lie on the stack, whose only spare slot is the first, and offset 0 means "none".
/// One byte further on there is room: the address fills the slot's payload and ends with a zero in
/// its tag, which so stays nil, and the handler's own tag lands in the slot's padding.
const PLANTED_AT: isize = 1;

/// Gives the thread's innermost protected call a handler, unless it has one.
///
/// # Safety
/// The thread must not be running, unless it has called this.
pub unsafe fn plant(state: *mut State) {
    let address = pass_on as lua_CFunction as usize as u64;
    // SAFETY: Lua never reads the first slot but for its tag, and moves it with the stack. It puts
    // the offset back when the protected call ends.
    unsafe {
        if (*state).error_handler == 0 && address >> 56 == 0 {
            let slot = (*state).stack.byte_offset(PLANTED_AT);
            slot.cast::<u64>().write_unaligned(address);
            slot.cast::<u8>().add(std::mem::offset_of!(TValue, tag)).write(tag::C_FUNCTION);
            (*state).error_handler = PLANTED_AT;
        }
    }
}

unsafe extern "C-unwind" fn pass_on(lua: *mut lua_State) -> c_int {
    // SAFETY: Lua calls it as a handler.
    unsafe { report(lua.cast()) };
    1
}

unsafe fn holds(slot: *mut TValue, function: lua_CFunction) -> bool {
    // SAFETY: The slot is live, and the tag says what it holds.
    unsafe {
        (*slot).tag == tag::C_FUNCTION && std::ptr::fn_addr_eq((*slot).payload.function, function)
    }
}

/// Whether an error would end the script.
///
/// # Safety
/// The thread has to be alive, and none planted in it.
pub unsafe fn is_scripts_own(state: *mut State) -> bool {
    // SAFETY: The offset is that of a slot.
    unsafe { holds((*state).stack.byte_offset((*state).error_handler), script::add_traceback) }
}

/// A program's own hook is not told of such a call.
///
/// # Safety
/// The call has to be live.
pub unsafe fn is_planted(call: *mut CallInfo) -> bool {
    // SAFETY: The caller vouches for it.
    unsafe { holds((*call).function, pass_on) }
}

/// # Safety
/// The thread's innermost call has to be that of a message handler.
pub unsafe fn report(state: *mut State) {
    // SAFETY: The caller vouches for it. The interest is free unless the probe is busy.
    unsafe {
        if let Some(probe) = Probe::of(state).filter(|probe| {
            !probe.is_patched() && !probe.is_busy() && (*probe.interest.get()).errors
        }) {
            probe.tell_outside_hook(state, Event::Error);
        }
    }
}

/// # Safety
/// The thread has to be in its hook, for a call.
pub unsafe fn is_call_of_foreign_handler(state: *mut State) -> bool {
    // SAFETY: The thread is in its hook, and any other offset is that of a function on its stack.
    unsafe {
        let (call, offset) = ((*state).call, (*state).error_handler);
        if offset <= PLANTED_AT || holds((*call).function, script::add_traceback) {
            return false;
        }
        let (handler, callee) = (*(*state).stack.byte_offset(offset), *(*call).function);
        if Value::from_raw(handler).identity() != Value::from_raw(callee).identity() {
            return false;
        }
        // The program may call the same function by itself, as in `xpcall(f, print)`.
        let caller = &*(*call).previous;
        let moved_by = match (*call).is_lua().then(|| &*(*call).proto()) {
            Some(proto) if proto.is_vararg != 0 => {
                (*call).kind.lua.extra_arguments as usize + usize::from(proto.parameters) + 1
            }
            _ => 0,
        };
        let called_at = (*call).function.sub(moved_by);
        if !caller.is_lua() {
            // That is where `xpcall` puts the function that it protects.
            return called_at != caller.function.add(4)
                || offset != caller.function.add(2).byte_offset_from((*state).stack);
        }
        let instruction = *caller.kind.lua.saved_pc.sub(1);
        !(matches!(instruction.opcode(), op::CALL | op::TAILCALL)
            && called_at == caller.function.add(1 + instruction.a()))
    }
}
