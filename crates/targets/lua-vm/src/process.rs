//! What a script has to itself when it has a process of its own: standard input, and `os.exit`.

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_void};
use std::marker::PhantomData;
use std::sync::OnceLock;

use libc::FILE;
use mlua_sys::{self as ffi, lua_State};

use crate::halt::resumed_by;
use crate::layout::State;
use crate::library::LuaFile;
use crate::probe::Probe;
use crate::{Builtin, Event, Thread, handlers, record, script};

pub enum Reading {
    /// None at the end of the input.
    Bytes(usize),
    /// The observer is wanted, and the read is made again after that.
    Interrupted,
    WouldWait,
}

/// The debugger's side of such a process.
pub trait Process: Send + Sync {
    fn read(&self, buffer: &mut [u8], may_wait: bool) -> Reading;
    fn exit(&self, code: i32) -> !;
}

static PROCESS: OnceLock<Box<dyn Process>> = OnceLock::new();

#[cfg(unix)]
unsafe extern "C" {
    #[cfg_attr(not(target_os = "linux"), link_name = "__stdoutp")]
    static stdout: *mut FILE;
    #[cfg_attr(not(target_os = "linux"), link_name = "__stderrp")]
    static stderr: *mut FILE;
}

#[cfg(windows)]
unsafe extern "C" {
    fn __acrt_iob_func(descriptor: u32) -> *mut FILE;
}

fn standard_stream(descriptor: u32) -> *mut FILE {
    // SAFETY: The C library sets these before anything runs.
    unsafe {
        #[cfg(unix)]
        return if descriptor == 1 { stdout } else { stderr };
        #[cfg(windows)]
        return __acrt_iob_func(descriptor);
    }
}

pub(crate) fn standard_output() -> *mut FILE {
    standard_stream(1)
}

pub(crate) fn standard_error() -> *mut FILE {
    standard_stream(2)
}

/// Writes out what every file of the C library holds back. It waits for any that is in use.
pub fn flush_files() {
    // SAFETY: It has no preconditions.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

/// # Safety
/// It has to run protected on the main thread of a Lua that has its standard libraries.
pub(crate) unsafe fn take_over(lua: *mut lua_State) {
    // SAFETY: The caller vouches for it.
    unsafe {
        // What a native module prints has to keep its place among the rest.
        libc::setvbuf(standard_output(), std::ptr::null_mut(), libc::_IONBF, 0);
        for (library, name, function) in
            [(c"os", c"exit", exit as ffi::lua_CFunction), (c"coroutine", c"wrap", wrap)]
                .into_iter()
                .take(if script::is_patched() { 1 } else { 2 })
        {
            ffi::lua_getglobal(lua, library.as_ptr());
            ffi::lua_pushcfunction(lua, function);
            ffi::lua_setfield(lua, -2, name.as_ptr());
            ffi::lua_pop(lua, 1);
        }
        ffi::lua_getfield(lua, ffi::LUA_REGISTRYINDEX, c"_IO_input".as_ptr());
        let input = open_input(lua.cast());
        if !input.is_null() {
            (*ffi::lua_touserdata(lua, -1).cast::<LuaFile>()).file = input;
        }
        ffi::lua_pop(lua, 1);
    }
}

pub(crate) fn set(process: Box<dyn Process>) {
    PROCESS.get_or_init(|| process);
}

unsafe extern "C-unwind" fn exit(lua: *mut lua_State) -> c_int {
    // SAFETY: Lua calls this.
    unsafe {
        let code = match ffi::lua_isboolean(lua, 1) {
            0 => ffi::luaL_optinteger(lua, 1, 0) as i32,
            _ => (ffi::lua_toboolean(lua, 1) == 0).into(),
        };
        end(lua, code, ffi::lua_toboolean(lua, 2) != 0)
    }
}

/// # Safety
/// It has to be the running thread of the script that has taken over the process.
pub(crate) unsafe fn end(lua: *mut lua_State, code: i32, closes: bool) -> ! {
    // SAFETY: The caller vouches for it. Nothing uses the Lua after it is closed, as this never returns.
    unsafe {
        record::end(lua, code, closes);
        if closes {
            ffi::lua_close(lua);
        }
    }
    PROCESS.get().expect("it was set before the script began").exit(code)
}

/// In a stock Lua, an error in such a coroutine goes on to its caller only after its frames are gone, so it gets a
/// handler from the start.
unsafe extern "C-unwind" fn wrap(lua: *mut lua_State) -> c_int {
    // SAFETY: Lua calls this. The real one gives a closure whose upvalue is the new thread.
    unsafe {
        let results = Builtin::Wrap.stock()(lua);
        ffi::lua_getupvalue(lua, -1, 1);
        handlers::plant(ffi::lua_tothread(lua, -1).cast());
        ffi::lua_pop(lua, 1);
        results
    }
}

/// A file whose reads come here, so that the program can be paused while it waits.
#[cfg(target_os = "linux")]
unsafe fn open_input(main: *mut State) -> *mut FILE {
    #[repr(C)]
    struct Functions(unsafe extern "C" fn(*mut c_void, *mut c_char, usize) -> isize, [usize; 3]);
    unsafe extern "C" {
        fn fopencookie(cookie: *mut c_void, mode: *const c_char, functions: Functions)
        -> *mut FILE;
    }
    // SAFETY: A file without the other functions cannot be written or sought in.
    unsafe { fopencookie(main.cast(), c"r".as_ptr(), Functions(read_input, [0; 3])) }
}

#[cfg(all(unix, not(target_os = "linux")))]
unsafe fn open_input(main: *mut State) -> *mut FILE {
    type Read = unsafe extern "C" fn(*mut c_void, *mut c_char, c_int) -> c_int;
    unsafe extern "C" fn read(main: *mut c_void, buffer: *mut c_char, length: c_int) -> c_int {
        // SAFETY: These are the C library's arguments.
        unsafe { read_input(main, buffer, length as usize) as c_int }
    }
    unsafe extern "C" {
        fn funopen(
            cookie: *mut c_void,
            read: Read,
            write: usize,
            seek: usize,
            close: usize,
        ) -> *mut FILE;
    }
    // SAFETY: As above.
    unsafe { funopen(main.cast(), read, 0, 0, 0) }
}

#[cfg(not(unix))]
unsafe fn open_input(_: *mut State) -> *mut FILE {
    std::ptr::null_mut()
}

#[cfg_attr(windows, expect(dead_code, reason = "its C library has no files of our own making"))]
unsafe extern "C" fn read_input(main: *mut c_void, buffer: *mut c_char, length: usize) -> isize {
    thread_local!(static IS_READING: Cell<bool> = const { Cell::new(false) });
    // An evaluation must not disturb the read that it has interrupted.
    let Some(process) = PROCESS.get().filter(|_| !IS_READING.replace(true)) else { return -1 };
    // SAFETY: Only the Lua reads this file, and it does so from a native function of its innermost thread.
    let outcome = unsafe {
        buffer.write_bytes(0, length);
        let buffer = std::slice::from_raw_parts_mut(buffer.cast(), length);
        let innermost = std::iter::successors(Some(Thread(main.cast(), PhantomData)), |&thread| {
            resumed_by(thread)
        })
        .last();
        let state = innermost.map_or(main.cast(), |thread| thread.0);
        let probe = Probe::of(state);
        loop {
            match (process.read(buffer, !probe.is_some_and(Probe::is_busy)), probe) {
                (Reading::Bytes(count), _) => break count as isize,
                (Reading::Interrupted, Some(probe)) => {
                    probe.tell_outside_hook(state, Event::Blocked);
                    if record::interrupts_read_of(state) {
                        break -1;
                    }
                }
                _ => break -1,
            }
        }
    };
    IS_READING.set(false);
    outcome
}
