//! The target that stands in the debugger's process for the one in a script's.

mod parts;

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use hsx_engine::*;
use hsx_protocol::*;
use serde::de::DeserializeOwned;

use super::calls::Call;
use super::parent::{Doorbell, Launch, ScriptProcess};
use crate::target::SCRIPT as PID;

pub struct ScriptTarget {
    launch: Launch,
    doorbell: Arc<Doorbell>,
    /// These mean the same after a restart.
    global_watches: HashSet<BreakpointId>,
    /// Even a call that only reads may bring events, or find the process gone.
    side: RefCell<Side>,
}

#[derive(Default)]
struct Side {
    process: Option<ScriptProcess>,
    /// How the process ended, if it did so by itself.
    lost_with: Option<u32>,
    is_running: bool,
    version: u64,
    events: Vec<TargetEvent>,
    news: Vec<BreakpointNews>,
}

impl ScriptTarget {
    /// A stop at its entry is the first event.
    pub fn launch(launch: Launch) -> Result<Self> {
        let doorbell = Arc::<Doorbell>::default();
        let process = Some(ScriptProcess::start(&launch, doorbell.clone())?);
        Ok(Self {
            launch,
            doorbell,
            global_watches: HashSet::new(),
            side: Side { process, is_running: true, ..Side::default() }.into(),
        })
    }

    fn name(&self) -> String {
        self.launch.script.file_stem().unwrap_or_default().to_string_lossy().into()
    }

    fn call<T: DeserializeOwned>(&self, call: Call) -> Result<T> {
        let (side, ended) =
            (&mut *self.side.borrow_mut(), || ErrorCode::Ended.because("the program has ended"));
        let Some(answer) = side.process.as_ref().ok_or_else(ended)?.call(&call) else {
            // A script that crashes at once can be quicker than the answer to its resume.
            let has_resumed = matches!(
                call,
                Call::Resume(..) | Call::RestartFrame(_) | Call::ForceReturn(..) | Call::Travel(..)
            ) && !std::mem::replace(&mut side.is_running, true);
            side.events.extend(has_resumed.then_some((Some(PID), EventKind::Resumed)));
            side.mourn(self.name());
            return serde_json::from_value(().into())
                .ok()
                .filter(|_| has_resumed)
                .ok_or_else(ended);
        };
        for (_, event) in &answer.events {
            if let EventKind::Resumed | EventKind::Stopped(_) = event {
                (side.is_running, side.version) = (*event == EventKind::Resumed, side.version + 1);
            }
        }
        side.version +=
            u64::from(matches!(call, Call::Evaluate(..) | Call::Assign(..) | Call::Reload(_)));
        side.events.extend(answer.events);
        side.news.extend(answer.news);
        // A restart runs whichever hsx is installed by then.
        serde_json::from_value(answer.outcome?).map_err(|why| {
            ErrorCode::Refused.because(format!(
                "the script runs in another version of hsx; start the debugger again ({why})"
            ))
        })
    }
}

impl Side {
    /// When the process has crashed, been killed, or ended behind the debugger's back.
    fn mourn(&mut self, name: String) {
        let Some((exit_code, signal)) = self.process.take().map(|mut process| process.end()) else {
            return;
        };
        let warning = signal.map(|signal| EventKind::Warning {
            message: format!("the script's process has died of signal {signal}"),
        });
        let stop =
            Stop { reason: StopReason::Exited { exit_code }, pid: PID, place: Place::default() };
        let stopped = std::mem::take(&mut self.is_running).then_some(EventKind::Stopped(stop));
        let events =
            [warning, Some(EventKind::TaskEnded { name, exit_code: Some(exit_code) }), stopped];
        self.events.extend(events.into_iter().flatten().map(|event| (Some(PID), event)));
        (self.lost_with, self.version) = (Some(exit_code), self.version + 1);
    }
}

impl Target for ScriptTarget {
    fn tasks(&self) -> Vec<Task> {
        let lost = |exit_code| {
            let (leader, place, steps, priority, quantum) = Default::default();
            let (program, state) =
                (self.launch.script.to_string_lossy().into(), TaskState::Returned { exit_code });
            Task {
                pid: PID,
                leader,
                name: self.name(),
                program,
                state,
                place,
                is_stopped: true,
                steps,
                priority,
                quantum,
            }
        };
        self.call(Call::Tasks)
            .unwrap_or_else(|_| Vec::from_iter(self.side.borrow().lost_with.map(lost)))
    }

    fn resume(&mut self, pid: Pid, motion: Motion<FrameRef>, _alone: bool) -> Result<()> {
        self.call(Call::Resume(pid, motion))
    }

    fn pause(&mut self, pid: Pid) -> Result<()> {
        self.call(Call::Pause(pid))
            .or_else(|error| if error.code == ErrorCode::Ended { Ok(()) } else { Err(error) })
    }

    fn terminate(&mut self, pid: Pid) -> Result<()> {
        if self.side.get_mut().lost_with.take().is_none() {
            self.call::<()>(Call::Terminate(pid))?;
        }
        self.side.get_mut().process = None;
        Ok(())
    }

    fn advance(&mut self, _: &mut BreakpointTable) -> Activity {
        if self.doorbell.has_rung.swap(false, Ordering::SeqCst) {
            // If the process is lost, the events say so.
            let _ = self.call::<()>(Call::Advance);
        }
        Activity::Idle
    }

    fn take_events(&mut self) -> Vec<TargetEvent> {
        std::mem::take(&mut self.side.get_mut().events)
    }

    fn version(&self, _: Part, _: Option<Pid>) -> Option<u64> {
        Some(self.side.borrow().version)
    }

    fn set_breakpoint(
        &mut self,
        id: BreakpointId,
        at: &Location,
        spec: &BreakpointSpec,
        _: Option<&[Pid]>,
    ) -> Result<Vec<Place>> {
        self.call(Call::SetBreakpoint(id, at.clone(), spec.clone()))
    }

    fn clear_breakpoint(&mut self, id: BreakpointId) {
        self.global_watches.remove(&id);
        // A process that has ended has no breakpoints.
        let _ = self.call::<()>(Call::ClearBreakpoint(id));
    }

    fn frames(&mut self, pid: Pid, page: Page) -> Result<(Vec<Place>, usize)> {
        self.call(Call::Frames(pid, page))
    }

    fn scopes(&mut self, frame: FrameRef) -> Result<Vec<TargetVariable>> {
        self.call(Call::Scopes(frame))
    }

    fn variables(
        &mut self,
        parent: ChildrenKey,
        page: Page,
        format: Format,
    ) -> Result<Vec<TargetVariable>> {
        self.call(Call::Variables(parent, page, format))
    }

    fn evaluate(
        &mut self,
        frame: FrameRef,
        expression: &str,
        format: Format,
    ) -> Result<TargetVariable> {
        self.call(Call::Evaluate(frame, expression.into(), format))
    }

    fn look(
        &mut self,
        frame: FrameRef,
        expression: &str,
        format: Format,
    ) -> Result<TargetVariable> {
        self.call(Call::Look(frame, expression.into(), format))
    }

    fn assign(
        &mut self,
        frame: FrameRef,
        target: &str,
        value: &str,
        format: Format,
    ) -> Result<TargetVariable> {
        self.call(Call::Assign(frame, target.into(), value.into(), format))
    }

    fn locate(&mut self, pid: Pid, location: &Location) -> Result<Vec<Place>> {
        self.call(Call::Locate(pid, location.clone()))
    }

    fn source(&mut self, pid: Pid, file: &str, page: Page) -> Result<SourceText> {
        self.call(Call::Source(pid, file.into(), page))
    }

    fn sources(&mut self, pid: Pid) -> Result<Vec<SourceFile>> {
        self.call(Call::Sources(pid))
    }

    fn code_lines(&mut self, pid: Pid, file: &str) -> Result<Vec<u32>> {
        self.call(Call::CodeLines(pid, file.into()))
    }

    fn symbols(&mut self, pid: Pid, prefix: &str) -> Result<Vec<Symbol>> {
        self.call(Call::Symbols(pid, prefix.into()))
    }

    fn watches(&mut self) -> Option<&mut dyn WatchPart> {
        Some(self)
    }

    fn loader(&mut self) -> Option<&mut dyn LoaderPart> {
        Some(self)
    }

    fn errors(&mut self) -> Option<&mut dyn ErrorsPart> {
        Some(self)
    }

    fn input(&mut self) -> Option<&mut dyn InputPart> {
        Some(self)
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

    fn timeline(&mut self) -> Option<&mut dyn TimelinePart> {
        self.launch.history_budget.is_some().then_some(self)
    }

    fn why_not(&self, part: Capability) -> Option<String> {
        let how = "this script keeps no history; start it with --record, or from an editor or MCP with \"record\": true";
        (part == Capability::Timeline).then(|| how.into())
    }

    fn concurrent(&mut self) -> Option<&mut dyn ConcurrentPart> {
        Some(self)
    }
}
