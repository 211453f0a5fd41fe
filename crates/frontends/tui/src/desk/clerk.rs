//! The desk's own side: taking jobs in turn, and beside a command that waits.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, Sender, SyncSender};

use hsx_cli::{Attendant, Audience, Console, Halt, Interpreter, Report, Runner, Session, Tone};
use hsxdbg::{Error, ErrorCode, Event, Result};
use serde_json::Value;

use super::link::Link;
use super::{Job, Letter, Manner, News, Work};
use crate::effect::Outcome;
use crate::waker::Waker;

/// Steps that are asked for during a step are made after it. A key that is held down must not pile up more.
const MAX_STEPS_AHEAD: usize = 4;

pub struct Clerk {
    inbox: Receiver<Letter>,
    outbox: SyncSender<News>,
    screen: Waker,
    link: Link,
    /// Jobs for after the command that waits.
    deferred: VecDeque<Job>,
    manner: Manner,
    is_waiting: bool,
    /// Whether the command that waits should end soon by itself.
    is_stepping: bool,
    is_leaving: bool,
}

impl Clerk {
    pub(super) fn new(
        inbox: Receiver<Letter>,
        letters: Sender<Letter>,
        outbox: SyncSender<News>,
        screen: Waker,
    ) -> Self {
        Self {
            inbox,
            outbox,
            screen,
            link: Link::new(letters),
            deferred: VecDeque::new(),
            manner: Manner::Keyed,
            is_waiting: false,
            is_stepping: false,
            is_leaving: false,
        }
    }

    fn tell(&mut self, news: News) {
        self.is_leaving |= self.outbox.send(news).is_err();
        self.screen.wake();
    }

    pub fn serve(mut self, mut session: Session) {
        let opening = match session.address() {
            Some(_) => session.execute("status", &mut self),
            None => session.begin(&mut self, true),
        };
        opening.iter().for_each(|_| self.link.note_success(&session));
        let _ = self.conclude(&session, opening.map(Outcome::Report));
        self.finish_turn(&session);
        while !self.is_leaving {
            self.catch_up(&mut session);
            let letter = match (self.deferred.pop_front(), self.link.time_to_next_attempt()) {
                (Some(job), _) => Some(Letter::Job(job)),
                (None, Some(time)) => self.inbox.recv_timeout(time).ok(),
                (None, None) => self.inbox.recv().ok(),
            };
            match letter {
                Some(Letter::Job(job)) => {
                    self.is_stepping = job.moves
                        && !matches!(&job.work, Work::Line(line) if line == "run" || line.ends_with("continue"));
                    self.perform(&mut session, job);
                    self.finish_turn(&session);
                }
                Some(Letter::Ring) => {
                    self.link.answer_door();
                    self.tell(News::Changed);
                }
                Some(Letter::Leave) => break,
                None => {}
            }
        }
        session.end();
    }

    /// Between commands: mends the connection, and passes on what has happened.
    fn catch_up(&mut self, session: &mut Session) {
        if self.link.is_attempt_due() {
            let holdings = self.link.take_holdings();
            let outcome = session.recover(&holdings, self);
            self.link.note_attempt(session, holdings, outcome.as_ref().err());
            match outcome {
                Ok(report) => self.announce(report),
                // Trying again will not mend this by itself.
                Err(error) if error.code == hsxdbg::ErrorCode::Unauthorized => {
                    self.tell(News::Outcome(Manner::Keyed, Err(error)))
                }
                Err(_) => {}
            }
        }
        if self.link.is_up() {
            match session.follow(self) {
                Ok(stop) => {
                    self.publish(session);
                    stop.into_iter().for_each(|report| self.announce(report));
                }
                Err(error) => self.link.note_failure(&error),
            }
        }
        self.publish(session);
    }

    fn announce(&mut self, report: Report) {
        self.tell(News::Outcome(Manner::Keyed, Ok(Outcome::Report(report))));
    }

    fn publish(&mut self, session: &Session) {
        if let Some(standing) = self.link.changed_standing(session) {
            self.tell(News::Standing(standing));
        }
    }

    fn finish_job(&mut self, session: &Session) {
        self.publish(session);
        self.tell(News::Done);
    }

    /// After a job that had the desk to itself.
    fn finish_turn(&mut self, session: &Session) {
        self.publish(session);
        if std::mem::take(&mut self.is_waiting) {
            self.tell(News::Waiting(false));
        }
        self.tell(News::Done);
    }

    fn perform(&mut self, session: &mut Session, job: Job) {
        let outer = std::mem::replace(&mut self.manner, job.manner);
        let needs_engine = match &job.work {
            Work::Line(line) => session.needs_engine(line),
            work => matches!(work, Work::Call(_)),
        };
        let flow = match (self.link.outage().filter(|_| needs_engine), job.work) {
            (Some(outage), _) => ControlFlow::Break(self.failed(outage)),
            (_, Work::Line(line)) => Runner::new(session, self).line(&line),
            (_, Work::Script(path)) => Runner::new(session, self).script(&path),
            (_, Work::Call(call)) => {
                let outcome = call(session, self);
                self.conclude(session, outcome)
            }
            (_, Work::Complete(line)) => {
                let (start, words) = session.complete(&line).resolve(&line);
                self.tell(News::Completions { line, start, words });
                ControlFlow::Break(Halt::Failed)
            }
            (_, Work::Pause(is_heard)) => {
                is_heard.store(true, Ordering::Relaxed);
                let is_current = |task: &hsxdbg::Task| Ok(task.pid) == session.pid();
                let tasks = session.client().0.tasks().unwrap_or_default();
                match tasks.iter().any(|task| is_current(task) && !task.is_stopped) {
                    true => Runner::new(session, self).line("pause"),
                    false => ControlFlow::Continue(()),
                }
            }
        };
        match flow {
            ControlFlow::Continue(()) => self.link.note_success(session),
            ControlFlow::Break(Halt::Exit(status)) => self.tell(News::Quit(status)),
            ControlFlow::Break(Halt::Failed) => {}
        }
        self.manner = outer;
    }

    fn conclude(&mut self, session: &Session, outcome: Result<Outcome>) -> ControlFlow<Halt> {
        self.publish(session);
        if let Ok(Outcome::Report(report)) = &outcome {
            self.note_stop(report);
        }
        match outcome {
            Ok(outcome) => self.tell(News::Outcome(self.manner, Ok(outcome))),
            Err(error) => return ControlFlow::Break(self.failed(error)),
        }
        ControlFlow::Continue(())
    }

    /// A job that has come while a command waits.
    fn fit_in(&mut self, session: &mut Session, job: Job) {
        match &job.work {
            Work::Pause(is_heard) => {
                is_heard.store(true, Ordering::Relaxed);
                self.drop_steps_ahead();
                session.interrupt().trigger();
            }
            Work::Line(line) if session.takes_over(line) => {
                self.drop_steps_ahead();
                session.interrupt().trigger();
                return self.deferred.push_back(job);
            }
            _ if job.moves && self.is_stepping && self.deferred.len() < MAX_STEPS_AHEAD => {
                return self.deferred.push_back(job);
            }
            _ if job.moves && self.is_stepping => {}
            _ => self.perform(session, job),
        }
        self.finish_job(session);
    }

    /// Steps typed ahead were meant for a step that ends as planned.
    fn note_stop(&mut self, report: &Report) {
        if report.fields.get("reason").is_some_and(|reason| reason != "step" && reason != "arrived")
        {
            self.drop_steps_ahead();
        }
    }

    fn drop_steps_ahead(&mut self) {
        let before = self.deferred.len();
        self.deferred.retain(|job| !job.moves);
        (self.deferred.len()..before).for_each(|_| self.tell(News::Done));
    }
}

impl Attendant for Clerk {
    fn attend(&mut self, session: &mut Session, is_quiet: bool) -> Result<()> {
        if !std::mem::replace(&mut self.is_waiting, true) {
            self.publish(session);
            self.tell(News::Waiting(true));
        }
        match if is_quiet { self.inbox.recv().ok() } else { self.inbox.try_recv().ok() } {
            Some(Letter::Job(job)) => self.fit_in(session, job),
            Some(Letter::Ring) => self.link.answer_door(),
            Some(Letter::Leave) => self.is_leaving = true,
            None => {}
        }
        match self.is_leaving {
            true => Err(ErrorCode::Cancelled.because("the debugger is leaving")),
            false => self.link.outage().map_or(Ok(()), Err),
        }
    }
}

impl Console for Clerk {
    fn event(&mut self, event: Event) -> ControlFlow<()> {
        self.tell(News::Event(event));
        ControlFlow::Continue(())
    }

    fn show(&mut self, lines: Vec<(Tone, String)>) -> ControlFlow<()> {
        self.tell(News::Lines(lines));
        ControlFlow::Continue(())
    }

    fn json_line(&mut self, object: &Value) -> ControlFlow<()> {
        self.show(vec![(Tone::Plain, object.to_string())])
    }

    fn document(&mut self, document: Value) {
        let _ = self.show(vec![(Tone::Plain, format!("{document:#}"))]);
    }

    fn attendant(&mut self) -> Option<&mut dyn Attendant> {
        Some(self)
    }
}

impl Audience for Clerk {
    fn console(&mut self) -> &mut dyn Console {
        self
    }

    fn succeeded(&mut self, report: Report) -> ControlFlow<Halt> {
        self.note_stop(&report);
        self.tell(News::Outcome(self.manner, Ok(Outcome::Report(report))));
        ControlFlow::Continue(())
    }

    fn failed(&mut self, error: Error) -> Halt {
        self.link.note_failure(&error);
        self.tell(News::Outcome(self.manner, Err(error)));
        Halt::Failed
    }
}
