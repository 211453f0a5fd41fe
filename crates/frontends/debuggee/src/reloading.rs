//! Giving a program its changed sources.

use std::time::Duration;

use hsxdbg::{ErrorCode, Reload, Result};

use crate::{Debuggee, Status};

impl Debuggee {
    /// If it restarts, a stop follows. A launched HSX program can do so even after its end.
    pub fn reload(&mut self, file: Option<&str>) -> Result<Reload> {
        if self.has_ended() && !self.has_history() {
            return Err(ErrorCode::Ended.because("the program has ended"));
        }
        // The stop that came with its end is not the restart's.
        while self.has_ended() && self.client.next_event(Duration::ZERO)?.is_some() {}
        let reload = self.client.reload(file)?;
        if reload.has_restarted {
            self.status = Status::Running;
        }
        Ok(reload)
    }
}
