//! `hsx cc`, with the real clang and lld.

mod building;
mod debugging;
mod gdb;
mod native;
