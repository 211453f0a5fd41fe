//! The target as a node that sessions share.
//!
//! Nothing here is all-stop. Each task is paused or not by itself, the clock runs those that are
//! not, and time is the wall's whether or not anything runs.

mod announce;
mod clock;
mod loading;
mod mailboxes;
mod memory;
mod registry;
mod running;
mod stdio;
mod steps;
mod stopping;
mod symbols;
mod tasks;
mod trace;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use hsx_engine::{BreakpointTable, Demand, NodePart, StepId, StepOrder};
use hsx_protocol::{BreakpointId, Pid, Result, v1};
use hsx_runtime::mailbox::Address;
use hsx_runtime::{Input, Micros};

use super::{HsxTarget, Launch};
use clock::Clock;
pub(super) use loading::require_plain_file;
use running::{Pace, Quota, REPORTS_UNHEARD, SWITCHES_SAMPLED};
use steps::Steps;
use trace::{TraceBuffer, TraceSettings};

/// How many of the scheduler's decisions are kept.
const SCHEDULER_ENTRIES: usize = 32;

pub struct Shared {
    clock: Clock,
    pace: Pace,
    steps: Steps,
    switches: Quota,
    unheard: Quota,
    /// The tasks whose reports may have been left out since the server last asked.
    omitted: BTreeSet<Pid>,
    demand: Demand,
    trace: TraceSettings,
    decisions: VecDeque<(&'static str, Micros, Pid)>,
    /// Version 1's `attached`, turned round so that it starts out true.
    is_detached: bool,
    /// The id that version 1 knows the newest watch by.
    pub(super) last_watch: u32,
}

/// The node's side of one task.
#[derive(Default)]
pub struct SharedTask {
    /// Set while a debugger runs it whether or not the clock does.
    is_driven: bool,
    /// When to tell its debugger, if by then it is still waiting.
    explain_at: Option<Micros>,
    /// Set while a step has taken it out of its pause.
    pauses_after_step: bool,
    is_in_debug_state: bool,
    pub(super) last_stop: Option<v1::DebugStop>,
    /// Why it has no symbols.
    symbol_trouble: Option<(String, Option<String>)>,
    trace: TraceBuffer,
}

fn seconds(time: Micros) -> f64 {
    time as f64 / 1e6
}

impl Default for Shared {
    fn default() -> Self {
        let (clock, pace, steps, omitted, demand, trace, decisions, is_detached, last_watch) =
            Default::default();
        let (switches, unheard) = (SWITCHES_SAMPLED, REPORTS_UNHEARD);
        Self {
            clock,
            pace,
            steps,
            switches,
            unheard,
            omitted,
            demand,
            trace,
            decisions,
            is_detached,
            last_watch,
        }
    }
}

impl Shared {
    pub(super) fn new(is_node: bool) -> Self {
        let trace =
            if is_node { TraceSettings::default() } else { TraceSettings::of_launched_programs() };
        Self { trace, ..Self::default() }
    }

    pub(super) fn is_stepping(&self) -> bool {
        self.steps.is_any_under_way()
    }

    fn note_decision(&mut self, event: &'static str, pid: Pid) {
        if self.decisions.len() == SCHEDULER_ENTRIES {
            self.decisions.pop_front();
        }
        self.decisions.push_back((event, self.clock.now(), pid));
    }
}

impl HsxTarget {
    /// An executive without tasks, whose clock is stopped and runs `step_size` instructions a tick.
    pub fn node(launch: Launch, step_size: u64) -> Self {
        let mut target = Self::empty(launch, true);
        target.set_step_size(step_size);
        target.start_history();
        target
    }

    /// Virtual time, which in a node may lag behind the wall's until something happens.
    pub(super) fn now(&self) -> Micros {
        if self.is_all_stop() { self.executive.now() } else { self.shared.clock.now() }
    }

    pub(super) fn catch_up(&mut self) {
        if !self.is_in_past() {
            self.executive.apply(Input::Clock(self.now())).expect("the clock is never refused");
            self.forward_effects();
        }
    }

    /// For a new future, whose time goes on from that of the past.
    pub(super) fn turn_clock_back(&mut self) {
        let shared = &mut self.shared;
        shared.clock.set(self.executive.now());
        (shared.switches, shared.unheard) = (SWITCHES_SAMPLED, REPORTS_UNHEARD);
    }

    /// For a task that is known to exist.
    fn shared_task(&mut self, pid: Pid) -> &mut SharedTask {
        &mut self.debugged.get_mut(&pid).expect("the task exists").shared
    }
}

impl NodePart for HsxTarget {
    fn step(&mut self, order: StepOrder, breakpoints: &mut BreakpointTable) -> Result<StepId> {
        self.begin_step(order, breakpoints)
    }

    fn cancel_step(&mut self, step: StepId) {
        self.end_steps(|id, _| id == step);
    }

    fn finished_steps(&mut self) -> Vec<(StepId, v1::StepReply)> {
        std::mem::take(&mut self.shared.steps.finished)
    }

    fn set_demand(&mut self, demand: Demand) {
        self.shared.demand = demand;
    }

    fn tasks_with_omitted_events(&mut self) -> BTreeSet<Pid> {
        std::mem::take(&mut self.shared.omitted)
    }

    fn pids(&self) -> Vec<Pid> {
        self.debugged.keys().copied().collect()
    }

    fn current_pid(&self) -> Option<Pid> {
        self.current().map(|task| task.pid)
    }

    fn code(&self, pid: Pid) -> Result<&[u8]> {
        Ok(&self.task(pid)?.0.image.code)
    }

    fn set_step_size(&mut self, instructions: u64) {
        self.shared.clock.step_size = instructions.max(1);
    }

    fn position(&self) -> u64 {
        self.executive.position()
    }

    fn breakpoint_sites(&self, pid: Pid) -> Result<Vec<(BreakpointId, u32)>> {
        Ok(self.task(pid)?.1.probes.stopping_sites().collect())
    }

    fn byte_watches(&self, pid: Pid) -> Result<Vec<(BreakpointId, &v1::Watch)>> {
        let watches = self.task(pid)?.1.probes.byte_watches().iter();
        Ok(watches.map(|(&id, watch)| (id, &watch.described)).collect())
    }

    fn mailbox_owner(
        &self,
        context: Pid,
        handle: Option<u16>,
        target: Option<&str>,
    ) -> Option<Pid> {
        match handle {
            Some(handle) => self.mailbox_behind(context, handle).ok()?.address.owner,
            None => Address::parse(target?, context)?.owner,
        }
    }

    fn last_stop(&self, pid: Pid) -> Option<v1::DebugStop> {
        self.debugged.get(&pid)?.shared.last_stop.clone()
    }

    fn saved_values(&self) -> &BTreeMap<u16, u16> {
        self.present().registry().saved()
    }

    fn restore_values(&mut self, saved: BTreeMap<u16, u16>) {
        self.executive.apply(Input::RestoreValues(saved)).expect("it is never refused");
    }
}
