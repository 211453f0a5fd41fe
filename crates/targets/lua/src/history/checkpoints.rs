//! The snapshots that replay starts from: when one is due, and which to give up.

use std::time::{Duration, Instant};

use hsx_lua_vm::{Halt, Snapshot};

use super::Moment;

/// Of running, between two checkpoints.
const SPACING: Duration = Duration::from_millis(10);
/// The run gets at least this many times as long as a checkpoint takes.
const RUN_PER_COST: u32 = 4;
/// One goes, even with memory to spare, if the gap that it leaves is this much of its distance. So they grow with the logarithm of the run.
const NEEDLESS: f64 = 0.5;
const MAX_CHECKPOINTS: usize = 4096;
/// Between two looks at the time.
const ALARM_PERIOD: Duration = Duration::from_millis(1);
const MAX_TICKS_PER_ALARM: u64 = 8192;

pub struct Checkpoint {
    pub moment: Moment,
    pub snapshot: Snapshot,
    /// It is a *seam*: the debugger changed the program at that moment, so no replay leads here. One
    /// that gets there has to go on from this.
    pub edited_at: Option<Moment>,
}

pub struct Checkpoints {
    /// In order.
    list: Vec<Checkpoint>,
    pub budget: usize,
    /// Since when the program has run without a checkpoint, stops not counted.
    since: Instant,
    cost: Duration,
    last_alarm: Instant,
    ticks_per_alarm: u64,
}

impl Checkpoints {
    pub fn new(budget: usize) -> Self {
        let (now, cost) = (Instant::now(), Duration::ZERO);
        Self { list: Vec::new(), budget, since: now, cost, last_alarm: now, ticks_per_alarm: 64 }
    }

    pub fn first(&self) -> Option<&Checkpoint> {
        self.list.first()
    }

    /// The last that `is_early`.
    pub fn last_such(&self, is_early: impl Fn(Moment) -> bool) -> Option<&Checkpoint> {
        self.list[..self.list.partition_point(|it| is_early(it.moment))].last()
    }

    /// The first that a replay from `moment` has to cross, with the moment at which it does.
    pub fn next_seam(&self, moment: Moment) -> Option<(Moment, &Checkpoint)> {
        let later = &self.list[self.list.partition_point(|it| it.moment <= moment)..];
        later.iter().find_map(|it| Some((it.edited_at?, it)))
    }

    /// It takes the place of any at the same moment.
    pub fn insert(&mut self, mut checkpoint: Checkpoint, began: Instant) {
        match self.list.binary_search_by_key(&checkpoint.moment, |it| it.moment) {
            Ok(index) => {
                checkpoint.edited_at = self.list[index].edited_at.or(checkpoint.edited_at);
                self.list[index] = checkpoint
            }
            Err(index) => self.list.insert(index, checkpoint),
        }
        (self.cost, self.since) = (began.elapsed(), Instant::now());
    }

    pub fn forget_after(&mut self, moment: Moment) {
        self.list.truncate(self.list.partition_point(|it| it.moment <= moment));
    }

    pub fn clear(&mut self) {
        self.list.clear();
    }

    /// At a checkpoint.
    pub fn restart_the_time(&mut self) {
        self.since = Instant::now();
    }

    pub fn skip(&mut self, pause: Duration) {
        self.since = Instant::now().min(self.since + pause);
    }

    /// One that is `wanted` comes as soon as it saves more than it costs.
    pub fn is_due(&self, is_wanted: bool) -> bool {
        let elapsed = self.since.elapsed();
        match (is_wanted, self.list.is_empty()) {
            (true, _) => elapsed > self.cost.max(ALARM_PERIOD),
            (_, true) => elapsed >= self.cost * RUN_PER_COST,
            _ => elapsed >= SPACING.max(self.cost * RUN_PER_COST),
        }
    }

    /// At an alarm: how many ticks are likely to take until the next look.
    pub fn ticks_to_next_alarm(&mut self) -> u64 {
        let elapsed = std::mem::replace(&mut self.last_alarm, Instant::now()).elapsed();
        let ticks = self.ticks_per_alarm as f64 * ALARM_PERIOD.div_duration_f64(elapsed).min(2.0);
        self.ticks_per_alarm = (ticks as u64).clamp(1, MAX_TICKS_PER_ALARM);
        self.ticks_per_alarm
    }

    /// Thins them, most where they are far from `now` and from the last. If that is not enough and it `may_forget`, history starts later.
    pub fn fit(&mut self, halt: &Halt, now: Moment, may_forget: bool) {
        loop {
            let (_, held, journal) = halt.recorded_bytes();
            let is_over = held + journal > self.budget || self.list.len() > MAX_CHECKPOINTS;
            let spare =
                || (1..self.list.len() - 1).filter(|&index| self.list[index].edited_at.is_none());
            if self.list.is_empty() {
                return;
            }
            // The gap that it would leave, for its distance.
            let worth = |&index: &usize| {
                let tick =
                    |index: usize| self.list.get(index).map_or(now.tick, |it| it.moment.tick);
                let distance =
                    tick(index).abs_diff(now.tick).min(tick(self.list.len() - 1) - tick(index));
                tick(index + 1).abs_diff(tick(index - 1)) as f64 / (1 + distance) as f64
            };
            let needless = spare().min_by(|one, other| worth(one).total_cmp(&worth(other)));
            if !is_over && needless.is_none_or(|index| worth(&index) > NEEDLESS) {
                return;
            }
            match needless.filter(|_| journal <= self.budget / 2 || !may_forget) {
                Some(index) => _ = self.list.remove(index),
                None if may_forget && self.list.len() > 1 => {
                    self.list.remove(0);
                    halt.forget_before(Some(&self.list[0].snapshot));
                }
                None => return,
            }
        }
    }
}
