//! Adds the hsx debugger to a Rust program that runs Lua 5.4 through mlua.
//!
//! ```no_run
//! let lua = mlua::Lua::new();
//! let debugger = hsx_mlua::Debugger::listen(&lua, 9998)?;
//! debugger.wait_for_client();
//! lua.load(std::path::Path::new("game.lua")).exec()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! `hsx dbg --port 9998` then attaches. Until it does, and again once it has detached or died, Lua
//! runs without a hook. `examples/host.rs` is a whole program.
//!
//! | To | Use |
//! |---|---|
//! | Debug several states, choose the token, or keep output from the host's streams | [`Builder`] |
//! | Drive the debugger from the same process, with no socket | [`Builder::in_process`] |
//! | Show the source of a chunk that is a string | [`load`] |
//! | Keep debugging after `Lua::set_hook` | [`rearm`] |
//! | Tell a client's `kill` from an error | [`is_terminated`] |
//!
//! A stop blocks the thread that runs the Lua, and evaluations run on that thread. In an async host
//! it so holds up whatever else that thread has to do.

#![warn(missing_docs)]

mod debugger;
mod state;

pub use debugger::{Builder, Debugger};
/// Its types gain fields and variants over time, and beside this crate the compiler does not enforce
/// that. So build no reply or event, give every `match` a `_` arm, and end patterns with `..`.
pub use hsxdbg;
pub use state::{add_source, is_terminated, load, rearm, remove, report_exit, stop_on_entry};

// Hosts keep these anywhere, so to lose either trait would break them.
const _: () = {
    const fn is_shared<T: Send + Sync>() {}
    is_shared::<(Builder, Debugger)>();
};
