//! The stretches of a recording whose output has been passed on. Each is news once.

use std::collections::BTreeMap;

use hsx_runtime::Moment;

/// Each stretch's end, by its start.
#[derive(Default)]
pub struct Heard(BTreeMap<Moment, Moment>);

impl Heard {
    /// Whether what follows `moment` is news, and where that changes.
    pub fn after(&self, moment: Moment) -> (bool, Option<Moment>) {
        match self.0.range(..=moment).next_back().filter(|(_, end)| moment < **end) {
            Some((_, end)) => (false, Some(*end)),
            None => (true, self.0.range(moment..).next().map(|(start, _)| *start)),
        }
    }

    pub fn add(&mut self, start: Moment, end: Moment) {
        match self.0.range_mut(..start).next_back() {
            Some((_, earlier_end)) if *earlier_end == start => *earlier_end = end,
            _ if start < end => _ = self.0.insert(start, end),
            _ => {}
        }
    }
}
