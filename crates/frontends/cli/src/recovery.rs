//! Getting a lost connection back, with the tasks and breakpoints that it had.

use hsx_debuggee::counterpart;
use hsx_debuggee::together::leader_of;
use hsxdbg::{BreakpointSpec, Pid, Result, Task, Trigger, v1};

use crate::context::Context;
use crate::report::{Report, Tone};
use crate::session::{Console, Session};
use crate::views::{counted, tasks_named};

/// What a session had when it was last seen well.
#[derive(Default)]
pub struct Holdings {
    /// Not its id, as with version 1 alone each attach opens another.
    lineage: Option<(u64, u64)>,
    /// Of the process that held its tasks.
    instance: Option<String>,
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
        // The request may itself have opened a new session, which has none.
        if self.lineage() == lineage {
            holdings.breakpoints = breakpoints.into_iter().map(|it| it.spec).collect();
        }
        (holdings.lineage, holdings.instance) = (lineage, own.instance);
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
        let mut losses = cx.take_back_all(holdings)?;
        if !holdings.tasks.is_empty() && holdings.instance != cx.client.remote()?.session().instance
        {
            losses.insert(0, format!("The {} has been restarted.", cx.holder()));
        }
        cx.pass_on_pending_events()?;
        Ok(report.lines(losses.into_iter().map(|loss| (Tone::Alarm, loss))))
    }

    /// After each command at a prompt, which has no attendant to do so.
    pub(crate) fn note_own_holdings(&mut self) {
        let mut holdings = std::mem::take(&mut self.holdings);
        let is_same_client =
            holdings.lineage.is_some_and(|(client, _)| client == self.client_changes);
        if self.has_disconnected {
            return;
        } else if !(is_same_client && self.has_lost(&holdings)) {
            // The next command meets the same trouble.
            let _ = self.note_holdings(&mut holdings);
        }
        self.holdings = holdings;
    }
}

impl Context<'_> {
    /// With a new connection at a prompt. An executive that has not been restarted may have ended the
    /// session to free its locks, so from that one nothing is taken back.
    pub(crate) fn take_back_after_restart(&mut self) -> Result<()> {
        let holdings = std::mem::take(&mut self.session.holdings);
        if holdings.tasks.is_empty()
            || holdings.instance == self.client.remote()?.session().instance
        {
            return Ok(());
        }
        let mut sentences = self.take_back_all(&holdings)?;
        let own = self.client.remote()?.session();
        if !own.attached.is_empty() {
            let kept = if own.observer { 0 } else { self.client.breakpoints()?.len() };
            let kept = counted(kept as u64, "breakpoint");
            sentences.insert(
                0,
                format!("Attached to {} again, with {kept}.", tasks_named(&own.attached)),
            );
        }
        self.warn(format!("the {} has been restarted. {}", self.holder(), sentences.join(" ")));
        self.pass_on_pending_events()
    }

    /// What holds the tasks. An executive can be restarted without it.
    fn holder(&self) -> &'static str {
        if self.session.is_host { "host" } else { "VM" }
    }

    /// After a loss. Tells whether there is a current task again.
    pub(crate) fn regain_tasks(&mut self) -> bool {
        self.client = self.session.client.clone();
        !self.session.holdings.tasks.is_empty()
            && self.connect_if_need_be().is_ok()
            && self.pid().is_ok()
    }

    /// Gives a sentence for each task that it cannot have.
    fn take_back_all(&mut self, holdings: &Holdings) -> Result<Vec<String>> {
        // A host's only state is attached by the connection itself.
        let (tasks, mut taken, mut losses) = (self.client.tasks()?, Vec::new(), Vec::new());
        for held in &holdings.tasks {
            let pid = counterpart(&tasks, held, &taken);
            taken.extend(pid);
            let outcome = pid.ok_or_else(|| "it is gone".to_owned()).and_then(|pid| {
                self.take_back(pid, held.pid, &holdings.breakpoints).map_err(|error| error.message)
            });
            let loss = |why| format!("Task {} ({}) is not attached: {why}.", held.pid, held.name);
            losses.extend(outcome.err().map(loss));
        }
        Ok(losses)
    }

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
