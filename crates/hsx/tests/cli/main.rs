//! The `hsx` binary, used as people and scripts use it.

mod building;
mod compiled;
mod harness;
mod inspecting;
mod manual;
mod running;
mod scripting;
mod stopping;
mod tasks;
mod terminal;
