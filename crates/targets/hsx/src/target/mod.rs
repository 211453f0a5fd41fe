//! The engine's [`Target`] for HSX programs.
//!
//! Launched ones are all-stop: while one task is stopped none runs, and virtual time stands still.
//! `shared` runs the same tasks as a node instead. In the past, which `history` leads to, a node is
//! all-stop too.

mod breakpoints;
mod editing;
mod executive;
mod history;
mod inspection;
mod loading;
mod machine;
mod output;
mod reloading;
mod running;
mod shared;

use std::collections::{BTreeMap, HashSet};

use hsx_engine::*;
use hsx_protocol::*;
use hsx_runtime::{Answer, Effect, Executive, Input, Refusal, registry};

use crate::debugged::Debugged;
use history::History;
pub use history::USUAL_HISTORY_BYTES;
pub use inspection::Container;
pub use loading::{Launch, ProgramSpec};
use output::Output;
use running::Resume;
use shared::Shared;
pub use shared::SharedTask;

pub struct HsxTarget {
    launch: Launch,
    executive: Executive,
    debugged: BTreeMap<Pid, Debugged>,
    history: History,
    /// While it is all-stop: the resume that is under way.
    resume: Option<Resume>,
    is_shared: bool,
    shared: Shared,
    /// It rises when a task gets new code or symbols, so that no version is used twice.
    generation: u64,
    output: Output,
    events: Vec<TargetEvent>,
}

fn unknown_pid(pid: Pid) -> Error {
    ErrorCode::UnknownPid.because(format!("unknown pid {pid}"))
}

fn refused(refusal: Refusal) -> Error {
    let code = match refusal {
        Refusal::UnknownPid(_) => ErrorCode::UnknownPid,
        Refusal::BeyondMemory(_) => ErrorCode::InvalidArgument,
        Refusal::Registry(registry::Failure::Missing) => ErrorCode::NotFound,
        _ => ErrorCode::Refused,
    };
    code.because(refusal)
}

impl HsxTarget {
    fn empty(launch: Launch, is_shared: bool) -> Self {
        let mut executive = Executive::new(launch.config);
        executive.set_reporting(is_shared);
        let (debugged, history, resume, output, events) = Default::default();
        Self {
            launch,
            executive,
            debugged,
            history,
            resume,
            is_shared,
            shared: Shared::new(is_shared),
            generation: 0,
            output,
            events,
        }
    }

    fn task(&self, pid: Pid) -> Result<(&hsx_runtime::Task, &Debugged)> {
        self.executive.task(pid).zip(self.debugged.get(&pid)).ok_or_else(|| unknown_pid(pid))
    }

    fn is_all_stop(&self) -> bool {
        !self.is_shared || self.is_in_past()
    }

    fn is_stopped(&self, task: &hsx_runtime::Task) -> bool {
        if self.is_all_stop() {
            self.resume.is_none()
        } else {
            task.paused || running::has_ended(task)
        }
    }

    fn require_stopped(&self, pid: Pid) -> Result<()> {
        let what = match (!self.is_all_stop(), &self.resume) {
            (true, _) if !self.is_stopped(self.task(pid)?.0) => &format!("task {pid}"),
            (false, Some(_)) => "the program",
            _ => return Ok(()),
        };
        Err(ErrorCode::Running.because(format!("{what} is running; pause it first")))
    }

    fn require_alive(&self, pid: Pid) -> Result<()> {
        let (task, _) = self.task(pid)?;
        match (running::has_ended(task), task.exit_code()) {
            (false, _) => Ok(()),
            (_, None) => Err(ErrorCode::Ended
                .because(format!("task {pid} has faulted, and goes on only after 'reverse-step', 'return' or a change of its pc"))),
            (_, Some(_)) => Err(ErrorCode::Ended.because(format!("task {pid} has ended"))),
        }
    }

    /// Every change that a client makes to the machine goes through here.
    fn try_apply(&mut self, input: Input) -> std::result::Result<Answer, Refusal> {
        self.prepare_edit(&input)?;
        if self.is_shared {
            self.catch_up();
        }
        let answer = self.executive.apply(input);
        self.forward_effects();
        answer
    }

    fn apply(&mut self, input: Input) -> Result<Answer> {
        self.try_apply(input).map_err(refused)
    }

    /// After each run and each input.
    fn forward_effects(&mut self) {
        self.record();
        for effect in self.executive.take_effects() {
            match effect {
                Effect::Report { pid, report } => self.announce_report(pid, report),
                outside => self.output.forward(outside, &mut self.events),
            }
        }
    }

    fn write(&mut self, input: Input) -> Result<Answer> {
        self.try_write(input).map_err(refused)
    }

    /// Applies an input that writes to a task. Watch expressions report it, and watchpoints do not
    /// stop for it.
    fn try_write(&mut self, input: Input) -> std::result::Result<Answer, Refusal> {
        // A change that a watch has yet to see, such as a message's arrival, is for the next run.
        let mut behind = HashSet::new();
        for (task, debugged) in self.executive.tasks().iter().zip(self.debugged.values_mut()) {
            let watches = debugged.probes.watches_mut();
            behind.extend(
                watches
                    .filter(|watch| !watch.is_current(task.into()))
                    .map(|watch| watch.reaction.id),
            );
        }
        let written = match &input {
            Input::WriteMemory { pid, address, bytes } => {
                let change = v1::MemoryChange {
                    address: (*address).into(),
                    length: bytes.len(),
                    data: Bytes(bytes.clone()),
                };
                Some((Some(*pid), EventKind::MemoryChanged(change)))
            }
            _ => None,
        };
        let answer = self.try_apply(input);
        self.events.extend(written.filter(|_| answer.is_ok()));
        self.report_changes(&behind, None);
        answer
    }

    /// Brings every watch but those in `skipped` up to date outside a run, where nothing can stop.
    fn report_changes(&mut self, skipped: &HashSet<BreakpointId>, by: Option<Place>) {
        for (task, Debugged { info, probes, .. }) in
            self.executive.tasks().iter().zip(self.debugged.values_mut())
        {
            let cause = by.as_ref().and_then(|place| place.address);
            self.events.extend(
                probes.check_byte_watches(task, info, cause).map(|event| (Some(task.pid), event)),
            );
            for watch in probes.watches_mut().filter(|watch| !skipped.contains(&watch.reaction.id))
            {
                let change = watch
                    .check(task.into(), info)
                    .filter(|_| watch.reaction.would_report(task.into()));
                let change = change.map(|change| Observation { by: by.clone(), ..change });
                self.events.extend(change.map(|change| (Some(task.pid), EventKind::Watch(change))));
            }
        }
    }
}

impl Target for HsxTarget {
    fn tasks(&self) -> Vec<Task> {
        self.debugged.keys().filter_map(|&pid| self.describe_task(pid).ok()).collect()
    }

    fn resume(&mut self, pid: Pid, motion: Motion<FrameRef>, alone: bool) -> Result<()> {
        if self.is_all_stop() {
            self.start_running(pid, motion, alone)
        } else {
            self.resume_shared(pid, motion, alone)
        }
    }

    fn pause(&mut self, pid: Pid) -> Result<()> {
        if self.is_shared { self.pause_shared(pid) } else { self.stop_running(pid) }
    }

    fn terminate(&mut self, pid: Pid) -> Result<()> {
        if self.is_shared { self.kill_shared(pid) } else { self.kill(pid) }
    }

    fn advance(&mut self, breakpoints: &mut BreakpointTable) -> Activity {
        self.settle_breakpoints(breakpoints);
        match () {
            _ if self.is_in_past() => self.advance_in_past(breakpoints),
            _ if self.is_shared => self.run_shared_slice(breakpoints),
            _ => self.run_slice(breakpoints),
        }
    }

    fn take_events(&mut self) -> Vec<TargetEvent> {
        std::mem::take(&mut self.events)
    }

    fn version(&self, part: Part, pid: Option<Pid>) -> Option<u64> {
        let own = match part {
            Part::Task => self.executive.task(pid?)?.version(),
            Part::Mailboxes => self.executive.mailboxes().version(),
            _ => return None,
        };
        Some((self.generation << 48).wrapping_add(own))
    }

    fn set_breakpoint(
        &mut self,
        id: BreakpointId,
        at: &Location,
        spec: &BreakpointSpec,
        among: Option<&[Pid]>,
    ) -> Result<Vec<Place>> {
        self.set_in_tasks(id, at, spec, among)
    }

    fn clear_breakpoint(&mut self, id: BreakpointId) {
        self.debugged
            .values_mut()
            .chain(self.history.absent.values_mut())
            .for_each(|debugged| debugged.probes.clear(id));
    }

    fn frames(&mut self, pid: Pid, page: Page) -> Result<(Vec<Place>, usize)> {
        self.require_stopped(pid)?;
        let (task, debugged) = self.task(pid)?;
        let frames: Vec<_> = debugged.frames(task).collect();
        Ok((
            frames[page.within(frames.len())]
                .iter()
                .map(|frame| debugged.info.place(frame.site))
                .collect(),
            frames.len(),
        ))
    }

    fn scopes(&mut self, frame: FrameRef) -> Result<Vec<TargetVariable>> {
        self.list_scopes(frame)
    }

    fn variables(
        &mut self,
        parent: ChildrenKey,
        page: Page,
        format: Format,
    ) -> Result<Vec<TargetVariable>> {
        self.list_children(parent, page, format)
    }

    fn evaluate(
        &mut self,
        frame: FrameRef,
        expression: &str,
        format: Format,
    ) -> Result<TargetVariable> {
        self.inspect(frame, expression, format)
    }

    fn look(
        &mut self,
        frame: FrameRef,
        expression: &str,
        format: Format,
    ) -> Result<TargetVariable> {
        self.inspect(frame, expression, format)
    }

    fn assign(
        &mut self,
        frame: FrameRef,
        target: &str,
        value: &str,
        format: Format,
    ) -> Result<TargetVariable> {
        self.store(frame, target, value, format)
    }

    fn locate(&mut self, pid: Pid, location: &Location) -> Result<Vec<Place>> {
        let info = &self.task(pid)?.1.info;
        Ok(info.starts_of(location)?.into_iter().map(|pc| info.place(pc)).collect())
    }

    fn source(&mut self, pid: Pid, file: &str, page: Page) -> Result<SourceText> {
        let sources = &self.task(pid)?.1.info.sources;
        let lines = sources.lines(sources.matching(file)?[0])?;
        Ok(SourceText { lines: lines[page.within(lines.len())].to_vec(), total: lines.len() })
    }

    fn sources(&mut self, pid: Pid) -> Result<Vec<SourceFile>> {
        Ok(self.task(pid)?.1.info.sources.listed())
    }

    fn code_lines(&mut self, pid: Pid, file: &str) -> Result<Vec<u32>> {
        self.task(pid)?.1.info.code_lines(file)
    }

    fn symbols(&mut self, pid: Pid, prefix: &str) -> Result<Vec<Symbol>> {
        Ok(inspection::symbols(&self.task(pid)?.1.info, prefix))
    }

    fn why_not(&self, part: Capability) -> Option<String> {
        const MORE_MEMORY: &str = "start it again with a --rewind-memory above 0";
        Some(match part {
            Capability::Timeline => format!("this program keeps no history; {MORE_MEMORY}"),
            Capability::Profiler => format!("a profile needs the program's history; {MORE_MEMORY}"),
            Capability::Executive => {
                "a standalone program has no executive, and so no shared mailboxes, values or commands; start it without --standalone".into()
            }
            Capability::Node => "a launched program is not an HSX executive; 'hsx execd' starts one".into(),
            _ => return None,
        })
    }

    fn machine(&mut self) -> Option<&mut dyn MachinePart> {
        Some(self)
    }

    fn watches(&mut self) -> Option<&mut dyn WatchPart> {
        Some(self)
    }

    fn executive(&mut self) -> Option<&mut dyn ExecutivePart> {
        (!self.launch.config.standalone).then_some(self)
    }

    fn loader(&mut self) -> Option<&mut dyn LoaderPart> {
        Some(self)
    }

    fn timeline(&mut self) -> Option<&mut dyn TimelinePart> {
        self.history.is_kept().then_some(self)
    }

    fn profiler(&mut self) -> Option<&mut dyn ProfilerPart> {
        self.history.is_kept().then_some(self)
    }

    fn reloader(&mut self) -> Option<&mut dyn ReloadPart> {
        Some(self)
    }

    fn frame_editor(&mut self) -> Option<&mut dyn FramePart> {
        Some(self)
    }

    fn jumper(&mut self) -> Option<&mut dyn JumpPart> {
        Some(self)
    }

    fn node(&mut self) -> Option<&mut dyn NodePart> {
        self.is_shared.then_some(self)
    }
}
