//! The snapshots of a run, and which of them is missed least.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

use super::Snapshot;
use crate::{Executive, Moment};

/// Choosing one to drop looks at them all.
const MAX_REGULAR: usize = 2048;
const MAX_NEARBY: usize = 48;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// One of those that cover the whole run.
    Regular,
    /// It makes the next small move back quick.
    Nearby,
}

/// There is always one, and history starts at the first.
pub struct Checkpoints {
    all: BTreeMap<Moment, Snapshot>,
    nearby: Vec<Moment>,
    bytes: usize,
}

/// Both kinds of step cost something to replay.
fn distance(one: Moment, other: Moment) -> u64 {
    one.position.abs_diff(other.position) + 256 * one.inputs.abs_diff(other.inputs)
}

impl Checkpoints {
    pub fn starting_with(executive: &Executive) -> Self {
        let mut checkpoints = Self { all: BTreeMap::new(), nearby: Vec::new(), bytes: 0 };
        checkpoints.add(executive, Purpose::Regular);
        checkpoints
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn first(&self) -> (Moment, &Snapshot) {
        self.all
            .first_key_value()
            .map(|(at, snapshot)| (*at, snapshot))
            .expect("there is always one")
    }

    /// Or the first, for a moment before that.
    pub fn at_or_before(&self, moment: Moment) -> (Moment, &Snapshot) {
        self.all.range(..=moment).next_back().map_or(self.first(), |(at, snapshot)| (*at, snapshot))
    }

    pub fn before(&self, moment: Moment) -> Option<Moment> {
        self.all.range(..moment).next_back().map(|(at, _)| *at)
    }

    pub fn after(&self, moment: Moment) -> Option<Moment> {
        self.all.range((Excluded(moment), Unbounded)).next().map(|(at, _)| *at)
    }

    pub fn add(&mut self, executive: &Executive, purpose: Purpose) {
        let moment = executive.moment();
        if self.all.contains_key(&moment) {
            return;
        }
        let snapshot =
            Snapshot::of(executive, self.all.range(..moment).next_back().map(|(_, it)| it));
        self.bytes += snapshot.own_bytes();
        self.all.insert(moment, snapshot);
        self.nearby.extend((purpose == Purpose::Nearby).then_some(moment));
        if self.nearby.len() > MAX_NEARBY {
            self.drop_farthest_nearby(moment);
        } else if self.all.len() - self.nearby.len() > MAX_REGULAR {
            self.thin();
        }
    }

    fn remove(&mut self, moment: Moment) {
        self.bytes -= self.all.remove(&moment).map_or(0, |snapshot| snapshot.own_bytes());
        let first = self.first().0;
        self.nearby.retain(|&nearby| nearby != moment && nearby != first);
    }

    /// It keeps the last few, or a search could never get closer. Tells whether it dropped one.
    pub fn drop_farthest_nearby(&mut self, from: Moment) -> bool {
        let farthest = self.nearby.iter().copied().max_by_key(|&nearby| distance(nearby, from));
        farthest.filter(|_| self.nearby.len() > 4).map(|moment| self.remove(moment)).is_some()
    }

    /// Drops the one whose gap would matter least, and tells whether there was any between two
    /// others. The oldest gaps end up five times as wide as the newest.
    pub fn thin(&mut self) -> bool {
        let regular =
            Vec::from_iter(self.all.keys().copied().filter(|at| !self.nearby.contains(at)));
        let (first, last) = (regular[0], regular[regular.len() - 1]);
        let harm = |three: &[Moment]| {
            distance(three[0], three[2]) as f64
                / (distance(three[1], last) + distance(first, last) / 4) as f64
        };
        let least = regular.windows(3).min_by(|one, other| harm(one).total_cmp(&harm(other)));
        least.map(|three| self.remove(three[1])).is_some()
    }

    /// Moves the start of history to the second, and tells whether there was one.
    pub fn drop_first(&mut self) -> bool {
        (self.all.len() > 1).then(|| self.remove(self.first().0)).is_some()
    }

    pub fn drop_after(&mut self, moment: Moment) {
        while let Some(later) = self.after(moment) {
            self.remove(later);
        }
    }
}
