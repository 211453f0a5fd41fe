//! Functions that Lua has for itself. It is linked statically, so they can be reached.

use std::ffi::{c_char, c_int, c_uint, c_void};

use crate::layout::{LuaClosure, Object, State, TValue, Table, Upvalue, WHITES};

const BLACK: u8 = 1 << 5;

unsafe extern "C-unwind" {
    fn luaC_barrier_(state: *mut State, holder: *mut Object, held: *mut Object);
    pub fn luaF_closeupval(state: *mut State, level: *mut TValue);
    pub fn luaF_findupval(state: *mut State, slot: *mut TValue) -> *mut Upvalue;
    pub fn luaF_initupvals(state: *mut State, closure: *mut LuaClosure);
    pub fn luaF_newLclosure(state: *mut State, upvalues: c_int) -> *mut LuaClosure;
    pub fn luaH_get(table: *mut Table, key: *const TValue) -> *const TValue;
    pub fn luaH_getn(table: *mut Table) -> u64;
    pub fn luaM_realloc_(
        state: *mut State,
        block: *mut c_void,
        old: usize,
        new: usize,
    ) -> *mut c_void;
    pub fn luaO_rawarith(
        state: *mut State,
        operator: c_int,
        left: *const TValue,
        right: *const TValue,
        result: *mut TValue,
    ) -> c_int;
    pub fn luaS_hash(text: *const c_char, length: usize, seed: c_uint) -> c_uint;
    pub fn luaV_equalobj(state: *mut State, left: *const TValue, right: *const TValue) -> c_int;
    pub fn luaV_lessequal(state: *mut State, left: *const TValue, right: *const TValue) -> c_int;
    pub fn luaV_lessthan(state: *mut State, left: *const TValue, right: *const TValue) -> c_int;
}

/// Tells the collector that one object now points to another.
///
/// # Safety
/// Both have to be alive, in that Lua.
pub unsafe fn barrier<A, B>(state: *mut State, holder: *mut A, held: *mut B) {
    let (holder, held) = (holder.cast::<Object>(), held.cast::<Object>());
    // SAFETY: The caller vouches for it.
    unsafe {
        if (*holder).marks & BLACK != 0 && (*held).marks & WHITES != 0 {
            luaC_barrier_(state, holder, held);
        }
    }
}
