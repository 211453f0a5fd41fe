//! A recorded script's past: where it stands in that, and which snapshot to make or restore next.
//!
//! Nothing here runs Lua. It asks for *errands*, hears of them as events, and says what it needs to
//! hear of meanwhile. `session/travelling` brings it those events.

mod checkpoints;
mod moment;
mod requests;
mod search;

use std::sync::Arc;
use std::time::{Duration, Instant};

use hsx_engine::Bookmarks;
use hsx_lua_vm::{Errand, Event, Halt, Snapshot};
use hsx_protocol::{ErrorCode, EventKind, Progress, Result, StopReason, Timeline};

use crate::link::Link;
use crate::lock;
use checkpoints::{Checkpoint, Checkpoints};
pub use moment::Moment;
pub use search::{Goal, Passing, Purpose, SOUGHT, Search};

const BETWEEN_REPORTS: Duration = Duration::from_millis(250);

pub enum Leg {
    Searching(Search),
    /// To that moment, or to the first line after it.
    Seeking(Moment, StopReason),
}

pub struct Journey {
    pub leg: Leg,
    /// Its replay has yet to be started from a checkpoint.
    is_planned: bool,
    told: Instant,
}

/// A change of the debugger's that no snapshot has yet.
#[derive(Clone, Copy)]
struct Edit {
    moment: Moment,
    /// It is whole only at the next stop or line.
    is_of_frames: bool,
}

enum Saving {
    Checkpoint { moment: Moment, edited_at: Option<Moment> },
    Present,
}

pub struct History {
    checkpoints: Checkpoints,
    /// The last moment that is known to have been reached.
    pub now: Moment,
    /// While it is in the past, with a snapshot if no replay could end there.
    present: Option<(Moment, Option<Snapshot>)>,
    /// The seam that replay comes to next, and where.
    seam: Option<(Moment, Moment, Snapshot)>,
    /// Why history does not start with the run.
    barrier: Option<Arc<str>>,
    pub bookmarks: Bookmarks<Moment>,
    edit: Option<Edit>,
    saving: Option<(Saving, Instant)>,
    pub journey: Option<Journey>,
    next_alarm: u64,
    /// Clients were last told that it is in the past.
    is_known_in_past: bool,
    has_stopped: bool,
}

impl History {
    pub fn new(budget: usize) -> Self {
        let (now, present, seam, barrier, bookmarks, edit, saving, journey) = Default::default();
        let checkpoints = Checkpoints::new(budget);
        Self {
            checkpoints,
            now,
            present,
            seam,
            barrier,
            bookmarks,
            edit,
            saving,
            journey,
            next_alarm: 0,
            is_known_in_past: false,
            has_stopped: false,
        }
    }

    pub fn is_in_past(&self) -> bool {
        self.now < self.end()
    }

    pub fn start(&self) -> Moment {
        self.checkpoints.first().map_or(self.now, |first| first.moment)
    }

    pub fn end(&self) -> Moment {
        self.present.as_ref().map_or(self.now, |(end, _)| *end)
    }

    /// What cannot be replayed, and lies just before the start.
    pub fn barrier(&self) -> Option<&str> {
        self.barrier.as_deref()
    }

    /// History starts afresh.
    pub fn raise_barrier(&mut self, halt: &Halt, name: Arc<str>) {
        self.checkpoints.clear();
        self.bookmarks.0.clear();
        (self.barrier, self.edit) = (Some(name), None);
        halt.forget_before(None);
    }

    pub fn heed_barriers(&mut self, halt: &Halt) {
        halt.take_barrier().into_iter().for_each(|name| self.raise_barrier(halt, name));
    }

    /// First of all at each event. Gives its moment, if the program can stop there.
    pub fn follow(&mut self, halt: &Halt, event: Event) -> Option<Moment> {
        self.heed_barriers(halt);
        let moment = Moment::of(halt);
        let at_least = moment.unwrap_or(Moment::start_of(halt.clock()));
        self.now = if matches!(event, Event::Landed) { at_least } else { self.now.max(at_least) };
        match event {
            Event::Saved => self.take_snapshot(halt),
            Event::Landed => {
                self.checkpoints.restart_the_time();
                let seam = self.checkpoints.next_seam(self.now);
                self.seam = seam.map(|(edited_at, it)| (edited_at, it.moment, it.snapshot.clone()));
            }
            _ => {}
        }
        if matches!(event, Event::Landed) || halt.clock() >= self.next_alarm {
            self.next_alarm = halt.clock() + self.checkpoints.ticks_to_next_alarm();
        }
        if self.journey.is_none() && !self.is_in_past() {
            self.present = None;
        }
        moment
    }

    fn take_snapshot(&mut self, halt: &Halt) {
        match self.saving.take().zip(halt.take_snapshot()) {
            Some(((Saving::Present, _), snapshot)) => {
                self.present = Some((self.now, Some(snapshot)))
            }
            Some(((Saving::Checkpoint { moment, edited_at }, began), snapshot)) => {
                self.checkpoints.insert(Checkpoint { moment, snapshot, edited_at }, began);
                let (start, may_forget) =
                    (self.start(), self.present.is_none() && self.journey.is_none());
                self.checkpoints.fit(halt, self.now, may_forget);
                if may_forget {
                    // For the one that a step back makes.
                    halt.prepare_for_snapshot();
                    self.checkpoints.restart_the_time();
                }
                if self.start() > start {
                    self.barrier = None;
                }
            }
            None => {}
        }
    }

    fn save(&mut self, halt: &Halt, saving: Saving) {
        // That is paid once for the whole budget, and so must not space the checkpoints out.
        halt.prepare_for_snapshot();
        self.saving = Some((saving, Instant::now()));
        halt.request(Errand::Save);
    }

    /// Tells whether it could.
    fn save_checkpoint(&mut self, halt: &Halt) -> bool {
        let is_too_large = halt.recorded_bytes().0 > self.checkpoints.budget;
        let obstacle = halt
            .foreign_call()
            .or_else(|| is_too_large.then(|| "a heap that is larger than history's memory".into()));
        let Some(obstacle) = obstacle else {
            let edited_at = self.edit.take().map(|edit| edit.moment);
            self.save(halt, Saving::Checkpoint { moment: self.now, edited_at });
            return true;
        };
        if self.present.is_none() {
            self.raise_barrier(halt, obstacle);
        }
        false
    }

    /// Before an event at a moment is dealt with. Tells whether it is put off, to come again as the errand's event.
    pub fn takes_over(&mut self, halt: &Halt, moment: Moment) -> bool {
        match (&self.seam, self.edit) {
            (_, Some(edit)) if edit.moment < moment => self.save_checkpoint(halt),
            (Some((edited_at, seam, snapshot)), _)
                if (*seam == moment || *edited_at < moment) && !self.is_searching() =>
            {
                halt.request(Errand::Restore(snapshot.clone()));
                true
            }
            _ => false,
        }
    }

    /// Last of all at an event: asks for whichever errand is due.
    pub fn plan(&mut self, halt: &Halt, is_at_moment: bool) {
        self.heed_barriers(halt);
        let has_stopped = std::mem::take(&mut self.has_stopped);
        let is_at_alarm = matches!(halt.cause(), Event::Alarm);
        if !is_at_alarm && !is_at_moment {
            return;
        }
        let is_planned = self.journey.as_ref().is_some_and(|journey| journey.is_planned);
        let is_window = matches!(&self.journey, Some(Journey { leg: Leg::Searching(search), .. }) if search.start == self.now);
        let is_due = match self.edit {
            Some(edit) => !edit.is_of_frames,
            None if is_at_alarm => self.checkpoints.is_due(is_window),
            // At the entry, or after a barrier.
            None => self.checkpoints.first().is_none() && has_stopped,
        };
        if is_due && self.save_checkpoint(halt) {
            return;
        }
        let is_out_of_reach =
            matches!(halt.cause(), Event::Blocked) || self.checkpoints.first().is_none();
        match &self.seam {
            _ if is_planned && self.present.is_none() && is_out_of_reach => {
                self.save(halt, Saving::Present)
            }
            _ if is_planned => {
                self.present.get_or_insert((self.now, None));
                self.set_out(halt)
            }
            // The frames were edited here.
            Some((edited_at, _, snapshot)) if *edited_at == self.now && !self.is_searching() => {
                halt.request(Errand::Restore(snapshot.clone()))
            }
            _ => {}
        }
    }

    fn is_searching(&self) -> bool {
        matches!(self.journey, Some(Journey { leg: Leg::Searching(_), .. }))
    }

    /// It takes effect when the halt ends.
    pub fn go(&mut self, leg: Leg) {
        let told = self.journey.as_ref().map_or_else(Instant::now, |journey| journey.told);
        self.journey = Some(Journey { leg, is_planned: true, told });
    }

    /// For another pass of the search.
    pub fn go_on(&mut self) {
        self.journey.iter_mut().for_each(|journey| journey.is_planned = true);
    }

    pub fn is_setting_out(&self) -> bool {
        self.journey.as_ref().is_some_and(|journey| journey.is_planned)
    }

    fn set_out(&mut self, halt: &Halt) {
        let (start, Some(journey), Some((end, present))) =
            (self.start(), &mut self.journey, &self.present)
        else {
            return;
        };
        let mut from = None;
        if let Leg::Searching(search) = &mut journey.leg {
            from = self.checkpoints.last_such(|moment| moment < search.frontier);
            match from {
                Some(checkpoint) => search.begin_pass(checkpoint.moment),
                None => {
                    let (to, reason) = search.give_up(start);
                    journey.leg = Leg::Seeking(to, reason)
                }
            }
        }
        if let Leg::Seeking(to, _) = journey.leg {
            from = self
                .checkpoints
                .last_such(|moment| moment <= to.max(start))
                .filter(|_| to < *end || present.is_none());
        }
        journey.is_planned = false;
        let snapshot = from.map(|checkpoint| &checkpoint.snapshot).or(present.as_ref());
        halt.request(Errand::Restore(
            snapshot.expect("without a checkpoint the present has one").clone(),
        ));
    }

    /// The moment that the replay under way must not miss.
    pub fn appointment(&self) -> Option<Moment> {
        let own = self.journey.as_ref().map(|journey| match &journey.leg {
            Leg::Searching(search) => search.frontier,
            Leg::Seeking(to, _) => self.end().min(*to),
        });
        own.into_iter().chain(self.seam.as_ref().map(|(edited_at, ..)| *edited_at)).min()
    }

    /// Whether it has to hear of every moment now.
    pub fn is_watchful(&self, clock: u64) -> bool {
        self.edit.is_some() || self.appointment().is_some_and(|moment| moment.tick <= clock)
    }

    pub fn alarm(&self, clock: u64) -> u64 {
        let window = self.journey.iter().filter_map(|journey| {
            if let Leg::Searching(search) = &journey.leg { Some(search.start) } else { None }
        });
        let ticks = window.chain(self.appointment()).map(|moment| moment.tick);
        ticks.filter(|&tick| tick > clock).fold(self.next_alarm, u64::min)
    }

    /// Now and then, on a long journey.
    pub fn report_progress(&mut self, link: &Link) {
        let (start, now) = (self.start().tick, self.now.tick);
        let Some(Journey { leg, told, .. }) =
            self.journey.as_mut().filter(|it| it.told.elapsed() >= BETWEEN_REPORTS)
        else {
            return;
        };
        let (done, total) = match leg {
            Leg::Searching(search) => {
                (search.origin.tick - search.frontier.tick, search.origin.tick - start)
            }
            Leg::Seeking(to, _) => (now - start, to.tick.saturating_sub(start)),
        };
        *told = Instant::now();
        link.emit(EventKind::Progress(Progress { done, total }));
    }

    /// At the end of a stop.
    pub fn skip(&mut self, pause: Duration) {
        self.has_stopped = true;
        self.checkpoints.skip(pause);
    }

    /// An edit in the past needs files to be as they were.
    pub fn check_edit(&self, halt: &Halt) -> Result<()> {
        halt.can_keep_changes().then_some(()).ok_or_else(|| {
            ErrorCode::Refused.because("no new future can start here, as the script has since used files, input or a command, which cannot be undone; go to a later point")
        })
    }

    /// Makes what the debugger does at this stop part of the run. In the past that starts a new future.
    pub fn begin_edit(&mut self, link: &Link, halt: &Halt, is_of_frames: bool) {
        halt.keep_changes();
        let (now, end) = (self.now, self.end());
        (self.present, self.seam) = (None, None);
        self.edit = Some(Edit { moment: self.edit.map_or(now, |edit| edit.moment), is_of_frames });
        if now < end {
            self.checkpoints.forget_after(now);
            let lost = self.bookmarks.forget(|moment| moment > now);
            let (now, end) = (now.position(), end.position());
            link.emit(EventKind::Notice { message: format!("A new future starts here, at position {now}. The old one, up to {end}, is forgotten{lost}.") });
        }
        if matches!(halt.cause(), Event::Blocked) {
            self.raise_barrier(halt, "an edit while the script waited for input".into());
        }
        self.publish(link, halt, false);
    }

    /// At a stop, and after whatever changes history there.
    pub fn publish(&mut self, link: &Link, halt: &Halt, has_travelled: bool) {
        self.heed_barriers(halt);
        let (is_in_past, position, (_, held, journal)) =
            (self.is_in_past(), self.now.position(), halt.recorded_bytes());
        let start = self.start();
        self.bookmarks.forget(|moment| moment < start);
        *lock(&link.timeline) = Some(Timeline {
            start: start.position(),
            end: self.end().position(),
            position,
            time_us: 0,
            is_in_past,
            bytes: held + journal,
            budget: self.checkpoints.budget,
            bookmarks: self.bookmarks.listed(|moment| Some(moment.position())),
        });
        if std::mem::replace(&mut self.is_known_in_past, is_in_past) != is_in_past || has_travelled
        {
            link.emit(EventKind::Travelled { position, is_in_past });
        }
    }
}
