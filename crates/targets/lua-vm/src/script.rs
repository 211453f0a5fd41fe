//! Running a script as the standalone `lua` does.

use std::ffi::{CStr, CString, OsStr, OsString, c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

use mlua_sys::{self as ffi, lua_Debug, lua_State};

use crate::patched::bridge;
use crate::{Process, Vm, handlers, process, record};

/// What `arg[-1]` holds, and errors start with.
const INTERPRETER: &CStr = c"hsx";

/// Called once the script is compiled, or has failed to be.
type Ready<'a> = &'a mut dyn FnMut(Result<Vm, String>);

struct Run<'a> {
    /// The script, or `-` for standard input, and then its arguments.
    words: Vec<CString>,
    ready: Option<Ready<'a>>,
    has_succeeded: bool,
}

/// How a script is debugged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// As a host's Lua is, which is all that a build without the patched one can do.
    Stock,
    Patched,
    Recorded,
}

impl Mode {
    pub fn is_available(self) -> bool {
        self == Self::Stock || bridge::IS_LINKED
    }
}

static IS_PATCHED: AtomicBool = AtomicBool::new(false);

pub(crate) fn is_patched() -> bool {
    IS_PATCHED.load(Ordering::Relaxed)
}

impl<'a> Run<'a> {
    fn new(script: &OsStr, arguments: &[OsString], ready: Option<Ready<'a>>) -> Self {
        // Rust ignores this signal, and what the script starts would inherit that.
        #[cfg(unix)]
        // SAFETY: It has no preconditions.
        unsafe {
            libc::signal(libc::SIGPIPE, libc::SIG_DFL)
        };
        let words = [script].into_iter().chain(arguments.iter().map(OsString::as_os_str));
        let words = words.map(|word| CString::new(word.as_encoded_bytes()).unwrap_or_default());
        Self { words: words.collect(), ready, has_succeeded: false }
    }
}

/// Gives the exit status. Like `lua`, it dies of a closed pipe, and makes an error of a first Ctrl+C.
pub fn run(script: &OsStr, arguments: &[OsString]) -> u8 {
    // SAFETY: The state is fresh, and the run outlives its use.
    unsafe {
        let lua = ffi::luaL_newstate();
        let status = perform(lua, &mut Run::new(script, arguments, None));
        ffi::lua_close(lua);
        status
    }
}

/// The same for a debugger, which is given the Lua before the script begins. It takes over the process.
pub fn debug(
    script: &OsStr,
    arguments: &[OsString],
    mode: Mode,
    process: Box<dyn Process>,
    ready: Ready,
) -> ! {
    /// Snapshots copy its frame.
    unsafe extern "C-unwind" fn to_the_end(both: *mut c_void) {
        // SAFETY: That is the pair below, which is never left.
        unsafe {
            let (lua, run) = *both.cast::<(*mut lua_State, *mut Run)>();
            process::end(lua, perform(lua, run).into(), true)
        }
    }
    assert!(mode.is_available(), "this build has no patched Lua");
    IS_PATCHED.store(mode != Mode::Stock, Ordering::Relaxed);
    process::set(process);
    let mut run = Run::new(script, arguments, Some(ready));
    // SAFETY: This is the one script of the process.
    unsafe {
        let lua = if mode == Mode::Recorded { record::new_state() } else { ffi::luaL_newstate() };
        let mut both = (lua, &raw mut run);
        match mode {
            Mode::Recorded => bridge::hsx_run(to_the_end, (&raw mut both).cast()),
            _ => to_the_end((&raw mut both).cast()),
        }
    }
    unreachable!("the process has ended")
}

unsafe fn perform(lua: *mut lua_State, run: *mut Run) -> u8 {
    assert!(!lua.is_null(), "there is no memory for a Lua state");
    // SAFETY: The state is fresh, and `run` outlives the protected call.
    unsafe {
        ffi::lua_pushcfunction(lua, protected);
        ffi::lua_pushlightuserdata(lua, run.cast());
        let status = ffi::lua_pcall(lua, 1, 0, 0);
        (!(succeeds(lua, status) && (*run).has_succeeded)).into()
    }
}

/// Lua's errors leave through here, so it holds nothing to drop.
unsafe extern "C-unwind" fn protected(lua: *mut lua_State) -> c_int {
    // SAFETY: Lua calls this, with the argument that `perform` has pushed.
    unsafe {
        let run = &mut *ffi::lua_touserdata(lua, 1).cast::<Run>();
        let is_debugged = run.ready.is_some();
        ffi::luaL_openlibs(lua);
        add_system_folders(lua);
        set_arguments(lua, &run.words);
        ffi::lua_gc(lua, ffi::LUA_GCGEN, 0, 0);
        if is_debugged {
            process::take_over(lua);
        }

        let mut status = run_initial_chunk(lua, is_debugged);
        if status == ffi::LUA_OK {
            let path = if run.words[0].as_bytes() == b"-" {
                std::ptr::null()
            } else {
                run.words[0].as_ptr()
            };
            status = ffi::luaL_loadfile(lua, path);
        }
        match (&mut run.ready, status) {
            (Some(ready), ffi::LUA_OK) => ready(Ok(Vm::of_script(lua))),
            (Some(ready), _) => ready(Err(message(lua).to_string_lossy().into_owned())),
            (None, _) => {}
        }
        if status == ffi::LUA_OK {
            ffi::luaL_checkstack(
                lua,
                run.words.len() as c_int + 2,
                c"too many arguments to script".as_ptr(),
            );
            run.words[1..].iter().for_each(|word| _ = ffi::lua_pushstring(lua, word.as_ptr()));
            status = call(lua, run.words.len() as c_int - 1, is_debugged);
        }
        run.has_succeeded = succeeds(lua, status);
        0
    }
}

unsafe fn set_arguments(lua: *mut lua_State, words: &[CString]) {
    // SAFETY: It runs protected.
    unsafe {
        ffi::lua_createtable(lua, words.len() as c_int - 1, 2);
        for (index, word) in
            (-1..).zip([INTERPRETER].into_iter().chain(words.iter().map(CString::as_c_str)))
        {
            ffi::lua_pushstring(lua, word.as_ptr());
            ffi::lua_rawseti(lua, -2, index);
        }
        ffi::lua_setglobal(lua, c"arg".as_ptr());
    }
}

/// Linux distributions build their `lua5.4` to find the modules that they package.
unsafe fn add_system_folders(lua: *mut lua_State) {
    const MULTIARCH: &CStr = if cfg!(target_arch = "aarch64") {
        c"/usr/lib/aarch64-linux-gnu/lua/5.4/?.so;/usr/lib/lua/5.4/?.so;/usr/local/lib/lua/5.4/loadall.so"
    } else {
        c"/usr/lib/x86_64-linux-gnu/lua/5.4/?.so;/usr/lib/lua/5.4/?.so;/usr/local/lib/lua/5.4/loadall.so"
    };
    let changes = [
        (c"path", c"/usr/local/lib/lua/5.4/?/init.lua;./", c"/usr/local/lib/lua/5.4/?/init.lua;/usr/share/lua/5.4/?.lua;/usr/share/lua/5.4/?/init.lua;./"),
        (c"cpath", c"/usr/local/lib/lua/5.4/loadall.so", MULTIARCH),
    ];
    for (field, usual, extended) in changes.into_iter().filter(|_| cfg!(target_os = "linux")) {
        // SAFETY: It runs protected, and `package` is as the library has made it.
        unsafe {
            ffi::lua_getglobal(lua, c"package".as_ptr());
            ffi::lua_getfield(lua, -1, field.as_ptr());
            ffi::luaL_gsub(lua, ffi::lua_tostring(lua, -1), usual.as_ptr(), extended.as_ptr());
            ffi::lua_setfield(lua, -3, field.as_ptr());
            ffi::lua_pop(lua, 2);
        }
    }
}

unsafe fn run_initial_chunk(lua: *mut lua_State, is_debugged: bool) -> c_int {
    // SAFETY: It runs protected, and nothing in this process changes the environment.
    unsafe {
        let named =
            [c"=LUA_INIT_5_4", c"=LUA_INIT"].map(|name| (name, libc::getenv(name.as_ptr().add(1))));
        let Some((name, text)) = named.into_iter().find(|(_, text)| !text.is_null()) else {
            return ffi::LUA_OK;
        };
        let status = match CStr::from_ptr(text).to_bytes() {
            [b'@', ..] => ffi::luaL_loadfile(lua, text.add(1)),
            bytes => ffi::luaL_loadbuffer(lua, text, bytes.len(), name.as_ptr()),
        };
        if status == ffi::LUA_OK { call(lua, 0, is_debugged) } else { status }
    }
}

static INTERRUPTIBLE: AtomicPtr<lua_State> = AtomicPtr::new(null_mut());

extern "C" fn on_interrupt(signal: c_int) {
    unsafe extern "C-unwind" fn raise(lua: *mut lua_State, _: *mut lua_Debug) {
        // SAFETY: Lua calls this.
        unsafe {
            ffi::lua_sethook(lua, None, 0, 0);
            ffi::luaL_error(lua, c"interrupted!".as_ptr());
        }
    }
    const EVERYTHING: c_int =
        ffi::LUA_MASKCALL | ffi::LUA_MASKRET | ffi::LUA_MASKLINE | ffi::LUA_MASKCOUNT;
    // SAFETY: Both may be called from a handler, which is set only while the Lua runs.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        ffi::lua_sethook(INTERRUPTIBLE.load(Ordering::SeqCst), Some(raise), EVERYTHING, 1);
    }
}

unsafe fn call(lua: *mut lua_State, arguments: c_int, is_debugged: bool) -> c_int {
    // SAFETY: The function and its arguments are on top.
    unsafe {
        let handler = ffi::lua_gettop(lua) - arguments;
        ffi::lua_pushcfunction(lua, add_traceback);
        ffi::lua_insert(lua, handler);
        INTERRUPTIBLE.store(lua, Ordering::SeqCst);
        if !is_debugged {
            libc::signal(libc::SIGINT, on_interrupt as extern "C" fn(c_int) as libc::sighandler_t);
            // A read at the terminal has to be cut short too.
            #[cfg(unix)]
            {
                let mut action: libc::sigaction = std::mem::zeroed();
                libc::sigaction(libc::SIGINT, std::ptr::null(), &mut action);
                action.sa_flags = 0;
                libc::sigaction(libc::SIGINT, &action, null_mut());
            }
        }
        let status = ffi::lua_pcall(lua, arguments, 0, handler);
        libc::signal(libc::SIGINT, libc::SIG_DFL);
        ffi::lua_remove(lua, handler);
        status
    }
}

pub(crate) unsafe extern "C-unwind" fn add_traceback(lua: *mut lua_State) -> c_int {
    // SAFETY: Lua calls this as a message handler.
    unsafe {
        handlers::report(lua.cast());
        let mut text = ffi::lua_tostring(lua, 1);
        if text.is_null() {
            if ffi::luaL_callmeta(lua, 1, c"__tostring".as_ptr()) != 0
                && ffi::lua_type(lua, -1) == ffi::LUA_TSTRING
            {
                return 1;
            }
            text = ffi::lua_pushfstring(
                lua,
                c"(error object is a %s value)".as_ptr(),
                ffi::luaL_typename(lua, 1),
            );
        }
        ffi::luaL_traceback(lua, lua, text, 1);
        1
    }
}

unsafe fn message<'a>(lua: *mut lua_State) -> &'a CStr {
    // SAFETY: The error is on top, and stays there while this is used.
    unsafe {
        if ffi::lua_type(lua, -1) == ffi::LUA_TSTRING {
            CStr::from_ptr(ffi::lua_tostring(lua, -1))
        } else {
            c"(error message not a string)"
        }
    }
}

/// Prints the error, if there is one.
unsafe fn succeeds(lua: *mut lua_State, status: c_int) -> bool {
    if status != ffi::LUA_OK {
        // SAFETY: After a failure the error is on top.
        unsafe {
            if record::is_news() {
                let (format, file) = (c"%s: %s\n".as_ptr(), process::standard_error());
                libc::fprintf(file, format, INTERPRETER.as_ptr(), message(lua).as_ptr());
            }
            ffi::lua_pop(lua, 1);
        }
    }
    status == ffi::LUA_OK
}
