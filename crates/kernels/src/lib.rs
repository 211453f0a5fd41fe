//! Python, Lua and HSX behind the Jupyter kernel. Internal to hsx: no part of this is a stable API.
//!
//! Like the binary, it knows both a front end and the targets.
#![cfg(unix)]

pub mod lua;
pub mod machine;
pub mod python;
