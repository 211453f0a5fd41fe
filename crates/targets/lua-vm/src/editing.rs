//! Restarting a frame, or making it return.
//!
//! The interpreter keeps the innermost call in registers of its own, and will run that call's next
//! instruction whatever a hook does. So that call takes the edited one's place on the stack, and its
//! instruction is bent into a tail call or a return. The hook that follows puts it straight.

use std::ffi::c_int;

use mlua_sys as ffi;

use crate::bytecode::{Instruction, op};
use crate::internals::luaF_closeupval;
use crate::layout::{self, CALL_IS_FRESH, CALL_IS_HOOKED, CALL_IS_TAIL, CallInfo, State, TValue};
use crate::patched::bridge::{IN_ITS_INTERPRETER, hsx_standing};
use crate::probe::Probe;
use crate::{Event, Failure, Frame, Function, Halt, Value};

/// An instruction counts its values in a byte.
pub const MAX_EDIT_VALUES: usize = 250;
/// What the largest frame takes, so that the tail call need not grow the stack, and collect.
const ROOM_FOR_A_CALL: usize = 300;
/// Between two variables that are to be closed, and further apart than their link can tell.
const LONGEST_LINK: usize = u16::MAX as usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// The program stands in a native function, or in a host's Lua at an error.
    NotAtALine,
    OtherCoroutine,
    NativeFrame,
    /// Native code has called a frame above it, as `pcall` does, or Lua for a metamethod or an iterator.
    NativeCaller,
    TooManyValues,
    OutOfMemory,
}

#[derive(Clone, Copy)]
pub(crate) struct Bend {
    slot: *mut Instruction,
    /// The one that is not in the slot.
    other: Instruction,
    is_made: bool,
    was_tail_call: bool,
}

/// Last of all in a halt, so that nothing else sees the code so.
///
/// # Safety
/// The Lua has to stand still.
pub(crate) unsafe fn bend(probe: &Probe) {
    if let Some(bend) = probe.edit.get().filter(|bend| !bend.is_made) {
        // SAFETY: The innermost call keeps that code alive.
        let other = unsafe { bend.slot.replace(bend.other) };
        probe.edit.set(Some(Bend { other, is_made: true, ..bend }));
    }
}

/// Tells whether an event is to be heeded: those before the bent instruction has run are not.
///
/// # Safety
/// The thread has to be in its hook.
pub(crate) unsafe fn straighten(probe: &Probe, state: *mut State, event: c_int) -> bool {
    let Some(bend) = probe.edit.get().filter(|bend| bend.is_made) else { return true };
    if matches!(event, ffi::LUA_HOOKLINE | ffi::LUA_HOOKCOUNT) {
        return false;
    }
    probe.edit.set(None);
    // SAFETY: Nothing has been collected since, and no observer runs.
    unsafe {
        bend.slot.write(bend.other);
        (*probe.interest.get()).is_editing = false;
        if !bend.was_tail_call {
            (*(*state).call).status &= !CALL_IS_TAIL;
        }
    }
    true
}

impl Halt<'_> {
    /// The innermost call of a Lua function, and the frame's own.
    fn calls_to_edit(&self, frame: &Frame) -> Result<(*mut CallInfo, *mut CallInfo), Obstacle> {
        let state = self.current().0;
        // SAFETY: The thread is alive, and stands still.
        unsafe {
            let is_at_error = matches!(self.cause, Event::Error)
                && self.probe.is_patched()
                && (*state).allows_hook != 0
                && hsx_standing(state.cast()) == IN_ITS_INTERPRETER
                && !self.is_caught_by_raiser();
            if frame.thread != self.current() {
                return Err(Obstacle::OtherCoroutine);
            } else if frame.proto().is_none() {
                return Err(Obstacle::NativeFrame);
            } else if !matches!(self.cause, Event::Line { .. }) && !is_at_error
                || self.probe.edit.get().is_some()
            {
                return Err(Obstacle::NotAtALine);
            }
            // A native function that raises an error expects to be left.
            let mut calls =
                layout::calls(state).skip(usize::from(!(*(*state).call).is_lua())).peekable();
            let innermost = *calls.peek().ok_or(Obstacle::NotAtALine)?;
            for call in calls {
                if (*call).function == (*state).stack.add(frame.position) {
                    return Ok((innermost, call));
                } else if !(*call).is_lua() || (*call).status & CALL_IS_FRESH != 0 {
                    break;
                }
            }
            Err(Obstacle::NativeCaller)
        }
    }

    pub fn can_edit(&self, frame: &Frame) -> Result<(), Obstacle> {
        self.calls_to_edit(frame).map(drop)
    }

    /// When this halt ends, the frame and those above it are left. Its caller gets the `values`, or with
    /// a `function` what that returns when it is called with them. It needs the hook, for calls and returns.
    ///
    /// Gives the errors of the `__close` metamethods, which have all run. Every frame is void afterwards.
    pub fn leave<'h>(
        &'h self,
        frame: &Frame<'h>,
        function: Option<Function<'h>>,
        values: &[Value<'h>],
    ) -> Result<Vec<Failure<'h>>, Obstacle> {
        let ((innermost, edited), state) = (self.calls_to_edit(frame)?, self.current().0);
        self.prepare_for_changes();
        if values.len() > MAX_EDIT_VALUES {
            return Err(Obstacle::TooManyValues);
        }
        // SAFETY: The thread stands still, and is left with a stack and calls that are true to each other.
        unsafe {
            // After an overflow the stack cannot grow, but has room above any outer frame.
            let (needed, room) = (
                values.len() + ROOM_FOR_A_CALL,
                (*state).stack_end.offset_from_unsigned((*edited).function),
            );
            if room < needed && ffi::lua_checkstack(state.cast(), needed as c_int) == 0 {
                return Err(Obstacle::OutOfMemory);
            }
            let failures = self.close_variables(state, frame.position);

            let proto = &*(*edited).proto();
            let moved_by = if proto.is_vararg != 0 && frame.pc > 0 {
                frame.varargs().len() + usize::from(proto.parameters) + 1
            } else {
                0
            };
            let (home, own) = ((*edited).function.sub(moved_by), &*(*innermost).proto());
            Value::from_raw(*(*innermost).function).store(home);
            let all = function.map(Value::Function).into_iter().chain(values.iter().copied());
            let count =
                all.enumerate().map(|(index, value)| value.store(home.add(1 + index))).count();
            (*state).top = home.add(1 + count.max(own.register_count.into()));

            let (status, was_tail_call) = (
                (*edited).status & (CALL_IS_FRESH | CALL_IS_TAIL),
                (*edited).status & CALL_IS_TAIL != 0,
            );
            take_the_place(innermost, edited);
            (*state).call = innermost;
            let call = &mut *innermost;
            (call.function, call.top, call.status) =
                (home, (*state).top, call.status & CALL_IS_HOOKED | status);
            // The return hook then finds its function where it is.
            call.kind.lua.extra_arguments = -c_int::from(own.parameters) - 1;
            let slot = if matches!(self.cause, Event::Error) {
                call.kind.lua.saved_pc = own.code.add(own.code_count as usize - 1);
                call.kind.lua.saved_pc
            } else {
                call.kind.lua.saved_pc.sub(1)
            };
            let other = Instruction::leaving(
                if function.is_some() { op::TAILCALL } else { op::RETURN },
                count as u8,
            );
            self.probe.edit.set(Some(Bend {
                slot: slot.cast_mut(),
                other,
                is_made: false,
                was_tail_call,
            }));
            Ok(failures)
        }
    }

    /// As a return does, but with an evaluation's budget for each metamethod.
    unsafe fn close_variables(&self, state: *mut State, position: usize) -> Vec<Failure<'_>> {
        let mut failures = Vec::new();
        // SAFETY: The list runs through the padding of the stack's slots. A metamethod may move the stack.
        unsafe {
            let link = |slot: *mut TValue| usize::from(slot.byte_add(10).cast::<u16>().read());
            luaF_closeupval(state, (*state).stack.add(position + 1));
            while (*state).to_be_closed > (*state).stack.add(position) {
                let value = Value::from_raw(*(*state).to_be_closed);
                let mut next = (*state).to_be_closed.sub(link((*state).to_be_closed));
                while next > (*state).stack && link(next) == 0 {
                    next = next.sub(LONGEST_LINK);
                }
                (*state).to_be_closed = next;
                let metamethod = value.metatable().and_then(|it| it.field("__close").as_function());
                failures.extend(
                    metamethod.and_then(|close| self.call(close, &[value, Value::Nil]).err()),
                );
            }
        }
        failures
    }
}

/// Moves a record to just before an earlier one in their list. Those in between become spares.
unsafe fn take_the_place(moved: *mut CallInfo, earlier: *mut CallInfo) {
    if moved == earlier {
        return;
    }
    // SAFETY: Both are in one list, which starts with a base that is neither.
    unsafe {
        let (before, after, caller) = ((*moved).previous, (*moved).next, (*earlier).previous);
        (*before).next = after;
        after.as_mut().into_iter().for_each(|after| after.previous = before);
        ((*caller).next, (*moved).previous, (*moved).next, (*earlier).previous) =
            (moved, caller, earlier, moved);
        (*moved).results = (*earlier).results;
    }
}
