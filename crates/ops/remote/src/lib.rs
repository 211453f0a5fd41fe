//! What stands between a client and the process that holds the tasks. Internal to hsx: the commands
//! are stable, this API is not.
//!
//! The [`front`] stands before a VM, the [`relay`] before an executive or a Lua host, and a [`node`]
//! between an executive and a broker. Each opens one connection for each of a client's, greets on it,
//! and from then on passes bytes. So sessions, locks and what is allowed are decided in one place.

pub mod front;
mod listening;
pub mod node;
pub mod relay;
mod upstream;

pub use listening::Stop;
