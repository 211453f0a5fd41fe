//! The `hsx` binary, used as people and scripts use it.

mod building;
mod c;
mod compiled;
mod editing;
mod going_back;
mod harness;
mod inspecting;
mod installing;
mod lua_debugging;
mod lua_running;
mod manual;
mod manual_commands;
mod ops;
mod pid_first;
mod profiling;
mod pty;
mod python;
mod recordings;
mod remote;
mod remote_rewinding;
mod remote_sharing;
mod remote_terminal;
mod retracing;
mod running;
mod scripting;
mod shell;
mod shell_files;
mod shell_inspecting;
mod shell_sharing;
mod site;
mod stopping;
#[path = "../support/mod.rs"]
mod support;
mod tasks;
mod terminal;
mod tui;
