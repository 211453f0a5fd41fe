//! `hsx tui` and `hsx monitor` in a pseudo-terminal.

mod bad_input;
mod configuration;
mod editing;
mod lua;
mod machine;
mod monitor;
mod mouse;
mod python;
mod remote;
mod screen;
mod terminal;
