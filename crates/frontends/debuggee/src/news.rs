//! From an engine's events to what a front end has to show.

use std::time::Duration;

use hsxdbg::v1::DeliveryWarning;
use hsxdbg::{BreakpointId, Event, EventKind, Part, Pid, Progress, Stop, StopReason, TaskState};

use crate::debuggee::{ALL, Gait};
use crate::together::can_run;
use crate::{Debuggee, Ending, Halt, Status, words};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

#[derive(Clone, Debug)]
pub enum News {
    Output(Stream, String),
    /// A breakpoint's message.
    Log(BreakpointId, String),
    /// A sentence of the debugger's own.
    Remark(String),
    InputWanted,
    /// Somebody else has resumed a task.
    Resumed(Pid),
    Stopped(Halt),
    TaskEnded(Pid),
    /// At another point of history, a task is there that was not.
    TaskAppeared(Pid),
    /// A search takes long.
    Progress(Progress),
    /// One has been placed, moved or removed since [`hsxdbg::Client::breakpoints`] was last called.
    BreakpointsChanged,
    /// It has new code, so its frames, sources and breakpoints may have changed.
    Reloaded,
    Ended(Ending),
}

impl Debuggee {
    /// It does not wait, except for what happened before the last reply.
    pub fn next_news(&mut self) -> Option<News> {
        let failure = self.doorbell.failure().cloned();
        if failure.is_some() {
            // What has come can still be read, but nothing will try to connect again.
            self.hang_up();
        }
        while self.backlog.is_empty() && !self.has_ended() {
            match self.next_event() {
                Ok(Some(event)) => self.digest(event),
                Ok(None) if failure.is_none() => break,
                outcome => self.end(Ending::Lost(failure.clone().or(outcome.err())?)),
            }
        }
        self.backlog.pop_front()
    }

    fn next_event(&self) -> hsxdbg::Result<Option<Event>> {
        let event = self.client().next_event(Duration::ZERO)?;
        event.map_or_else(|| self.changes.next_event(Duration::ZERO), |event| Ok(Some(event)))
    }

    pub(crate) fn digest(&mut self, Event { pid, kind, .. }: Event) {
        let remark = |text| Some(News::Remark(text));
        let news = match (kind, pid) {
            (EventKind::Stdout { text }, _) => Some(News::Output(Stream::Stdout, text)),
            (EventKind::Stderr { text }, _) => Some(News::Output(Stream::Stderr, text)),
            (EventKind::Log { id, message }, _) => Some(News::Log(id, message)),
            (EventKind::Watch(seen), _) => remark(words::observation(&seen)),
            (EventKind::Notice { message }, _) => remark(message),
            (EventKind::Warning { message }, _) => remark(format!("Warning: {message}")),
            (EventKind::Delivery(warning), _) if warning.reason == DeliveryWarning::VM_LOST => {
                remark("The VM has ended, and its tasks with it.".into())
            }
            (EventKind::Delivery(_), _) if self.is_observer() => {
                remark("Some output or events were dropped.".into())
            }
            (EventKind::Clock(clock), _) if !clock.running && self.is_held_by_clock() => {
                remark("The executive's clock was stopped, so nothing runs.".into())
            }
            (EventKind::InputWanted, _) => Some(News::InputWanted),
            (EventKind::Changed { part: Part::Breakpoints }, _) => Some(News::BreakpointsChanged),
            (EventKind::Progress(progress), _) => Some(News::Progress(progress)),
            (EventKind::Travelled { .. }, _) => return self.note_travel(),
            (EventKind::Reloaded, _) => {
                self.has_reloaded = true;
                Some(News::Reloaded)
            }
            (EventKind::Resumed, _) => self.note_resume(self.unit_of(pid)),
            (EventKind::Stopped(stop), _) => return self.note_stop(self.unit_of(pid), stop),
            (EventKind::TaskEnded { name, exit_code }, Some(pid)) => {
                return self.note_task_end(pid, &name, exit_code);
            }
            _ => None,
        };
        self.backlog.extend(news);
    }

    /// With version 1, the clock is stopped for a moment to pass a breakpoint.
    fn is_held_by_clock(&self) -> bool {
        let status = || self.client().remote()?.request(hsxdbg::v1::ClockStatus {});
        matches!(self.status, Status::Running) && status().is_ok_and(|status| !status.clock.running)
    }

    /// Replay tells of a task's end as a live run does. A jump tells nothing.
    fn note_travel(&mut self) {
        let Ok(mut tasks) = self.client.tasks() else { return };
        tasks.retain(|task| {
            (self.is_launched() || self.pids.contains(&task.pid))
                && !matches!(task.state, TaskState::Returned { .. })
        });
        // One that has been stopped at its exit was never said to have ended.
        let lingering = self.last_ended.filter(|_| self.stays_at_exit() && self.alive.is_empty());
        if self.is_travelling {
            let gone = self.alive.extract_if(.., |&pid| tasks.iter().all(|task| task.pid != pid));
            self.backlog.extend(gone.map(News::TaskEnded));
            self.last_ended = None;
        }
        for task in tasks.iter().filter(|task| self.alive.insert(task.pid)) {
            self.pids.extend(Some(task.pid).filter(|pid| !self.pids.contains(pid)));
            self.backlog
                .extend((Some(task.pid) != lingering).then_some(News::TaskAppeared(task.pid)));
        }
    }

    fn note_resume(&mut self, unit: Pid) -> Option<News> {
        match self.moving.get_mut(&unit) {
            Some(gait @ Gait::Asked) => *gait = Gait::Running,
            None if self.alive.contains(&unit) => {
                self.moving.insert(unit, Gait::Running);
                if self.moving.len() == self.alive.len()
                    || self.halt().is_some_and(|halt| halt.pid == unit)
                {
                    self.status = Status::Running;
                }
                return Some(News::Resumed(unit));
            }
            None if unit == ALL && self.has_reloaded => {
                let pid = self.current_pid();
                self.moving.insert(ALL, Gait::Running);
                self.status = Status::Running;
                return Some(News::Resumed(pid));
            }
            _ => {}
        }
        None
    }

    fn note_stop(&mut self, unit: Pid, Stop { pid, reason, place, .. }: Stop) {
        if reason == StopReason::Entry && self.has_reloaded {
            // Tasks that had ended are back too.
            self.is_travelling = false;
            self.note_travel();
            self.untold.clear();
        }
        // One from before the resume, such as that of an attachment, is not the one.
        let Some(gait) = self.moving.get(&unit).copied().filter(|gait| *gait != Gait::Asked) else {
            return;
        };
        self.moving.remove(&unit);
        let mut halt = Halt { pid, reason, place };
        match halt.reason {
            _ if self.has_ended() => return,
            StopReason::Pause
            | StopReason::Entry
            | StopReason::Step { .. }
            | StopReason::Exited { .. }
            | StopReason::Terminated
                if gait == Gait::Pausing =>
            {
                return;
            }
            _ if gait == Gait::Pausing => return self.untold.push_back(halt),
            StopReason::Exited { .. } if self.stays_at_exit() && self.alive.is_empty() => {
                halt.place = self.client.frame(pid, 0).map(|frame| frame.place).unwrap_or_default();
            }
            StopReason::Exited { .. } | StopReason::Terminated => {
                if self.stepped != Some(pid) && !self.moving.is_empty() {
                    return;
                }
                // The stop has to be shown somewhere.
                let Some(survivor) = self.tasks().unwrap_or_default().into_iter().find(can_run)
                else {
                    return self.end(match halt.reason {
                        StopReason::Exited { exit_code } => Ending::Exited(exit_code),
                        _ => Ending::Killed,
                    });
                };
                (halt.pid, halt.place) = (survivor.pid, survivor.place);
            }
            _ => {}
        }
        self.pause_the_rest();
        self.stop_at(halt);
    }

    fn note_task_end(&mut self, pid: Pid, name: &str, exit_code: Option<u32>) {
        if !self.alive.remove(&pid) {
            return;
        }
        if self.pids.len() > 1 {
            let fate = exit_code.map_or("was killed".into(), |code| {
                format!("exited with code {}", words::exit_code(code))
            });
            self.backlog.push_back(News::Remark(format!("Task {pid} ({name}) {fate}.")));
        }
        self.last_ended = Some(pid);
        if self.alive.is_empty() && exit_code.is_some() && self.stays_at_exit() {
            return;
        }
        self.backlog.push_back(News::TaskEnded(pid));
        if self.alive.is_empty() {
            self.end(exit_code.map_or(Ending::Killed, Ending::Exited));
        }
    }
}
