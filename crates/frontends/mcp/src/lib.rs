//! The Model Context Protocol server. Internal to hsx.
//!
//! Only `server` is async. Each tool is a plain function, which blocks a thread of its own.

mod report;
mod server;
mod session;
mod sessions;
mod tools;
mod transcript;
mod views;

pub use server::Server;
