//! The commands that the server answers itself.

mod breakpoints;
mod connections;
mod events;
mod sessions;
mod steps;
mod system;
mod traces;
mod uploads;

pub use steps::PendingStep;
pub use uploads::Uploads;
