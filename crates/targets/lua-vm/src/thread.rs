//! Coroutines and their frames.

use std::ffi::{CStr, c_void};
use std::marker::PhantomData;

use mlua_sys as ffi;

use crate::layout::{self, CALL_IS_TAIL, CALL_RUNS_FINALIZER, CALL_TRANSFERS, CallInfo, State};
use crate::value::During;
use crate::{Function, Proto, Value, record};

/// It can be kept between halts, but a later thread may have the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ThreadId(pub(crate) usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It runs, or has resumed the one that does.
    Active,
    Suspended,
    /// An error has ended it, and its frames are still there.
    Failed,
    /// It has no frames: it has ended, or has yet to begin.
    Empty,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Thread<'h>(pub(crate) *mut State, pub(crate) During<'h>);

impl<'h> Thread<'h> {
    pub fn id(self) -> ThreadId {
        ThreadId(self.0 as usize)
    }

    /// In a recorded run, it tells the thread from any other that has had its address. Otherwise it is 0.
    pub fn serial(self) -> u64 {
        // SAFETY: The patched Lua keeps it in the space before the thread, which a script has no other use for.
        if record::is_on() { unsafe { *ffi::lua_getextraspace(self.0.cast()).cast() } } else { 0 }
    }

    pub fn status(self) -> Status {
        // SAFETY: The thread is alive.
        match (unsafe { (*self.0).status }.into(), self.top_frame()) {
            (_, None) => Status::Empty,
            (ffi::LUA_OK, _) => Status::Active,
            (ffi::LUA_YIELD, _) => Status::Suspended,
            _ => Status::Failed,
        }
    }

    /// Of two active threads, the one that has resumed the other has less.
    pub fn nesting(self) -> u16 {
        // SAFETY: The thread is alive.
        unsafe { (*self.0).c_calls as u16 }
    }

    /// The function of one that has yet to begin.
    pub fn body(self) -> Option<Function<'h>> {
        self.slot(1).as_function().filter(|_| self.status() == Status::Empty)
    }

    /// Innermost first, for as long as `visit` says to go on. It must not run Lua code.
    fn visit_calls(self, mut visit: impl FnMut(*mut CallInfo) -> bool) {
        // SAFETY: The thread is alive, and does not run meanwhile.
        let _ = unsafe { layout::calls(self.0) }.all(&mut visit);
    }

    /// At most `count`, innermost first.
    pub fn frames(self, count: usize) -> Vec<Frame<'h>> {
        let mut frames = Vec::new();
        self.visit_calls(|call| {
            frames.extend((count > 0).then(|| self.frame_of(call)));
            frames.len() < count
        });
        frames
    }

    pub fn top_frame(self) -> Option<Frame<'h>> {
        self.frame_at_or_below(usize::MAX)
    }

    pub fn frame_at_or_below(self, position: usize) -> Option<Frame<'h>> {
        let mut found = None;
        self.visit_calls(|call| {
            found = (self.position_of(call) <= position).then(|| self.frame_of(call));
            found.is_none()
        });
        found
    }

    /// What each caller calls these frames, which are in this thread's order. It is a guess from the
    /// code of the call, and there is none after a tail call or a call from C.
    pub fn call_names(self, frames: &[Frame]) -> Vec<Option<String>> {
        let mut names = Vec::new();
        self.visit_calls(|call| {
            if frames.get(names.len()).is_some_and(|frame| frame.position == self.position_of(call))
            {
                names.push(self.call_name(call));
            }
            names.len() < frames.len()
        });
        names.resize(frames.len(), None);
        names
    }

    fn call_name(self, call: *mut CallInfo) -> Option<String> {
        // SAFETY: The record's last field is private, and holds the call. Asking for a name pushes nothing.
        unsafe {
            let mut record: ffi::lua_Debug = std::mem::zeroed();
            (&raw mut record).add(1).cast::<*mut c_void>().sub(1).write(call.cast());
            ffi::lua_getinfo(self.0.cast(), c"n".as_ptr(), &mut record);
            (!record.name.is_null())
                .then(|| CStr::from_ptr(record.name).to_string_lossy().into_owned())
        }
    }

    fn position_of(self, call: *mut CallInfo) -> usize {
        // SAFETY: A call's function lies on its thread's stack.
        unsafe { (*call).function.offset_from_unsigned((*self.0).stack) }
    }

    fn frame_of(self, call: *mut CallInfo) -> Frame<'h> {
        // SAFETY: It is a live call of this thread, and its status says which kind.
        unsafe {
            let info = &*call;
            let (pc, extra_arguments) = if info.is_lua() {
                let proto = &*info.proto();
                let next = info.kind.lua.saved_pc.offset_from_unsigned(proto.code);
                // The first instruction moves them, and may fail to.
                let has_varargs = proto.is_vararg != 0 && next > 1;
                (
                    next.saturating_sub(1),
                    if has_varargs { info.kind.lua.extra_arguments.max(0) as usize } else { 0 },
                )
            } else {
                (0, 0)
            };
            Frame {
                thread: self,
                function: Function(*info.function, PhantomData),
                position: self.position_of(call),
                caller_position: self.position_of(info.previous),
                pc,
                is_tail_call: info.status & CALL_IS_TAIL != 0,
                runs_finalizer: info.status & CALL_RUNS_FINALIZER != 0,
                extra_arguments,
                transfer: if info.status & CALL_TRANSFERS != 0 { info.transfer } else { [0, 0] },
            }
        }
    }

    fn slot_at(self, position: usize) -> Option<*mut layout::TValue> {
        // SAFETY: The thread is alive.
        let (stack, top) = unsafe { ((*self.0).stack, (*self.0).top) };
        Some(stack.wrapping_add(position)).filter(|&slot| stack < slot && slot < top)
    }

    /// What lies at a position of its stack, or nil.
    pub fn slot(self, position: usize) -> Value<'h> {
        // SAFETY: The collector keeps whatever lies below the top.
        self.slot_at(position).map_or(Value::Nil, |slot| unsafe { Value::from_raw(*slot) })
    }
}

/// A copy of what is known of a call. If its coroutine has run since, it reads other values or nil.
#[derive(Clone, Copy)]
pub struct Frame<'h> {
    pub thread: Thread<'h>,
    pub function: Function<'h>,
    /// Where it lies on its stack. A callee's is always higher, so this measures depth in one step.
    pub position: usize,
    /// 0 in the outermost.
    pub caller_position: usize,
    /// The instruction that is under way, or about to be.
    pub pc: usize,
    pub is_tail_call: bool,
    /// Its callee is a `__gc`.
    pub runs_finalizer: bool,
    extra_arguments: usize,
    transfer: [u16; 2],
}

impl<'h> Frame<'h> {
    pub fn proto(&self) -> Option<Proto<'h>> {
        self.function.proto()
    }

    pub fn line(&self) -> Option<u32> {
        self.proto()?.lines_from(self.pc).next()
    }

    /// In a native function, these start with its arguments.
    pub fn register(&self, index: usize) -> Value<'h> {
        self.thread.slot(self.position + 1 + index)
    }

    /// For a local of a Lua function. It does nothing if the frame is gone.
    pub fn set_register(&self, index: usize, value: Value<'h>) {
        let is_same = |now: Frame| {
            (now.position, now.pc, now.function.address())
                == (self.position, self.pc, self.function.address())
        };
        let is_local = self.proto().is_some_and(|proto| proto.locals_at(self.pc).count() > index);
        if let Some(slot) = self.thread.slot_at(self.position + 1 + index)
            && is_local
            && self.thread.frame_at_or_below(self.position).is_some_and(is_same)
        {
            // SAFETY: It is a local's slot, in which Lua expects a value of any type.
            unsafe { value.store(slot) };
        }
    }

    pub fn varargs(&self) -> impl ExactSizeIterator<Item = Value<'h>> + use<'h> {
        let thread = self.thread;
        (self.position - self.extra_arguments..self.position)
            .map(move |position| thread.slot(position))
    }

    /// What it gives back, at [`crate::Event::Return`].
    pub fn results(&self) -> impl Iterator<Item = Value<'h>> + use<'h> {
        let (thread, first) = (self.thread, self.position + usize::from(self.transfer[0]));
        (first..first + usize::from(self.transfer[1])).map(move |position| thread.slot(position))
    }
}
