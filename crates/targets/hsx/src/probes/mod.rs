//! All that the debugger looks out for in one task, and the traps that this takes.

mod byte_watch;
mod hindsight;
mod monitor;
mod reaction;
mod stepping;
mod tracer;
mod watch;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hsx_image::isa::Instruction;
use hsx_protocol::{BreakpointId, EventKind};
use hsx_runtime::cpu::{Access, AccessKind, Cpu};
use hsx_runtime::{Task, Traps, WatchedMemory};

use crate::expr::View;
use crate::frames::RegisterSet;
use crate::info::ProgramInfo;
pub use byte_watch::ByteWatch;
pub use hindsight::{Attention, Hindsight, Seen, Subject};
pub use monitor::{Findings, Lookout};
pub use reaction::Reaction;
pub use stepping::{Goal, Step};
use tracer::Tracer;
pub use watch::Watch;

#[derive(Debug, Default)]
pub struct Probes {
    /// By id: each address of a code breakpoint, with what it does there.
    breakpoints: BTreeMap<BreakpointId, Vec<(u32, Reaction)>>,
    watches: BTreeMap<BreakpointId, Watch>,
    byte_watches: BTreeMap<BreakpointId, ByteWatch>,
    step: Option<Step>,
    /// What a search needs to see, in its copy of these.
    attention: Attention,
    tracer: Option<Tracer>,
    /// While it is set, no breakpoint stops the task or counts a hit.
    pub passes_breakpoints: bool,
    /// The step count and PC at which breakpoints were last dealt with, so that none is dealt with
    /// twice in one pass.
    passed: Option<(u64, u32)>,

    // Derived from the above by `arm`.
    is_armed: bool,
    marks: BTreeMap<u32, Mark>,
    traps: Traps,
}

/// Why an address is marked.
#[derive(Debug, Default)]
struct Mark {
    reactions: Vec<Reaction>,
    /// A step or a watch needs to see it.
    is_internal: bool,
}

impl Probes {
    pub fn set_breakpoint(&mut self, id: BreakpointId, sites: Vec<(u32, Reaction)>) {
        self.breakpoints.insert(id, sites);
        self.is_armed = false;
    }

    pub fn set_watch(&mut self, watch: Watch) {
        self.watches.insert(watch.reaction.id, watch);
        self.is_armed = false;
    }

    pub fn watch(&self, id: BreakpointId) -> Option<&Watch> {
        self.watches.get(&id)
    }

    pub fn watches_mut(&mut self) -> impl Iterator<Item = &mut Watch> {
        self.is_armed &= self.watches.is_empty();
        self.watches.values_mut()
    }

    pub fn clear(&mut self, id: BreakpointId) {
        self.is_armed &= self.breakpoints.remove(&id).is_none()
            && self.watches.remove(&id).is_none()
            && self.byte_watches.remove(&id).is_none();
    }

    /// The address of each breakpoint that can stop the task.
    pub fn stopping_sites(&self) -> impl Iterator<Item = (BreakpointId, u32)> {
        let sites = self.breakpoints.values().flatten();
        sites.filter(|(_, it)| it.is_enabled && it.stops()).map(|(pc, reaction)| (reaction.id, *pc))
    }

    pub fn set_byte_watch(&mut self, id: BreakpointId, watch: ByteWatch) {
        self.byte_watches.insert(id, watch);
        self.is_armed = false;
    }

    pub fn byte_watches(&self) -> &BTreeMap<BreakpointId, ByteWatch> {
        &self.byte_watches
    }

    /// Gives the events for those whose bytes have changed, by the instruction at `cause` if any.
    pub fn check_byte_watches(
        &mut self,
        task: &Task,
        info: &ProgramInfo,
        cause: Option<u32>,
    ) -> impl Iterator<Item = EventKind> {
        let by = move || cause.map(|pc| info.place(pc));
        self.byte_watches
            .values_mut()
            .filter_map(move |watch| watch.check(task, info, by))
            .flatten()
    }

    pub fn is_stepping(&self) -> bool {
        self.step.is_some()
    }

    pub fn is_traced(&self) -> bool {
        self.tracer.is_some()
    }

    pub fn set_traced(&mut self, is_traced: bool) {
        self.tracer = is_traced.then(|| self.tracer.take().unwrap_or_default());
        self.is_armed = false;
    }

    /// The record of an instruction that has retired, if the task is traced.
    pub fn trace(&mut self, task: &Task, access: Option<&Access>) -> Option<EventKind> {
        self.tracer.as_mut()?.after(task, access).map(EventKind::TraceStep)
    }

    /// Lets the task leave the place with this step count and PC, whatever breakpoint is there.
    pub fn pass(&mut self, place: (u64, u32)) {
        self.passed = Some(place);
    }

    /// After its task has been put at another point of history. Gives the watches whose frames are not there.
    pub fn uproot(&mut self, task: &Task, info: &ProgramInfo) -> Vec<BreakpointId> {
        (self.passed, self.is_armed) = (None, false);
        let homeless = self.watches.values().filter(|watch| !watch.has_its_frame(task, info));
        homeless.map(|watch| watch.reaction.id).collect()
    }

    pub fn set_step(&mut self, step: Option<Step>) {
        self.is_armed &= self.step.is_none() && step.is_none();
        self.step = step;
    }

    /// The task has been shown stopped here. A breakpoint that is set here later must not stop it
    /// again, but one that is already here and has not been dealt with still does.
    pub fn rest(&mut self, cpu: &Cpu) {
        if self.marks.get(&cpu.pc).is_none_or(|mark| mark.reactions.is_empty()) {
            self.passed = Some((cpu.steps, cpu.pc));
        }
    }

    /// Brings the traps up to date.
    pub fn arm(&mut self, cpu: &Cpu, code: &[u8]) {
        if !std::mem::replace(&mut self.is_armed, true) {
            self.mark_code(code);
            self.mark_memory();
            self.attend_to_depth(cpu);
        }
    }

    fn enabled_watches(&self) -> impl Iterator<Item = &Watch> {
        self.watches.values().filter(|watch| watch.reaction.is_enabled)
    }

    fn mark_code(&mut self, code: &[u8]) {
        let mut marks: BTreeMap<u32, Mark> = BTreeMap::new();
        for (pc, reaction) in
            self.breakpoints.values().flatten().filter(|(_, reaction)| reaction.is_enabled)
        {
            marks.entry(*pc).or_default().reactions.push(reaction.clone());
        }
        // A register is watched by marking the instructions that write it.
        let watched = self
            .enabled_watches()
            .fold(RegisterSet::default(), |all, watch| all.union(watch.dependencies.registers));
        let scanned = if watched == RegisterSet::default() { 0 } else { code.len() as u32 };
        let writers = (0..scanned).step_by(4).filter(|&pc| {
            Instruction::fetch(code, pc)
                .is_ok_and(|it| RegisterSet::written_by(&it).intersects(watched))
        });
        let homes = self.byte_watches.values().flat_map(|watch| watch.code().step_by(4));
        for pc in writers.chain(homes).chain(
            self.step.iter().flat_map(|step| step.marks()).chain(&self.attention.marks).copied(),
        ) {
            marks.entry(pc).or_default().is_internal = true;
        }
        // New marks throw the task's translated code away, so equal ones are kept.
        if !marks.keys().eq(self.traps.marks.iter()) {
            self.traps.marks = Arc::new(marks.keys().copied().collect::<BTreeSet<u32>>());
        }
        self.marks = marks;
    }

    fn mark_memory(&mut self) {
        let mut watched: Option<WatchedMemory> = None;
        for watch in self.enabled_watches() {
            for kind in
                [AccessKind::Read, AccessKind::Write].into_iter().filter(|&kind| watch.traps(kind))
            {
                for bytes in &watch.dependencies.memory {
                    watched.get_or_insert_default().add(kind, bytes.clone());
                }
            }
        }
        for bytes in self.byte_watches.values().filter_map(ByteWatch::memory) {
            watched.get_or_insert_default().add(AccessKind::Write, bytes);
        }
        self.traps.memory = watched;
    }

    /// Sets the traps that depend on how deep the task is.
    fn attend_to_depth(&mut self, cpu: &Cpu) {
        let stepped_below = self.step.as_ref().map_or(self.attention.below, Step::attends_below);
        let needs_all = self.is_traced()
            || self.enabled_watches().any(|watch| watch.dependencies.every_instruction);
        self.traps.every_instruction = needs_all || cpu.calls.depth() < stepped_below;
        // One above a watch's own depth, to look again as soon as a callee has returned.
        let watched_depths = self.watches.values().filter_map(|watch| Some(watch.depth()? + 1));
        self.traps.return_floor = watched_depths.fold(stepped_below, u64::max);
    }

    #[inline]
    fn is_concerned(&self, view: View) -> bool {
        let mark = self.marks.get(&view.cpu.pc);
        mark.is_some_and(|mark| {
            mark.is_internal || mark.reactions.iter().any(|reaction| reaction.is_concerned(view))
        })
    }
}
