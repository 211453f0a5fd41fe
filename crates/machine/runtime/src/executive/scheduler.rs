//! Whose turn it is, and the loop that runs tasks.
//!
//! Runnable tasks take turns in load order. A turn is `quantum` instructions. A task gets one more
//! turn in a row for each point by which its priority number is below the highest among them.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use super::rounds::RunAhead;
use super::{Executive, Work};
use crate::cpu::Step;
use crate::{Ending, Monitor, Pid, TaskState};

/// A run ends early once this much output waits to be taken.
const EFFECT_BYTES_PER_RUN: usize = 64 << 10;

/// A turn costs about as much as this many quiet instructions.
const TURN_TOIL: u64 = 48;

/// Why [`Executive::run`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    /// The budget is spent, or effects have piled up. Tasks can run on.
    Yielded,
    /// No task can run until some input arrives.
    Idle,
    /// The monitor asked for it.
    Monitor,
    /// The BRK at address `at` has retired. Its task stays runnable.
    Break {
        pid: Pid,
        at: u32,
        code: u8,
    },
    Ended(Pid),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    pid: Pid,
    /// Instructions run in it so far.
    used: u64,
}

impl Turn {
    pub fn of(pid: Pid) -> Self {
        Self { pid, used: 0 }
    }
}

/// A runnable task's place in the order.
#[derive(Clone, Copy)]
pub struct Seat {
    pub task: usize,
    /// Instructions that it runs in each round.
    pub share: u64,
}

/// The order of turns, worked out again whenever the set of runnable tasks may have changed.
#[derive(Default)]
pub struct Rotation {
    is_current: bool,
    pub seats: Vec<Seat>,
    /// The seat whose turn it is.
    active: usize,
    /// The sum of all shares.
    pub round_length: u64,
    pub run_ahead: RunAhead,
}

impl Rotation {
    fn pass_turn(&mut self) {
        self.active = if self.active + 1 == self.seats.len() { 0 } else { self.active + 1 };
    }
}

impl Executive {
    /// Runs tasks for up to `budget` instructions. Where a run is cut into budgets, and what a
    /// monitor does, never changes the order in which instructions take effect.
    pub fn run(&mut self, budget: u64, monitor: &mut impl Monitor) -> Halt {
        let end = self.position.saturating_add(budget);
        loop {
            self.work.toil += TURN_TOIL;
            if let ControlFlow::Break(halt) = self.run_turn(end, monitor) {
                return halt;
            }
        }
    }

    /// The task whose turn it is, or would be if the host let all run that are not paused.
    pub fn next_to_run(&self) -> Option<Pid> {
        let mut runnable = self.tasks.iter().filter(|task| task.is_runnable()).map(|task| task.pid);
        runnable.clone().find(|&pid| pid == self.turn.pid).or(runnable.next())
    }

    pub(crate) fn reschedule(&mut self) {
        self.work.rotation.is_current = false;
    }

    pub(crate) fn set_state(&mut self, index: usize, state: TaskState) {
        self.tasks[index].state = state;
        self.tasks[index].upheavals += 1;
        self.reschedule();
    }

    /// Runs the rest of the current turn, or up to and including one instruction that is not quiet.
    fn run_turn<M: Monitor>(&mut self, end: u64, monitor: &mut M) -> ControlFlow<Halt> {
        self.deliver_notices(monitor)?;
        if self.position == end || self.work.effect_bytes >= EFFECT_BYTES_PER_RUN {
            return ControlFlow::Break(Halt::Yielded);
        }
        if !self.work.rotation.is_current {
            self.arrange_seats();
        }
        let rotation = &self.work.rotation;
        let Some(&seat) = rotation.seats.get(rotation.active) else {
            return ControlFlow::Break(Halt::Idle);
        };
        let is_alone = rotation.seats.len() == 1;
        let is_in_step = self.turn.pid == self.tasks[seat.task].pid && self.turn.used < seat.share;
        let may_hurry = !is_alone && !M::ONLY_COUNTS;
        if may_hurry && is_in_step && self.run_rounds(end - self.position, monitor) {
            // Whole rounds end where they began: within a turn, or just after the seat before.
            let Rotation { seats, active, .. } = &self.work.rotation;
            let last = (active + seats.len() - usize::from(self.turn.used == 0)) % seats.len();
            self.work.last_run = Some(self.tasks[seats[last].task].pid);
            return ControlFlow::Continue(());
        }

        if may_hurry && self.take_short_turns(end - self.position, monitor) {
            return ControlFlow::Continue(());
        }

        let rest_of_turn = if is_alone { u64::MAX } else { seat.share.saturating_sub(self.used()) };
        let allowed = rest_of_turn.clamp(1, end - self.position);
        let task = &mut self.tasks[seat.task];
        let quiet = if M::ONLY_COUNTS {
            task.run_counted(allowed, monitor)
        } else {
            task.run_quietly(allowed, monitor, None)
        };
        self.work.rotation.run_ahead.saw_quiet(quiet);
        self.charge(seat, quiet);
        if quiet == allowed {
            return ControlFlow::Continue(());
        }

        let rotation = &mut self.work.rotation;
        rotation.run_ahead.saw_loud(rotation.round_length);
        if !M::ONLY_COUNTS {
            monitor.before(&self.tasks[seat.task]).map_break(|()| Halt::Monitor)?;
        }
        self.charge(seat, 1);
        let flow = self.execute(seat.task);
        if !self.tasks[seat.task].is_runnable() {
            // The next turn goes to the first runnable task, as no task has this pid.
            self.turn = Turn::of(Pid::MAX);
        }
        flow
    }

    /// Takes turns of one quiet instruction, for up to a few rounds, and tells whether it took any.
    /// Such a turn is not worth entering the fast path for.
    fn take_short_turns(&mut self, budget: u64, monitor: &impl Monitor) -> bool {
        let Work { rotation, last_run, .. } = &mut *self.work;
        let (most, mut taken) = (budget.min(2 * rotation.seats.len() as u64), 0);
        while let Seat { task, share: 1 } = rotation.seats[rotation.active]
            && taken < most
            && self.tasks[task].step_quietly(monitor)
        {
            taken += 1;
            *last_run = Some(self.tasks[task].pid);
            rotation.pass_turn();
        }
        if taken > 0 {
            self.position += taken;
            self.turn = Turn::of(self.tasks[rotation.seats[rotation.active].task].pid);
            rotation.run_ahead.saw_quiet(taken);
        }
        taken > 0
    }

    /// Runs one instruction of any kind.
    pub(super) fn execute(&mut self, index: usize) -> ControlFlow<Halt> {
        let task = &mut self.tasks[index];
        let (pid, at) = (task.pid, task.cpu.pc);
        let mut touched = None;
        match task.cpu.step(&task.image.code, &mut task.memory) {
            Step::Retired(access) => {
                touched = access;
                self.finish_handler_if_returned(index);
            }
            Step::Service(number) => self.serve(index, number),
            Step::Break(code) => return ControlFlow::Break(Halt::Break { pid, at, code }),
            Step::Finished => self.set_state(index, TaskState::Ended(Ending::Returned)),
            Step::Faulted(fault) => {
                self.set_state(index, TaskState::Ended(Ending::Faulted { fault, at }));
            }
        }
        if let TaskState::Ended(_) = self.tasks[index].state {
            return ControlFlow::Break(Halt::Ended(pid));
        }
        self.work.notices.push_back((pid, touched));
        ControlFlow::Continue(())
    }

    fn deliver_notices(&mut self, monitor: &mut impl Monitor) -> ControlFlow<Halt> {
        while let Some((pid, access)) = self.work.notices.pop_front() {
            if let Some(task) = self.task(pid) {
                monitor.after(task, access.as_ref()).map_break(|()| Halt::Monitor)?;
            }
        }
        ControlFlow::Continue(())
    }

    fn runnable(&self) -> impl Iterator<Item = usize> {
        (0..self.tasks.len()).filter(|&index| {
            let task = &self.tasks[index];
            task.is_runnable()
                && self.only().is_none_or(|only| only.binary_search(&task.pid).is_ok())
        })
    }

    fn arrange_seats(&mut self) {
        let mut seats = std::mem::take(&mut self.work.rotation.seats);
        seats.clear();
        seats.extend(self.runnable().map(|task| Seat { task, share: 0 }));
        let least_urgent = seats.iter().map(|seat| self.tasks[seat.task].priority).max();
        for seat in &mut seats {
            let task = &self.tasks[seat.task];
            let turns = 1 + u64::from(least_urgent.unwrap_or(0) - task.priority);
            seat.share = turns * u64::from(task.quantum);
        }
        let active = seats.iter().position(|seat| self.tasks[seat.task].pid == self.turn.pid);
        let rotation = &mut self.work.rotation;
        rotation.round_length = seats.iter().map(|seat| seat.share).sum();
        (rotation.seats, rotation.active, rotation.is_current) = (seats, active.unwrap_or(0), true);
    }

    /// Instructions that the active seat has run in this turn.
    fn used(&self) -> u64 {
        let rotation = &self.work.rotation;
        let active = self.tasks[rotation.seats[rotation.active].task].pid;
        if active == self.turn.pid { self.turn.used } else { 0 }
    }

    /// Counts instructions that the active seat ran, and passes the turn on if it is over.
    fn charge(&mut self, seat: Seat, count: u64) {
        if count == 0 {
            return;
        }
        // A turn that has become shorter than what was used of it has one instruction left.
        let used = self.used().min(seat.share - 1) + count;
        self.position += count;
        self.work.last_run = Some(self.tasks[seat.task].pid);
        let rotation = &mut self.work.rotation;
        if used >= seat.share {
            rotation.pass_turn();
        }
        // Only a task that is alone runs past the end of its turn, into its own next one.
        let used = used % seat.share;
        self.turn = Turn { pid: self.tasks[rotation.seats[rotation.active].task].pid, used };
    }
}
