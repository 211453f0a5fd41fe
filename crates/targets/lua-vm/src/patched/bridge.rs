//! The structures and functions of `patch/hsx.h` and `patch/hsx.c`.

use std::ffi::{c_char, c_int, c_void};

use mlua_sys::{lua_Alloc, lua_State};

use crate::bytecode::Instruction;
use crate::layout::Object;

/// Whether this build has that Lua. If not, nothing below may be used.
pub const IS_LINKED: bool = cfg!(patched);

type Event = unsafe extern "C-unwind" fn(*mut lua_State);

#[repr(C)]
pub struct Debugger {
    pub trap: unsafe extern "C-unwind" fn(*mut lua_State, u32),
    pub alarm: Event,
    pub raised: Event,
    pub loaded: Event,
    pub needs_room: unsafe extern "C" fn(*mut lua_State, c_int) -> c_int,
}

#[repr(C)]
pub struct Member {
    pub next: *const Member,
    _place: *mut c_void,
    pub object: *mut Object,
}

#[repr(C)]
pub struct Extension {
    pub fuel: i64,
    pub due: i64,
    _threads_made: u64,
    pub debugger: Option<&'static Debugger>,
    _entry: *mut c_void,
    pub functions: *const Member,
    pub coroutines: *const Member,
}

impl Extension {
    pub fn clock(&self) -> u64 {
        (self.due - self.fuel) as u64
    }

    /// An alarm that is overdue goes off at the next tick.
    pub fn set(&mut self, clock: u64, alarm: Option<u64>) {
        self.due = alarm.map_or(i64::MAX, |alarm| alarm.max(clock + 1).min(i64::MAX as u64) as i64);
        self.fuel = self.due - clock as i64;
    }
}

#[repr(C)]
pub struct Recorder {
    pub admit: unsafe extern "C" fn(*const c_void, c_int) -> c_int,
    pub note: unsafe extern "C" fn(*const u8, usize),
    pub recall: unsafe extern "C" fn(*mut u8, usize),
    pub opened: unsafe extern "C" fn(*const c_void),
    pub is_interrupted: unsafe extern "C" fn() -> c_int,
    pub attend: unsafe extern "C-unwind" fn(),
    pub barrier: unsafe extern "C" fn(*const c_char, *const c_char),
    pub native: unsafe extern "C-unwind" fn(*mut lua_State, *const c_void),
}

#[repr(C)]
pub struct Process {
    pub originals: *const Instruction,
    pub recorder: Option<&'static Recorder>,
    pub has_modules: c_int,
}

/// What `hsx_standing` answers, unless another thread has the innermost interpreter.
pub const IN_ITS_INTERPRETER: c_int = 1;
pub const BEHIND_PROTECTION: c_int = 2;

/// It is shown the C stack's lowest address and size, and where on it the registers are.
pub type Keeper = unsafe extern "C" fn(*mut u8, usize, *mut c_void);

macro_rules! linked {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        #[cfg(patched)]
        unsafe extern "C-unwind" {
            $(pub fn $name($($argument: $type),*) $(-> $result)?;)*
        }
        $(#[cfg(not(patched))]
        pub unsafe fn $name($(_: $type),*) $(-> $result)? {
            unreachable!("this build has a stock Lua")
        })*
    };
}

linked! {
    fn hsx_this_process() -> *mut Process;
    fn hsx_newstate(allocate: lua_Alloc, data: *mut c_void) -> *mut lua_State;
    fn hsx_extension(lua: *mut lua_State) -> *mut Extension;
    fn hsx_standing(lua: *mut lua_State) -> c_int;
    fn hsx_reenter(lua: *mut lua_State) -> !;
    fn hsx_run(work: unsafe extern "C-unwind" fn(*mut c_void), argument: *mut c_void);
    fn hsx_capture(keep: Keeper) -> c_int;
    fn hsx_reinstate(low: *mut u8, copy: *const u8, size: usize, registers: *mut c_void) -> !;
}
