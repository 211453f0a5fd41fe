//! When to read again, and when to draw. With nothing happening, neither is ever due.

use std::time::{Duration, Instant};

use crate::desk::Connection;
use crate::world::World;

/// Between frames that no key has asked for.
const FRAME: Duration = Duration::from_millis(50);
/// Most commands are over within this, and are then shown in one frame with no "running" before it.
const HOLD: Duration = Duration::from_millis(20);
/// Between looks at a program that runs, and at an executive, of whose other tasks no event tells.
const RUNNING_REFRESH: Duration = Duration::from_millis(125);
const SHARED_REFRESH: Duration = Duration::from_millis(250);
/// Looks that find nothing new become rarer, down to this.
const SLOWEST_REFRESH: Duration = Duration::from_secs(1);
/// After this without an answer, the status bar says so.
pub const SILENCE: Duration = Duration::from_secs(1);

pub struct Pace {
    /// How many jobs the desk has not finished.
    jobs: usize,
    /// The hold lasts while there are this many, which is until the latest is done.
    hold_for: usize,
    held_until: Instant,
    drawn_at: Instant,
    frame_due: Option<Instant>,
    refreshed_at: Instant,
    has_change: bool,
    /// Since a frame last differed from the one before.
    idle_refreshes: u32,
}

impl Pace {
    /// The desk's first job is under way.
    pub fn new() -> Self {
        let now = Instant::now();
        Self {
            jobs: 1,
            hold_for: 1,
            held_until: now + 10 * HOLD,
            drawn_at: now,
            frame_due: Some(now),
            refreshed_at: now,
            has_change: false,
            idle_refreshes: 0,
        }
    }

    pub fn note_job(&mut self) {
        self.jobs += 1;
        self.hold_for = self.jobs;
        self.held_until = Instant::now() + HOLD;
    }

    pub fn note_job_done(&mut self) {
        self.jobs = self.jobs.saturating_sub(1);
        self.draw_now();
    }

    pub fn has_jobs(&self) -> bool {
        self.jobs > 0
    }

    pub fn is_holding(&self) -> bool {
        self.jobs >= self.hold_for && Instant::now() < self.held_until
    }

    /// An event has told of something that is not worth a frame of its own.
    pub fn note_change(&mut self) {
        self.has_change = true;
    }

    pub fn draw_now(&mut self) {
        self.frame_due = Some(Instant::now());
    }

    pub fn draw_soon(&mut self) {
        self.frame_due.get_or_insert(self.drawn_at + FRAME);
    }

    pub fn is_frame_due(&self) -> bool {
        self.frame_due.is_some_and(|due| due <= Instant::now())
    }

    pub fn note_frame(&mut self, has_changed: bool) {
        (self.drawn_at, self.frame_due) = (Instant::now(), None);
        if has_changed {
            self.idle_refreshes = 0;
        }
    }

    fn refresh_due(&self, world: &World) -> Option<Instant> {
        let period = match world.standing.connection {
            _ if self.has_change => return Some(self.refreshed_at + RUNNING_REFRESH),
            _ if world.is_waiting && !world.wants_input => RUNNING_REFRESH,
            Connection::Connected { .. } => SHARED_REFRESH,
            _ => return world.silent_since().map(|_| self.refreshed_at + SILENCE),
        };
        Some(
            self.refreshed_at + SLOWEST_REFRESH.min(period * (1 + self.idle_refreshes.min(64) / 4)),
        )
    }

    /// Whether all that is shown should be read again now.
    pub fn take_refresh(&mut self, world: &World) -> bool {
        let is_due = self.refresh_due(world).is_some_and(|due| due <= Instant::now());
        if is_due {
            (self.refreshed_at, self.has_change) = (Instant::now(), false);
            self.idle_refreshes = self.idle_refreshes.saturating_add(1);
            self.draw_now();
        }
        is_due
    }

    pub fn next_deadline(&self, world: &World) -> Option<Instant> {
        if self.is_holding() {
            return Some(self.held_until);
        }
        self.frame_due.into_iter().chain(self.refresh_due(world)).min()
    }
}
