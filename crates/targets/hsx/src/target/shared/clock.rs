//! The clock: whether it runs, how fast, and what it has done.

use std::time::{Duration, Instant};

use hsx_protocol::v1::{self, ClockReply, ClockStatus, Serve, SetClockRate, StartClock, StopClock};
use hsx_protocol::{ErrorCode, EventKind, Result};
use hsx_runtime::{Micros, TaskState};

use super::{HsxTarget, seconds};

/// Ticks that are later than this are skipped, not made up for.
const MAX_LAG_SECONDS: f64 = 0.05;
const MAX_WAIT_SECONDS: f64 = 3600.0;

pub struct Clock {
    /// An instant, and the time then.
    set: (Instant, Micros),
    pub is_running: bool,
    /// Ticks a second; 0 is no limit.
    pub rate: f64,
    /// Instructions in a tick.
    pub step_size: u64,
    /// When the next tick is due, in seconds since the start.
    next_tick: f64,
    last_wait: Duration,
    instructions: u64,
    pub manual_requests: u64,
    pub manual_instructions: u64,
}

impl Default for Clock {
    fn default() -> Self {
        let (is_running, rate, next_tick, last_wait) = Default::default();
        let (instructions, manual_requests, manual_instructions) = Default::default();
        Self {
            set: (Instant::now(), 0),
            is_running,
            rate,
            step_size: 1,
            next_tick,
            last_wait,
            instructions,
            manual_requests,
            manual_instructions,
        }
    }
}

impl Clock {
    pub fn now(&self) -> Micros {
        self.set.1 + self.set.0.elapsed().as_micros() as Micros
    }

    pub fn set(&mut self, now: Micros) {
        (self.set, self.next_tick) = ((Instant::now(), now), seconds(now));
    }

    /// How many instructions are due, or how long it is until some are.
    pub fn allowance(&mut self) -> std::result::Result<u64, Duration> {
        if self.rate == 0.0 {
            return Ok(u64::MAX);
        }
        let now = seconds(self.now());
        self.next_tick = self.next_tick.max(now - MAX_LAG_SECONDS);
        if self.next_tick > now {
            self.last_wait = Duration::from_secs_f64((self.next_tick - now).min(MAX_WAIT_SECONDS));
            return Err(self.last_wait);
        }
        let ticks = 1.0 + ((now - self.next_tick) * self.rate).floor();
        Ok((ticks as u64).saturating_mul(self.step_size))
    }

    pub fn charge(&mut self, instructions: u64) {
        self.instructions += instructions;
        if self.rate > 0.0 {
            self.next_tick += instructions.div_ceil(self.step_size) as f64 / self.rate;
        }
    }
}

impl HsxTarget {
    pub(super) fn set_clock(&mut self, is_running: bool, rate: f64) -> Result<ClockReply> {
        let clock = &mut self.shared.clock;
        if (clock.is_running, clock.rate) != (is_running, rate) {
            (clock.is_running, clock.rate, clock.next_tick) =
                (is_running, rate, seconds(clock.now()));
            clock.last_wait = Duration::ZERO;
            self.events.push((
                None,
                EventKind::Clock(v1::ClockChange { running: is_running, rate_hz: rate }),
            ));
        }
        self.serve(ClockStatus {})
    }

    pub(super) fn describe_clock(&self) -> v1::Clock {
        let (clock, held, tasks) =
            (&self.shared.clock, &self.shared.demand.held, self.executive.tasks());
        let unpaused = || tasks.iter().filter(|task| !task.paused).map(|task| &task.state);
        let mode = match () {
            _ if !clock.is_running => "stopped",
            _ if !held.is_empty() => "throttled",
            _ if unpaused().any(|state| *state == TaskState::Ready) => {
                if clock.rate > 0.0 {
                    "rate"
                } else {
                    "active"
                }
            }
            _ if unpaused().any(|state| matches!(state, TaskState::Sleeping { .. })) => "sleep",
            _ if unpaused().any(|state| matches!(state, TaskState::Receiving(_))) => "wait_mbx",
            _ if tasks.iter().any(|task| task.paused) => "paused",
            _ => "idle",
        };
        v1::Clock {
            state: if clock.is_running { "running" } else { "stopped" }.into(),
            running: clock.is_running,
            mode: mode.into(),
            throttled: !held.is_empty(),
            throttle_reason: held
                .first()
                .map(|pid| format!("task {pid} waits for its lossless subscriber")),
            last_wait_s: clock.last_wait.as_secs_f64(),
            rate_hz: clock.rate,
            step_size: clock.step_size,
            auto_steps: clock.instructions.div_ceil(clock.step_size),
            auto_total_steps: clock.instructions,
            manual_steps: clock.manual_requests,
            manual_total_steps: clock.manual_instructions,
        }
    }
}

impl Serve<ClockStatus> for HsxTarget {
    fn serve(&mut self, _: ClockStatus) -> Result<ClockReply> {
        Ok(ClockReply { clock: self.describe_clock() })
    }
}

impl Serve<StartClock> for HsxTarget {
    fn serve(&mut self, _: StartClock) -> Result<ClockReply> {
        self.set_clock(true, self.shared.clock.rate)
    }
}

impl Serve<StopClock> for HsxTarget {
    fn serve(&mut self, _: StopClock) -> Result<ClockReply> {
        self.set_clock(false, self.shared.clock.rate)
    }
}

impl Serve<SetClockRate> for HsxTarget {
    fn serve(&mut self, SetClockRate { rate }: SetClockRate) -> Result<ClockReply> {
        if rate < 0.0 {
            return Err(ErrorCode::InvalidArgument.because("clock rate must be non-negative"));
        }
        self.set_clock(self.shared.clock.is_running, rate.abs())
    }
}
