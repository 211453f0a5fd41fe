//! Knowing a value again in a later halt: by keeping it alive, or by a mark that dies with it.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ptr::null_mut;

use mlua_sys::{self as ffi, lua_State};

use crate::internals::luaH_get;
use crate::layout::{self, LuaClosure, Object, Payload, State, TValue, tag};
use crate::{Failure, Function, Halt, Table, Thread, Value, census};

/// Keeps a value alive until [`Halt::unpin`].
///
/// In a recorded run that would be a trace. There it only knows a function or a thread again, for as
/// long as the program itself has it, at any point in time.
pub struct Pin(Hold);

enum Hold {
    Strong(i64),
    /// With what tells it from a later object at its address.
    Weak {
        tag: u8,
        address: usize,
        serial: u64,
    },
}

/// Two tables that a probe's anchor keeps alive.
pub(crate) struct Kept {
    pins: Cell<*mut layout::Table>,
    marks: Cell<*mut layout::Table>,
    last_pin: Cell<i64>,
}

impl Kept {
    pub fn new() -> Self {
        Self { pins: Cell::new(null_mut()), marks: Cell::new(null_mut()), last_pin: Cell::new(0) }
    }

    pub fn is_marks(&self, table: Table) -> bool {
        table.0 == self.marks.get()
    }

    /// Makes the tables, and leaves both on the stack.
    ///
    /// # Safety
    /// It has to run protected.
    pub unsafe fn make_tables(&self, lua: *mut lua_State) {
        // SAFETY: The caller vouches for it.
        unsafe {
            for table in [&self.pins, &self.marks] {
                ffi::lua_newtable(lua);
                table.set(ffi::lua_topointer(lua, -1).cast_mut().cast());
            }
            ffi::lua_newtable(lua);
            ffi::lua_pushstring(lua, c"k".as_ptr());
            ffi::lua_setfield(lua, -2, c"__mode".as_ptr());
            ffi::lua_setmetatable(lua, -2);
        }
    }
}

impl Halt<'_> {
    fn set<'h>(
        &'h self,
        table: &Cell<*mut layout::Table>,
        key: Value<'h>,
        value: Value<'h>,
    ) -> Result<(), Failure<'h>> {
        self.set_raw(Table(table.get(), PhantomData), key, value)
    }

    pub fn pin<'h>(&'h self, value: Value<'h>) -> Result<Pin, Failure<'h>> {
        if self.is_recorded() {
            let (tag, address) = value.identity();
            let serial = if let Value::Thread(thread) = value { thread.serial() } else { 0 };
            return Ok(Pin(Hold::Weak {
                tag: tag & !tag::COLLECTABLE,
                address: address as usize,
                serial,
            }));
        }
        let kept = &self.probe.kept;
        kept.last_pin.set(kept.last_pin.get() + 1);
        self.set(&kept.pins, Value::Integer(kept.last_pin.get()), value)
            .map(|()| Pin(Hold::Strong(kept.last_pin.get())))
    }

    /// Nil if it is gone.
    pub fn pinned(&self, pin: &Pin) -> Value<'_> {
        match pin.0 {
            Hold::Strong(key) => Table(self.probe.kept.pins.get(), PhantomData).element(key),
            Hold::Weak { tag, address, serial } => {
                self.recognise(tag, address, serial).unwrap_or(Value::Nil)
            }
        }
    }

    /// The arena wipes what is freed, and is never unmapped.
    fn recognise(&self, tag: u8, address: usize, serial: u64) -> Option<Value<'_>> {
        let object = address as *mut Object;
        // SAFETY: Each read is of the heap, and is checked before the next relies on it.
        unsafe {
            let is_alive = |object: *mut Object, tag: u8| {
                self.is_on_recorded_heap(object as usize, size_of::<LuaClosure>())
                    && object.is_aligned()
                    && (*object).tag == tag
                    && census::is_alive(self.global, object)
            };
            let is_it = is_alive(object, tag)
                && match tag {
                    tag::THREAD => {
                        (*object.cast::<State>()).global == self.global
                            && Thread(object.cast(), PhantomData).serial() == serial
                    }
                    tag::LUA_CLOSURE => {
                        is_alive((*object.cast::<LuaClosure>()).proto.cast(), tag::PROTO)
                    }
                    _ => false,
                };
            is_it.then(|| {
                Value::from_raw(TValue { payload: Payload { object }, tag: tag | tag::COLLECTABLE })
            })
        }
    }

    pub fn unpin(&self, pin: Pin) {
        if let Hold::Strong(key) = pin.0 {
            // Removing a key takes no memory.
            let _ = self.set(&self.probe.kept.pins, Value::Integer(key), Value::Nil);
        }
    }

    /// A later object at the same address does not have the mark. Tells whether it could be made, as it
    /// cannot without memory or in a recorded run.
    pub fn mark<'h>(&'h self, object: Value<'h>) -> bool {
        !self.is_recorded()
            && self.set(&self.probe.kept.marks, object, Value::Boolean(true)).is_ok()
    }

    pub(crate) fn set_successor<'h>(&'h self, old: Function<'h>, new: Function<'h>) {
        // Without memory, a restart of its frame runs the old code.
        let _ = self.set(&self.probe.kept.marks, Value::Function(old), Value::Function(new));
    }

    /// The function that has taken the place of one that was being called.
    pub fn successor<'h>(&'h self, function: Function<'h>) -> Option<Function<'h>> {
        self.mark_of(Value::Function(function)).as_function()
    }

    fn mark_of<'h>(&'h self, object: Value<'h>) -> Value<'h> {
        // SAFETY: The table is alive, and seeking an object only reads.
        unsafe { Value::from_raw(*luaH_get(self.probe.kept.marks.get(), &object.to_raw())) }
    }

    pub fn is_marked<'h>(&'h self, object: Value<'h>) -> bool {
        self.mark_of(object).is_true()
    }
}
