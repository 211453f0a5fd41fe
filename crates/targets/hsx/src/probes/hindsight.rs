//! The runtime's monitor for a search through history. It stops nothing, counts no hit and says
//! nothing: it only notes what it sees, with copies of the probes.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use hsx_protocol::{BreakpointId, Observation};
use hsx_runtime::cpu::{Access, AccessKind, Cpu, Memory};
use hsx_runtime::{Executive, Input, Monitor, Pid, Task, Traps};

use super::{Probes, Watch};
use crate::expr::View;
use crate::frames;
use crate::info::ProgramInfo;

/// The instructions of a task that are of interest in themselves.
#[derive(Clone, Debug, Default)]
pub struct Attention {
    /// Those at a call depth below this.
    pub below: u64,
    /// And those at these addresses.
    pub marks: Vec<u32>,
}

/// A task that a search looks at.
pub struct Subject {
    info: Arc<ProgramInfo>,
    probes: Probes,
    wanted_below: u64,
    /// Watches whose last value is unknown, as the stretch began while they were away.
    unsettled: Vec<BreakpointId>,
    /// The address and the call depth of the last instruction that was shown.
    last: (u32, u64),
}

pub enum Seen {
    /// With the breakpoints on it whose conditions hold.
    Instruction { pc: u32, depth: u64, breakpoints: Vec<BreakpointId> },
    /// By the instruction at `cause`, or else by a client.
    Data { observation: Box<Observation>, cause: Option<u32> },
    /// What a watch may have missed until here takes an earlier start to see.
    Settled,
}

impl Subject {
    /// With all that could stop the task.
    pub fn stopping(info: &Arc<ProgramInfo>, probes: &Probes, attention: Attention) -> Self {
        let mut breakpoints = probes.breakpoints.clone();
        breakpoints.retain(|_, sites| sites.iter().all(|(_, reaction)| reaction.stops()));
        let watches = probes.enabled_watches().filter(|watch| watch.reaction.stops());
        let watches = watches.map(|watch| (watch.reaction.id, watch.clone())).collect();
        Self::new(info, Probes { breakpoints, watches, attention, ..Probes::default() })
    }

    pub fn watching(info: &Arc<ProgramInfo>, watch: Watch) -> Self {
        Self::new(
            info,
            Probes { watches: [(watch.reaction.id, watch)].into(), ..Probes::default() },
        )
    }

    fn new(info: &Arc<ProgramInfo>, probes: Probes) -> Self {
        Self {
            info: info.clone(),
            wanted_below: probes.attention.below,
            probes,
            unsettled: Vec::new(),
            last: (0, 0),
        }
    }

    pub fn info(&self) -> &Arc<ProgramInfo> {
        &self.info
    }

    /// Removes the watches whose frames had yet to be entered when the task was at this depth.
    pub fn outgrow(&mut self, depth: u64) -> Vec<Watch> {
        self.probes
            .watches
            .extract_if(.., |_, watch| watch.depth() > Some(depth))
            .map(|(_, watch)| watch)
            .collect()
    }

    pub fn has_watch(&self, id: BreakpointId) -> bool {
        self.probes.watches.contains_key(&id)
    }

    fn begin(&mut self, task: &Task) {
        self.last =
            frames::unwind(task, None).next().map_or((0, 0), |frame| (frame.site, frame.depth));
        let probes = &mut self.probes;
        probes.watches.values_mut().for_each(|watch| _ = watch.update(task.into(), &self.info));
        let unsettled = probes.watches.iter().filter(|(_, watch)| is_out_of_sight(watch, task));
        self.unsettled = unsettled.map(|(&id, _)| id).collect();
        // A frame's entry is the last instruction that is not as deep.
        probes.attention.below =
            probes.watches.values().filter_map(Watch::depth).fold(self.wanted_below, u64::max);
        probes.is_armed = false;
        probes.arm(&task.cpu, &task.image.code);
    }

    /// Notes what `look` finds for each watch.
    fn review(
        &mut self,
        task: &Task,
        cause: Option<u32>,
        seen: &mut Vec<(u64, Pid, Seen)>,
        mut look: impl FnMut(&mut Watch, &ProgramInfo) -> Option<Observation>,
    ) {
        let mut has_moved = false;
        for (id, watch) in &mut self.probes.watches {
            let memory = watch.dependencies.memory.clone();
            let observed =
                look(watch, &self.info).filter(|_| watch.reaction.is_concerned(task.into()));
            has_moved |= watch.dependencies.memory != memory;
            let found = match self.unsettled.iter().position(|unsettled| unsettled == id) {
                None => observed
                    .map(|observation| Seen::Data { observation: observation.into(), cause }),
                Some(_) if is_out_of_sight(watch, task) => None,
                Some(index) => {
                    self.unsettled.swap_remove(index);
                    Some(Seen::Settled)
                }
            };
            seen.extend(found.map(|found| (task.loaded_by, task.pid, found)));
        }
        if has_moved {
            self.probes.mark_memory();
        }
        self.probes.attend_to_depth(&task.cpu);
    }
}

/// Its frame exists, and its register holds something else for now.
fn is_out_of_sight(watch: &Watch, task: &Task) -> bool {
    watch.is_away(task.into()) && watch.depth() <= Some(task.cpu.calls.depth())
}

/// It ends the run after each instruction at which it has seen something, so that the caller can tell when that was.
pub struct Hindsight {
    /// By [`Task::loaded_by`], as is what it has seen.
    pub subjects: BTreeMap<u64, Subject>,
    pub seen: Vec<(u64, Pid, Seen)>,
    /// Those that exist where the executive stands.
    present: BTreeMap<Pid, u64>,
}

impl Hindsight {
    pub fn new(subjects: BTreeMap<u64, Subject>) -> Self {
        Self { subjects, seen: Vec::new(), present: BTreeMap::new() }
    }

    /// At the start of a stretch.
    pub fn begin(&mut self, executive: &Executive) {
        self.present.clear();
        self.greet_new_tasks(executive);
    }

    fn greet_new_tasks(&mut self, executive: &Executive) {
        let known = std::mem::take(&mut self.present);
        for task in executive.tasks() {
            let Some(subject) = self.subjects.get_mut(&task.loaded_by) else { continue };
            if known.get(&task.pid) != Some(&task.loaded_by) {
                subject.begin(task);
            }
            self.present.insert(task.pid, task.loaded_by);
        }
    }

    /// The runtime shows a monitor nothing of a client's writes.
    pub fn after_input(&mut self, executive: &Executive, input: &Input) {
        let access = match *input {
            Input::Load { .. } | Input::Reload { .. } | Input::Kill(_) => {
                return self.greet_new_tasks(executive);
            }
            Input::WriteMemory { pid, address, ref bytes } => {
                let bytes = address.into()..u32::from(address) + bytes.len() as u32;
                Some((pid, Access { kind: AccessKind::Write, bytes, pc: 0 }))
            }
            Input::WriteRegister { .. } | Input::Redirect(..) | Input::CallCommand(_) => None,
            _ => return,
        };
        for task in executive.tasks() {
            let own = access.as_ref().filter(|(pid, _)| *pid == task.pid).map(|(_, access)| access);
            if let Some(subject) = self.subjects.get_mut(&task.loaded_by) {
                subject.review(task, None, &mut self.seen, |watch, info| {
                    watch.observe(task.into(), own, info).or_else(|| watch.check(task.into(), info))
                });
            }
        }
    }

    fn subject(&self, pid: Pid) -> Option<&Subject> {
        self.subjects.get(self.present.get(&pid)?)
    }
}

impl Monitor for Hindsight {
    fn traps(&self, pid: Pid) -> Option<&Traps> {
        self.subject(pid).map(|subject| &subject.probes.traps)
    }

    #[inline]
    fn is_concerned(&self, pid: Pid, cpu: &Cpu, memory: &Memory) -> bool {
        self.subject(pid).is_some_and(|subject| subject.probes.is_concerned(View { cpu, memory }))
    }

    fn before(&mut self, task: &Task) -> ControlFlow<()> {
        if let Some(Subject { probes, last, .. }) = self.subjects.get_mut(&task.loaded_by) {
            let (pc, depth) = (task.cpu.pc, task.cpu.calls.depth());
            let reactions = probes.marks.get(&pc).into_iter().flat_map(|mark| &mark.reactions);
            let breakpoints = Vec::from_iter(
                reactions
                    .filter(|reaction| reaction.is_concerned(task.into()))
                    .map(|reaction| reaction.id),
            );
            if !breakpoints.is_empty()
                || depth < probes.attention.below
                || probes.attention.marks.binary_search(&pc).is_ok()
            {
                self.seen.push((
                    task.loaded_by,
                    task.pid,
                    Seen::Instruction { pc, depth, breakpoints },
                ));
            }
            *last = (pc, depth);
        }
        ControlFlow::Continue(())
    }

    fn after(&mut self, task: &Task, access: Option<&Access>) -> ControlFlow<()> {
        if let Some(subject) = self.subjects.get_mut(&task.loaded_by) {
            let depth = subject.last.1;
            let cause = access.map_or(subject.last.0, |access| access.pc);
            // The call that makes a frame has not changed its locals.
            let is_entry = |watch: &Watch| watch.depth() > Some(depth);
            subject.review(task, Some(cause), &mut self.seen, |watch, info| {
                watch.observe(task.into(), access, info).filter(|_| !is_entry(watch))
            });
        }
        if self.seen.is_empty() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}
