//! The debugger engine. Internal to hsx: no part of this is a stable API.
//!
//! It stands between clients and one [`Target`], on the thread that owns that target. It keeps
//! what is the same for every language: the breakpoint table, handles, and the delivery of events.

mod breakpoints;
mod dispatch;
mod engine;
mod event_queue;
mod handles;
mod local;
mod target;
pub mod template;

pub use breakpoints::BreakpointTable;
pub use engine::Engine;
pub use local::{Connector, LocalConnection, spawn};
pub use target::{
    Activity, ChildrenKey, ExecutivePart, FrameRef, LoaderPart, MachinePart, Target, TargetEvent,
    TargetVariable, WatchPart,
};
