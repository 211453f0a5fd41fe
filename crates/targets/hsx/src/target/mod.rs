//! The engine's [`Target`] for launched HSX programs.
//!
//! They are all-stop: while one task is stopped none runs, and virtual time stands still.

mod breakpoints;
mod executive;
mod inspection;
mod loading;
mod machine;
mod output;
mod running;

use std::collections::{BTreeMap, HashSet};

use hsx_engine::*;
use hsx_protocol::*;
use hsx_runtime::{Answer, Executive, Input, Refusal, registry};
use indexmap::IndexSet;

use crate::debugged::Debugged;
use inspection::Container;
pub use loading::{Launch, ProgramSpec};
use output::Output;
use running::Resume;

pub struct HsxTarget {
    launch: Launch,
    executive: Executive,
    debugged: BTreeMap<Pid, Debugged>,
    /// The resume that is under way.
    resume: Option<Resume>,
    /// What each [`ChildrenKey`] stands for, until the next resume.
    containers: IndexSet<Container>,
    output: Output,
    events: Vec<TargetEvent>,
}

fn unknown_pid(pid: Pid) -> Error {
    ErrorCode::UnknownPid.because(format!("unknown pid {pid}"))
}

impl HsxTarget {
    fn task(&self, pid: Pid) -> Result<(&hsx_runtime::Task, &Debugged)> {
        self.executive.task(pid).zip(self.debugged.get(&pid)).ok_or_else(|| unknown_pid(pid))
    }

    fn require_stopped(&self) -> Result<()> {
        match self.resume {
            Some(_) => Err(ErrorCode::Running.because("the program is running; pause it first")),
            None => Ok(()),
        }
    }

    /// Every change that a client makes to the machine goes through here.
    fn apply(&mut self, input: Input) -> Result<Answer> {
        let answer = self.executive.apply(input);
        self.output.forward(self.executive.take_effects(), &mut self.events);
        answer.map_err(|refusal| {
            let code = match refusal {
                Refusal::UnknownPid(_) => ErrorCode::UnknownPid,
                Refusal::BeyondMemory(_) => ErrorCode::InvalidArgument,
                Refusal::Registry(registry::Failure::Missing) => ErrorCode::NotFound,
                _ => ErrorCode::Refused,
            };
            code.because(refusal)
        })
    }

    /// Applies an input that writes to a task. Watch expressions report it, and watchpoints do not
    /// stop for it.
    fn write(&mut self, input: Input) -> Result<Answer> {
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
        let answer = self.apply(input);
        self.report_changes(&behind, None);
        answer
    }

    /// Brings every watch but those in `skipped` up to date outside a run, where nothing can stop.
    fn report_changes(&mut self, skipped: &HashSet<BreakpointId>, by: Option<Place>) {
        for (task, Debugged { info, probes, .. }) in
            self.executive.tasks().iter().zip(self.debugged.values_mut())
        {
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
        self.start_running(pid, motion, alone)
    }

    fn pause(&mut self, pid: Pid) -> Result<()> {
        self.stop_running(pid)
    }

    fn terminate(&mut self, pid: Pid) -> Result<()> {
        self.kill(pid)
    }

    fn advance(&mut self, breakpoints: &mut BreakpointTable) -> Activity {
        self.run_slice(breakpoints)
    }

    fn take_events(&mut self) -> Vec<TargetEvent> {
        std::mem::take(&mut self.events)
    }

    fn set_breakpoint(
        &mut self,
        id: BreakpointId,
        at: &Location,
        spec: &BreakpointSpec,
    ) -> Result<Vec<Place>> {
        self.set_in_every_task(id, at, spec)
    }

    fn clear_breakpoint(&mut self, id: BreakpointId) {
        self.debugged.values_mut().for_each(|debugged| debugged.probes.clear(id));
    }

    fn frames(&mut self, pid: Pid, page: Page) -> Result<(Vec<Place>, usize)> {
        self.require_stopped()?;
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

    fn symbols(&mut self, pid: Pid, prefix: &str) -> Result<Vec<Symbol>> {
        Ok(inspection::symbols(&self.task(pid)?.1.info, prefix))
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
}
