//! A safe view into Lua 5.4, and the means to stop, edit and rewind it. Internal to hsx: no part of
//! this is a stable API.
//!
//! It works on a raw `lua_State`, and knows nothing of breakpoints, steps or protocols. An
//! [`Observer`] states its [`Interest`], and is called on Lua's own thread with a [`Halt`], through
//! which it can read everything and run code. An [`Interrupter`] gets its attention from elsewhere.
//!
//! A host's Lua is stock, and is reached through its `hook`. A script's is `patched` where the build
//! allows, and can be `record`ed. An observer hears the same of both.
//!
//! Three rules keep the `unsafe` code sound:
//!
//! - The structures in `layout` are those of one Lua release, and any other release is refused.
//! - Nothing is collected during a [`Halt`], so a [`Value`] needs no anchor while that lasts.
//! - Lua raises errors with `longjmp`, and a snapshot copies the C stack. So a Rust frame that Lua
//!   runs below holds nothing to drop.

mod bytecode;
mod calling;
mod census;
pub mod descriptors;
mod editing;
mod formula;
mod function;
mod halt;
mod handlers;
mod hook;
mod install;
mod interest;
mod internals;
mod interrupt;
mod keeping;
mod layout;
mod library;
mod masks;
mod patched;
mod probe;
mod process;
mod record;
mod scratch;
pub mod script;
mod swapping;
mod table;
mod thread;
mod value;

pub use calling::{EVALUATION, Failure, INSTRUCTION_BUDGET, MEMORY_BUDGET};
pub use census::Census;
pub use editing::{MAX_EDIT_VALUES, Obstacle};
pub use formula::{Formula, Variable};
pub use function::{Capture, Definition, Function, Local, Proto, Span};
pub use halt::Halt;
pub use install::Vm;
pub use interest::{Depth, Interest};
pub use interrupt::{Interrupter, Presence};
pub use keeping::Pin;
pub use library::{Console, Listening, Stream};
pub use mlua_sys::lua_State;
pub use probe::{Event, Observer};
pub use process::{Process, Reading, flush_files};
pub use record::{Errand, Snapshot};
pub use scratch::{Builtin, parse, parse_with_line};
pub use swapping::Cell;
pub use table::Table;
pub use thread::{Frame, Status, Thread, ThreadId};
pub use value::{Str, Userdata, Value};
