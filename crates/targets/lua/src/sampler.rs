//! One Lua's profile. A thread rings it every millisecond, and its session answers with a stack.
//!
//! An answer counts for all the time since the one before, so a long native call gets its due.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use hsx_engine::ProfileBuilder;
use hsx_lua_vm::{Interrupter, Presence, Span};
use hsx_protocol::{CostUnit, Error, ErrorCode, Place, Profile, Result};

use crate::code::Source;
use crate::link::{Link, Phase};
use crate::lock;

const PERIOD: Duration = Duration::from_millis(1);
const TRACK: usize = 0;

pub struct Sampler {
    builder: ProfileBuilder,
    /// Tells one profile's thread from that of an earlier one.
    began: Instant,
    is_stopped: bool,
    /// Up to when time is accounted for, unless the Lua has been idle since.
    accounted: Option<Instant>,
    samples: u64,
    /// With coverage, by chunk name: how often each line has run.
    lines: Option<HashMap<Arc<[u8]>, Covered>>,
}

type Covered = (Arc<Source>, BTreeMap<u32, u64>);

impl Sampler {
    pub fn counts_lines(&self) -> bool {
        self.lines.is_some() && !self.is_stopped
    }

    /// Time at a stop is nobody's.
    pub fn skip_the_pause(&mut self) {
        self.accounted = Some(Instant::now());
    }

    /// How many periods have passed, if any has.
    pub fn take_due(&mut self) -> Option<u32> {
        let accounted = self.accounted.get_or_insert_with(Instant::now);
        let due = accounted.elapsed().div_duration_f64(PERIOD) as u32;
        *accounted += PERIOD * due;
        Some(due).filter(|&due| due > 0 && !self.is_stopped)
    }

    fn now(&self) -> u64 {
        self.samples * PERIOD.as_micros() as u64
    }

    /// `stack` is outermost first, with where each function is defined and where it stands.
    pub fn add_sample(&mut self, stack: Vec<(Place, Place)>, samples: u32) {
        let (now, height, builder) = (self.now(), stack.len(), &mut self.builder);
        let mut innermost_line = None;
        for (depth, (definition, place)) in stack.into_iter().enumerate() {
            let function = builder.function(definition);
            if builder.function_at(TRACK, depth) != Some(function) {
                builder.unwind(TRACK, depth, now);
                builder.enter(TRACK, function, now);
            }
            innermost_line = place.line.map(|_| (place, function)).or(innermost_line);
        }
        builder.unwind(TRACK, height, now);
        builder.charge(TRACK, samples.into());
        if let Some((line, function)) =
            innermost_line.and_then(|(place, function)| Some((builder.line(place)?, function)))
        {
            (line.cost, line.function) = (line.cost + u64::from(samples), Some(function));
        }
        self.samples += u64::from(samples);
    }

    /// Only files can be covered.
    pub fn count_line(&mut self, source: Arc<Source>, line: u32) {
        if let Some(lines) = self.lines.as_mut().filter(|_| source.path.is_some()) {
            let (_, hits) =
                lines.entry(source.chunk_name.clone()).or_insert_with(|| (source, BTreeMap::new()));
            *hits.entry(line).or_default() += 1;
        }
    }

    fn profile(&self, with_spans: bool) -> Profile {
        let mut builder = self.builder.clone();
        for (source, hits) in self.lines.iter().flat_map(HashMap::values) {
            let all = source
                .coverable_lines()
                .map(|line| (line, 0))
                .chain(hits.iter().map(|(&line, &hits)| (line, hits)));
            for (line, hits) in all {
                builder
                    .line(source.place(Span { first_line: 0, last_line: 0, instructions: 0 }, line))
                    .into_iter()
                    .for_each(|line| line.hits += hits);
            }
        }
        let mut profile = builder.finish(self.now(), CostUnit::Samples, self.lines.is_some());
        profile.tracks.iter_mut().filter(|_| !with_spans).for_each(|track| track.spans.clear());
        profile
    }
}

fn not_started() -> Error {
    ErrorCode::NotFound.because("Lua is sampled as it runs, and no profile has been started")
}

impl Link {
    pub fn start_profile(self: Arc<Self>, with_coverage: bool) -> Result<()> {
        let (mut builder, began) = (ProfileBuilder::new(true), Instant::now());
        builder.add_track(self.pid, self.name.clone());
        let lines = with_coverage.then(HashMap::new);
        *lock(&self.sampler) =
            Some(Sampler { builder, began, is_stopped: false, accounted: None, samples: 0, lines });
        let spawned = std::thread::Builder::new()
            .name("sampler".into())
            .spawn(move || self.ring_for_samples(began));
        spawned
            .map(drop)
            .map_err(|why| ErrorCode::Refused.because(format!("cannot start sampling: {why}")))
    }

    pub fn stop_profile(&self, forgets: bool) -> Result<()> {
        match &mut *lock(&self.sampler) {
            sampler if forgets => *sampler = None,
            sampler => sampler.as_mut().ok_or_else(not_started)?.is_stopped = true,
        }
        self.summon();
        Ok(())
    }

    pub fn profile(&self, with_spans: bool) -> Result<Profile> {
        lock(&self.sampler)
            .as_ref()
            .map(|sampler| sampler.profile(with_spans))
            .ok_or_else(not_started)
    }

    /// Until that profile is stopped or replaced, or its debugger leaves.
    fn ring_for_samples(&self, began: Instant) {
        let mut presence = Presence::Answered;
        loop {
            let shared = self.wait_while(self.lock(), Duration::from_secs(1), |shared| {
                shared.phase == Phase::Stopped
            });
            let (phase, is_debugged) = (shared.phase, shared.is_debugged);
            drop(shared);
            let mut sampler = lock(&self.sampler);
            let Some(own) =
                sampler.as_mut().filter(|sampler| sampler.began == began && !sampler.is_stopped)
            else {
                return;
            };
            own.is_stopped = phase.is_over() || !is_debugged;
            own.accounted.take_if(|_| {
                presence == Presence::Idle
                    && self.interrupter.get().is_some_and(Interrupter::is_ringing)
            });
            drop(sampler);

            // A ring that has reached every thread stands until it is answered.
            let start = Instant::now();
            if phase != Phase::Stopped
                && (presence >= Presence::Running
                    || !self.interrupter.get().is_some_and(Interrupter::is_ringing))
            {
                presence = self.ring();
            }
            // In a coroutine or a long native call the heap is walked, which holds the program up.
            std::thread::sleep(PERIOD.max(start.elapsed() * 5));
        }
    }
}
