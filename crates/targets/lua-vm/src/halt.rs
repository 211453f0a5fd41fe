//! A Lua that stands still, with its collector.

use std::cell::RefCell;
use std::marker::PhantomData;

use mlua_sys as ffi;

use crate::bytecode::op;
use crate::census::{Census, Walk};
use crate::layout::{CALL_IS_PROTECTED, Global, STOPPED_FROM_WITHIN, State, TValue};
use crate::patched::bridge::{BEHIND_PROTECTION, hsx_standing};
use crate::patched::traps;
use crate::probe::Probe;
use crate::{Builtin, Event, Function, Interest, Status, Table, Thread, Value, masks};

/// While it lasts no finalizer runs, no weak entry goes, and no value that it has given out dies.
pub struct Halt<'p> {
    pub(crate) probe: &'p Probe,
    state: *mut State,
    pub(crate) global: *mut Global,
    earlier: (u8, u8, isize),
    pub(crate) bytes_at_start: isize,
    walk: RefCell<Walk>,
    pub(crate) cause: Event,
    /// What was on top of the stack.
    top: TValue,
    clock: u64,
}

impl<'p> Halt<'p> {
    /// # Safety
    /// `state` is the probed Lua's running thread, and has called out to this.
    pub(crate) unsafe fn begin(probe: &'p Probe, state: *mut State, cause: Event) -> Self {
        // SAFETY: This thread alone writes these fields.
        unsafe {
            let global = (*state).global;
            let earlier =
                ((*global).collector_stops, (*global).forbids_emergency, (*global).settled_bytes);
            (*global).collector_stops |= STOPPED_FROM_WITHIN;
            (*global).forbids_emergency = 1;
            let top = *(*state).top.sub(1);
            // An evaluation takes no time, and rings no alarm.
            let clock = probe.extension.get().as_mut().map_or(0, |extension| {
                let clock = extension.clock();
                extension.set(clock, None);
                clock
            });
            Self {
                probe,
                state,
                global,
                earlier,
                bytes_at_start: bytes_in_use(global),
                walk: RefCell::default(),
                cause,
                top,
                clock,
            }
        }
    }

    /// The one that has halted.
    pub fn current(&self) -> Thread<'_> {
        Thread(self.state, PhantomData)
    }

    pub fn main(&self) -> Thread<'_> {
        // SAFETY: The Lua is alive.
        Thread(unsafe { (*self.global).main }, PhantomData)
    }

    fn registry(&self) -> Option<Table<'_>> {
        // SAFETY: The Lua is alive.
        unsafe { Value::from_raw((*self.global).registry) }.as_table()
    }

    pub fn globals(&self) -> Value<'_> {
        self.registry().map_or(Value::Nil, |registry| registry.element(ffi::LUA_RIDX_GLOBALS))
    }

    /// `package.loaded`
    pub fn modules(&self) -> Option<Table<'_>> {
        self.registry()?.field("_LOADED").as_table()
    }

    pub fn bytes_in_use(&self) -> usize {
        // SAFETY: The Lua is alive.
        unsafe { bytes_in_use(self.global) as usize }
    }

    /// Whether a frame has been left, so that the line which was about to run will not.
    pub fn is_edited(&self) -> bool {
        self.probe.edit.get().is_some()
    }

    pub fn is_in_finalizer(&self) -> bool {
        self.resumers()
            .into_iter()
            .flat_map(|thread| thread.frames(usize::MAX))
            .any(|frame| frame.runs_finalizer)
    }

    /// At an error that a native function raises within a protected call of its own, as `pcall(nil)` does.
    pub fn is_caught_by_raiser(&self) -> bool {
        // SAFETY: The thread is alive, and the Lua patched.
        self.is_patched()
            && unsafe {
                let call = &*(*self.state).call;
                !call.is_lua()
                    && (call.status & CALL_IS_PROTECTED != 0
                        || hsx_standing(self.state.cast()) == BEHIND_PROTECTION)
            }
    }

    pub fn is_patched(&self) -> bool {
        self.probe.is_patched()
    }

    /// The event that it stands at, also where a snapshot is made or restored.
    pub fn cause(&self) -> Event {
        self.cause
    }

    /// In a recorded run, how often control has done anything but go forwards within one call.
    pub fn clock(&self) -> u64 {
        self.clock
    }

    fn top(&self) -> Value<'_> {
        // SAFETY: It is asked for only where that was a live value.
        unsafe { Value::from_raw(self.top) }
    }

    /// At [`Event::Loaded`], the chunk's function.
    pub fn loaded(&self) -> Option<Function<'_>> {
        matches!(self.cause, Event::Loaded).then(|| self.top().as_function()).flatten()
    }

    /// The index of the trap that it stands at.
    pub(crate) fn trap(&self) -> Option<usize> {
        // SAFETY: At a line, the innermost call is a Lua function's.
        let instruction = || unsafe { *(*(*self.state).call).kind.lua.saved_pc.sub(1) };
        matches!(self.cause, Event::Line { .. })
            .then(instruction)
            .filter(|it| it.opcode() == op::TRAP)
            .map(|it| it.ax())
    }

    /// A stock Lua shows an error only to a message handler, whose frame is then the innermost.
    pub fn handler_frames(&self) -> usize {
        (matches!(self.cause, Event::Error) && !self.probe.is_patched()).into()
    }

    /// At [`Event::Error`], what has been raised.
    pub fn error(&self) -> Option<Value<'_>> {
        if self.handler_frames() == 0 {
            return matches!(self.cause, Event::Error).then(|| self.top());
        }
        let handler = self.current().top_frame()?;
        // A vararg function has moved its arguments by now.
        let has_no_parameter = handler.proto().is_some_and(|proto| proto.parameter_count() == 0);
        Some(handler.varargs().next().filter(|_| has_no_parameter).unwrap_or(handler.register(0)))
    }

    /// Whether the line that is about to run is its function's first, and not a loop's return to it.
    pub fn is_at_entry(&self) -> bool {
        // SAFETY: The thread is alive.
        let traced = unsafe { (*self.state).traced_pc } as usize;
        let frame = self.current().top_frame();
        frame.is_some_and(|frame| {
            frame.proto().is_some_and(|proto| frame.pc == proto.entry_pc() && traced <= frame.pc)
        })
    }

    /// In a stock Lua the first call walks the whole heap, and later ones add what evaluations have made since.
    pub fn census(&self) -> Census<'_> {
        // SAFETY: Nothing runs, and nothing has been freed since the halt began.
        unsafe {
            match self.probe.extension.get().as_ref() {
                Some(extension) => Census::of_lists(extension, self.global, self.probe.helper()),
                None => self.walk.borrow_mut().update(self.global, self.probe.helper()),
            }
        }
    }

    /// The active threads, from the outermost to the current one.
    pub fn resumers(&self) -> Vec<Thread<'_>> {
        let mut chain: Vec<_> =
            std::iter::successors(Some(self.main()), |&thread| resumed_by(thread)).collect();
        // Where a host has resumed one, only the heap tells.
        if chain.last() != Some(&self.current()) {
            chain = self.census().threads;
            chain.retain(|thread| thread.status() == Status::Active);
            chain.sort_by_key(|thread| (*thread == self.current(), thread.nesting()));
        }
        chain
    }

    /// Every thread follows the [`Interest`] as it is when this halt ends. Otherwise only the
    /// current one is sure to, so call this whenever the interest grows.
    pub fn rearm(&self) {
        self.probe.wants_rearming.set(true);
    }

    /// Takes up the interest as the observer has left it.
    pub(crate) fn end(self, interest: &mut Interest) {
        // SAFETY: The observer has returned, and no value outlives that.
        if unsafe { self.undo_tentative_changes() } && self.probe.is_rung() {
            // That has undone the ring's hooks too.
            self.rearm();
        }
        if interest.uses_traps {
            if std::mem::take(&mut interest.has_lost_lines) || self.probe.wants_rearming.get() {
                interest.guards.clear();
                traps::plant_everywhere(&self.census(), interest);
            }
            let mut left = Vec::from_iter(self.loaded().and_then(Function::proto));
            while let Some(proto) = left.pop() {
                interest.guards.clear();
                traps::plant(proto, interest);
                left.extend(proto.children());
            }
        }
        self.finish_rearming(interest);
        // SAFETY: The Lua is alive.
        unsafe { self.probe.extension.get().as_mut() }
            .into_iter()
            .for_each(|it| it.set(self.clock, interest.alarm));
    }

    fn finish_rearming(&self, interest: &Interest) {
        if self.probe.wants_rearming.take() {
            let (threads, _door) = (self.census().threads, self.probe.lock_door());
            for thread in threads {
                // SAFETY: It is alive and does not run, and the door keeps an interrupter out.
                unsafe {
                    masks::arm(self.probe, interest, thread.0);
                    self.probe.keep_ringing(thread.0);
                }
            }
        }
    }

    /// Whether evaluations have left garbage that the program may never get round to.
    pub(crate) fn is_collection_due(&self) -> bool {
        // SAFETY: The Lua is alive.
        let bytes = unsafe { bytes_in_use(self.global) };
        !self.is_recorded()
            && self.earlier.0 == 0
            && bytes > self.bytes_at_start
            && bytes > self.earlier.2
    }
}

impl Drop for Halt<'_> {
    fn drop(&mut self) {
        // SAFETY: As in `begin`. A stopped collector forgives its debt, which is put back here.
        unsafe {
            let (global, bytes) = (self.global, bytes_in_use(self.global));
            ((*global).collector_stops, (*global).forbids_emergency, (*global).settled_bytes) =
                self.earlier;
            (*global).debt = bytes - (*global).settled_bytes;
        }
    }
}

/// # Safety
/// The Lua has to be alive.
pub(crate) unsafe fn bytes_in_use(global: *mut Global) -> isize {
    // SAFETY: The caller vouches for it.
    unsafe { (*global).settled_bytes + (*global).debt }
}

/// The thread that `coroutine.resume`, `close` or a wrapped coroutine is running for this one.
pub(crate) fn resumed_by(thread: Thread<'_>) -> Option<Thread<'_>> {
    let frame = thread.top_frame()?;
    let function: Function = frame.function;
    let inner = match function.builtin()? {
        Builtin::Resume | Builtin::Close => frame.register(0),
        Builtin::Wrapped => function.upvalue(0)?,
        _ => return None,
    };
    let Value::Thread(inner) = inner else { return None };
    (inner.status() == Status::Active && inner.nesting() > thread.nesting()).then_some(inner)
}
