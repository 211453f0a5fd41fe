//! Stops and places, in words.

pub mod breakpoint;
pub mod event;

use hsx_debuggee::words::{exit_code, observation};
use hsxdbg::{Instruction, Page, Pid, Place, Result, Stop, StopReason, TaskState};

use crate::context::Context;
use crate::report::{Report, Tone};
use crate::waiting::is_an_end;

/// A generated source can be one endless line.
const MAX_LINE_CHARACTERS: usize = 500;

pub fn source_line(
    number: u32,
    text: &str,
    is_current: bool,
    has_breakpoint: bool,
) -> (Tone, String) {
    let cut =
        text.char_indices().nth(MAX_LINE_CHARACTERS).map(|(end, _)| format!("{}...", &text[..end]));
    marked(is_current, has_breakpoint, format!("{number:>4}  {}", cut.as_deref().unwrap_or(text)))
}

pub fn instruction_line(
    instruction: &Instruction,
    is_current: bool,
    has_breakpoint: bool,
) -> (Tone, String) {
    let address = instruction.place.address.unwrap_or(0);
    let line = instruction.place.line.map(|line| format!("line {line}"));
    let notes: Vec<String> = instruction.note.iter().cloned().chain(line).collect();
    let comment = if notes.is_empty() { String::new() } else { format!("; {}", notes.join(", ")) };
    marked(is_current, has_breakpoint, format!("{address:#06x}  {:<22}{comment}", instruction.text))
}

fn marked(is_current: bool, has_breakpoint: bool, text: String) -> (Tone, String) {
    let marks =
        [if has_breakpoint { "*" } else { " " }, if is_current { "=>" } else { "  " }].concat();
    (if is_current { Tone::Current } else { Tone::Plain }, format!("{marks} {}", text.trim_end()))
}

impl Context<'_> {
    /// The source line at a place. Where there is none, or if asked, the instruction.
    pub fn excerpt(
        &mut self,
        pid: Pid,
        place: &Place,
        with_instruction: bool,
    ) -> Vec<(Tone, String)> {
        let mut lines = Vec::new();
        if let Some((file, number)) = place.path.as_ref().or(place.file.as_ref()).zip(place.line) {
            self.session.last_place = Some((file.clone(), number));
            match self.client.source(
                pid,
                file,
                Page { start: (number as usize).saturating_sub(1), count: 1 },
            ) {
                Ok(text) => lines
                    .extend(text.lines.first().map(|text| source_line(number, text, true, false))),
                Err(error) if self.session.missing_sources.insert(file.clone()) => {
                    self.warn(error.message)
                }
                Err(_) => {}
            }
        }
        if let Some(address) = place.address.filter(|_| with_instruction || lines.is_empty()) {
            let found = self.client.disassemble(pid, address, 0, 1).unwrap_or_default();
            lines.extend(
                found.first().map(|instruction| instruction_line(instruction, true, false)),
            );
        }
        lines
    }

    /// Nothing in the present, unless the command has travelled.
    pub fn describe_position(&self, has_travelled: bool) -> Report {
        let Some(timeline) =
            self.client.timeline().ok().filter(|timeline| timeline.is_in_past || has_travelled)
        else {
            return Report::default();
        };
        let text = format!("In the past, at position {} of {}.", timeline.position, timeline.end);
        let report = Report::default()
            .with("position", timeline.position)
            .with("is_in_past", timeline.is_in_past);
        report.lines(timeline.is_in_past.then_some((Tone::Aside, text)))
    }

    /// A failed `assert` or a fault may stop deep in a library, where there is nothing to look at.
    fn way_to_source(&self, stop: &Stop) -> Option<(Tone, String)> {
        let has_failed = matches!(stop.reason, StopReason::Brk { .. } | StopReason::Fault { .. });
        if !has_failed || stop.place.line.is_some() {
            return None;
        }
        let frames = self.client.backtrace(stop.pid, Page::first(64)).ok()?.frames;
        let frame = frames.iter().find(|frame| frame.place.line.is_some())?;
        Some((
            Tone::Aside,
            format!("Called from {}, which 'frame {}' selects.", frame.place, frame.index),
        ))
    }

    pub fn describe_stop(&mut self, stop: Stop, with_instruction: bool) -> Result<Report> {
        let tasks = if is_an_end(&stop) && self.leave_host_if_done() {
            Vec::new()
        } else {
            self.client.tasks()?
        };
        let stopped = tasks.iter().find(|task| task.pid == stop.pid);
        let name = stopped.map_or("", |task| &task.name);
        // A lone Lua state's main thread needs no name, however many coroutines it has.
        let is_one_of_several =
            tasks.iter().any(|task| task.pid != stop.pid && task.leader.is_none());
        let task = if is_one_of_several {
            format!(" in task {} ({name})", stop.pid)
        } else {
            String::new()
        };
        let place = &stop.place;
        let heading = |what: String| vec![(Tone::Heading, format!("{what}{task}, {place}"))];
        let alarm = |what: String| vec![(Tone::Alarm, format!("{what}{task}, {place}"))];

        let lines = match &stop.reason {
            StopReason::Entry => heading("Stopped at entry".into()),
            // Lua goes on to the next line, which may be several frames further out.
            StopReason::Step { returned: Some(value) } if place.address.is_none() => {
                vec![
                    (Tone::Heading, format!("Returned {value}")),
                    (Tone::Aside, format!("Stopped at the next line{task}, {place}")),
                ]
            }
            StopReason::Step { returned: Some(value) } => heading(format!("Returned {value}")),
            StopReason::Step { .. } => {
                let is_coroutine =
                    tasks.iter().any(|task| task.pid == stop.pid && task.leader.is_some());
                vec![(Tone::Aside, format!("{place}{}", if is_coroutine { &task } else { "" }))]
            }
            StopReason::Breakpoint { breakpoints } => {
                let ids: Vec<String> = breakpoints.iter().map(u32::to_string).collect();
                heading(format!("Breakpoint {}", ids.join(" and ")))
            }
            StopReason::Watchpoint { watchpoints } => {
                let seen = watchpoints.iter().map(|seen| {
                    (Tone::Heading, format!("Watchpoint {}, {}", seen.id, observation(seen)))
                });
                seen.chain([(Tone::Aside, format!("Stopped{task}, {place}"))]).collect()
            }
            StopReason::Pause if *place == Place::default() => {
                vec![(
                    Tone::Heading,
                    format!("Paused{task} in native code. It goes no further than its next line."),
                )]
            }
            StopReason::Pause => heading("Paused".into()),
            StopReason::Brk { code } => heading(format!("BRK {code}")),
            // Its message may have a place of its own, and several lines.
            StopReason::Fault { fault, message } if fault.ends_with("caught_error") => {
                let what = if fault == "caught_error" {
                    "Error that will be caught"
                } else {
                    "Uncaught error"
                };
                vec![
                    (Tone::Alarm, format!("{what}: {message}")),
                    (Tone::Aside, format!("Stopped{task}, {place}")),
                ]
            }
            StopReason::Fault { message, .. } => alarm(format!("Fault: {message}")),
            StopReason::Deadlock { waiting } => {
                let waits = waiting.iter().map(|wait| {
                    (
                        Tone::Plain,
                        format!(
                            "  task {} ({}) waits on {}, in {}",
                            wait.pid, wait.name, wait.mailbox, wait.place
                        ),
                    )
                });
                let who = if self.session.is_solo {
                    "The task waits for ever while 'solo' holds the others"
                } else {
                    "Deadlock: every task that is left waits for ever"
                };
                let advice = (Tone::Aside, "'send MAILBOX TEXT' posts a message.".to_owned());
                [(Tone::Alarm, format!("{who}."))]
                    .into_iter()
                    .chain(waits)
                    .chain([advice])
                    .collect()
            }
            StopReason::Exited { exit_code: code } => {
                let who = if tasks.len() > 1 {
                    format!("Task {} ({name})", stop.pid)
                } else {
                    "The program".to_owned()
                };
                vec![(Tone::Heading, format!("{who} exited with code {}.", exit_code(*code)))]
            }
            StopReason::Terminated => {
                vec![(Tone::Heading, format!("Task {} was killed.", stop.pid))]
            }
            StopReason::HistoryStart => heading("Start of history".into()),
            StopReason::HistoryEnd
                if let Some(TaskState::Returned { exit_code: code }) =
                    stopped.map(|task| &task.state) =>
            {
                heading(format!("End of history, after the exit with code {}", exit_code(*code)))
            }
            StopReason::HistoryEnd => heading("End of history".into()),
            StopReason::Arrived => vec![(
                Tone::Aside,
                if is_one_of_several {
                    format!("Stopped{task}, {place}")
                } else {
                    place.to_string()
                },
            )],
            StopReason::Write { write } => {
                vec![
                    (Tone::Heading, observation(write)),
                    (Tone::Aside, format!("Stopped just before that{task}, {place}")),
                ]
            }
            StopReason::NoWrite { expression } => {
                return Ok(Report::of(&stop).with("output", "").line(format!(
                    "Nothing has written to {expression} since the start of history."
                )));
            }
            StopReason::Send { is_from_outside: true, .. } => {
                heading("The message came from outside. Just before that".into())
            }
            StopReason::Send { .. } => heading("Sent".into()),
            _ => heading("Stopped".into()),
        };
        let is_deadlock = matches!(stop.reason, StopReason::Deadlock { .. });
        let excerpt =
            if is_deadlock { Vec::new() } else { self.excerpt(stop.pid, place, with_instruction) };
        let mut report = Report::of(&stop).with("output", "");
        if let Some(TaskState::Returned { exit_code }) = stopped.map(|task| &task.state) {
            report = report.with("exit_code", exit_code);
        }
        Ok(report.lines(lines).lines(excerpt).lines(self.way_to_source(&stop)))
    }
}
