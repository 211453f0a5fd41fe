//! The engine's view of a host's Lua states.

mod changing;
mod parts;
mod spelling;
mod timeline;

use std::sync::Arc;

use hsx_engine::*;
use hsx_protocol::*;
use hsx_support::saves::SaveWatch;

use crate::code::{Catalog, Wanted};
use crate::link::{Link, Phase};
use crate::point::Point;
use crate::{Host, lock};
pub use timeline::SCRIPT;

/// Dropping it lets every state run on.
pub struct LuaTarget {
    host: Host,
    held: Vec<Pid>,
    events: Vec<TargetEvent>,
    news: Vec<BreakpointNews>,
    /// Once somebody has asked about saves.
    saves: Option<SaveWatch>,
}

impl LuaTarget {
    pub(crate) fn new(host: Host) -> Self {
        Self { host, held: Vec::new(), events: Vec::new(), news: Vec::new(), saves: None }
    }

    fn links(&self) -> Vec<Arc<Link>> {
        self.host.roster().links.values().cloned().collect()
    }

    /// That of a state, or of one of its coroutines.
    fn link(&self, pid: Pid) -> Result<Arc<Link>> {
        let found = self.host.roster().links.get(&self.leader_of(pid)).cloned();
        found
            .filter(|link| link.lock().phase != Phase::Gone)
            .ok_or_else(|| ErrorCode::UnknownPid.because(format!("there is no task {pid}")))
    }

    /// A Lua that is not parked may have loaded more than its catalog has.
    fn with_catalog<T>(link: &Link, look: impl FnOnce(&Catalog) -> T) -> T {
        if link.lock().is_parked {
            let _ = link.ask(|parked| {
                parked.survey();
                Ok(())
            });
        }
        look(&lock(&link.catalog))
    }

    fn gather(&mut self, link: &Link) {
        // Whatever it has to say before it goes is in its queue by then.
        let is_gone = link.lock().phase == Phase::Gone;
        let (events, news) = link.take();
        self.events.extend(events);
        self.news.extend(news);
        if is_gone {
            self.host.roster().links.remove(&link.pid);
        }
    }

    fn point(
        &self,
        id: BreakpointId,
        spec: &BreakpointSpec,
        among: Option<&[Pid]>,
        wanted: Option<Wanted>,
    ) -> Result<Arc<Point>> {
        spec.pid.map(|pid| self.link(pid)).transpose()?;
        let tally = self.host.roster().points.get(&id).map(|earlier| earlier.tally.clone());
        Point::new(id, spec, among, wanted, tally.unwrap_or_default())
    }

    /// Gives a breakpoint to the states that it is for, and takes it from the others.
    fn hand_out(&self, id: BreakpointId, point: Option<Arc<Point>>) {
        let mut roster = self.host.roster();
        roster.points.remove(&id);
        roster.points.extend(point.clone().map(|point| (id, point)));
        drop(roster);
        for link in self.links() {
            let mut shared = link.lock();
            let had_it = shared.points.remove(&id).is_some();
            let own = point.clone().filter(|point| point.is_for(link.pid));
            let has_changed = had_it || own.is_some();
            shared.points.extend(own.map(|point| (id, point)));
            shared.has_new_points |= has_changed;
            drop(shared);
            if has_changed {
                link.summon();
            }
        }
    }

    fn tasks_of(&self, link: &Link) -> Vec<Task> {
        let shared = link.lock();
        let (phase, is_parked, place) =
            (shared.phase, shared.is_parked && !shared.is_working, shared.place.clone());
        drop(shared);
        let program = self
            .host
            .common
            .script
            .as_ref()
            .map_or(link.name.clone(), |path| path.to_string_lossy().into_owned());
        let (steps, priority, quantum, leader) = Default::default();
        let is_stopped = !matches!(phase, Phase::Running { .. });
        let own = Task {
            pid: link.pid,
            leader,
            name: link.name.clone(),
            program,
            state: TaskState::Ready,
            place,
            is_stopped,
            steps,
            priority,
            quantum,
        };
        match phase {
            Phase::Gone => Vec::new(),
            Phase::Exited(exit_code) => vec![Task {
                state: TaskState::Returned { exit_code },
                place: Place::default(),
                ..own
            }],
            Phase::Stopped if is_parked => {
                let model = own.clone();
                link.ask(move |parked| Ok(parked.tasks(model))).unwrap_or(vec![own])
            }
            _ => vec![own],
        }
    }

    /// For work that may run the program's code, with output and other effects.
    fn run_code<T: Send + 'static>(
        &mut self,
        pid: Pid,
        work: impl FnOnce(&mut crate::inspect::Parked) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let link = self.link(pid)?;
        let outcome = link.ask(work);
        link.flush_output();
        link.lock().version += 1;
        self.gather(&link);
        outcome
    }
}

impl Target for LuaTarget {
    fn tasks(&self) -> Vec<Task> {
        self.links().iter().flat_map(|link| self.tasks_of(link)).collect()
    }

    fn resume(&mut self, pid: Pid, motion: Motion<FrameRef>, _alone: bool) -> Result<()> {
        let link = self.link(pid)?;
        link.resume(pid, motion).map(|()| self.gather(&link))
    }

    fn pause(&mut self, pid: Pid) -> Result<()> {
        let link = self.link(pid)?;
        link.pause(if self.host.note_arrival(&link) {
            StopReason::Entry
        } else {
            StopReason::Pause
        });
        self.gather(&link);
        Ok(())
    }

    fn terminate(&mut self, pid: Pid) -> Result<()> {
        let link = self.link(pid)?;
        if pid != link.pid {
            return Err(ErrorCode::Refused.because(format!(
                "task {pid} is a coroutine, and ends only with task {}",
                link.pid
            )));
        }
        link.flush_output();
        // A script is ended with its process.
        if self.host.common.script.is_some() {
            link.announce_end(None, Phase::Gone)
        } else {
            link.terminate()
        }
        self.gather(&link);
        Ok(())
    }

    fn advance(&mut self, _: &mut BreakpointTable) -> Activity {
        for link in self.links() {
            if !self.held.contains(&link.pid) {
                self.gather(&link);
            }
        }
        Activity::Idle
    }

    fn take_events(&mut self) -> Vec<TargetEvent> {
        std::mem::take(&mut self.events)
    }

    fn version(&self, _: Part, pid: Option<Pid>) -> Option<u64> {
        Some(self.link(pid?).ok()?.lock().version)
    }

    fn set_breakpoint(
        &mut self,
        id: BreakpointId,
        at: &Location,
        spec: &BreakpointSpec,
        among: Option<&[Pid]>,
    ) -> Result<Vec<Place>> {
        let point =
            self.point(id, spec, among, Some(Wanted::new(at, self.host.common.folder())?))?;
        let mut places = Vec::new();
        for (link, wanted) in self
            .links()
            .iter()
            .filter(|link| point.is_for(link.pid))
            .zip(point.wanted.iter().cycle())
        {
            let found = Self::with_catalog(link, |catalog| catalog.places(wanted))?;
            if let Some(condition) = &spec.condition
                && let Some(message) = spelling::warning(link, id, wanted, condition)
            {
                self.events.push((Some(link.pid), EventKind::Warning { message }));
            }
            places.extend(
                found.into_iter().filter(|place| !places.contains(place)).collect::<Vec<_>>(),
            );
        }
        self.hand_out(id, Some(point));
        Ok(places)
    }

    fn clear_breakpoint(&mut self, id: BreakpointId) {
        self.hand_out(id, None);
    }

    fn frames(&mut self, pid: Pid, page: Page) -> Result<(Vec<Place>, usize)> {
        self.link(pid)?.ask(move |parked| parked.places(pid, page))
    }

    fn scopes(&mut self, frame: FrameRef) -> Result<Vec<TargetVariable>> {
        self.link(frame.pid)?.ask(move |parked| parked.scopes(frame))
    }

    fn variables(
        &mut self,
        parent: ChildrenKey,
        page: Page,
        format: Format,
    ) -> Result<Vec<TargetVariable>> {
        self.link(parent.0)?.ask(move |parked| parked.children(parent, page, format))
    }

    fn evaluate(
        &mut self,
        frame: FrameRef,
        expression: &str,
        format: Format,
    ) -> Result<TargetVariable> {
        let text = expression.to_owned();
        self.run_code(frame.pid, move |parked| parked.evaluate(frame, &text, format))
    }

    fn look(
        &mut self,
        frame: FrameRef,
        expression: &str,
        format: Format,
    ) -> Result<TargetVariable> {
        let text = expression.to_owned();
        self.link(frame.pid)?.ask(move |parked| parked.look(frame, &text, format))
    }

    fn assign(
        &mut self,
        frame: FrameRef,
        target: &str,
        value: &str,
        format: Format,
    ) -> Result<TargetVariable> {
        let (target, value) = (target.to_owned(), value.to_owned());
        self.run_code(frame.pid, move |parked| parked.assign(frame, &target, &value, format))
    }

    fn locate(&mut self, pid: Pid, location: &Location) -> Result<Vec<Place>> {
        let wanted = Wanted::new(location, self.host.common.folder())?;
        Self::with_catalog(&*self.link(pid)?, |catalog| catalog.starts(&wanted))
    }

    fn source(&mut self, pid: Pid, file: &str, page: Page) -> Result<SourceText> {
        // A host's observers may run no code, and so must not read files either.
        let is_script = self.host.common.script.is_some();
        let (link, text) = (self.link(pid)?, |catalog: &Catalog| {
            catalog.text(file, self.host.common.folder(), page, is_script)
        });
        let known = text(&lock(&link.catalog));
        known.or_else(|_| Self::with_catalog(&link, text))
    }

    fn sources(&mut self, pid: Pid) -> Result<Vec<SourceFile>> {
        Ok(Self::with_catalog(&*self.link(pid)?, Catalog::listed))
    }

    fn code_lines(&mut self, pid: Pid, file: &str) -> Result<Vec<u32>> {
        let wanted = Wanted::file(file, self.host.common.folder())?;
        Ok(lock(&self.link(pid)?.catalog).code_lines(&wanted))
    }

    fn symbols(&mut self, pid: Pid, prefix: &str) -> Result<Vec<Symbol>> {
        Ok(Self::with_catalog(&*self.link(pid)?, |catalog| catalog.symbols(prefix)))
    }

    fn watches(&mut self) -> Option<&mut dyn WatchPart> {
        Some(self)
    }

    fn errors(&mut self) -> Option<&mut dyn ErrorsPart> {
        Some(self)
    }

    fn input(&mut self) -> Option<&mut dyn InputPart> {
        self.host.common.script.is_some().then_some(self)
    }

    fn profiler(&mut self) -> Option<&mut dyn ProfilerPart> {
        Some(self)
    }

    fn reloader(&mut self) -> Option<&mut dyn ReloadPart> {
        Some(self)
    }

    fn frame_editor(&mut self) -> Option<&mut dyn FramePart> {
        Some(self)
    }

    fn why_not(&self, part: Capability) -> Option<String> {
        let why = "Lua in a host or a notebook keeps no history; only a script can be recorded";
        (part == Capability::Timeline).then(|| why.into())
    }

    fn concurrent(&mut self) -> Option<&mut dyn ConcurrentPart> {
        Some(self)
    }
}

impl Drop for LuaTarget {
    fn drop(&mut self) {
        self.host.roster().needs_attaching = true;
        self.set_audience(&Audience::default());
    }
}
