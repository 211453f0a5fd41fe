//! From resuming to the stop that ends a command.
//!
//! A launched program is all-stop by itself. An executive stops one task at a time, so there the
//! attached tasks are resumed and paused together here, while all others run on.

use std::collections::BTreeSet;
use std::time::Duration;

use hsxdbg::{Client, Event, EventKind, Motion, Pid, Result, Stop, StopReason, TaskState, v1};

use crate::context::Context;

/// Gives the tasks that it has set off, `pid` first.
pub fn resume(client: &Client, pid: Pid, motion: &Motion, is_solo: bool) -> Result<Vec<Pid>> {
    if is_solo {
        return client.resume_alone(pid, motion.clone()).map(|()| vec![pid]);
    }
    let attached = client.remote().map(|remote| remote.session().attached).unwrap_or_default();
    let mut others = Vec::new();
    let mut has_ended = false;
    for task in if attached.len() > 1 { client.tasks()? } else { Vec::new() } {
        let is_alive =
            !matches!(task.state, TaskState::Returned { .. } | TaskState::Faulted { .. });
        has_ended |= task.pid == pid && !is_alive;
        others.extend(
            (task.pid != pid && is_alive && attached.contains(&task.pid)).then_some(task.pid),
        );
    }
    let is_left_out = has_ended && *motion == Motion::Continue && !others.is_empty();
    let first =
        (!is_left_out).then(|| client.resume(pid, motion.clone()).map(|()| pid)).transpose()?;
    for &pid in &others {
        match motion {
            Motion::Continue => client.resume(pid, Motion::Continue)?,
            // A step must not start the clock.
            _ => drop(client.remote()?.request(v1::Resume { pid })?),
        }
    }
    Ok(first.into_iter().chain(others).collect())
}

impl Context<'_> {
    /// Passes events on until one of the `running` tasks stops, and makes that the current one.
    /// If the command is `tied` to the first of them, that one's end is a stop too.
    pub fn wait_for_stop(&mut self, running: &[Pid], is_tied: bool) -> Result<Stop> {
        let is_shared = self.client.remote().is_ok();
        // A stop from before its resume, such as that of an attachment, is not the one.
        let (mut left, mut resumed) =
            (BTreeSet::from_iter(running.iter().copied()), BTreeSet::new());
        let mut ending = None;
        let stop = loop {
            let timeout = if ending.is_some() { Duration::ZERO } else { Duration::MAX };
            let event = self.client.next_event(timeout)?;
            let stop = match &event {
                Some(Event { kind: EventKind::Stopped(stop), .. })
                    if !is_shared || resumed.contains(&stop.pid) && left.remove(&stop.pid) =>
                {
                    Some(stop)
                }
                _ => None,
            };
            let has_exited =
                stop.is_some_and(|stop| matches!(stop.reason, StopReason::Exited { .. }));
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
                (None, Some(Event { kind: EventKind::Resumed, pid, .. })) => resumed.extend(pid),
                (None, Some(event)) => self.pass_on(event, running)?,
                _ => {}
            }
        };
        left.into_iter().filter(|_| is_shared).try_for_each(|pid| self.client.pause(pid))?;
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

    /// An observer's tasks may never rest, so this takes a bounded number.
    pub fn pass_on_pending_events(&mut self) -> Result<()> {
        for _ in 0..65_536 {
            let Some(event) = self.client.next_event(Duration::ZERO)? else { break };
            // Only a command that waits for a stop cares about the clock.
            if !matches!(event.kind, EventKind::Clock(_)) {
                let _ = self.console.event(event);
            }
        }
        Ok(())
    }
}
