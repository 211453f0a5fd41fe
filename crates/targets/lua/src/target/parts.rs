//! The optional parts that a Lua target has.

use std::sync::atomic::Ordering;

use hsx_engine::*;
use hsx_protocol::*;

use super::LuaTarget;
use crate::lock;

impl LuaTarget {
    /// Tells whether it names only globals, which an earlier run may have found already.
    pub(crate) fn watch(
        &mut self,
        id: BreakpointId,
        spec: &BreakpointSpec,
        frame: Option<FrameRef>,
        was_global: bool,
    ) -> Result<bool> {
        let Trigger::Data { on: DataAccess::Write | DataAccess::Change, .. } = spec.trigger else {
            return Err(ErrorCode::Unsupported
                .because("in Lua only a change of value can be watched, and not a read"));
        };
        let pid = spec
            .pid
            .ok_or_else(|| ErrorCode::InvalidArgument.because("a watch needs a frame or a pid"))?;
        // Its coroutine may be gone, and it sees what any of them does.
        let (pid, mut spec) = (self.leader_of(pid), spec.clone());
        spec.pid = Some(pid);
        let point = self.point(id, &spec, Some(&[pid]), None)?;
        if !self.host.roster().points.contains_key(&id) {
            let point = point.clone();
            point.tally.is_global.store(was_global, Ordering::Relaxed);
            self.run_code(pid, move |parked| parked.watch(point, frame))?;
        }
        self.hand_out(id, Some(point.clone()));
        Ok(point.tally.is_global.load(Ordering::Relaxed))
    }
}

impl WatchPart for LuaTarget {
    fn set_watch(
        &mut self,
        id: BreakpointId,
        spec: &BreakpointSpec,
        frame: Option<FrameRef>,
    ) -> Result<()> {
        self.watch(id, spec, frame, false).map(drop)
    }

    fn watched_value(&mut self, id: BreakpointId) -> Option<String> {
        lock(&self.host.roster().points.get(&id)?.tally.value).clone()
    }
}

impl ErrorsPart for LuaTarget {
    fn catch_errors(
        &mut self,
        id: BreakpointId,
        spec: &BreakpointSpec,
        among: Option<&[Pid]>,
    ) -> Result<()> {
        self.point(id, spec, among, None).map(|point| self.hand_out(id, Some(point)))
    }
}

impl InputPart for LuaTarget {
    fn feed(&mut self, pid: Pid, data: Vec<u8>, close: bool) -> Result<()> {
        self.link(pid)?.feed(data, close)
    }
}

impl ProfilerPart for LuaTarget {
    fn start_profile(&mut self, pid: Pid, with_coverage: bool) -> Result<()> {
        self.link(pid)?.start_profile(with_coverage)
    }

    fn stop_profile(&mut self, pid: Pid, forgets: bool) -> Result<()> {
        self.link(pid)?.stop_profile(forgets)
    }

    fn profile(&mut self, pid: Pid, with_spans: bool) -> Result<Work> {
        Ok(Work::Profile(self.link(pid)?.profile(with_spans)?.into()))
    }
}

impl ConcurrentPart for LuaTarget {
    fn set_wake(&mut self, wake: Wake) {
        self.host.common.wake.get_or_init(|| wake);
    }

    fn take_news(&mut self) -> Vec<BreakpointNews> {
        std::mem::take(&mut self.news)
    }

    fn hits(&mut self, id: BreakpointId) -> u64 {
        self.host
            .roster()
            .points
            .get(&id)
            .map_or(0, |point| point.tally.hits.load(Ordering::Relaxed))
    }

    fn leader_of(&self, pid: Pid) -> Pid {
        lock(&self.host.common.leaders).get(&pid).copied().unwrap_or(pid)
    }

    fn set_audience(&mut self, audience: &Audience) {
        self.held.clone_from(&audience.held);
        for link in self.links() {
            link.is_followed.store(audience.followed.contains(&link.pid), Ordering::Relaxed);
            link.set_debugged(audience.debugged.contains(&link.pid));
        }
    }
}
