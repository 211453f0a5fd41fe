//! A private Lua, for compiling text and for knowing the standard library by sight.

use std::ffi::CStr;
use std::marker::PhantomData;
use std::sync::OnceLock;

use mlua_sys::{self as ffi, lua_CFunction, lua_State};

use crate::layout::{self, State};
use crate::{Function, Proto, Value};

pub(crate) struct Scratch(*mut lua_State);

impl Scratch {
    pub fn new() -> Self {
        // SAFETY: It has no preconditions.
        let state = unsafe { ffi::luaL_newstate() };
        assert!(!state.is_null(), "there is no memory for a Lua state");
        Self(state)
    }

    fn top(&self) -> Value<'_> {
        // SAFETY: Its stack is never empty, as the base has a slot. Nothing runs while this is borrowed.
        unsafe { Value::from_raw(*(*self.0.cast::<State>()).top.sub(1)) }
    }

    pub fn load(&mut self, text: &[u8], name: &CStr) -> Result<Function<'_>, String> {
        // SAFETY: Loading is protected, and leaves a function or a message.
        unsafe {
            ffi::luaL_loadbufferx(
                self.0,
                text.as_ptr().cast(),
                text.len(),
                name.as_ptr(),
                c"t".as_ptr(),
            )
        };
        let message =
            || String::from_utf8_lossy(self.top().as_bytes().unwrap_or_default()).into_owned();
        self.top().as_function().ok_or_else(message)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // SAFETY: Nothing of it is borrowed any more.
        unsafe { ffi::lua_close(self.0) };
    }
}

/// Compiles text without running it, and shows its main function to `look`. An error has no position.
pub fn parse<T>(text: &[u8], look: impl FnOnce(Proto) -> T) -> Result<T, String> {
    parse_with_line(text, look).map_err(|message| {
        message.trim_start_matches(|c: char| c == ':' || c.is_ascii_digit()).trim_start().to_owned()
    })
}

/// The same, but an error starts with `:LINE:`.
pub fn parse_with_line<T>(text: &[u8], look: impl FnOnce(Proto) -> T) -> Result<T, String> {
    layout::check_release()?;
    let mut scratch = Scratch::new();
    let function = scratch.load(text, c"=")?;
    Ok(look(Proto(function.proto().expect("a chunk is Lua").0, PhantomData)))
}

/// A function of the standard library that the debugger has to recognise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    Pcall,
    Xpcall,
    Resume,
    Close,
    Wrap,
    /// What `coroutine.wrap` gives.
    Wrapped,
    Print,
    Load,
    IoWrite,
    FileWrite,
    SetHook,
    GetHook,
    Require,
}

const BUILTINS: [(Builtin, &str); 13] = [
    (Builtin::Pcall, "pcall"),
    (Builtin::Xpcall, "xpcall"),
    (Builtin::Resume, "coroutine.resume"),
    (Builtin::Close, "coroutine.close"),
    (Builtin::Wrap, "coroutine.wrap"),
    (Builtin::Wrapped, "coroutine.wrap(print)"),
    (Builtin::Print, "print"),
    (Builtin::Load, "load"),
    (Builtin::IoWrite, "io.write"),
    (Builtin::FileWrite, "io.stdout.write"),
    (Builtin::SetHook, "debug.sethook"),
    (Builtin::GetHook, "debug.gethook"),
    (Builtin::Require, "require"),
];

/// In the order of [`BUILTINS`]. Every state of this process has the same.
fn stock() -> &'static [lua_CFunction] {
    static STOCK: OnceLock<Vec<lua_CFunction>> = OnceLock::new();
    STOCK.get_or_init(|| {
        let mut scratch = Scratch::new();
        let list = format!("return {{{}}}", BUILTINS.map(|(_, expression)| expression).join(","));
        // SAFETY: The state is fresh. Only a lack of memory could fail here, and that aborts.
        unsafe { ffi::luaL_openlibs(scratch.0) };
        scratch.load(list.as_bytes(), c"=").expect("it is well formed");
        // SAFETY: As above, and the function is on top.
        unsafe { ffi::lua_call(scratch.0, 0, 1) };
        let list = scratch.top().as_table().expect("it returns a table");
        (1..).map_while(|key| list.element(key).as_function()?.native()).collect()
    })
}

impl Builtin {
    pub(crate) fn stock(self) -> lua_CFunction {
        stock()[self as usize]
    }
}

impl Function<'_> {
    pub fn builtin(self) -> Option<Builtin> {
        let native = self.native()?;
        if std::ptr::fn_addr_eq(native, crate::library::load as lua_CFunction) {
            return Some(Builtin::Load);
        }
        stock()
            .iter()
            .position(|&known| std::ptr::fn_addr_eq(known, native))
            .map(|index| BUILTINS[index].0)
    }
}
