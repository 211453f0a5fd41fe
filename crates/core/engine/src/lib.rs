//! The debugger engine. Internal to hsx: no part of this is a stable API.
//!
//! It stands between clients and one [`Target`], on the thread that owns that target. It keeps
//! what is the same for every language: the breakpoint table, handles, and what is remembered.
//! [`spawn`] serves it in process, and the crate `hsx-server` on a socket.

mod bookmarks;
mod breakpoints;
mod changes;
mod concurrent;
mod dispatch;
mod engine;
mod event_queue;
mod following;
mod handles;
mod lines;
mod local;
mod node;
mod parts;
mod profiling;
mod reloading;
mod remembering;
mod target;
pub mod template;

pub use bookmarks::Bookmarks;
pub use breakpoints::BreakpointTable;
pub use concurrent::{Audience, BreakpointNews, ConcurrentPart, Wake, leader_of};
pub use engine::{Caller, Engine, Owner};
pub use lines::{LineFate, LineMap};
pub use local::{Connector, LocalConnection, spawn, spawn_shared};
pub use node::{Demand, NodePart, ROUTINE_EVENTS, StepId, StepOrder};
pub use parts::{
    ErrorsPart, ExecutivePart, FramePart, InputPart, JumpPart, LoaderPart, MachinePart,
    ProfilerPart, ReloadPart, TimelinePart, WatchPart, require,
};
pub use profiling::{MAX_PROFILED_DEPTH, ProfileBuilder};
pub use remembering::{Keeper, Kept, KeptId, KeptSymbols};
pub use target::{Activity, ChildrenKey, FrameRef, Identity, Target, TargetEvent, TargetVariable};
