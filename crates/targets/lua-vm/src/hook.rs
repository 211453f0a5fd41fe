//! The hook, which sees lines only in the functions that have one of interest.
//!
//! A thread is in one of three states:
//!
//! | Where it runs | It reports |
//! |---|---|
//! | In a function of interest | Calls and lines |
//! | In another, with one of interest below | Calls and returns |
//! | Far from any | Calls |
//!
//! Each event tells the next state from the frame that is about to run. Nothing is counted, so errors
//! that unwind frames and tail calls that reuse them need no care.

use std::ffi::c_int;
use std::sync::atomic::Ordering;

use mlua_sys::{self as ffi, lua_Debug, lua_State};

use crate::layout::{self, CallInfo, State};
use crate::masks::{self, CALLS, FOREIGN, LINES, POKED, RETURNS};
use crate::patched::traps;
use crate::probe::Probe;
use crate::{Event, Interest, ThreadId, calling, editing, handlers, record};

/// Between two looks at whether returns are still needed. A deep stack adds its depth.
const RETURNS_BETWEEN_LOOKS: u32 = 256;

/// What a line or a call counts as, in a coroutine that an evaluation has resumed.
const INSTRUCTIONS_PER_EVENT: u64 = 8;

pub unsafe extern "C-unwind" fn hook(lua: *mut lua_State, record: *mut lua_Debug) {
    // SAFETY: Lua calls this on a running thread. A probe outlives the masks that name it.
    unsafe {
        let state = lua.cast::<State>();
        let mask = masks::read(state);
        let is_sifted = mask & (FOREIGN | POKED) == 0
            && Probe::in_mask(mask).is_some_and(|probe| {
                probe.attention.load(Ordering::Relaxed) == 0 && sift(probe, state, mask, &*record)
            });
        if !is_sifted {
            attend(state, record);
        }
    }
}

/// Deals with an event that the observer need not hear of, and tells whether it was one.
#[inline(always)]
unsafe fn sift(probe: &Probe, state: *mut State, mask: c_int, record: &lua_Debug) -> bool {
    // SAFETY: Without attention no observer runs, so nothing else has the interest. The calls are the thread's.
    unsafe {
        let (interest, call) = (&*probe.interest.get(), (*state).call);
        let with_lines = mask & !RETURNS | LINES;
        let without_lines = mask & !LINES | RETURNS;
        match record.event {
            ffi::LUA_HOOKLINE if !interest.hooks_function(&*(*call).proto()) => {
                masks::write(state, without_lines)
            }
            ffi::LUA_HOOKLINE => return !interest.has_line(record.currentline),
            ffi::LUA_HOOKRET => {
                let caller = (*call).previous;
                if (*caller).is_lua() && interest.hooks_function(&*(*caller).proto()) {
                    masks::write(state, with_lines);
                    trap_both(call);
                } else if is_far_from_interest(probe, interest, state) {
                    masks::write(state, mask & !(RETURNS | LINES));
                }
            }
            _ => {
                // Lines may be on when the caller goes on, and it has to pass that on to its own.
                if mask & RETURNS != 0 {
                    masks::set_trap((*call).previous);
                }
                if (*call).is_lua() {
                    let proto = &*(*call).proto();
                    match (proto.first_line, interest.hooks_function(proto)) {
                        (0, _) => return false,
                        (_, true) => masks::write(state, with_lines),
                        (_, false) if mask & LINES != 0 => masks::write(state, without_lines),
                        _ => {}
                    }
                }
            }
        }
        true
    }
}

/// A Lua caller takes its trap from the call that returns, and any other from its own.
unsafe fn trap_both(call: *mut CallInfo) {
    // SAFETY: The call is live, and every such has a caller.
    unsafe {
        masks::set_trap(call);
        masks::set_trap((*call).previous);
    }
}

/// It looks only now and then, so that its cost per return is constant.
unsafe fn is_far_from_interest(probe: &Probe, interest: &Interest, state: *mut State) -> bool {
    if let Some(left) = probe.returns_until_look.get().checked_sub(1) {
        probe.returns_until_look.set(left);
        return false;
    }
    let mut depth = 0;
    // SAFETY: The thread is in its hook.
    let is_near = unsafe {
        layout::calls(state)
            .inspect(|_| depth += 1)
            .any(|call| masks::wants_lines(interest, state, call))
    };
    probe.returns_until_look.set(RETURNS_BETWEEN_LOOKS + depth);
    !is_near
}

/// Everything else. Errors and yields leave through here, so it holds nothing to drop.
#[cold]
#[inline(never)]
unsafe fn attend(state: *mut State, record: *mut lua_Debug) {
    // SAFETY: As in `hook`.
    unsafe {
        let Some(probe) = Probe::of(state) else { return };
        if record::is_closing() || !editing::straighten(probe, state, (*record).event) {
            return;
        }
        // An interrupter may be half way through this thread's fields.
        let is_rung = probe.wait_for_interrupter();
        let (mask, event) = (masks::read(state), (*record).event);
        let is_handler = event != ffi::LUA_HOOKLINE && handlers::is_planted((*state).call);
        let is_fatal = match event {
            _ if probe.is_busy() => probe.budget.is_spent_after(INSTRUCTIONS_PER_EVENT, state),
            ffi::LUA_HOOKCOUNT => false,
            _ => observe(probe, state, mask, &*record, is_rung),
        };
        if is_fatal {
            calling::raise_past_handlers(state);
        }
        let wanted = 1 << if event == ffi::LUA_HOOKTAILCALL { ffi::LUA_HOOKCALL } else { event };
        if let Some((foreign, events)) = masks::foreign_hook(mask)
            .filter(|(_, events)| events & wanted != 0 && !is_handler && probe.edit.get().is_none())
        {
            // No trap that the program's hook passes is the one that has been told of.
            let (has_told, traced_pc) = (probe.has_told_of_trap.take(), (*state).traced_pc);
            record::world::native(state.cast(), foreign as *const _);
            foreign(state.cast(), record);
            probe.has_told_of_trap.set(has_told);
            // Its return makes Lua take the next instruction for a loop, as a line hook of its own expects.
            if event == ffi::LUA_HOOKCOUNT && events & LINES == 0 {
                (*state).traced_pc = traced_pc;
            }
        }
    }
}

/// Tells the observer what it wants to hear, sets the mask, and tells whether the program has to end.
unsafe fn observe(
    probe: &Probe,
    state: *mut State,
    mask: c_int,
    record: &lua_Debug,
    is_rung: bool,
) -> bool {
    // SAFETY: The thread is in its hook. No reference to the interest is held while the observer runs.
    unsafe {
        let call = (*state).call;
        if is_rung {
            let is_at_call = matches!(record.event, ffi::LUA_HOOKCALL | ffi::LUA_HOOKTAILCALL);
            probe.tell(state, Event::Summoned { is_at_call });
        }
        let has_switched = probe.last_thread.replace(state) != state;
        // A line is told of once, and by its trap if it has one. The observer may plant one here.
        let is_trapped = || record.event == ffi::LUA_HOOKLINE && traps::is_about_to_report(call);
        let event = of_interest(&*probe.interest.get(), state, mask, record, has_switched);
        if let Some(event) = event.filter(|_| !is_trapped()) {
            probe.tell(state, event);
            probe.has_told_of_trap.set(is_trapped());
        }
        if (*probe.interest.get()).plants_handlers() {
            handlers::plant(state);
            if record.event == ffi::LUA_HOOKCALL && handlers::is_call_of_foreign_handler(state) {
                handlers::report(state);
            }
        }

        let interest = &*probe.interest.get();
        let next = if record.event == ffi::LUA_HOOKRET { (*call).previous } else { call };
        let lines = if masks::wants_lines(interest, state, next) { LINES } else { 0 };
        let events = if interest.needs_hook() { CALLS | RETURNS | lines } else { 0 };
        probe.set_events(state, events);
        trap_both(call);
        // What a host does by itself goes on working.
        interest.is_fatal && ((*call).is_lua() || (*(*call).previous).is_lua())
    }
}

unsafe fn of_interest(
    interest: &Interest,
    state: *mut State,
    mask: c_int,
    record: &lua_Debug,
    has_switched: bool,
) -> Option<Event> {
    // SAFETY: The thread is in its hook.
    unsafe {
        let call = (*state).call;
        let is_followed = interest.every_call
            || has_switched && interest.depth.is_some()
            || masks::is_within_depth(interest, state, (*call).previous);
        match record.event {
            ffi::LUA_HOOKLINE => {
                let is_marked = interest.has_line(record.currentline)
                    && interest.hooks_function(&*(*call).proto());
                let event = Event::Line {
                    line: record.currentline.max(0) as u32,
                    may_be_under_way: mask & POKED != 0,
                };
                (is_marked || interest.every_line || masks::is_within_depth(interest, state, call))
                    .then_some(event)
            }
            ffi::LUA_HOOKRET => {
                let may_have_closed_it =
                    interest.depth.is_some_and(|depth| depth.thread != ThreadId(state as usize))
                        && !(*call).is_lua();
                (is_followed || may_have_closed_it).then_some(Event::Return)
            }
            event => {
                let is_chunk = interest.hooks_chunks()
                    && (*call).is_lua()
                    && (*(*call).proto()).first_line == 0;
                (is_followed || is_chunk)
                    .then_some(Event::Call { is_tail: event == ffi::LUA_HOOKTAILCALL })
            }
        }
    }
}
