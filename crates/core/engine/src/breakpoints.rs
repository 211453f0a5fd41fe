//! The one table of breakpoints: what was asked for, by whom, and how often each has been hit.
//!
//! A target holds only what it has compiled from an entry, and can be given all of them again.

use std::collections::BTreeMap;

use hsx_protocol::*;

use crate::parts::require;
use crate::remembering::KeptId;
use crate::{BreakpointNews, Caller, FrameRef, Owner, Target, TargetEvent, leader_of};

const MAX_BREAKPOINTS: usize = 10_000;

#[derive(Default)]
pub struct BreakpointTable {
    entries: BTreeMap<BreakpointId, Entry>,
    last_id: BreakpointId,
    /// Removed during a run; the target has yet to be told.
    retired: Vec<BreakpointId>,
    /// It rises with each change but a hit.
    version: u64,
}

struct Entry {
    breakpoint: Breakpoint,
    /// The session that it ends with.
    owner: Option<Owner>,
    /// The tasks that it is for, or `None` for all.
    among: Option<Vec<Pid>>,
    kept_rows: Vec<KeptId>,
}

fn unknown(id: BreakpointId) -> Error {
    ErrorCode::NotFound.because(format!("there is no breakpoint {id}"))
}

impl Entry {
    fn is_for(&self, pid: Pid) -> bool {
        self.among.as_ref().is_none_or(|tasks| tasks.contains(&pid))
    }

    fn is_code(&self) -> bool {
        matches!(self.breakpoint.spec.trigger, Trigger::Code(_))
    }

    fn set(
        &self,
        target: &mut dyn Target,
        spec: &BreakpointSpec,
        frame: Option<FrameRef>,
    ) -> Result<Vec<Place>> {
        let (id, invalid) =
            (self.breakpoint.id, |why| Err(ErrorCode::InvalidArgument.because(why)));
        match (&spec.trigger, &spec.action, spec.hit_filter) {
            (_, _, Some(HitFilter::From(0) | HitFilter::Only(0) | HitFilter::Every(0))) => {
                invalid("hits count from 1")
            }
            (Trigger::Code(_) | Trigger::Errors { .. }, Action::Report, _) => {
                invalid("only a data trigger has something to report")
            }
            (Trigger::Code(location), ..) => {
                target.set_breakpoint(id, location, spec, self.among.as_deref())
            }
            (Trigger::Errors { .. }, ..) => require::errors(target)?
                .catch_errors(id, spec, self.among.as_deref())
                .map(|()| Vec::new()),
            _ => require::watches(target)?.set_watch(id, spec, frame).map(|()| Vec::new()),
        }
    }

    fn set_again(&mut self, target: &mut dyn Target) -> Result<()> {
        let places = self.set(target, &self.breakpoint.spec, None);
        self.breakpoint.places = places.clone().unwrap_or_default();
        places.map(drop).inspect_err(|_| target.clear_breakpoint(self.breakpoint.id))
    }

    fn with_value(&self, target: &mut dyn Target) -> Breakpoint {
        let value = target.watches().and_then(|watches| watches.watched_value(self.breakpoint.id));
        let hits =
            target.concurrent().map_or(self.breakpoint.hits, |part| part.hits(self.breakpoint.id));
        Breakpoint { value, hits, ..self.breakpoint.clone() }
    }
}

impl BreakpointTable {
    /// Counts a hit, and tells whether it takes effect.
    pub fn hit(&mut self, id: BreakpointId) -> bool {
        let Some(Entry { breakpoint, .. }) = self.entries.get_mut(&id) else { return false };
        breakpoint.hits += 1;
        let takes_effect =
            breakpoint.spec.hit_filter.is_none_or(|filter| filter.admits(breakpoint.hits));
        if takes_effect && breakpoint.spec.temporary {
            self.retire(id);
        }
        takes_effect
    }

    /// Removes a breakpoint from within a run, such as a watch whose frame has returned.
    pub fn retire(&mut self, id: BreakpointId) {
        self.version += 1;
        self.retired.extend(self.entries.remove(&id).map(|_| id));
    }

    pub(crate) fn take_note(&mut self, news: BreakpointNews) {
        match news {
            BreakpointNews::Retired(id) => self.retire(id),
            BreakpointNews::Placed(id, places) => {
                self.version += 1;
                if let Some(entry) = self.entries.get_mut(&id) {
                    entry.breakpoint.places = places;
                }
            }
        }
    }

    /// Removes the breakpoints that are for one task alone, or every breakpoint.
    pub fn retire_all(&mut self, of: Option<Pid>) {
        let entries = self.entries.iter();
        let doomed = entries.filter(|(_, entry)| of.is_none() || entry.breakpoint.spec.pid == of);
        doomed.map(|(&id, _)| id).collect::<Vec<_>>().into_iter().for_each(|id| self.retire(id));
    }

    /// The tasks that a breakpoint is limited to.
    pub fn tasks_of(&self, id: BreakpointId) -> Result<&[Pid]> {
        Ok(self.entries.get(&id).ok_or_else(|| unknown(id))?.among.as_deref().unwrap_or_default())
    }

    /// The addresses that have been asked for in a task, and that no instruction has.
    pub fn unset_addresses(&self, pid: Pid) -> impl Iterator<Item = (BreakpointId, u32)> {
        let unset = self
            .entries
            .values()
            .filter(move |entry| entry.is_for(pid) && entry.breakpoint.places.is_empty());
        unset.filter_map(|Entry { breakpoint, .. }| match breakpoint.spec.trigger {
            Trigger::Code(Location::Address(address)) => Some((breakpoint.id, address)),
            _ => None,
        })
    }

    /// Lists a code breakpoint that matches no code for now.
    pub fn add_unset(&mut self, caller: Caller, spec: BreakpointSpec) -> Result<BreakpointId> {
        let entry = self.prepare(caller, spec.pid, spec)?;
        Ok(self.insert(entry))
    }

    pub(crate) fn version(&self) -> u64 {
        self.version
    }

    /// Tells the target of the breakpoints that have been retired.
    pub fn clear_retired(&mut self, target: &mut dyn Target) {
        self.retired.drain(..).for_each(|id| target.clear_breakpoint(id));
    }

    /// Those of the caller's tasks, or all if it has none.
    pub(crate) fn list(&self, target: &mut dyn Target, caller: Caller) -> Vec<Breakpoint> {
        let tasks = caller.tasks.unwrap_or_default();
        let is_shown =
            |entry: &&Entry| tasks.is_empty() || tasks.iter().any(|&pid| entry.is_for(pid));
        self.entries.values().filter(is_shown).map(|entry| entry.with_value(target)).collect()
    }

    /// One of the caller's that is the same as `spec`.
    pub fn find(&self, caller: Caller, spec: &BreakpointSpec) -> Option<BreakpointId> {
        let mut own = self.entries.values().filter(|entry| entry.owner == caller.owner);
        own.find(|entry| entry.breakpoint.spec == *spec).map(|entry| entry.breakpoint.id)
    }

    /// The target learns of it when the breakpoints are set again.
    pub(crate) fn move_to_line(&mut self, id: BreakpointId, to: u32) {
        if let Some(Trigger::Code(Location::Line { line, .. })) =
            self.entries.get_mut(&id).map(|entry| &mut entry.breakpoint.spec.trigger)
        {
            *line = to;
        }
    }

    pub(crate) fn kept_rows(&mut self, id: BreakpointId) -> Option<&mut Vec<KeptId>> {
        self.entries.get_mut(&id).map(|entry| &mut entry.kept_rows)
    }

    pub(crate) fn add(
        &mut self,
        target: &mut dyn Target,
        caller: Caller,
        mut spec: BreakpointSpec,
        frame: Option<FrameRef>,
    ) -> Result<Breakpoint> {
        if let (Trigger::Data { .. }, Some(frame)) = (&spec.trigger, frame) {
            spec.pid = Some(frame.pid);
        }
        let mut entry = self.prepare(caller, spec.pid.map(|pid| leader_of(target, pid)), spec)?;
        entry.breakpoint.places = entry.set(target, &entry.breakpoint.spec, frame)?;
        let added = entry.with_value(target);
        self.insert(entry);
        Ok(added)
    }

    /// `task` is the one that `spec` names, or whose coroutine it names.
    fn prepare(&self, caller: Caller, task: Option<Pid>, spec: BreakpointSpec) -> Result<Entry> {
        if self.entries.len() == MAX_BREAKPOINTS {
            return Err(
                ErrorCode::Refused.because(format!("the limit is {MAX_BREAKPOINTS} breakpoints"))
            );
        }
        let (owner, among) = match (task, caller.tasks) {
            (Some(pid), _) => (caller.owner.filter(|_| caller.debugs(pid)), Some(vec![pid])),
            (None, Some([])) => {
                return Err(ErrorCode::InvalidArgument
                    .because("a breakpoint needs a pid, or an attached task"));
            }
            (None, tasks) => (caller.owner, tasks.map(Vec::from)),
        };
        let breakpoint =
            Breakpoint { id: self.last_id + 1, spec, hits: 0, places: Vec::new(), value: None };
        Ok(Entry { breakpoint, owner, among, kept_rows: Vec::new() })
    }

    fn insert(&mut self, entry: Entry) -> BreakpointId {
        (self.last_id, self.version) = (entry.breakpoint.id, self.version + 1);
        self.entries.insert(self.last_id, entry);
        self.last_id
    }

    pub(crate) fn change(
        &mut self,
        target: &mut dyn Target,
        id: BreakpointId,
        spec: BreakpointSpec,
    ) -> Result<Breakpoint> {
        let entry = self.entries.get_mut(&id).ok_or_else(|| unknown(id))?;
        if (&spec.trigger, spec.pid) != (&entry.breakpoint.spec.trigger, entry.breakpoint.spec.pid)
        {
            return Err(
                ErrorCode::InvalidArgument.because("a breakpoint keeps its trigger and its task")
            );
        }
        match entry.set(target, &spec, None) {
            Ok(places) => entry.breakpoint.places = places,
            // One that matched no code before, or whose task is gone, need not match any now.
            Err(_) if entry.breakpoint.places.is_empty() && entry.is_code() => {}
            Err(error) if error.code == ErrorCode::UnknownPid => {}
            Err(error) => return Err(error),
        }
        (entry.breakpoint.spec, self.version) = (spec, self.version + 1);
        Ok(entry.with_value(target))
    }

    pub(crate) fn remove(&mut self, target: &mut dyn Target, id: BreakpointId) -> Result<()> {
        self.tasks_of(id)?;
        self.retire(id);
        self.clear_retired(target);
        Ok(())
    }

    /// After a task has gone, or travel has brought it back. Its breakpoints stay, for that or a restart.
    pub fn update_places(&mut self, target: &mut dyn Target, pid: Pid) {
        self.version += 1;
        for entry in self.entries.values_mut().filter(|entry| entry.is_for(pid) && entry.is_code())
        {
            let _ = entry.set_again(target);
        }
    }

    /// Makes a session's breakpoints follow its tasks.
    pub(crate) fn rescope(&mut self, target: &mut dyn Target, caller: Caller) {
        let (Some(owner), Some(tasks)) = (caller.owner, caller.tasks) else { return };
        let mut doomed = Vec::new();
        for (&id, entry) in self.entries.iter_mut().filter(|(_, entry)| entry.owner == Some(owner))
        {
            match entry.breakpoint.spec.pid {
                Some(_) if tasks.iter().any(|&pid| entry.is_for(pid)) => {}
                None if !tasks.is_empty() => {
                    entry.among = Some(tasks.into());
                    let _ = entry.set_again(target);
                }
                _ => doomed.push(id),
            }
        }
        self.version += 1;
        doomed.into_iter().for_each(|id| self.retire(id));
        self.clear_retired(target);
    }

    pub(crate) fn reset_hits(&mut self, caller: Caller) {
        let is_restarted = |entry: &&mut Entry| {
            caller.tasks.is_none_or(|tasks| tasks.iter().any(|&pid| entry.is_for(pid)))
        };
        self.entries.values_mut().filter(is_restarted).for_each(|entry| entry.breakpoint.hits = 0);
    }

    /// Sets a task's breakpoints again after its code has changed, or all, and gives a warning for
    /// each that is lost. A code breakpoint stays in the table, as its code may come back.
    pub(crate) fn set_again(
        &mut self,
        target: &mut dyn Target,
        pid: Option<Pid>,
    ) -> Vec<TargetEvent> {
        let mut warnings = Vec::new();
        self.version += 1;
        self.entries.retain(|&id, entry| {
            let was_set = !entry.breakpoint.places.is_empty();
            let is_concerned = pid.is_none_or(|pid| entry.is_for(pid));
            let Some(Err(why)) = is_concerned.then(|| entry.set_again(target)) else { return true };
            if was_set || !entry.is_code() {
                let fate = if entry.is_code() {
                    format!("breakpoint {id} is not set")
                } else {
                    format!("watch {id} is deleted")
                };
                // Without a frame only globals can be named, and a like one is no help.
                let why = match &entry.breakpoint.spec.trigger {
                    Trigger::Data { expression, .. } if why.code == ErrorCode::BadExpression => {
                        format!("the frame in which it watched {expression} is gone")
                    }
                    _ => why.message,
                };
                warnings.push((pid, EventKind::Warning { message: format!("{fate}: {why}") }));
            }
            entry.is_code()
        });
        warnings
    }
}
