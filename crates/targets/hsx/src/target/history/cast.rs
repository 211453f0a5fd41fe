//! Keeping the debugger's side of each task in step with the tasks that exist at a point of history.

use hsx_engine::{BreakpointTable, Target};
use hsx_protocol::{EventKind, Pid};
use hsx_runtime::{Executive, Input, Task};

use crate::debugged::Debugged;
use crate::info::ProgramInfo;
use crate::target::HsxTarget;
use crate::target::running::has_ended;

impl HsxTarget {
    /// After a kill. Gives what was known of the task, which is kept for as long as history has it.
    pub(in crate::target) fn dismiss(&mut self, pid: Pid) -> Option<&Debugged> {
        let mut debugged = self.debugged.remove(&pid)?;
        debugged.killed_by = Some(self.executive.moment().inputs);
        debugged.probes.set_step(None);
        if !self.history.is_kept() {
            self.history.absent.clear();
        }
        Some(self.history.absent.entry(debugged.loaded_by).or_insert(debugged))
    }

    /// After the executive has been replaced, or has replayed a load or a kill.
    pub(super) fn recast(&mut self) {
        let (executive, history) = (&self.executive, &mut self.history);
        let is_gone = |pid: &Pid, debugged: &mut Debugged| {
            executive.task(*pid).is_none_or(|task| task.loaded_by != debugged.loaded_by)
        };
        for (pid, mut debugged) in self.debugged.extract_if(.., is_gone) {
            let is_killed = debugged.loaded_by <= executive.moment().inputs;
            debugged.killed_by =
                debugged.killed_by.or(is_killed.then_some(executive.moment().inputs));
            debugged.probes.set_step(None);
            history.absent.insert(debugged.loaded_by, debugged);
            history.recast.insert(pid);
        }
        for task in executive.tasks() {
            self.debugged.entry(task.pid).or_insert_with(|| {
                history.recast.insert(task.pid);
                let bare = || {
                    Debugged::new(
                        task.loaded_by,
                        ProgramInfo::bare(task),
                        task.name.as_str().into(),
                    )
                };
                history.absent.remove(&task.loaded_by).unwrap_or_else(bare)
            });
        }
    }

    /// Tells the table what travel has done to its breakpoints.
    pub(in crate::target) fn settle_breakpoints(&mut self, table: &mut BreakpointTable) {
        for pid in std::mem::take(&mut self.history.recast) {
            if self.debugged.contains_key(&pid) {
                table.update_places(self, pid);
            }
        }
        for id in std::mem::take(&mut self.history.homeless) {
            if let Some((&pid, watch)) = self
                .debugged
                .iter()
                .find_map(|(pid, debugged)| Some((pid, debugged.probes.watch(id)?)))
            {
                let message = format!(
                    "watch {id} on {} is deleted, as its frame does not exist here",
                    watch.expression
                );
                self.events.push((Some(pid), EventKind::Notice { message }));
            }
            table.retire(id);
            self.clear_breakpoint(id);
        }
    }

    /// For a node's new future: who is paused stays as it was in the present that is given up, and
    /// clients learn which tasks there are.
    pub(super) fn hand_tasks_over(&mut self, present: &Executive, own: &[Pid]) {
        let counterpart = |of: &Task, among: &Executive| {
            among.task(of.pid).map(|task| (task.paused, has_ended(task)))
        };
        for task in present.tasks().iter().filter(|task| self.executive.task(task.pid).is_none()) {
            self.events.push((
                Some(task.pid),
                EventKind::TaskEnded { name: task.name.clone(), exit_code: None },
            ));
        }
        let tasks = Vec::from_iter(
            self.executive
                .tasks()
                .iter()
                .map(|task| (task.pid, task.paused, counterpart(task, present))),
        );
        for (pid, is_paused, in_present) in tasks {
            let paused = own.contains(&pid)
                || in_present.map_or(is_paused, |(paused, has_ended)| paused && !has_ended);
            if paused != is_paused {
                self.executive.apply(Input::SetPaused { pid, paused }).expect("the task exists");
            }
            self.announce_state(
                pid,
                None,
                if in_present.is_some() { "rewound" } else { "loaded" },
                None,
            );
        }
    }
}
