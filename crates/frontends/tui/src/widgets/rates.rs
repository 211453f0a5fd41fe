//! How fast some counters have risen of late.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

const WINDOW: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Rates(VecDeque<(Instant, HashMap<u32, u64>)>);

impl Rates {
    /// The same moment may be noted many times.
    pub fn note(&mut self, at: Instant, counts: impl IntoIterator<Item = (u32, u64)>) {
        if self.0.back().is_none_or(|(last, _)| *last < at) {
            // After a time out of view it starts afresh.
            self.0.retain(|(earlier, _)| at - *earlier < 2 * WINDOW);
            self.0.push_back((at, counts.into_iter().collect()));
        }
        while self.0.get(1).is_some_and(|(second, _)| at - *second >= WINDOW) {
            self.0.pop_front();
        }
    }

    /// Nothing until it has been seen twice.
    pub fn per_second(&self, key: u32) -> Option<f64> {
        let mut samples = self.0.iter().filter_map(|(at, counts)| Some((*at, *counts.get(&key)?)));
        let ((start, first), (end, last)) = (samples.next()?, samples.next_back()?);
        Some(last.saturating_sub(first) as f64 / (end - start).as_secs_f64())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_is_of_the_last_two_seconds() {
        let (mut rates, start) = (Rates::default(), Instant::now());
        let mut after = |seconds, count| {
            rates.note(start + Duration::from_secs(seconds), [(1, count)]);
            rates.per_second(1)
        };
        let seen = [(0, 5), (0, 5), (1, 15), (2, 45), (3, 45), (4, 45), (60, 99)]
            .map(|(at, count)| after(at, count));
        assert_eq!(seen, [None, None, Some(10.0), Some(20.0), Some(15.0), Some(0.0), None]);
    }
}
