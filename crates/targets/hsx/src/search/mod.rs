//! History, read backwards.
//!
//! A machine only runs forwards. So a search replays a stretch just before its frontier, in a copy,
//! and hands out what it saw there newest first. Then it takes the stretch before that. Stretches
//! start short, as most searches end soon, and grow to a whole gap between two checkpoints. A gap
//! that leaves all its subjects as they were, as when one is paused beside a busy task, is not replayed.

mod stepping;

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use hsx_protocol::Progress;
use hsx_runtime::timeline::{Replayed, Timeline};
use hsx_runtime::{Executive, Halt, Micros, Moment, Monitor, Pid, Task};

use crate::probes::{Hindsight, Seen, Subject};
pub use stepping::{BackStep, Verdict};

const FIRST_REACH: u64 = 1 << 9;
/// Of a stretch with more, the earlier part is replayed again when its turn comes.
const MAX_SIGHTINGS: usize = 1 << 14;
/// Between two looks at the time.
pub const CHUNK: u64 = 1 << 15;

pub struct Sighting {
    /// Just before the instruction or the input, and just after it.
    pub before: Moment,
    pub after: Moment,
    pub time: Micros,
    /// The task, by [`hsx_runtime::Task::loaded_by`] and by pid.
    pub task: u64,
    pub pid: Pid,
    pub what: Seen,
}

pub enum Found {
    Sighting(Sighting),
    /// Ask again.
    NothingYet,
    /// The search has reached its floor.
    NothingMore,
    /// Replay does not lead where history says, from this moment on.
    Divergence(Moment),
}

struct Stretch {
    executive: Executive,
    start: Moment,
    /// Until the executive has got to the start.
    is_approaching: bool,
    /// From here on nothing has been missed or dropped.
    complete_from: Moment,
    /// Before the last instruction or input.
    previous: Moment,
    /// Those that it has yet to leap over, the next one last.
    lulls: Vec<Range<Moment>>,
}

pub struct Search {
    hindsight: Hindsight,
    origin: Moment,
    floor: Moment,
    /// All that came after it is handed out, or in `sightings`.
    frontier: Moment,
    /// How many instructions the next stretch should have.
    reach: u64,
    /// The start of the last stretch, if that was not early enough to move the frontier.
    stalled_at: Option<Moment>,
    /// Between that and the frontier, the latest first.
    lulls: Vec<Range<Moment>>,
    stretch: Option<Stretch>,
    sightings: VecDeque<Sighting>,
}

impl Search {
    pub fn new(subjects: BTreeMap<u64, Subject>, origin: Moment, floor: Moment) -> Self {
        let (hindsight, sightings) = (Hindsight::new(subjects), VecDeque::new());
        Self {
            hindsight,
            origin,
            floor,
            frontier: origin,
            reach: FIRST_REACH,
            stalled_at: None,
            lulls: Vec::new(),
            stretch: None,
            sightings,
        }
    }

    pub fn subject(&mut self, task: u64) -> &mut Subject {
        self.hindsight.subjects.get_mut(&task).expect("only subjects are sighted")
    }

    pub fn floor(&self) -> Moment {
        self.floor
    }

    /// All that came after it has been handed out.
    pub fn reached(&self) -> Moment {
        self.sightings
            .back()
            .filter(|_| self.stretch.is_none())
            .map_or(self.frontier, |next| next.after)
    }

    pub fn progress(&self) -> Progress {
        let under_way = self
            .stretch
            .as_ref()
            .map_or(0, |it| it.executive.position().saturating_sub(it.start.position));
        Progress {
            done: self.origin.position - self.frontier.position + under_way,
            total: self.origin.position.saturating_sub(self.floor.position),
        }
    }

    /// It does a fraction of a millisecond's work.
    pub fn next(&mut self, timeline: &mut Timeline) -> Found {
        // A live executive forgets its oldest history meanwhile.
        self.floor = self.floor.max(timeline.start());
        self.stretch
            .take_if(|stretch| stretch.executive.moment() < timeline.start())
            .into_iter()
            .for_each(|_| self.sightings.clear());
        let Some(mut stretch) = self.stretch.take() else {
            return match self.sightings.pop_back() {
                Some(sighting) => Found::Sighting(sighting),
                None if self.frontier <= self.floor => Found::NothingMore,
                None if self.pass_lull(timeline) => Found::NothingYet,
                None => {
                    self.stretch = Some(self.plan(timeline));
                    Found::NothingYet
                }
            };
        };
        let outcome = match stretch.is_approaching {
            true => timeline.seek(&mut stretch.executive, stretch.start, CHUNK),
            false => self.scan(timeline, &mut stretch),
        };
        match outcome {
            Replayed::Diverged => return Found::Divergence(stretch.executive.moment()),
            Replayed::Arrived if stretch.is_approaching => {
                self.hindsight.begin(&stretch.executive);
                self.stretch = Some(Stretch { is_approaching: false, ..stretch });
            }
            Replayed::Arrived if let Some(lull) = stretch.lulls.pop() => {
                // Checkpoints may have been thinned since.
                let later = timeline.restore(lull.end);
                if later.moment() > stretch.executive.moment() {
                    stretch.executive = later;
                }
                self.stretch = Some(stretch);
            }
            Replayed::Arrived => self.conclude(&stretch),
            _ => self.stretch = Some(stretch),
        }
        Found::NothingYet
    }

    /// Tells whether the gap that comes next has done nothing to the subjects, and so is passed.
    fn pass_lull(&mut self, timeline: &Timeline) -> bool {
        let end = self.stalled_at.unwrap_or(self.frontier);
        let is_checkpoint =
            timeline.checkpoint_before(Moment { position: end.position + 1, ..end }) == Some(end);
        let Some(start) =
            timeline.checkpoint_before(end).filter(|&start| is_checkpoint && start >= self.floor)
        else {
            return false;
        };
        let [before, after] = [start, end].map(|moment| timeline.restore(moment));
        let is_subject = |task: &&Task| self.hindsight.subjects.contains_key(&task.loaded_by);
        if !before.tasks().iter().filter(is_subject).eq(after.tasks().iter().filter(is_subject)) {
            return false;
        }
        match (&mut self.stalled_at, self.lulls.last_mut()) {
            (None, _) => self.frontier = start,
            (Some(at), Some(lull)) if lull.start == end => (*at, lull.start) = (start, start),
            (Some(at), _) => {
                *at = start;
                self.lulls.push(start..end)
            }
        }
        true
    }

    fn plan(&self, timeline: &Timeline) -> Stretch {
        let end = self.stalled_at.unwrap_or(self.frontier);
        let checkpoint = timeline.checkpoint_before(end).unwrap_or(self.floor).max(self.floor);
        let is_too_far = (end.position - checkpoint.position) / 4 > self.reach;
        let nearer = is_too_far.then(|| timeline.moment_at(end.position - self.reach)).flatten();
        let start = nearer.unwrap_or(checkpoint);
        Stretch {
            executive: timeline.restore(start),
            start,
            is_approaching: true,
            complete_from: start,
            previous: start,
            lulls: self.lulls.clone(),
        }
    }

    fn scan(&mut self, timeline: &mut Timeline, stretch: &mut Stretch) -> Replayed {
        let (executive, earlier) = (&mut stretch.executive, stretch.previous);
        let from = executive.moment();
        let goal = stretch.lulls.last().map_or(self.frontier, |lull| lull.start);
        let outcome = timeline.replay(executive, goal, CHUNK, &mut self.hindsight);
        executive.take_effects();
        match &outcome {
            Replayed::Applied(input) => self.hindsight.after_input(executive, input),
            // A fault leaves its code in R0, and tells no monitor.
            Replayed::Ran(Halt::Ended(pid)) => executive
                .task(*pid)
                .into_iter()
                .for_each(|task| _ = self.hindsight.after(task, None)),
            _ => {}
        }
        let (after, time) = (executive.moment(), executive.now());
        let before = match () {
            _ if after.position > from.position => Moment { position: after.position - 1, ..after },
            _ if after > from => from,
            _ => earlier,
        };
        stretch.previous = before;
        for (task, pid, what) in self.hindsight.seen.drain(..) {
            match what {
                Seen::Settled if stretch.start > self.floor => stretch.complete_from = after,
                Seen::Settled => {}
                what => self.sightings.push_back(Sighting { before, after, time, task, pid, what }),
            }
        }
        if let Some(oldest) = self
            .sightings
            .front()
            .filter(|oldest| self.sightings.len() > MAX_SIGHTINGS && oldest.before < before)
        {
            stretch.complete_from = stretch.complete_from.max(oldest.after);
        }
        while self
            .sightings
            .pop_front_if(|sighting| sighting.before < stretch.complete_from)
            .is_some()
        {}
        outcome
    }

    fn conclude(&mut self, Stretch { start, complete_from, .. }: &Stretch) {
        let covered = self.frontier.position - complete_from.position;
        let was_crowded = self.sightings.len() >= MAX_SIGHTINGS / 2;
        self.reach =
            if was_crowded { (covered / 2).max(FIRST_REACH) } else { self.reach.saturating_mul(4) };
        self.stalled_at = (*complete_from == self.frontier).then_some(*start);
        self.frontier = *complete_from;
        self.lulls.retain(|_| self.stalled_at.is_some());
    }
}
