//! A safe view into a stock Lua 5.4, and the hook that stops it. Internal to hsx: no part of this
//! is a stable API.
//!
//! It works on a raw `lua_State`, and knows nothing of breakpoints, steps or protocols. An
//! [`Observer`] states its [`Interest`], and is called on Lua's own thread with a [`Halt`], through
//! which it can read everything and run code. An [`Interrupter`] gets its attention from elsewhere.
//!
//! Three rules keep the `unsafe` code sound:
//!
//! - The structures in `layout` are those of one Lua release, and any other release is refused.
//! - Nothing is collected during a [`Halt`], so a [`Value`] needs no anchor while that lasts.
//! - Lua raises errors with `longjmp`, so a Rust frame that one may cross holds nothing to drop.

mod calling;
mod census;
mod function;
mod halt;
mod handlers;
mod hook;
mod install;
mod interest;
mod interrupt;
mod keeping;
mod layout;
mod library;
mod masks;
mod probe;
mod process;
mod scratch;
pub mod script;
mod table;
mod thread;
mod value;

pub use calling::{EVALUATION, Failure, INSTRUCTION_BUDGET, MEMORY_BUDGET};
pub use census::Census;
pub use function::{Function, Local, Proto, Span};
pub use halt::Halt;
pub use install::Vm;
pub use interest::{Depth, Interest};
pub use interrupt::{Interrupter, Presence};
pub use keeping::Pin;
pub use library::{Console, Listening, Stream};
pub use mlua_sys::lua_State;
pub use probe::{Event, Observer};
pub use process::{Process, Reading, flush_files};
pub use scratch::{Builtin, parse};
pub use table::Table;
pub use thread::{Frame, Status, Thread, ThreadId};
pub use value::{Str, Userdata, Value};
