//! The optional parts that a Python target has.

use hsx_engine::*;
use hsx_protocol::*;
use serde_json::json;

use super::{PID, Phase, PythonTarget};

impl ErrorsPart for PythonTarget {
    fn catch_errors(
        &mut self,
        id: BreakpointId,
        spec: &BreakpointSpec,
        _: Option<&[Pid]>,
    ) -> Result<()> {
        self.set_point(id, spec).map(drop)
    }
}

impl InputPart for PythonTarget {
    fn feed(&mut self, _: Pid, data: Vec<u8>, close: bool) -> Result<()> {
        let process = self.require(Phase::Running).or_else(|_| self.require(Phase::Stopped))?;
        process.worker.call("_hsx.script.feed", json!([hex::encode(data), close]))
    }
}

impl LoaderPart for PythonTarget {
    fn load(&mut self, _: &str) -> Result<Task> {
        Err(ErrorCode::LoadFailed.because("a script loads its own code; evaluate an import"))
    }

    /// The old run goes on if the script no longer compiles.
    fn restart(&mut self, _: Option<&[Pid]>) -> Result<()> {
        let was_running = self.phase == Phase::Running;
        self.start()?;
        if !was_running {
            self.tell(EventKind::Resumed);
        }
        Ok(())
    }

    fn identity(&self, _: Pid) -> Result<Identity> {
        self.script().map(|it| Identity::of_script(it.folder.as_deref(), &it.path))
    }
}

impl ConcurrentPart for PythonTarget {
    fn set_wake(&mut self, wake: Wake) {
        self.wake = Some(wake);
        self.process.iter().for_each(|process| process.inbox.set_wake(self.wake.clone()));
    }

    fn take_news(&mut self) -> Vec<BreakpointNews> {
        std::mem::take(&mut self.news)
    }

    fn hits(&mut self, id: BreakpointId) -> u64 {
        if let Phase::Running | Phase::Stopped = self.phase
            && let Ok(hits) = self.call("points.hits_of", json!([id]))
        {
            self.last_hits.insert(id, hits);
        }
        self.last_hits.get(&id).copied().unwrap_or(0)
    }

    fn leader_of(&self, _: Pid) -> Pid {
        PID
    }
}
