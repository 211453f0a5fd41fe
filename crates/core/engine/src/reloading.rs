//! New code for a program, on request or when a source is saved.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use hsx_protocol::{ErrorCode, EventKind, Pid, Reload, Result};

use crate::parts::require;
use crate::{Activity, Caller, Engine, Owner, Target};

const POLL_PERIOD: Duration = Duration::from_millis(200);

/// Who wants a reload at each save.
#[derive(Default)]
pub(crate) struct Watchers {
    tasks: BTreeMap<Option<Owner>, Option<Vec<Pid>>>,
    last_poll: Option<Instant>,
}

impl Watchers {
    pub fn follow(&mut self, caller: Caller) {
        self.tasks.entry(caller.owner).and_modify(|tasks| *tasks = caller.tasks.map(Vec::from));
    }

    pub fn forget(&mut self, owner: Option<Owner>) {
        self.tasks.remove(&owner);
    }
}

impl Engine {
    pub(crate) fn reload(
        &mut self,
        target: &mut dyn Target,
        caller: Caller,
        file: Option<&str>,
    ) -> Result<Reload> {
        require::reloader(target)?;
        if caller.tasks == Some(&[]) {
            return Err(
                ErrorCode::Refused.because("no task is attached, so there is none to reload")
            );
        }
        let lines = self.note_lines(target, caller);
        let outcome = require::reloader(target)?.reload(caller.tasks, file);
        if let Ok(reload) = &outcome
            && (reload.has_restarted || !reload.files.is_empty())
        {
            self.follow_lines(target, lines);
            for pid in caller.each_task() {
                self.code_changed(target, pid);
                self.events.push((pid, EventKind::Reloaded));
            }
            if reload.has_restarted {
                self.breakpoints.reset_hits(caller);
            }
        }
        require::reloader(target)?.settle();
        outcome
    }

    pub(crate) fn watch_sources(
        &mut self,
        target: &mut dyn Target,
        caller: Caller,
        is_enabled: bool,
    ) -> Result<()> {
        require::reloader(target)?;
        if is_enabled {
            self.watchers.tasks.insert(caller.owner, caller.tasks.map(Vec::from));
            // The target takes note of its files now, so that no save after the reply is missed.
            self.reload_if_saved(target, caller);
        } else {
            self.watchers.forget(caller.owner);
        }
        Ok(())
    }

    /// Looks for saves if that is due, and tells when it next is.
    pub(crate) fn poll_sources(&mut self, target: &mut dyn Target) -> Activity {
        if self.watchers.tasks.is_empty() {
            return Activity::Idle;
        }
        let since = self.watchers.last_poll.get_or_insert_with(Instant::now).elapsed();
        if since < POLL_PERIOD {
            return Activity::Waiting(POLL_PERIOD - since);
        }
        for (owner, tasks) in self.watchers.tasks.clone() {
            self.reload_if_saved(target, Caller { owner, tasks: tasks.as_deref() });
        }
        self.watchers.last_poll = Some(Instant::now());
        Activity::Waiting(POLL_PERIOD)
    }

    fn reload_if_saved(&mut self, target: &mut dyn Target, caller: Caller) {
        if !target.reloader().is_some_and(|part| part.has_saved_sources(caller.tasks)) {
            return;
        }
        let first_new = self.events.len();
        let report = match self.reload(target, caller, None) {
            // A pending one is reported by the target, when it is done.
            Ok(reload) if reload.is_pending => return,
            Ok(reload) if reload.files.is_empty() && !reload.has_restarted => return,
            Ok(reload) => EventKind::Notice { message: reload.to_string() },
            Err(why) => EventKind::Warning { message: format!("nothing is reloaded: {why}") },
        };
        let pid = caller.tasks.and_then(|tasks| tasks.first().copied());
        self.events.insert(first_new, (pid, report));
    }
}
