//! The worker's end, as something to poll beside its output.

use std::io::{self, PipeReader};
use std::process::ExitStatus;
use std::sync::{Arc, OnceLock};

pub struct Ending {
    /// It is closed once the process has ended.
    pub bell: PipeReader,
    status: Arc<OnceLock<ExitStatus>>,
}

impl Ending {
    /// With what makes it come about.
    pub fn new() -> io::Result<(Self, impl FnOnce(ExitStatus) + Send)> {
        let ((bell, rope), status) = (io::pipe()?, Arc::<OnceLock<_>>::default());
        let ending = Self { bell, status: status.clone() };
        Ok((ending, move |ended| drop((status.set(ended), rope))))
    }

    pub fn status(&self) -> ExitStatus {
        self.status.get().copied().unwrap_or_default()
    }
}
