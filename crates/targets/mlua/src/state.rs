//! What a host does with one of its states. Where that has no debugger, these do nothing to it.

use std::io;

use hsx_lua::{Host, State, Vm};
use hsxdbg::Pid;
use mlua::Lua;
use mlua::chunk::Chunk;

fn with_vm<T>(lua: &Lua, work: impl FnOnce(&Vm) -> T) -> T {
    // SAFETY: mlua holds its lock meanwhile, and gives the thread that is current.
    lua.exec_raw_lua(|raw| work(&unsafe { Vm::from_raw(raw.state()) }))
}

fn state_of(lua: &Lua) -> Option<State> {
    lua.try_app_data_ref::<State>().ok()?.map(|state| state.clone())
}

pub(crate) fn add(host: &Host, lua: &Lua, name: &str) -> io::Result<Pid> {
    remove(lua);
    let state = with_vm(lua, |vm| host.add(vm, name)).map_err(io::Error::other)?;
    let pid = state.pid();
    lua.try_set_app_data(state).map(|_| pid).map_err(|_| {
        remove(lua);
        io::Error::other("a debugger cannot be added while the Lua's app data is borrowed")
    })
}

/// Takes a state from its debugger. That also lets one run again that a client has terminated.
pub fn remove(lua: &Lua) {
    with_vm(lua, |vm| vm.uninstall());
}

/// Like `lua.load(text).set_name(name)`, and keeps the text for clients, which Lua does not.
///
/// Files need none of this, nor does what a script loads by itself.
pub fn load<'a>(lua: &Lua, name: &str, text: &'a str) -> Chunk<'a> {
    add_source(lua, name, text);
    lua.load(text).set_name(name)
}

/// Gives the text of a chunk that has been or will be loaded under this name.
pub fn add_source(lua: &Lua, name: &str, text: impl AsRef<[u8]>) {
    state_of(lua).into_iter().for_each(|state| state.add_source(name.as_bytes(), text.as_ref()));
}

/// If a client debugs the state, it stops at its next line, with the reason `entry`.
pub fn stop_on_entry(lua: &Lua) {
    state_of(lua).into_iter().for_each(|state| state.stop_on_entry());
}

/// The debugger shares a hook that it finds, but one that is set later displaces it. Call this after
/// `set_hook` or `remove_hook`, and with a global hook after making a coroutine from Rust.
pub fn rearm(lua: &Lua) {
    state_of(lua).into_iter().for_each(|state| state.rearm());
}

/// Tells clients that the state's program has ended with this code, after which it is debugged no
/// further. Dropping the state or its debugger does the same, with 0.
pub fn report_exit(lua: &Lua, code: i32) {
    state_of(lua).into_iter().for_each(|state| state.report_exit(code as u32));
}

/// Whether a client has terminated the state. Every call into it then fails with
/// `mlua::Error::MemoryError`, the one error for which Lua runs no handler of the script's.
pub fn is_terminated(lua: &Lua) -> bool {
    state_of(lua).is_some_and(|state| state.is_terminated())
}
