//! What every tool that runs a program answers with.

use std::collections::BTreeMap;

use hsx_debuggee::{Ending, Halt, Status, names, words};
use hsxdbg::{Capability, Format, Page, Pid, StopReason, TaskState};
use schemars::JsonSchema;
use serde::Serialize;

use crate::session::Program;
use crate::views::{FrameView, PlaceView, VariableView, clipped, next_page, surroundings};

const LINES_AROUND: usize = 4;
const FRAMES: Page = Page::first(8);
const LOCALS: Page = Page::first(25);
const OTHER_VARIABLES: Page = Page::first(12);
const OUTPUT_BYTES: usize = 4000;
const MAX_UNBOUND: usize = 10;
const MAX_DETAIL: usize = 1000;

#[derive(Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[default]
    Running,
    WaitingForInput,
    Stopped,
    Ended,
}

impl State {
    pub fn of(program: &Program) -> Self {
        match program.debuggee.status() {
            Status::Running if program.wants_input => Self::WaitingForInput,
            Status::Running => Self::Running,
            Status::Stopped(_) => Self::Stopped,
            Status::Ended(_) => Self::Ended,
        }
    }
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Report {
    session: u32,
    state: State,
    /// Of a stop: entry, breakpoint, until, watchpoint, step, pause, brk, fault, deadlock, task_ended, history_start, history_end, arrived, write, no_write or send. Of the end: exited, fault, killed or connection_lost.
    reason: Option<&'static str>,
    /// Such as an error's message, what a watchpoint saw, or what a function returned.
    detail: Option<String>,
    /// The ids of those that were hit.
    breakpoints: Option<Vec<u32>>,
    /// Breakpoints that match no code loaded so far, each with the reason.
    unbound: Option<Vec<String>>,
    exit_code: Option<u32>,
    /// In the past: the position in history, which goto takes.
    position: Option<u64>,
    /// The task or coroutine that has stopped.
    task: Option<Pid>,
    #[serde(flatten)]
    place: PlaceView,
    /// The lines around the stop. The one with `>` has not run yet.
    source: Option<String>,
    stack: Option<Vec<FrameView>>,
    locals: Option<Vec<VariableView>>,
    /// The innermost frame's other scopes, by name.
    other_scopes: Option<BTreeMap<String, Vec<VariableView>>>,
    /// For a coroutine, where it was resumed.
    resumed_by: Option<String>,
    /// After an instruction step, the next one.
    instruction: Option<String>,
    /// Of an HSX frame without locals, or after an instruction step.
    registers: Option<String>,
    /// Since the last reply. Lines that start with [hsx] are the debugger's.
    output: Option<String>,
    /// How to get what was left out, or to go on.
    more: Option<Vec<String>>,
}

impl Program {
    pub fn report(&mut self) -> Report {
        self.settle();
        self.is_told = true;
        let (mut report, mut more) = (
            Report { session: self.session, state: State::of(self), ..Report::default() },
            Vec::new(),
        );
        match self.debuggee.status() {
            Status::Running if self.wants_input => more
                .push("it reads its standard input: call run with `input` or `close_input`".into()),
            Status::Running => more.push(
                "it has not stopped yet: call run to wait again, or pause to see where it is"
                    .into(),
            ),
            Status::Stopped(halt) => {
                self.describe(halt, &mut report, &mut more);
                report.unbound = self.unbound(halt.pid);
            }
            Status::Ended(ending) => {
                let (reason, detail) = match ending {
                    Ending::Exited(_) => ("exited", None),
                    Ending::Faulted(fault) => ("fault", Some(fault.clone())),
                    Ending::Killed => ("killed", None),
                    Ending::Lost(why) => ("connection_lost", Some(why.to_string())),
                };
                (report.reason, report.detail, report.exit_code) =
                    (Some(reason), detail, ending.exit_code());
            }
        }
        report.output = self.new_output(&mut more);
        Report { more: Some(more).filter(|more| !more.is_empty()), ..report }
    }

    fn unbound(&self, pid: Pid) -> Option<Vec<String>> {
        let client = self.debuggee.client();
        let listed = client.breakpoints().ok()?;
        let reasons = listed.iter().filter_map(|breakpoint| {
            let why = names::why_unbound(client, pid, breakpoint)?;
            Some(clipped(&format!("breakpoint {}: {why}", breakpoint.id), MAX_DETAIL))
        });
        Some(Vec::from_iter(reasons.take(MAX_UNBOUND))).filter(|reasons| !reasons.is_empty())
    }

    /// Of much output, the end says most about the stop.
    pub fn new_output(&mut self, more: &mut Vec<String>) -> Option<String> {
        let (first, end) = (self.reported, self.transcript.end());
        let (start, text) =
            self.transcript.read(first.max(end.saturating_sub(OUTPUT_BYTES)), OUTPUT_BYTES);
        more.extend((start > first).then(|| {
            format!(
                "{} earlier bytes of output: call read_output with start={first}",
                start - first
            )
        }));
        self.reported = end;
        Some(text.to_owned()).filter(|text| !text.is_empty())
    }

    fn describe(&self, halt: &Halt, report: &mut Report, more: &mut Vec<String>) {
        let (reason, breakpoints) = match &halt.reason {
            StopReason::Entry => ("entry", None),
            StopReason::Step { .. } => ("step", None),
            StopReason::Breakpoint { .. } if self.has_arrived => ("until", None),
            StopReason::Breakpoint { breakpoints } => ("breakpoint", Some(breakpoints.clone())),
            StopReason::Watchpoint { watchpoints } => {
                ("watchpoint", Some(watchpoints.iter().map(|seen| seen.id).collect()))
            }
            StopReason::Brk { .. } => ("brk", None),
            StopReason::Fault { .. } => ("fault", None),
            StopReason::Deadlock { .. } => ("deadlock", None),
            StopReason::Exited { .. } | StopReason::Terminated => ("task_ended", None),
            StopReason::HistoryStart => ("history_start", None),
            StopReason::HistoryEnd => ("history_end", None),
            StopReason::Arrived => ("arrived", None),
            StopReason::Write { .. } => ("write", None),
            StopReason::NoWrite { .. } => ("no_write", None),
            StopReason::Send { .. } => ("send", None),
            _ => ("pause", None),
        };
        (report.reason, report.breakpoints, report.task) =
            (Some(reason), breakpoints, Some(halt.pid));
        report.detail = words::details(halt).map(|detail| clipped(&detail, MAX_DETAIL));

        if let StopReason::Deadlock { .. } = halt.reason {
            more.push("a message may have gone to another mailbox: call status".into());
        }
        let client = self.debuggee.client();
        let timeline = self.debuggee.has_history().then(|| client.timeline().ok()).flatten();
        if let Some(timeline) = timeline.filter(|timeline| timeline.is_in_past) {
            report.position = Some(timeline.position);
            more.push(format!("this is the past, which ends at position {}: run and step replay it, and an edit starts a new future", timeline.end));
        }
        if !self.debuggee.pids().contains(&halt.pid) {
            let resumers = self
                .debuggee
                .tasks()
                .unwrap_or_default()
                .into_iter()
                .filter(|task| task.state == TaskState::Resuming);
            let resumers = Vec::from_iter(
                resumers
                    .take(FRAMES.count)
                    .map(|task| format!("task {}, {}", task.pid, task.place)),
            );
            report.resumed_by =
                Some(clipped(&resumers.join("; "), MAX_DETAIL)).filter(|text| !text.is_empty());
        }
        if let Some(address) = halt.place.address.filter(|_| self.shows_machine) {
            report.instruction = client
                .disassemble(halt.pid, address, 0, 1)
                .ok()
                .and_then(|found| Some(found.first()?.text.clone()));
        }
        // A pause in native code has no frames.
        let Ok(backtrace) = client.backtrace(halt.pid, FRAMES) else { return };
        let Some(top) = backtrace.frames.first() else { return };
        (report.place, report.source) =
            ((&top.place).into(), surroundings(client, halt.pid, &top.place, LINES_AROUND));
        report.stack = Some(backtrace.frames.iter().map(FrameView::from).collect());
        more.extend(next_page("stack", FRAMES, backtrace.total, "frames"));

        for scope in client.scopes(top.handle).unwrap_or_default() {
            let Some(children) = scope
                .children
                .filter(|_| !matches!(&*scope.name, "Registers" | "Standard library"))
            else {
                continue;
            };
            let page = if scope.name == "Locals" { LOCALS } else { OTHER_VARIABLES };
            let variables =
                client.variables(children.handle, page, Format::Natural).unwrap_or_default();
            let listed = Vec::from_iter(variables.iter().map(VariableView::from));
            more.extend(next_page(
                &format!("variables for scope {}", scope.name),
                page,
                children.count,
                "variables",
            ));
            if scope.name == "Locals" {
                report.locals = Some(listed);
            } else if !listed.is_empty() {
                report.other_scopes.get_or_insert_default().insert(scope.name, listed);
            }
        }
        if self.debuggee.can(Capability::Machine)
            && (self.shows_machine || report.locals.as_ref().is_none_or(Vec::is_empty))
        {
            let register = |it: hsxdbg::Register| {
                let meaning = it.meaning.map(|meaning| format!("<{}>", clipped(&meaning, 40)));
                let value = if matches!(&*it.name, "pc" | "sp") {
                    format!("{:#06x}", it.value?)
                } else {
                    (it.value? as i32).to_string()
                };
                Some(format!("{}={value}{}", it.name, meaning.unwrap_or_default()))
            };
            report.registers = client
                .registers(top.handle)
                .ok()
                .map(|all| Vec::from_iter(all.into_iter().filter_map(register)).join(" "));
        }
    }
}
