//! From resuming to the stop that ends a command.
//!
//! A launched program is all-stop by itself. An executive stops one task at a time, so there the
//! attached tasks are paused together here, while all others run on.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use hsxdbg::{ErrorCode, Event, EventKind, Pid, Result, Stop, StopReason, v1};

use crate::context::Context;

/// How long Ctrl+C may go unnoticed by a command that looks for it.
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

/// How many are taken in one go, as an observer's tasks may never rest.
pub const MAX_PENDING_EVENTS: usize = 65_536;

pub fn is_an_end(stop: &Stop) -> bool {
    matches!(stop.reason, StopReason::Exited { .. } | StopReason::Terminated)
}

impl Context<'_> {
    /// The next event that would not mislead.
    pub fn next_event(&self, timeout: Duration) -> Result<Option<Event>> {
        loop {
            let event = self.client.next_event(timeout)?;
            let Some((kind, remote)) =
                event.as_ref().map(|event| &event.kind).zip(self.client.remote().ok())
            else {
                return Ok(event);
            };
            let is_moot = match kind {
                // With version 1 the clock is stopped for a moment to pass a breakpoint.
                EventKind::Clock(clock) if !clock.running => {
                    remote.request(v1::ClockStatus {})?.clock.running
                }
                // The gap that a lost session leaves comes with an error, which says more.
                EventKind::Delivery(warning) => {
                    warning.reason != v1::DeliveryWarning::VM_LOST
                        && remote.session().attached.is_empty()
                }
                _ => false,
            };
            if !is_moot {
                return Ok(event);
            }
        }
    }

    /// Waits for an event. Meanwhile an attendant may run other commands, and may then give none.
    fn await_event(&mut self) -> Result<Option<Event>> {
        if self.console.attendant().is_none() {
            return self.next_event(Duration::MAX);
        }
        self.attend(false)?;
        let event = self.next_event(Duration::ZERO)?;
        if event.is_none() {
            self.attend(true)?;
        }
        Ok(event)
    }

    fn attend(&mut self, is_quiet: bool) -> Result<()> {
        self.session.is_waiting = true;
        let outcome =
            self.console.attendant().map_or(Ok(()), |it| it.attend(self.session, is_quiet));
        self.session.is_waiting = false;
        outcome
    }

    /// After a restart. An executive stops each attached task at its entry, and the current one stays so.
    pub fn wait_for_entry(&mut self) -> Result<Stop> {
        let Ok(attached) = self.client.remote().map(|remote| remote.session().attached) else {
            return self.await_stop(self.pid().ok().as_slice(), true, true);
        };
        let (current, mut stops) = (self.pid()?, BTreeMap::new());
        while !attached.iter().all(|pid| stops.contains_key(pid)) {
            match self.next_event(Duration::MAX)? {
                Some(Event { kind: EventKind::Stopped(stop), .. }) => {
                    _ = stops.insert(stop.pid, stop)
                }
                Some(event) => _ = self.console.event(event),
                None => {}
            }
        }
        self.session.select(Some(current), 0);
        self.session.is_at_entry = true;
        stops.remove(&current).ok_or_else(|| {
            ErrorCode::UnknownPid.because(format!("task {current} is no longer attached"))
        })
    }

    /// Passes events on until an attached task stops that somebody else runs. A stop since the last
    /// command counts, if the task still stands there. Ctrl+C, or the last task's end, gives none.
    pub fn wait_for_anothers_stop(&mut self) -> Result<Option<Stop>> {
        let (interrupt, remote) = (self.session.interrupt.clone(), self.client.remote()?.clone());
        let _waiting = interrupt.note_if_raised();
        // A reply promises the events before it, so no stop is taken for the last that is not.
        remote.request(v1::Ping {})?;
        let mut standing: Option<(Option<Pid>, Stop)> = None;
        while !interrupt.is_raised() {
            let timeout = if standing.is_some() { Duration::ZERO } else { BETWEEN_LOOKS };
            let Some(event) = self.next_event(timeout)? else {
                if standing.is_some() || remote.session().attached.is_empty() {
                    break;
                }
                continue;
            };
            match event.kind {
                // The owner's other tasks are paused because of the stop that matters.
                EventKind::Stopped(stop)
                    if standing.is_some() && stop.reason == StopReason::Pause => {}
                // The task's end has been told.
                EventKind::Stopped(stop) if stop.reason == StopReason::Terminated => {}
                EventKind::Stopped(stop) => standing = Some((event.pid, stop)),
                EventKind::Resumed => _ = standing.take_if(|(pid, _)| *pid == event.pid),
                EventKind::TaskEnded { exit_code: Some(_), .. } => {}
                _ if self.console.event(event).is_break() => break,
                _ => {}
            }
        }
        Ok(standing.map(|(_, stop)| stop))
    }

    /// Passes events on until one of the `running` tasks stops, and makes that the current one.
    /// If the command is `tied` to the first of them, that one's end is a stop too.
    pub fn wait_for_stop(&mut self, running: &[Pid], is_tied: bool) -> Result<Stop> {
        self.await_stop(running, is_tied, false)
    }

    fn await_stop(&mut self, running: &[Pid], is_tied: bool, is_restart: bool) -> Result<Stop> {
        let is_shared = self.client.remote().is_ok();
        // A stop from before its resume, such as that of an attachment, is not the one.
        let (mut left, mut resumed) =
            (BTreeSet::from_iter(running.iter().copied()), BTreeSet::new());
        let mut ending = None;
        // A save may have restarted the program just before it was resumed.
        let (mut has_resumed, mut is_forestalled) = (is_restart, false);
        let stop = loop {
            let event = if ending.is_some() {
                self.next_event(Duration::ZERO)
            } else {
                self.await_event()
            }?;
            match event.as_ref().map(|event| &event.kind) {
                Some(EventKind::Reloaded) => is_forestalled = !has_resumed,
                Some(EventKind::Resumed) if !is_forestalled => has_resumed = true,
                Some(EventKind::Stopped(Stop { reason: StopReason::Entry, .. }))
                    if is_forestalled =>
                {
                    (is_forestalled, resumed) = (false, BTreeSet::new());
                    continue;
                }
                _ => {}
            }
            let stop = match &event {
                Some(Event { kind: EventKind::Stopped(stop), pid, .. })
                    if !is_shared
                        || pid.is_some_and(|pid| resumed.contains(&pid) && left.remove(&pid)) =>
                {
                    Some(stop)
                }
                _ => None,
            };
            let has_exited = stop.is_some_and(is_an_end);
            let ends_command = stop.is_some_and(|stop| {
                !is_shared || !has_exited || left.is_empty() || is_tied && stop.pid == running[0]
            });
            // A stop that reports the same exit comes with a task's end, and says it all.
            if let Some(ended) = ending.take().filter(|ended: &Event| {
                !(ends_command && has_exited && ended.pid == stop.map(|stop| stop.pid))
            }) {
                self.pass_on(ended, running)?;
            }
            match (stop.cloned(), event) {
                (Some(stop), _) if ends_command => break stop,
                (None, Some(event @ Event { kind: EventKind::TaskEnded { .. }, .. })) => {
                    ending = Some(event)
                }
                // The first task is set off first, so what comes before that is of an earlier step.
                (None, Some(Event { kind: EventKind::Resumed, pid, .. })) => {
                    let has_begun = !resumed.is_empty() || pid.as_ref() == running.first();
                    resumed.extend(pid.filter(|_| has_begun))
                }
                (None, Some(Event { kind: EventKind::InputWanted, pid: Some(pid), .. }))
                    if self.console.attendant().is_none() =>
                {
                    self.supply_input(pid)?
                }
                (None, Some(event)) => self.pass_on(event, running)?,
                _ => {}
            }
        };
        for pid in left.into_iter().filter(|_| is_shared) {
            match self.client.pause(pid) {
                // Whoever killed one task may have killed them all.
                Err(error) if error.code == ErrorCode::UnknownPid => {}
                outcome => outcome?,
            }
        }
        self.session.select(Some(stop.pid), 0);
        self.session.is_at_entry = stop.reason == StopReason::Entry;
        Ok(stop)
    }

    /// If the console can take no more, the `running` tasks are paused.
    fn pass_on(&mut self, event: Event, running: &[Pid]) -> Result<()> {
        if self.console.event(event).is_break() {
            self.session.interrupt.raise();
            running.iter().try_for_each(|&pid| self.client.pause(pid))?;
        }
        Ok(())
    }

    pub fn pass_on_pending_events(&mut self) -> Result<()> {
        if self.session.is_waiting {
            return Ok(());
        }
        for _ in 0..MAX_PENDING_EVENTS {
            let Some(event) = self.next_event(Duration::ZERO)? else { break };
            // A save has restarted it, and the selected frame is gone.
            if let EventKind::Stopped(Stop { reason: StopReason::Entry, pid, .. }) = event.kind
                && self.session.watches_sources
            {
                self.session.select(self.pid().ok().or(Some(pid)), 0);
            }
            // At a prompt, only a command that waits for a stop cares about the clock.
            if !matches!(event.kind, EventKind::Clock(_)) || self.console.attendant().is_some() {
                let _ = self.console.event(event);
            }
        }
        Ok(())
    }
}
