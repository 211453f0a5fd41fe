//! A recorded script's history, for the stand-in that makes a part of it.

use hsx_engine::*;
use hsx_protocol::*;

use super::LuaTarget;
use crate::link::FOR_A_JOB;
use crate::lock;

/// The first that a host gives out, and so a script's.
pub const SCRIPT: Pid = 1;

impl LuaTarget {
    pub(crate) fn travel(&mut self, pid: Pid, travel: Travel<FrameRef>) -> Result<()> {
        let link = self.link(pid)?;
        link.resume_with(true, move |parked| parked.plan_travel(pid, travel))
            .map(|()| self.gather(&link))
    }

    /// As it was at the last stop.
    pub(crate) fn timeline_state(&self) -> Result<Option<Timeline>> {
        Ok(lock(&self.link(SCRIPT)?.timeline).clone())
    }

    pub(crate) fn change_bookmark(&mut self, name: String, is_set: bool) -> Result<()> {
        self.link(SCRIPT)?
            .ask_when(true, FOR_A_JOB, move |parked| parked.change_bookmark(name, is_set))
    }
}
