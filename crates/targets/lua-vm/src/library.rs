//! The few standard functions that a debugged Lua has in a wrapping: those that print, load text or
//! use the hook. Each calls the real one in its own frame, so errors and tracebacks stay the same.
//! Lua's errors leave through all of them, so none holds anything to drop across a call to it.

use std::ffi::{CStr, c_char, c_int};

use mlua_sys::{self as ffi, lua_CFunction, lua_State};

use crate::probe::Probe;
use crate::process::{standard_error, standard_output};
use crate::{Builtin, masks, patched, record};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Output,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listening {
    No,
    /// The process's own streams get it too.
    Along,
    Alone,
}

/// It is called during evaluations too, and so stands apart from the observer.
pub trait Console: Send + Sync {
    fn listening(&self) -> Listening;
    /// A whole call of `print` or `write` may come in several pieces, of which the last is marked.
    fn write(&self, stream: Stream, bytes: &[u8], is_last: bool);
    /// `load` has been given a text and a name, of which Lua keeps only the name.
    fn loaded(&self, name: &[u8], text: &[u8]);
}

/// Wraps those that the Lua has, and that its host has not replaced.
///
/// # Safety
/// It has to run protected.
pub(crate) unsafe fn wrap(lua: *mut lua_State) {
    let wrappings: [(&[&CStr], Builtin, lua_CFunction); 6] = [
        (&[c"_LOADED", c"_G", c"print"], Builtin::Print, print),
        (&[c"_LOADED", c"_G", c"load"], Builtin::Load, load),
        (&[c"_LOADED", c"io", c"write"], Builtin::IoWrite, io_write),
        (&[c"FILE*", c"__index", c"write"], Builtin::FileWrite, file_write),
        (&[c"_LOADED", c"debug", c"sethook"], Builtin::SetHook, set_hook),
        (&[c"_LOADED", c"debug", c"gethook"], Builtin::GetHook, get_hook),
    ];
    for (path, builtin, wrapping) in wrappings {
        // SAFETY: The caller vouches for it. Only a key that exists is set, so no table changes its order.
        unsafe {
            let top = ffi::lua_gettop(lua);
            ffi::lua_pushvalue(lua, ffi::LUA_REGISTRYINDEX);
            let is_found = path.iter().all(|key| {
                ffi::lua_istable(lua, -1) != 0 && {
                    ffi::lua_pushstring(lua, key.as_ptr());
                    ffi::lua_rawget(lua, -2) != ffi::LUA_TNIL
                }
            });
            if is_found
                && ffi::lua_tocfunction(lua, -1)
                    .is_some_and(|found| std::ptr::fn_addr_eq(found, builtin.stock()))
            {
                ffi::lua_pushstring(lua, path[2].as_ptr());
                ffi::lua_pushcfunction(lua, wrapping);
                ffi::lua_rawset(lua, -4);
            }
            ffi::lua_settop(lua, top);
        }
    }
}

unsafe fn listener<'a>(lua: *mut lua_State) -> Option<(&'a dyn Console, Listening)> {
    // SAFETY: It is called from a native function.
    let console = unsafe { Probe::of(lua.cast())?.console()? };
    Some((console, console.listening())).filter(|(_, how)| *how != Listening::No)
}

unsafe fn bytes_at<'a>(lua: *mut lua_State, index: c_int) -> Option<&'a [u8]> {
    // SAFETY: It is called from a native function, whose stack keeps the string.
    unsafe {
        let mut length = 0;
        let start = (ffi::lua_type(lua, index) == ffi::LUA_TSTRING)
            .then(|| ffi::lua_tolstring(lua, index, &mut length))?;
        Some(std::slice::from_raw_parts(start.cast(), length))
    }
}

unsafe extern "C-unwind" fn print(lua: *mut lua_State) -> c_int {
    // SAFETY: Lua calls this. The listener is sought afresh after any Lua code has run.
    unsafe {
        if listener(lua).is_none() {
            return Builtin::Print.stock()(lua);
        }
        let put = |bytes: &[u8], is_last: bool| {
            let listener = listener(lua);
            if listener.is_none_or(|(_, how)| how == Listening::Along) {
                libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), standard_output());
                is_last.then(|| libc::fflush(standard_output()));
            }
            listener
                .filter(|_| record::is_news())
                .into_iter()
                .for_each(|(console, _)| console.write(Stream::Output, bytes, is_last));
        };
        for index in 1..=ffi::lua_gettop(lua) {
            ffi::luaL_tolstring(lua, index, std::ptr::null_mut());
            (index > 1).then(|| put(b"\t", false));
            put(bytes_at(lua, -1).unwrap_or_default(), false);
            ffi::lua_pop(lua, 1);
        }
        put(b"\n", true);
        0
    }
}

/// How the `io` library keeps a file.
#[repr(C)]
pub(crate) struct LuaFile {
    pub file: *mut libc::FILE,
    close: Option<lua_CFunction>,
}

unsafe extern "C-unwind" fn io_write(lua: *mut lua_State) -> c_int {
    // SAFETY: Lua calls this.
    unsafe {
        ffi::lua_getfield(lua, ffi::LUA_REGISTRYINDEX, c"_IO_output".as_ptr());
        write(lua, 1, Builtin::IoWrite)
    }
}

unsafe extern "C-unwind" fn file_write(lua: *mut lua_State) -> c_int {
    // SAFETY: Lua calls this.
    unsafe {
        if ffi::lua_gettop(lua) == 0 {
            ffi::lua_pushnil(lua)
        } else {
            ffi::lua_pushvalue(lua, 1)
        }
        write(lua, 2, Builtin::FileWrite)
    }
}

/// The file has been pushed above the arguments, of which those from `first` on are to be written.
unsafe fn write(lua: *mut lua_State, first: c_int, real: Builtin) -> c_int {
    // SAFETY: It is called from a native function.
    unsafe {
        let open = ffi::luaL_testudata(lua, -1, c"FILE*".as_ptr())
            .cast::<LuaFile>()
            .as_ref()
            .filter(|file| file.close.is_some());
        let streams = [(standard_output(), Stream::Output), (standard_error(), Stream::Error)];
        let stream =
            streams.into_iter().find(|(file, _)| open.is_some_and(|open| open.file == *file));
        if let Some(((_, stream), (console, how))) =
            stream.and_then(|stream| Some((stream, listener(lua)?)))
        {
            let (end, is_news) = (ffi::lua_gettop(lua), record::is_news());
            let put =
                |bytes: &[u8], is_last| is_news.then(|| console.write(stream, bytes, is_last));
            let written =
                (first..end).take_while(|&index| ffi::lua_isstring(lua, index) != 0).map(|index| {
                    let mut digits = [0; 64];
                    put(
                        bytes_at(lua, index).unwrap_or_else(|| number_at(lua, index, &mut digits)),
                        false,
                    )
                });
            let is_whole = written.count() as c_int == end - first;
            put(b"", true);
            if how == Listening::Alone && is_whole {
                return 1;
            } else if how == Listening::Alone {
                // The real one is left to refuse the argument, with nothing to write before it.
                for index in (first..end).take_while(|&index| ffi::lua_isstring(lua, index) != 0) {
                    ffi::lua_pushstring(lua, c"".as_ptr());
                    ffi::lua_replace(lua, index);
                }
            }
        }
        ffi::lua_pop(lua, 1);
        real.stock()(lua)
    }
}

/// As `write` spells it, which unlike `tostring` adds no `.0`.
unsafe fn number_at(lua: *mut lua_State, index: c_int, digits: &mut [u8; 64]) -> &[u8] {
    // SAFETY: It is called from a native function, and any number fits.
    let length = unsafe {
        let start: *mut c_char = digits.as_mut_ptr().cast();
        match ffi::lua_isinteger(lua, index) {
            0 => libc::snprintf(
                start,
                digits.len(),
                c"%.14g".as_ptr(),
                ffi::lua_tonumber(lua, index),
            ),
            _ => libc::snprintf(
                start,
                digits.len(),
                c"%lld".as_ptr(),
                ffi::lua_tointeger(lua, index),
            ),
        }
    };
    &digits[..length.max(0) as usize]
}

pub(crate) unsafe extern "C-unwind" fn load(lua: *mut lua_State) -> c_int {
    // SAFETY: Lua calls this. The real one leaves its arguments where they are.
    unsafe {
        let named = bytes_at(lua, 2).zip(bytes_at(lua, 1));
        let results = Builtin::Load.stock()(lua);
        if let Some((name, text)) = named.filter(|_| results == 1)
            && let Some(console) = Probe::of(lua.cast()).and_then(|probe| probe.console())
        {
            console.loaded(name, text);
        }
        if results == 1 {
            patched::report_chunk(lua);
        }
        results
    }
}

unsafe extern "C-unwind" fn set_hook(lua: *mut lua_State) -> c_int {
    // SAFETY: Lua calls this.
    unsafe { with_own_hook(lua, Builtin::SetHook) }
}

unsafe extern "C-unwind" fn get_hook(lua: *mut lua_State) -> c_int {
    // SAFETY: Lua calls this.
    unsafe { with_own_hook(lua, Builtin::GetHook) }
}

/// The program sees only its own hook, and cannot displace the debugger's or an evaluation's budget.
unsafe fn with_own_hook(lua: *mut lua_State, real: Builtin) -> c_int {
    // SAFETY: It is called from a native function, whose stack keeps the thread.
    unsafe {
        let Some(probe) = Probe::of(lua.cast()) else { return real.stock()(lua) };
        let named = ffi::lua_tothread(lua, 1);
        let thread = if named.is_null() { lua } else { named }.cast();
        if thread == probe.helper() && probe.is_busy() {
            return ffi::luaL_error(lua, c"an evaluation has no hook of its own".as_ptr());
        }
        if real == Builtin::GetHook {
            let _door = probe.lock_door();
            masks::want(probe, thread, 0);
        }
        let results = real.stock()(lua);
        probe.arm(thread);
        results
    }
}
