//! What is Lua's own, through `hsxdbg`: as a script, and in a host.

mod breakpoints;
mod ending;
mod errors;
mod evaluation;
mod formulas;
mod frames;
mod harness;
mod history;
mod hosts;
mod inspection;
mod pausing;
mod port;
mod property;
mod reload;
mod stepping;
mod streams;
#[path = "../support/mod.rs"]
mod support;
mod traps;
mod vectors;
mod watches;
