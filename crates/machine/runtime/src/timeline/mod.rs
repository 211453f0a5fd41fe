//! A run's history: every input, and enough checkpoints to get anywhere quickly.
//!
//! There is no undoing. To go back is to restore a checkpoint and replay from it. An executive knows
//! its own [`Moment`], so any copy is a cursor into history, and looking around in one disturbs no other.

mod checkpoints;
mod inputs;
mod snapshot;

use crate::{Executive, Halt, Input, LoggedInput, Moment, Monitor, Unmonitored};
use checkpoints::{Checkpoints, Purpose};
use inputs::Inputs;
pub use snapshot::Snapshot;

/// No count in a true state comes near this, and below it none can overflow.
pub(crate) const MAX_COUNT: u64 = 1 << 60;

/// Quiet instructions between checkpoints, or work that takes as long: about ten milliseconds.
const SPACING: u64 = 1 << 23;
/// Large states get fewer checkpoints, so that making them takes this share of the time at most.
const SNAPSHOT_SHARE: u64 = 32;
/// A seek leaves checkpoints at these distances before its goal, for the next moves back.
const NEARBY: [u64; 4] = [1 << 20, 1 << 17, 1 << 13, 1 << 9];

pub struct Timeline {
    inputs: Inputs,
    checkpoints: Checkpoints,
    end: Moment,
    /// In bytes.
    budget: usize,
    /// Whether its inputs are outside the budget, so that its start never moves.
    is_whole: bool,
    /// What [`Executive::effort`] may reach between two checkpoints.
    spacing: u64,
}

/// How a piece of replay has ended.
#[derive(Debug)]
pub enum Replayed {
    Ran(Halt),
    /// A monitor has been told nothing of it yet.
    Applied(Input),
    /// The executive stands at the moment that was asked for.
    Arrived,
    /// Nothing can run although history says so: it is not this executive's.
    Diverged,
}

impl Executive {
    /// What it would cost to replay the stretch since it last passed a checkpoint.
    fn effort(&self) -> u64 {
        self.position() - self.work.checked_at + self.work.toil
    }

    fn pass_checkpoint(&mut self) {
        (self.work.checked_at, self.work.toil) = (self.position(), 0);
    }
}

impl Timeline {
    /// History starts where `live` stands.
    pub fn new(live: &mut Executive, budget: usize) -> Self {
        live.take_log();
        live.pass_checkpoint();
        let (end, checkpoints) = (live.moment(), Checkpoints::starting_with(live));
        Self {
            inputs: Inputs::after(end.inputs),
            checkpoints,
            end,
            budget,
            is_whole: false,
            spacing: SPACING,
        }
    }

    /// For one that is read from a file, with [`Timeline::extend`]. Replay makes its checkpoints.
    pub fn whole(start: &mut Executive, budget: usize) -> Self {
        Self { is_whole: true, ..Self::new(start, budget) }
    }

    /// With more checkpoints than is worth while, so that a test of a short run has many.
    pub fn spaced(self, spacing: u64) -> Self {
        Self { spacing, ..self }
    }

    pub fn start(&self) -> Moment {
        self.checkpoints.first().0
    }

    pub fn first_snapshot(&self) -> &Snapshot {
        self.checkpoints.first().1
    }

    pub fn end(&self) -> Moment {
        self.end
    }

    pub fn bytes(&self) -> usize {
        self.inputs.bytes() + self.checkpoints.bytes()
    }

    pub fn budget(&self) -> usize {
        self.budget
    }

    /// The input that follows `count` others.
    pub fn input(&self, count: u64) -> Option<LoggedInput> {
        self.inputs.get(count)
    }

    /// Whether an input comes next for this executive, and not an instruction.
    pub fn is_input_next(&self, executive: &Executive) -> bool {
        self.inputs.position_after(executive.moment().inputs) == Some(executive.position())
    }

    /// The last at a position: the inputs have come, and the next instruction has not begun.
    pub fn moment_at(&self, position: u64) -> Option<Moment> {
        let moment = Moment { position, inputs: self.inputs.count_through(position) };
        (self.start()..=self.end).contains(&moment).then_some(moment)
    }

    pub fn contains(&self, moment: Moment) -> bool {
        let position_after = |count: Option<u64>| self.inputs.position_after(count?);
        (self.start()..=self.end).contains(&moment)
            && (self.start().inputs..=self.end.inputs).contains(&moment.inputs)
            && position_after(moment.inputs.checked_sub(1))
                .is_none_or(|earlier| earlier <= moment.position)
            && position_after(Some(moment.inputs)).is_none_or(|next| next >= moment.position)
    }

    /// Adds inputs, and then goes on to `position`. It adds nothing if they are out of order.
    pub fn extend(&mut self, inputs: Vec<LoggedInput>, position: u64) -> bool {
        let positions = inputs.iter().map(|logged| logged.position);
        let is_possible = |logged: &LoggedInput| !matches!(logged.input, Input::Clock(MAX_COUNT..));
        let is_sound = [self.end.position]
            .into_iter()
            .chain(positions)
            .chain([position, MAX_COUNT])
            .is_sorted()
            && inputs.iter().all(is_possible);
        if is_sound {
            self.end = Moment { position, inputs: self.end.inputs + inputs.len() as u64 };
            inputs.into_iter().for_each(|logged| self.inputs.push(logged));
        }
        is_sound
    }

    /// Takes in what the live executive has done since the last call.
    pub fn record(&mut self, live: &mut Executive) {
        if self.is_whole && self.end != live.moment() {
            // It has gone on live. What was read has its room, and the rest is bounded like any other.
            (self.is_whole, self.budget) =
                (false, self.budget.saturating_add(2 * self.inputs.bytes()));
        }
        live.take_log().into_iter().for_each(|logged| self.inputs.push(logged));
        self.end = live.moment();
        // The start can only move to a checkpoint.
        let is_log_full = !self.is_whole && self.inputs.bytes() > self.budget / 2;
        if live.effort() >= self.spacing
            || is_log_full && self.checkpoints.after(self.start()).is_none()
        {
            self.checkpoint(live, Purpose::Regular);
        }
        self.economise(self.end, !self.is_whole);
    }

    /// Forgets all that came after where `executive` stands. That one is live from now on.
    pub fn fork(&mut self, executive: &mut Executive) {
        self.end = executive.moment();
        self.inputs.keep_first(self.end.inputs);
        self.checkpoints.drop_after(self.end);
        executive.take_log();
    }

    fn checkpoint(&mut self, executive: &mut Executive, purpose: Purpose) {
        self.checkpoints.add(executive, purpose);
        if purpose == Purpose::Regular {
            let toil = self.checkpoints.at_or_before(executive.moment()).1.toil();
            self.spacing = if self.spacing < SPACING {
                self.spacing
            } else {
                SPACING.max(toil * SNAPSHOT_SHARE)
            };
            executive.pass_checkpoint();
        }
    }

    /// Gets within the budget, as far as one checkpoint allows.
    fn economise(&mut self, near: Moment, may_move_start: bool) {
        let counted = |it: &Self| if it.is_whole { 0 } else { it.inputs.bytes() };
        while counted(self) + self.checkpoints.bytes() > self.budget {
            let is_log_to_blame = may_move_start && counted(self) > self.budget / 2;
            if !is_log_to_blame
                && (self.checkpoints.drop_farthest_nearby(near) || self.checkpoints.thin())
            {
                continue;
            }
            if !may_move_start || !self.checkpoints.drop_first() {
                return;
            }
            self.inputs.forget_first(self.start().inputs);
        }
    }

    /// The last checkpoint that is earlier than `moment`.
    pub fn checkpoint_before(&self, moment: Moment) -> Option<Moment> {
        self.checkpoints.before(moment)
    }

    /// The executive at the last checkpoint that is not later than `moment`.
    pub fn restore(&self, moment: Moment) -> Executive {
        let mut executive = self
            .checkpoints
            .at_or_before(moment)
            .1
            .restore()
            .expect("it was made from an executive");
        executive.take_log();
        executive.pass_checkpoint();
        executive
    }

    /// Takes an executive of this history towards `until`, by one input or up to `budget` instructions.
    pub fn replay(
        &mut self,
        executive: &mut Executive,
        until: Moment,
        budget: u64,
        monitor: &mut impl Monitor,
    ) -> Replayed {
        let now = executive.moment();
        let next_input =
            self.inputs.position_after(now.inputs).filter(|_| now.inputs < until.inputs);
        let room = next_input.unwrap_or(until.position).saturating_sub(now.position);
        // Even without room it runs, to tell the monitor what it has yet to hear.
        let halt = executive.run(room.min(budget), monitor);
        let outcome = match halt {
            Halt::Idle => Replayed::Diverged,
            Halt::Yielded if room == 0 => {
                match next_input.and_then(|_| self.inputs.get(now.inputs)) {
                    Some(LoggedInput { input, .. }) => {
                        // It was refused the first time too.
                        let _ = executive.apply_unlogged(input.clone());
                        Replayed::Applied(input)
                    }
                    None => Replayed::Arrived,
                }
            }
            halt => Replayed::Ran(halt),
        };
        self.fill_gap(executive);
        outcome
    }

    /// A recording has no checkpoints at first, and thinning leaves gaps.
    fn fill_gap(&mut self, executive: &mut Executive) {
        if executive.effort() < self.spacing {
            return;
        }
        let now = executive.moment();
        let is_in_gap = self.checkpoints.at_or_before(now).0.position <= executive.work.checked_at;
        let has_room = self.checkpoints.after(now).is_none() || self.bytes() < self.budget / 2;
        if is_in_gap
            && has_room
            && self
                .checkpoints
                .after(now)
                .is_none_or(|next| next.position - now.position > self.spacing / 2)
        {
            self.checkpoint(executive, Purpose::Regular);
            self.economise(now, false);
        }
        executive.pass_checkpoint();
    }

    /// Like [`Timeline::replay`], unmonitored and without effects. It skips what checkpoints allow,
    /// also backwards, and leaves some just before `goal`.
    pub fn seek(&mut self, executive: &mut Executive, goal: Moment, budget: u64) -> Replayed {
        if !(self.checkpoints.at_or_before(goal).0..=goal).contains(&executive.moment()) {
            *executive = self.restore(goal);
        }
        let left = goal.position.saturating_sub(executive.position());
        let halt_at = NEARBY.into_iter().find(|&distance| left > distance);
        let outcome = self.replay(
            executive,
            goal,
            halt_at.map_or(budget, |distance| budget.min(left - distance)),
            &mut Unmonitored,
        );
        executive.take_effects();
        let left = goal.position.saturating_sub(executive.position());
        if matches!(outcome, Replayed::Ran(_)) && NEARBY.contains(&left) {
            self.checkpoint(executive, Purpose::Nearby);
            self.economise(goal, false);
        }
        outcome
    }
}
