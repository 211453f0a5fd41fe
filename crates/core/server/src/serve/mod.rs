//! The commands that the server answers itself.

mod breakpoints;
mod events;
mod sessions;
mod steps;
mod system;
mod traces;

pub use steps::PendingStep;
