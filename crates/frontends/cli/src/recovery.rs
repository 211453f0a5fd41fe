//! Getting a lost connection back, with the tasks and breakpoints that it had.

use hsx_debuggee::together::leader_of;
use hsxdbg::{BreakpointSpec, Pid, Result, Task, Trigger, v1};

use crate::context::Context;
use crate::report::{Report, Tone};
use crate::session::{Console, Session};

/// What a session had when it was last seen well.
#[derive(Default)]
pub struct Holdings {
    /// Not its id, as with version 1 alone each attach opens another.
    lineage: Option<(u64, u64)>,
    /// The current one is last.
    tasks: Vec<Task>,
    breakpoints: Vec<BreakpointSpec>,
}

impl Session {
    /// Whether it should be connected, as the user has not said `disconnect`.
    pub fn wants_connection(&self) -> bool {
        self.connection.is_some() && !self.has_disconnected
    }

    /// Whether its client has had to open another session than the one that `holdings` are of.
    pub fn has_lost(&self, holdings: &Holdings) -> bool {
        holdings.lineage.zip(self.lineage()).is_some_and(|(then, now)| then != now)
    }

    fn lineage(&self) -> Option<(u64, u64)> {
        Some((self.client_changes, self.client.remote().ok()?.renewals()))
    }

    /// After a command that has succeeded.
    pub fn note_holdings(&self, holdings: &mut Holdings) -> Result<()> {
        let lineage = self.lineage();
        let Ok(own) = self.client.remote().map(|remote| remote.session()) else { return Ok(()) };
        let is_known = own.attached.len() == holdings.tasks.len()
            && holdings.tasks.iter().all(|task| own.attached.contains(&task.pid));
        if !is_known {
            holdings.tasks = self.client.tasks()?;
            holdings.tasks.retain(|task| own.attached.contains(&task.pid));
        }
        let current = self
            .pid()
            .ok()
            .filter(|_| own.attached.len() > 1)
            .map(|pid| leader_of(&self.client, pid));
        holdings.tasks.sort_by_key(|task| Some(task.pid) == current);
        let is_own = !own.observer && !own.attached.is_empty();
        let breakpoints = if is_own { self.client.breakpoints()? } else { Vec::new() };
        holdings.breakpoints = breakpoints.into_iter().map(|it| it.spec).collect();
        holdings.lineage = lineage;
        Ok(())
    }

    /// One attempt. If the session has ended, a new one takes the tasks that run the same programs.
    pub fn recover(&mut self, holdings: &Holdings, console: &mut dyn Console) -> Result<Report> {
        let options = self.connection()?.clone();
        let is_there = self.client.remote().is_ok_and(|remote| remote.request(v1::Ping {}).is_ok());
        let report = Report::default().line(format!("Connected to {}.", options.address()));
        if is_there && !self.has_lost(holdings) {
            return Ok(report);
        }
        let mut cx = self.context(console);
        cx.connect(options)?;
        // A host's only state is attached by the connection itself.
        let tasks = cx.client.tasks()?;
        let mut losses = Vec::new();
        for held in &holdings.tasks {
            let same = || {
                tasks.iter().filter(|task| task.leader.is_none() && task.program == held.program)
            };
            let outcome = match same().find(|task| task.pid == held.pid).or(same().next()) {
                Some(task) => cx
                    .take_back(task.pid, held.pid, &holdings.breakpoints)
                    .map_err(|error| error.message),
                None => Err("it is gone".to_owned()),
            };
            losses.extend(
                outcome.err().map(|why| {
                    format!("Task {} ({}) is not attached: {why}.", held.pid, held.name)
                }),
            );
        }
        cx.pass_on_pending_events()?;
        Ok(report.lines(losses.into_iter().map(|loss| (Tone::Alarm, loss))))
    }
}

impl Context<'_> {
    /// With the breakpoints that the store has not brought back. A watch needs a frame, and so the store.
    fn take_back(&mut self, pid: Pid, was: Pid, breakpoints: &[BreakpointSpec]) -> Result<()> {
        self.attach(pid)?;
        let present = self.client.breakpoints()?;
        for mut spec in
            breakpoints.iter().filter(|spec| spec.pid.is_none_or(|only| only == was)).cloned()
        {
            spec.pid = spec.pid.map(|_| pid);
            let is_back = present.iter().any(|it| it.spec.trigger == spec.trigger);
            if !is_back && matches!(spec.trigger, Trigger::Code(_) | Trigger::Errors { .. }) {
                // It may be in the code of a task that is attached next.
                let _ = self.client.add_breakpoint(spec, None);
            }
        }
        Ok(())
    }
}
