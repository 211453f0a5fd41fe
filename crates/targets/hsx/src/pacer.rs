//! Feeds wall time to an executive's virtual clock.

use std::time::{Duration, Instant};

use hsx_runtime::{Executive, Input, Micros};

/// Instructions between looks at the clock and at requests: about a fifth of a millisecond.
pub const SLICE: u64 = 1 << 18;

/// Time moves only after a whole slice, and to the exact deadline when every task waits. A program
/// that mostly waits therefore interleaves the same way on every run.
pub struct Pacer {
    /// The instant that the virtual clock stands for.
    synced: Instant,
}

impl Pacer {
    /// Time before this does not count.
    pub fn start() -> Self {
        Self { synced: Instant::now() }
    }

    pub fn catch_up(&mut self, executive: &mut Executive) {
        let now = executive.now() + self.synced.elapsed().as_micros() as Micros;
        self.set_clock(executive, now);
    }

    /// For an idle executive: how much longer to wait, or `None` if no wait will ever end.
    pub fn idle(&mut self, executive: &mut Executive) -> Option<Duration> {
        let deadline = executive.next_deadline()?;
        let wait = Duration::from_micros(deadline.saturating_sub(executive.now()))
            .saturating_sub(self.synced.elapsed());
        if wait.is_zero() {
            self.set_clock(executive, deadline);
        }
        Some(wait)
    }

    fn set_clock(&mut self, executive: &mut Executive, now: Micros) {
        self.synced = Instant::now();
        executive.apply(Input::Clock(now)).expect("the clock is never refused");
    }
}
