//! The optional parts that a script has.

use hsx_engine::*;
use hsx_protocol::*;

use super::{Call, PID, ScriptProcess, ScriptTarget};

impl WatchPart for ScriptTarget {
    fn set_watch(
        &mut self,
        id: BreakpointId,
        spec: &BreakpointSpec,
        frame: Option<FrameRef>,
    ) -> Result<()> {
        let mut spec = spec.clone();
        spec.pid = spec.pid.map(|_| PID);
        let is_global: bool =
            self.call(Call::SetWatch(id, spec, frame, self.global_watches.contains(&id)))?;
        self.global_watches.extend(is_global.then_some(id));
        Ok(())
    }

    fn watched_value(&mut self, id: BreakpointId) -> Option<String> {
        self.call(Call::WatchedValue(id)).ok()?
    }
}

impl ErrorsPart for ScriptTarget {
    fn catch_errors(
        &mut self,
        id: BreakpointId,
        spec: &BreakpointSpec,
        _: Option<&[Pid]>,
    ) -> Result<()> {
        self.call(Call::CatchErrors(id, spec.clone()))
    }
}

impl InputPart for ScriptTarget {
    fn feed(&mut self, pid: Pid, data: Vec<u8>, close: bool) -> Result<()> {
        self.call(Call::Feed(pid, Bytes(data), close))
    }
}

impl ProfilerPart for ScriptTarget {
    fn start_profile(&mut self, pid: Pid, with_coverage: bool) -> Result<()> {
        self.call(Call::StartProfile(pid, with_coverage))
    }

    fn stop_profile(&mut self, pid: Pid, forgets: bool) -> Result<()> {
        self.call(Call::StopProfile(pid, forgets))
    }

    fn profile(&mut self, pid: Pid, with_spans: bool) -> Result<Work> {
        self.call(Call::Profile(pid, with_spans))
    }
}

impl LoaderPart for ScriptTarget {
    fn load(&mut self, _: &str) -> Result<Task> {
        Err(ErrorCode::LoadFailed
            .because("a script loads its own code; evaluate require or dofile"))
    }

    /// The old run goes on if the script no longer compiles.
    fn restart(&mut self, _: Option<&[Pid]>) -> Result<()> {
        let fresh = ScriptProcess::start(&self.launch, self.doorbell.clone())?;
        let side = self.side.get_mut();
        (side.process, side.lost_with, side.version) = (Some(fresh), None, side.version + 1);
        if !std::mem::replace(&mut side.is_running, true) {
            side.events.push((Some(PID), EventKind::Resumed));
        }
        self.doorbell.ring();
        Ok(())
    }

    fn identity(&self, _: Pid) -> Result<Identity> {
        Ok(Identity::of_script(self.launch.folder.as_deref(), &self.launch.script))
    }
}

impl ConcurrentPart for ScriptTarget {
    fn set_wake(&mut self, wake: Wake) {
        self.doorbell.wake.get_or_init(|| wake);
    }

    fn take_news(&mut self) -> Vec<BreakpointNews> {
        std::mem::take(&mut self.side.get_mut().news)
    }

    fn hits(&mut self, id: BreakpointId) -> u64 {
        self.call(Call::Hits(id)).unwrap_or(0)
    }

    fn leader_of(&self, _: Pid) -> Pid {
        PID
    }
}

impl ReloadPart for ScriptTarget {
    fn reload(&mut self, _: Option<&[Pid]>, file: Option<&str>) -> Result<Reload> {
        self.call(Call::Reload(file.map(str::to_owned)))
    }

    fn settle(&mut self) {
        // A process that has ended holds nothing.
        let _ = self.call::<()>(Call::Settle);
    }

    fn has_saved_sources(&mut self, _: Option<&[Pid]>) -> bool {
        self.call(Call::HasSavedSources).unwrap_or(false)
    }
}

impl FramePart for ScriptTarget {
    fn restart_frame(&mut self, frame: FrameRef) -> Result<()> {
        self.call(Call::RestartFrame(frame))
    }

    fn force_return(&mut self, frame: FrameRef, values: &str) -> Result<()> {
        self.call(Call::ForceReturn(frame, values.into()))
    }
}

impl TimelinePart for ScriptTarget {
    fn travel(&mut self, pid: Pid, travel: Travel<FrameRef>, _: Option<&[Pid]>) -> Result<()> {
        self.call(Call::Travel(pid, travel))
    }

    /// A process that is lost has taken its history with it.
    fn state(&mut self) -> Timeline {
        let ([start, end, position, time_us], budget) =
            ([0; 4], self.launch.history_budget.unwrap_or(0));
        let empty = Timeline {
            start,
            end,
            position,
            time_us,
            is_in_past: false,
            bytes: 0,
            budget,
            bookmarks: Vec::new(),
        };
        self.call::<Option<Timeline>>(Call::Timeline).ok().flatten().unwrap_or(empty)
    }

    /// A script ends with the one client that it has.
    fn return_to_present(&mut self) {}

    fn set_bookmark(&mut self, name: String, _: Pid) -> Result<()> {
        self.call(Call::ChangeBookmark(name, true))
    }

    fn remove_bookmark(&mut self, name: &str) -> Result<()> {
        self.call(Call::ChangeBookmark(name.into(), false))
    }

    fn value_history(&mut self, _: FrameRef, _: &str, _: Format, _: usize) -> Result<Work> {
        Err(ErrorCode::Unsupported
            .because("a script has no list of changes; go back to the last one instead"))
    }

    fn recording(&mut self) -> Result<Work> {
        Err(ErrorCode::Unsupported
            .because("a script's history lives in its process, and cannot be saved"))
    }

    fn work(&mut self, job: u64, _: bool) -> Result<Work> {
        Err(ErrorCode::NotFound.because(format!("there is no job {job}")))
    }
}
