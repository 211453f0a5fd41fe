//! Real programs on the runtime. One binary, so that the suite links once.

mod bench;
mod equivalence;
mod mailboxes;
mod random;
mod registry;
mod scheduling;
mod system;
mod timeline;
mod vectors;
