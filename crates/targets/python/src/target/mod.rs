//! The engine's view of a Python process. The calls lead to `python/_hsx/debug`.
//!
//! The main thread is task 1. The others are to it as coroutines are in Lua: they run and stop with it.

mod inbox;
mod parts;
mod script;

use std::collections::HashMap;
use std::os::unix::process::ExitStatusExt;
use std::sync::Arc;

use hsx_engine::template::Template;
use hsx_engine::*;
use hsx_protocol::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{Worker, describe_death};
pub use inbox::Inbox;
use inbox::Word;
pub use script::Script;

const PID: Pid = 1;
/// Nothing else takes events while the engine waits for an evaluation.
const MAX_EVENTS_IN_EVALUATION: usize = 4096;

struct Process {
    worker: Arc<Worker>,
    inbox: Arc<Inbox>,
}

impl Drop for Process {
    fn drop(&mut self) {
        self.inbox.close();
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    #[default]
    Running,
    Stopped,
    Exited(u32),
    Terminated,
}

#[derive(Default)]
pub struct PythonTarget {
    /// Unless it has joined another's worker.
    script: Option<Script>,
    /// After a script's end this is a fresh one that runs nothing, and knows the code.
    process: Option<Process>,
    phase: Phase,
    wake: Option<Wake>,
    version: u64,
    events: Vec<TargetEvent>,
    news: Vec<BreakpointNews>,
    last_hits: HashMap<BreakpointId, u64>,
    /// By path, of this run's files that have breakpoints. After its end those follow their lines from here.
    texts: HashMap<String, String>,
}

impl PythonTarget {
    /// A stop at its entry is the first event.
    pub fn launch(script: Script) -> Result<Self> {
        let mut target = Self { script: Some(script), ..Self::default() };
        target.start().map(|()| target)
    }

    /// For a worker whose parcels named `debug` go to `inbox`. It is debugged from the call
    /// `_hsx.debug.stops.attach` to `detach`.
    pub fn join(worker: Arc<Worker>, inbox: Arc<Inbox>) -> Self {
        Self { process: Some(Process { worker, inbox }), ..Self::default() }
    }

    fn script(&self) -> Result<&Script> {
        self.script.as_ref().ok_or_else(|| {
            ErrorCode::Refused.because("a kernel's Python is not the debugger's to end")
        })
    }

    fn start(&mut self) -> Result<()> {
        let process = self.script()?.prepare()?;
        process.worker.call::<()>("_hsx.script.begin", json!([]))?;
        process.inbox.set_wake(self.wake.clone());
        (self.process, self.phase, self.version) =
            (Some(process), Phase::Running, self.version + 1);
        self.last_hits.clear();
        self.texts.clear();
        Ok(())
    }

    fn name(&self) -> String {
        let stem = self.script.as_ref().and_then(|script| script.path.file_stem());
        stem.map_or("MainThread".into(), |stem| stem.to_string_lossy().into())
    }

    fn call<T: DeserializeOwned>(&mut self, function: &str, arguments: Value) -> Result<T> {
        let process = match self.process.take() {
            Some(process) => process,
            None => {
                let process = self.script()?.prepare()?;
                process.worker.call::<()>("_hsx.debug.texts.adopt", json!([self.texts]))?;
                process
            }
        };
        self.process.insert(process).worker.call(&format!("_hsx.debug.{function}"), arguments)
    }

    fn require(&self, wanted: Phase) -> Result<&Process> {
        match (self.phase, &self.process) {
            (phase, Some(process)) if phase == wanted => Ok(process),
            (Phase::Running, _) => {
                Err(ErrorCode::Running.because("the program is running; pause it first"))
            }
            (Phase::Terminated, _) => {
                Err(ErrorCode::UnknownPid.because(format!("there is no task {PID}")))
            }
            _ => Err(ErrorCode::Ended.because("the program has ended")),
        }
    }

    fn inspect<T: DeserializeOwned>(&self, function: &str, arguments: Value) -> Result<T> {
        self.require(Phase::Stopped)?
            .worker
            .call(&format!("_hsx.debug.inspection.{function}"), arguments)
    }

    /// For a call that may run the program's code, with output and other effects.
    fn run_code(&mut self, function: &str, arguments: Value) -> Result<TargetVariable> {
        let worker = self.require(Phase::Stopped)?.worker.clone();
        let mut gather = || {
            if self.events.len() < MAX_EVENTS_IN_EVALUATION {
                self.gather()
            }
        };
        let function = format!("_hsx.debug.inspection.{function}");
        let outcome = worker.call_with(&function, arguments, Some(&mut gather));
        self.gather();
        self.version += 1;
        outcome
    }

    fn tell(&mut self, event: EventKind) {
        self.events.push((Some(PID), event));
    }

    fn gather(&mut self) {
        for word in self.process.as_ref().map(|it| it.inbox.take()).unwrap_or_default() {
            match word {
                Word::Event(event) => {
                    if let EventKind::Stopped(_) = event {
                        (self.phase, self.version) = (Phase::Stopped, self.version + 1);
                    }
                    self.tell(event);
                }
                Word::Retired(id) => self.news.push(BreakpointNews::Retired(id)),
                Word::Hits(hits) => self.last_hits.extend(hits),
                Word::Ended(status) => {
                    if status.signal().is_some() {
                        let message = format!("Python {}", describe_death(status));
                        self.tell(EventKind::Warning { message });
                    }
                    self.process.iter().for_each(|process| process.worker.disown());
                    self.end(Some(
                        status.code().unwrap_or(128 + status.signal().unwrap_or(0)) as u32
                    ));
                }
            }
        }
    }

    /// Without a code it has been terminated.
    fn end(&mut self, exit_code: Option<u32>) {
        self.tell(EventKind::TaskEnded { name: self.name(), exit_code });
        if self.phase == Phase::Running {
            let reason = exit_code
                .map_or(StopReason::Terminated, |exit_code| StopReason::Exited { exit_code });
            self.tell(EventKind::Stopped(Stop { reason, pid: PID, place: Place::default() }));
        }
        (self.phase, self.version) =
            (exit_code.map_or(Phase::Terminated, Phase::Exited), self.version + 1);
        self.process = None;
        if exit_code.is_none() {
            // No task is left for breakpoints to follow an edit in.
            self.texts.clear();
        }
    }

    fn set_point(&mut self, id: BreakpointId, spec: &BreakpointSpec) -> Result<Vec<Place>> {
        let message = match &spec.action {
            Action::Log(text) => Some(Template::compile(text, |inside| Ok(inside.to_owned()))?),
            _ => None,
        };
        let places: Vec<Place> = self.call("stops.set_point", json!([id, spec, message]))?;
        for path in places.iter().filter_map(|place| place.path.as_ref()) {
            if self.script.is_some()
                && !self.texts.contains_key(path)
                && let Ok(text) = self.call("texts.export", json!([path]))
            {
                self.texts.insert(path.clone(), text);
            }
        }
        Ok(places)
    }
}

impl Target for PythonTarget {
    fn tasks(&self) -> Vec<Task> {
        #[derive(Deserialize)]
        struct Thread {
            pid: Pid,
            name: String,
            place: Place,
        }
        let state = match self.phase {
            Phase::Terminated => return Vec::new(),
            Phase::Exited(exit_code) => TaskState::Returned { exit_code },
            _ => TaskState::Ready,
        };
        let task = |Thread { pid, name, place }| Task {
            pid,
            leader: (pid != PID).then_some(PID),
            name: if pid == PID { self.name() } else { name },
            program: self
                .script
                .as_ref()
                .map_or("Python".into(), |it| it.path.to_string_lossy().into()),
            state: state.clone(),
            place,
            is_stopped: self.phase != Phase::Running,
            steps: None,
            priority: None,
            quantum: None,
        };
        let main = || vec![Thread { pid: PID, name: String::new(), place: Place::default() }];
        self.inspect("tasks", json!([])).unwrap_or_else(|_| main()).into_iter().map(task).collect()
    }

    fn resume(&mut self, pid: Pid, motion: Motion<FrameRef>, _alone: bool) -> Result<()> {
        if matches!(motion, Motion::Instruction | Motion::InstructionOver) {
            return Err(ErrorCode::Unsupported
                .because("Python is stepped by lines, and not by instructions"));
        }
        match self
            .require(Phase::Stopped)?
            .worker
            .call("_hsx.debug.stops.resume", json!([pid, motion]))
        {
            // The program may be quicker to end than the answer to come.
            Err(error) if error.code == ErrorCode::Ended => {}
            outcome => outcome?,
        }
        (self.phase, self.version) = (Phase::Running, self.version + 1);
        self.tell(EventKind::Resumed);
        Ok(())
    }

    fn pause(&mut self, _: Pid) -> Result<()> {
        let running = self.require(Phase::Running).ok();
        match running.map_or(Ok(()), |it| it.worker.call("_hsx.debug.stops.pause", json!([]))) {
            Err(error) if error.code == ErrorCode::Ended => Ok(()),
            outcome => outcome,
        }
    }

    fn terminate(&mut self, pid: Pid) -> Result<()> {
        if pid != PID {
            return Err(ErrorCode::Refused
                .because(format!("task {pid} is a thread, and ends only with task {PID}")));
        }
        self.script()?;
        self.gather();
        if self.phase != Phase::Terminated {
            self.end(None);
        }
        Ok(())
    }

    fn advance(&mut self, _: &mut BreakpointTable) -> Activity {
        self.gather();
        Activity::Idle
    }

    fn take_events(&mut self) -> Vec<TargetEvent> {
        std::mem::take(&mut self.events)
    }

    fn version(&self, _: Part, _: Option<Pid>) -> Option<u64> {
        Some(self.version)
    }

    fn set_breakpoint(
        &mut self,
        id: BreakpointId,
        _: &Location,
        spec: &BreakpointSpec,
        _: Option<&[Pid]>,
    ) -> Result<Vec<Place>> {
        self.set_point(id, spec)
    }

    fn clear_breakpoint(&mut self, id: BreakpointId) {
        // A process that has ended has no breakpoints.
        if self.process.is_some() {
            let _ = self.call::<()>("stops.clear_point", json!([id]));
        }
    }

    fn frames(&mut self, pid: Pid, page: Page) -> Result<(Vec<Place>, usize)> {
        self.inspect("frames", json!([pid, page.start, page.count.min(Page::MAX_COUNT)]))
    }

    fn scopes(&mut self, frame: FrameRef) -> Result<Vec<TargetVariable>> {
        self.inspect("scopes", json!([frame.pid, frame.index]))
    }

    fn variables(
        &mut self,
        ChildrenKey(pid, key): ChildrenKey,
        page: Page,
        format: Format,
    ) -> Result<Vec<TargetVariable>> {
        self.inspect(
            "variables",
            json!([pid, key, page.start, page.count.min(Page::MAX_COUNT), format]),
        )
    }

    fn evaluate(
        &mut self,
        frame: FrameRef,
        expression: &str,
        format: Format,
    ) -> Result<TargetVariable> {
        self.run_code("evaluate", json!([frame.pid, frame.index, expression, format]))
    }

    fn look(
        &mut self,
        frame: FrameRef,
        expression: &str,
        format: Format,
    ) -> Result<TargetVariable> {
        self.inspect("look", json!([frame.pid, frame.index, expression, format]))
    }

    fn assign(
        &mut self,
        frame: FrameRef,
        target: &str,
        value: &str,
        format: Format,
    ) -> Result<TargetVariable> {
        self.run_code("assign", json!([frame.pid, frame.index, target, value, format]))
    }

    fn locate(&mut self, _: Pid, location: &Location) -> Result<Vec<Place>> {
        self.call("code.locate", json!([location]))
    }

    fn source(&mut self, _: Pid, file: &str, page: Page) -> Result<SourceText> {
        self.call("code.source", json!([file, page.start, page.count.min(Page::MAX_COUNT)]))
    }

    fn sources(&mut self, _: Pid) -> Result<Vec<SourceFile>> {
        self.call("code.sources", json!([]))
    }

    fn code_lines(&mut self, _: Pid, file: &str) -> Result<Vec<u32>> {
        self.call("code.code_lines", json!([file]))
    }

    fn symbols(&mut self, _: Pid, prefix: &str) -> Result<Vec<Symbol>> {
        self.call("code.symbols", json!([prefix]))
    }

    fn loader(&mut self) -> Option<&mut dyn LoaderPart> {
        self.script.is_some().then_some(self)
    }

    fn errors(&mut self) -> Option<&mut dyn ErrorsPart> {
        Some(self)
    }

    fn input(&mut self) -> Option<&mut dyn InputPart> {
        self.script.is_some().then_some(self)
    }

    fn why_not(&self, part: Capability) -> Option<String> {
        let why = "Python keeps no history; only HSX programs and Lua scripts go back";
        (part == Capability::Timeline).then(|| why.into())
    }

    fn concurrent(&mut self) -> Option<&mut dyn ConcurrentPart> {
        Some(self)
    }
}
