//! Taking in what the desk tells.

use std::io;

use hsx_cli::{Report, Tone};
use hsxdbg::{Event, EventKind, Observation, StopReason};

use super::{App, Modal};
use crate::config::Role;
use crate::desk::{Connection, Manner, News};
use crate::effect::{Effect, Outcome, Purpose, Spot};
use crate::lookout::Life;
use crate::panels::{Kind, ask_for_input};
use crate::widgets::Line;

fn role_of(tone: Tone) -> Role {
    match tone {
        Tone::Plain | Tone::Aside => Role::Plain,
        Tone::Heading => Role::Heading,
        Tone::Current => Role::Current,
        Tone::Alarm => Role::Error,
    }
}

impl App {
    pub(super) fn hear(&mut self, news: News) -> io::Result<()> {
        match news {
            News::Event(event) => self.hear_event(event),
            News::Lines(lines) => {
                lines.iter().for_each(|(tone, text)| self.world.log.add(role_of(*tone), text))
            }
            News::Standing(standing) => {
                if let Connection::Lost { address } = &standing.connection
                    && self.world.is_reachable()
                {
                    self.world
                        .log
                        .add(Role::Error, &format!("The connection to {address} is lost."));
                    self.message = Line::default();
                }
                if standing.restarts != self.world.standing.restarts
                    && !self.world.output.numbers().is_empty()
                {
                    self.world.output.add(Role::Faint, "── restarted");
                }
                self.world.stand(standing)?;
            }
            News::Waiting(is_waiting) => {
                (self.world.is_waiting, self.world.wants_input, self.progress) =
                    (is_waiting, false, None);
                self.modal.take_if(|modal| matches!(modal, Modal::Prompt(prompt) if prompt.is_unused_for(Purpose::ProgramInput)));
                self.alarm.take_if(|_| is_waiting);
                self.world.pick(None);
                self.world.outdate(Life::Live);
            }
            News::Changed => {
                self.pace.note_change();
                return Ok(());
            }
            News::Outcome(manner, Ok(outcome)) => self.hear_outcome(manner, outcome),
            News::Outcome(manner, Err(error)) => {
                self.opening.clear();
                if let lines @ 2.. = error.message.lines().count() {
                    self.echoed_at = self.world.log.numbers().end;
                    self.world.log.add(Role::Error, &error.message);
                    self.show_answer(lines);
                } else if manner == Manner::Typed {
                    self.tell(Role::Error, &error.message)
                } else {
                    self.apply(Effect::Refuse(error.message))
                }
            }
            News::Completions { line, start, words } => {
                if let Some(Modal::Prompt(prompt)) = &mut self.modal {
                    prompt.complete(&line, start, words);
                }
            }
            News::Done => {
                self.pace.note_job_done();
                self.world.jobs_done += 1;
                self.world.outdate(Life::Live);
                if !self.pace.has_jobs() {
                    self.progress = None;
                    self.opening.pop().into_iter().for_each(|job| self.submit(job));
                }
            }
            News::Quit(status) => self.exit_status = Some(status.unwrap_or(0)),
        }
        self.pace.draw_soon();
        Ok(())
    }

    /// The last that was logged.
    fn show_answer(&mut self, lines: usize) {
        self.workspace.make_room(Kind::Log, lines + 1);
        self.workspace.panel(Kind::Log).reveal(Spot::Logged(self.echoed_at), &mut self.world);
    }

    fn hear_watch(&mut self, seen: &Observation) {
        if !self.world.trails.contains_key(&seen.id) {
            self.world.note_watched(seen.id, &seen.old);
        }
        self.world.note_watched(seen.id, &seen.new);
    }

    fn hear_event(&mut self, event: Event) {
        match &event.kind {
            EventKind::Stdout { text } | EventKind::Stderr { text } => {
                let role = if matches!(event.kind, EventKind::Stderr { .. }) {
                    Role::Warning
                } else {
                    Role::Plain
                };
                self.world.output.write(role, event.ts, event.pid, text);
                self.world.output.has_news = true;
            }
            EventKind::Watch(seen) => self.hear_watch(seen),
            EventKind::InputWanted => {
                self.world.wants_input = true;
                if self.modal.is_none() && !self.world.is_observer() {
                    self.workspace.show(Kind::Output);
                    self.apply(ask_for_input(&self.world).into());
                }
            }
            EventKind::Progress(progress) => self.progress = Some(*progress),
            // What a watch has seen is now of another time.
            EventKind::Travelled { .. } => {
                (self.world.trails, self.has_travelled) = (Default::default(), true)
            }
            EventKind::Reloaded => {
                self.world.outdate(Life::Lasting);
                self.pace.note_change();
            }
            EventKind::Warning { message } => self.tell(Role::Warning, message),
            EventKind::Delivery(warning) => {
                self.tell(Role::Warning, hsx_cli::describe_delivery(warning))
            }
            EventKind::Clock(_) => self.pace.note_change(),
            _ => {
                let Some(text) = hsx_cli::describe_event(&event) else { return };
                self.tell(Role::Plain, &text);
                self.world.log.has_news = true;
            }
        }
    }

    fn hear_outcome(&mut self, manner: Manner, outcome: Outcome) {
        match outcome {
            Outcome::Spot(spot) => self.apply(Effect::Reveal(spot)),
            Outcome::Copy(text) => self.apply(Effect::Copy(text)),
            Outcome::Report(_) if manner == Manner::Quiet || self.is_monitor => {}
            Outcome::Report(report) => self.hear_report(manner, report),
        }
    }

    fn hear_report(&mut self, manner: Manner, mut report: Report) {
        // A stop's report has the stop's own fields.
        let reason = report
            .fields
            .contains_key("reason")
            .then(|| serde_json::from_value(report.fields.clone().into()).ok());
        let reason: Option<StopReason> = reason.flatten();
        match &reason {
            Some(StopReason::Entry) => self.world.trails.clear(),
            Some(StopReason::Watchpoint { watchpoints }) if !self.has_travelled => {
                watchpoints.iter().for_each(|seen| self.hear_watch(seen))
            }
            _ => {}
        }
        if reason.is_some() {
            self.alarm = report
                .lines
                .first()
                .filter(|(tone, _)| *tone == Tone::Alarm)
                .map(|(_, text)| Line::of(Role::Error, text));
            self.has_travelled = false;
            self.world.stops += 1;
            self.world.pick(None);
        }
        // Any command may have loaded a program or its symbols.
        let may_have_loaded = manner == Manner::Typed || reason == Some(StopReason::Entry);
        self.world.outdate(if may_have_loaded { Life::Lasting } else { Life::Live });

        let is_plain_step =
            matches!(reason, Some(StopReason::Step { returned: None } | StopReason::Arrived));
        if manner == Manner::Keyed || reason.is_some() {
            // The panels show the line, and the timeline shows the position.
            report
                .lines
                .retain(|(tone, text)| *tone != Tone::Current && !text.starts_with("In the past"));
        }
        if manner == Manner::Typed || !is_plain_step {
            report.lines.iter().for_each(|(tone, text)| self.world.log.add(role_of(*tone), text));
        }
        let first = report
            .lines
            .first()
            .map(|(tone, text)| Line::of(role_of(*tone), text))
            .filter(|_| !is_plain_step);
        let is_long = report.lines.len() > 1
            || first.as_ref().is_some_and(|line| line.width() >= self.places.panes.width.into());
        // Before the first key, the answer is to a command of the opening, and the program is what matters.
        if manner == Manner::Typed && reason.is_none() && is_long && self.has_had_input {
            self.show_answer(report.lines.len());
        } else if let Some(line) = first
            .filter(|_| self.message.width() == 0 || reason.as_ref() != Some(&StopReason::Entry))
        {
            // A warning from before the first stop matters more than that stop.
            self.message = line;
        }
    }
}
