//! Knowing a value again in a later halt: by keeping it alive, or by a mark that dies with it.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ptr::null_mut;

use mlua_sys::{self as ffi, lua_State};

use crate::calling::{protect, push};
use crate::{Failure, Halt, Table, Value, layout};

/// Keeps a value alive until [`Halt::unpin`].
pub struct Pin(i64);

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
        let operands = [Value::Table(Table(table.get(), PhantomData)), key, value];
        // SAFETY: The helper is idle, and the closure holds nothing to drop.
        let outcome = unsafe {
            protect(self.helper(), |lua| {
                operands.iter().for_each(|&operand| push(lua, operand));
                ffi::lua_rawset(lua, -3);
            })
        };
        outcome.map_err(|()| Failure::OutOfMemory)
    }

    pub fn pin<'h>(&'h self, value: Value<'h>) -> Result<Pin, Failure<'h>> {
        let kept = &self.probe.kept;
        kept.last_pin.set(kept.last_pin.get() + 1);
        self.set(&kept.pins, Value::Integer(kept.last_pin.get()), value)
            .map(|()| Pin(kept.last_pin.get()))
    }

    pub fn pinned(&self, pin: &Pin) -> Value<'_> {
        Table(self.probe.kept.pins.get(), PhantomData).element(pin.0)
    }

    pub fn unpin(&self, pin: Pin) {
        // Removing a key takes no memory.
        let _ = self.set(&self.probe.kept.pins, Value::Integer(pin.0), Value::Nil);
    }

    /// A later object at the same address does not have the mark. Tells whether there was memory for it.
    pub fn mark<'h>(&'h self, object: Value<'h>) -> bool {
        self.set(&self.probe.kept.marks, object, Value::Boolean(true)).is_ok()
    }

    pub fn is_marked<'h>(&'h self, object: Value<'h>) -> bool {
        // SAFETY: The helper is idle, and this allocates nothing.
        unsafe {
            push(self.helper(), Value::Table(Table(self.probe.kept.marks.get(), PhantomData)));
            push(self.helper(), object);
            let found = ffi::lua_rawget(self.helper(), -2);
            ffi::lua_settop(self.helper(), 0);
            found != ffi::LUA_TNIL
        }
    }
}
