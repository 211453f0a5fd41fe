//! Lua as a target of the debugger. Internal to hsx: no part of this is a stable API.
//!
//! Lua runs on a thread that is not the engine's, and cannot be run in slices. So each state has two
//! halves, joined by a `link`: `target` answers the engine, and `session` lives in Lua's hook, where
//! it checks breakpoints and steps by itself. At a stop the session parks Lua's thread, and does there
//! whatever the target asks of the program.
//!
//! A [`Host`] adds its own states to a [`LuaTarget`]. A script gets a process, with the same two
//! halves inside, for which a [`ScriptTarget`] stands in.

mod code;
mod history;
mod host;
mod inspect;
mod link;
mod point;
mod process;
mod reload;
mod sampler;
mod session;
mod target;

use hsx_support::lock;

pub use code::KERNEL_CHUNK;
pub use host::{Host, State};
pub use hsx_lua_vm::script::run;
pub use hsx_lua_vm::{Listening, Vm, flush_files};
pub use process::{Launch, ScriptTarget, is_script, serve_script};
pub use target::LuaTarget;

fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
