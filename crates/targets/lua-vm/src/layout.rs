//! Lua's structures as they lie in memory, each up to the last field that is needed.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};

use mlua_sys::{lua_Alloc, lua_CFunction, lua_Hook};

use crate::bytecode::Instruction;

const RELEASE: &str = "Lua 5.4.9 ";

const _: () = assert!(cfg!(target_endian = "little"), "Lua's values are read as little-endian");

unsafe extern "C" {
    static lua_ident: [c_char; 0];
}

pub fn check_release() -> Result<(), String> {
    // SAFETY: Every release defines it as a C string.
    let ident = unsafe { CStr::from_ptr((&raw const lua_ident).cast()) }.to_string_lossy();
    let found =
        ident.trim_start_matches("$LuaVersion: ").split("Copyright").next().unwrap_or_default();
    if found.starts_with(RELEASE) {
        return Ok(());
    }
    Err(format!("the debugger knows {}, and this is {}", RELEASE.trim(), found.trim()))
}

/// Types with their variants. In a value, [`tag::COLLECTABLE`] is added.
pub mod tag {
    pub const NIL: u8 = 0x00;
    pub const FALSE: u8 = 0x01;
    pub const TRUE: u8 = 0x11;
    pub const LIGHT_USERDATA: u8 = 0x02;
    pub const INTEGER: u8 = 0x03;
    pub const FLOAT: u8 = 0x13;
    pub const SHORT_STRING: u8 = 0x04;
    pub const LONG_STRING: u8 = 0x14;
    pub const TABLE: u8 = 0x05;
    pub const LUA_CLOSURE: u8 = 0x06;
    pub const C_FUNCTION: u8 = 0x16;
    pub const C_CLOSURE: u8 = 0x26;
    pub const USERDATA: u8 = 0x07;
    pub const THREAD: u8 = 0x08;
    pub const UPVALUE: u8 = 0x09;
    pub const PROTO: u8 = 0x0A;
    pub const COLLECTABLE: u8 = 0x40;
}

#[repr(C)]
#[derive(Clone, Copy)]
pub union Payload {
    pub object: *mut Object,
    pub function: lua_CFunction,
    pub integer: i64,
    pub float: f64,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct TValue {
    pub payload: Payload,
    pub tag: u8,
}

/// The head of whatever is collected. The other structures spell it out, as their own fields fill
/// its padding.
#[repr(C)]
pub struct Object {
    pub next: *mut Object,
    pub tag: u8,
    pub marks: u8,
}

#[repr(C)]
pub struct TString {
    _next: *mut Object,
    _tag_marks_extra: [u8; 3],
    /// 0xFF in a long string.
    pub short_length: u8,
    _hash: c_uint,
    pub long_length: usize,
    pub bytes: [u8; 0],
}

#[repr(C)]
pub struct Node {
    pub payload: Payload,
    pub tag: u8,
    pub key_tag: u8,
    pub next: c_int,
    pub key: Payload,
}

#[repr(C)]
pub struct Table {
    _next: *mut Object,
    _tag_marks: [u8; 2],
    pub flags: u8,
    pub log_nodes: u8,
    pub array_limit: c_uint,
    pub array: *mut TValue,
    pub nodes: *mut Node,
    _last_free: *mut Node,
    pub metatable: *mut Table,
}

/// In [`Table::flags`]: the array's size is its limit rounded up to a power of two.
pub const LIMIT_IS_A_HINT: u8 = 1 << 7;

#[repr(C)]
pub struct Udata {
    _next: *mut Object,
    _tag_marks: [u8; 2],
    pub user_values: u16,
    _length: usize,
    pub metatable: *mut Table,
}

/// In a [`Udata`] that has any.
pub const USER_VALUES_AT: usize = size_of::<Udata>() + size_of::<usize>();

#[repr(C)]
pub struct UpvalueName {
    pub name: *mut TString,
    /// Whether `index` is a register of the enclosing function, or else one of its upvalues.
    pub is_local: u8,
    pub index: u8,
}

#[repr(C)]
pub struct LocalName {
    pub name: *mut TString,
    pub start: c_int,
    pub end: c_int,
}

#[repr(C)]
pub struct AbsoluteLine {
    pub pc: c_int,
    pub line: c_int,
}

/// In [`Proto::line_steps`]: see [`Proto::absolute_lines`].
pub const LINE_IS_ABSOLUTE: i8 = -0x80;

#[repr(C)]
pub struct Proto {
    _next: *mut Object,
    _tag_marks: [u8; 2],
    pub parameters: u8,
    pub is_vararg: u8,
    pub register_count: u8,
    pub upvalue_count: c_int,
    pub constant_count: c_int,
    pub code_count: c_int,
    pub line_step_count: c_int,
    pub child_count: c_int,
    pub local_count: c_int,
    pub absolute_line_count: c_int,
    pub first_line: c_int,
    pub last_line: c_int,
    pub constants: *mut TValue,
    pub code: *mut Instruction,
    pub children: *mut *mut Proto,
    pub upvalues: *const UpvalueName,
    pub line_steps: *mut i8,
    pub absolute_lines: *mut AbsoluteLine,
    pub locals: *const LocalName,
    pub source: *mut TString,
}

#[repr(C)]
pub struct Upvalue {
    _next: *mut Object,
    _tag_marks: [u8; 2],
    pub value: *mut TValue,
    /// While its value lies on a stack.
    pub next_open: *mut Upvalue,
}

#[repr(C)]
pub struct LuaClosure {
    _next: *mut Object,
    _tag_marks: [u8; 2],
    pub upvalue_count: u8,
    _gray: *mut Object,
    pub proto: *mut Proto,
    pub upvalues: [*mut Upvalue; 0],
}

#[repr(C)]
pub struct CClosure {
    _next: *mut Object,
    _tag_marks: [u8; 2],
    pub upvalue_count: u8,
    _gray: *mut Object,
    pub function: lua_CFunction,
    pub upvalues: [TValue; 0],
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct LuaCall {
    /// The instruction after the one under way.
    pub saved_pc: *const Instruction,
    /// The interpreter looks for line hooks only while this is set.
    pub trap: c_int,
    pub extra_arguments: c_int,
    /// Only in the patched Lua: the mark of the last trap that this call has passed, or -1.
    pub last_trap: c_int,
}

#[repr(C)]
pub union CallKind {
    pub lua: LuaCall,
    _c: [usize; 3],
}

#[repr(C)]
pub struct CallInfo {
    pub function: *mut TValue,
    pub top: *mut TValue,
    pub previous: *mut CallInfo,
    pub next: *mut CallInfo,
    pub kind: CallKind,
    /// In a call or return hook: the first value that is passed, from `function`, and their number.
    pub transfer: [u16; 2],
    /// How many its caller wants.
    pub results: i16,
    pub status: u16,
}

pub const CALL_IS_C: u16 = 1 << 1;
/// Native code has called it, and the interpreter returns there when it ends.
pub const CALL_IS_FRESH: u16 = 1 << 2;
pub const CALL_IS_HOOKED: u16 = 1 << 3;
/// It is a `pcall` or an `xpcall` in a coroutine.
pub const CALL_IS_PROTECTED: u16 = 1 << 4;
pub const CALL_IS_TAIL: u16 = 1 << 5;
pub const CALL_RUNS_FINALIZER: u16 = 1 << 7;
pub const CALL_TRANSFERS: u16 = 1 << 8;

#[repr(C)]
pub struct Global {
    pub allocator: lua_Alloc,
    _allocator_data: *mut c_void,
    /// The bytes in use, less `debt`.
    pub settled_bytes: isize,
    pub debt: isize,
    _estimates: [usize; 2],
    _strings: *mut c_void,
    _string_counts: [c_int; 2],
    pub registry: TValue,
    _nil: TValue,
    pub seed: c_uint,
    pub current_white: u8,
    _phase_and_kind: [u8; 2],
    pub forbids_emergency: u8,
    _multipliers: [u8; 2],
    pub collector_stops: u8,
    _tuning: [u8; 4],
    /// Newest first. Threads and prototypes are never on another list.
    pub objects: *mut Object,
    _sweep: *mut Object,
    pub with_finalizers: *mut Object,
    _gray_lists: [*mut Object; 5],
    pub to_be_finalized: *mut Object,
    _other_lists: [*mut Object; 8],
    _with_upvalues: *mut State,
    _panic: *mut c_void,
    pub main: *mut State,
}

pub const WHITES: u8 = 0b1_1000;
/// In [`Global::collector_stops`]: `collectgarbage` cannot lift this one.
pub const STOPPED_FROM_WITHIN: u8 = 2;

#[repr(C)]
pub struct State {
    _next: *mut Object,
    _tag_marks: [u8; 2],
    pub status: u8,
    pub allows_hook: u8,
    _call_count: u16,
    pub top: *mut TValue,
    pub global: *mut Global,
    pub call: *mut CallInfo,
    pub stack_end: *mut TValue,
    pub stack: *mut TValue,
    pub open_upvalues: *mut Upvalue,
    /// The slot of the innermost variable that is to be closed.
    pub to_be_closed: *mut TValue,
    _lists: [*mut c_void; 2],
    /// It is set while the thread runs under a protected call or a resume.
    pub error_jump: *mut c_void,
    pub base_call: CallInfo,
    pub hook: Option<lua_Hook>,
    /// In bytes from `stack`, or 0 for none.
    pub error_handler: isize,
    /// Its low half counts the nested C calls, those of its resumers included.
    pub c_calls: u32,
    /// Of the last instruction that the line hook has looked at.
    pub traced_pc: c_int,
    pub hook_period: c_int,
    pub hook_countdown: c_int,
    pub hook_mask: c_int,
}

impl CallInfo {
    pub fn is_lua(&self) -> bool {
        self.status & CALL_IS_C == 0
    }

    /// # Safety
    /// It has to be a live call of a Lua function.
    pub unsafe fn proto(&self) -> *mut Proto {
        // SAFETY: Such a call's function slot holds its closure.
        unsafe { (*(*self.function).payload.object.cast::<LuaClosure>()).proto }
    }
}

/// A thread's calls, innermost first, without the base that stands for its host.
///
/// # Safety
/// The thread must not run while they are used.
pub unsafe fn calls(state: *mut State) -> impl Iterator<Item = *mut CallInfo> {
    // SAFETY: The list ends at the base, which alone has no `previous`.
    let caller = |&call: &*mut CallInfo| Some(unsafe { (*call).previous });
    // SAFETY: As above.
    let is_above_base = |&call: &*mut CallInfo| unsafe { !(*call).previous.is_null() };
    // SAFETY: The caller vouches for the thread.
    let top = unsafe { (*state).call };
    std::iter::successors(Some(top), caller).take_while(is_above_base)
}

/// Lua keeps an empty array as a null pointer.
///
/// # Safety
/// `start` has to hold `count` items for all of `'a`.
pub unsafe fn array<'a, T>(start: *const T, count: c_int) -> &'a [T] {
    // SAFETY: The caller vouches for it.
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start, count as usize) } }
}
