//! All that the debugger looks out for in one task, and the traps that this takes.

mod monitor;
mod reaction;
mod stepping;
mod watch;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hsx_image::isa::Instruction;
use hsx_protocol::BreakpointId;
use hsx_runtime::cpu::{AccessKind, Cpu};
use hsx_runtime::{Traps, WatchedMemory};

use crate::expr::View;
use crate::frames::RegisterSet;
pub use monitor::Lookout;
pub use reaction::Reaction;
pub use stepping::{Goal, Step};
pub use watch::Watch;

#[derive(Debug, Default)]
pub struct Probes {
    /// By id: each address of a code breakpoint, with what it does there.
    breakpoints: BTreeMap<BreakpointId, Vec<(u32, Reaction)>>,
    watches: BTreeMap<BreakpointId, Watch>,
    step: Option<Step>,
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
        self.is_armed &=
            self.breakpoints.remove(&id).is_none() && self.watches.remove(&id).is_none();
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
        for pc in writers.chain(self.step.iter().flat_map(|step| step.marks()).copied()) {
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
        self.traps.memory = watched;
    }

    /// Sets the traps that depend on how deep the task is.
    fn attend_to_depth(&mut self, cpu: &Cpu) {
        let stepped_below = self.step.as_ref().map_or(0, Step::attends_below);
        let needs_all = self.enabled_watches().any(|watch| watch.dependencies.every_instruction);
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
