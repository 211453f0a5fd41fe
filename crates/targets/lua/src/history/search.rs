//! Looking backwards, with a run that only goes forwards.
//!
//! Each *pass* replays a window that ends at the frontier, and notes what it sees. That is then gone
//! through newest first. If it has nothing, the frontier moves to the window's start, and the next is wider.

use std::collections::VecDeque;
use std::sync::Arc;

use hsx_lua_vm::{Depth, Frame, Thread, ThreadId};
use hsx_protocol::{BreakpointId, Observation, StopReason};

use super::Moment;
use crate::point::Point;

/// The id of the watch that a search for a change has.
pub const SOUGHT: BreakpointId = 0;
const FIRST_WINDOW_TICKS: u64 = 32;
const WIDENING: u64 = 16;
/// Of one pass. The older ones are seen again in the next.
const MAX_SIGHTINGS: usize = 4096;

/// What ends a search, beside breakpoints and watchpoints.
#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Nothing,
    AnyLine,
    /// A line of one call or of those that led to it.
    Frame {
        thread: (ThreadId, u64),
        position: usize,
        /// A frame's *level* is its caller's position, which a tail call keeps.
        level: usize,
        /// The call's own lines do not count.
        is_leaving: bool,
    },
}

impl Goal {
    pub fn of(frame: &Frame, is_leaving: bool) -> Self {
        let (thread, position) = ((frame.thread.id(), frame.thread.serial()), frame.position);
        Self::Frame { thread, position, level: frame.caller_position, is_leaving }
    }

    /// That of a frame, if it is one of those in question.
    fn level_of(self, frame: &Frame) -> Option<usize> {
        let Self::Frame { thread, level, .. } = self else { return None };
        Some(frame.caller_position)
            .filter(|&own| own <= level && (frame.thread.id(), frame.thread.serial()) == thread)
    }
}

pub enum Purpose {
    /// Breakpoints and watchpoints end it too.
    Motion,
    /// The last change of this expression. If that uses locals, the goal is their call.
    Change(String),
    /// The last line before this.
    Position(Moment),
}

enum Sighting {
    Call { level: usize },
    Place(Passing),
}

/// A line, or an error.
#[derive(Default)]
pub struct Passing {
    pub moment: Moment,
    level: Option<usize>,
    /// Those whose conditions hold there.
    pub points: Vec<Arc<Point>>,
    /// What the line goes on to change.
    pub changes: Vec<(Arc<Point>, Observation)>,
    /// For an error: how it would stop the program.
    pub fault: Option<StopReason>,
}

pub struct Search {
    goal: Goal,
    pub purpose: Purpose,
    pub origin: Moment,
    /// All from here on has been gone through.
    pub frontier: Moment,
    /// Where this pass's window starts.
    pub start: Moment,
    window_ticks: u64,
    sightings: VecDeque<Sighting>,
    has_overflowed: bool,
}

impl Search {
    pub fn new(goal: Goal, purpose: Purpose, origin: Moment) -> Self {
        let frontier = if let Purpose::Position(limit) = purpose { limit } else { origin };
        let (start, sightings) = (frontier, VecDeque::new());
        Self {
            goal,
            purpose,
            origin,
            frontier,
            start,
            window_ticks: FIRST_WINDOW_TICKS,
            sightings,
            has_overflowed: false,
        }
    }

    /// Where it ends if history has nothing more.
    pub fn give_up(&self, start: Moment) -> (Moment, StopReason) {
        match &self.purpose {
            Purpose::Motion => (start, StopReason::HistoryStart),
            Purpose::Change(expression) => {
                (self.origin, StopReason::NoWrite { expression: expression.clone() })
            }
            Purpose::Position(_) => (start, StopReason::Arrived),
        }
    }

    /// Where a pause leaves it: a motion as far back as it has got, and any other where it began.
    pub fn reached(&self) -> Moment {
        if let Purpose::Motion = self.purpose { self.frontier } else { self.origin }
    }

    /// It replays from a checkpoint at that moment.
    pub fn begin_pass(&mut self, checkpoint: Moment) {
        self.start =
            checkpoint.max(Moment::start_of(self.frontier.tick.saturating_sub(self.window_ticks)));
        self.window_ticks = self.window_ticks.saturating_mul(WIDENING);
    }

    /// The frames whose lines and calls it needs, and whether it needs all lines. Before a coroutine began, any may be the last.
    pub fn needs(&self, main: Thread) -> (Option<Depth>, bool) {
        match self.goal {
            Goal::Frame { thread: (thread, _), position, .. } => {
                (Some(Depth { thread, position }), thread != main.id())
            }
            goal => (None, goal == Goal::AnyLine),
        }
    }

    pub fn note_call(&mut self, frame: &Frame) {
        self.goal.level_of(frame).into_iter().for_each(|level| self.push(Sighting::Call { level }));
    }

    pub fn note_line(&mut self, moment: Moment, frame: &Frame, points: Vec<Arc<Point>>) {
        // Of lines that only `AnyLine` would take, the last is enough.
        let is_dull = |it: &mut Sighting| matches!(it, Sighting::Place(Passing { level: None, points, changes, .. }) if points.is_empty() && changes.is_empty());
        self.sightings.pop_back_if(is_dull);
        self.push(Sighting::Place(Passing {
            moment,
            level: self.goal.level_of(frame),
            points,
            ..Passing::default()
        }));
    }

    pub fn note_error(&mut self, moment: Moment, points: Vec<Arc<Point>>, fault: StopReason) {
        self.push(Sighting::Place(Passing {
            moment,
            points,
            fault: Some(fault),
            ..Passing::default()
        }));
    }

    /// They are the last line's doing.
    pub fn note_changes(&mut self, changes: Vec<(Arc<Point>, Observation)>) {
        let last_line = self.sightings.iter_mut().rev().find_map(|it| match it {
            Sighting::Place(passing) if passing.fault.is_none() => Some(passing),
            _ => None,
        });
        if let Some(passing) = last_line {
            passing.changes.extend(changes);
        }
    }

    fn push(&mut self, sighting: Sighting) {
        if self.sightings.len() == MAX_SIGHTINGS {
            self.sightings.pop_front();
            self.has_overflowed = true;
        }
        self.sightings.push_back(sighting);
    }

    /// Gives where the search ends, if this pass has seen that. `stops` counts the hits of what is passed.
    pub fn end_pass(
        &mut self,
        mut stops: impl FnMut(Passing) -> Option<StopReason>,
    ) -> Option<(Moment, StopReason)> {
        let before = self.frontier;
        while let Some(sighting) = self.sightings.pop_back() {
            match (sighting, &mut self.goal) {
                (Sighting::Call { level: 0 }, goal) => *goal = Goal::AnyLine,
                // The call in question began here, so from now on it is its caller.
                (Sighting::Call { level: began }, Goal::Frame { level, is_leaving, .. })
                    if began <= *level =>
                {
                    (*level, *is_leaving) = (began - 1, false)
                }
                (Sighting::Call { .. }, _) => {}
                (Sighting::Place(passing), goal) => {
                    let is_reached = passing.fault.is_none()
                        && match *goal {
                            Goal::Frame { level, is_leaving, .. } => {
                                !is_leaving && passing.level.is_some_and(|own| own <= level)
                            }
                            goal => goal == Goal::AnyLine,
                        };
                    self.frontier = passing.moment;
                    let reason = match self.purpose {
                        Purpose::Motion => stops(passing),
                        Purpose::Position(_) => is_reached.then_some(StopReason::Arrived),
                        Purpose::Change(_) => {
                            let change =
                                passing.changes.into_iter().find(|(point, _)| point.id == SOUGHT);
                            change.map(|(_, write)| StopReason::Write { write: write.into() })
                        }
                    };
                    if let Some(reason) =
                        reason.or(is_reached.then_some(StopReason::Step { returned: None }))
                    {
                        return Some((self.frontier, reason));
                    }
                }
            }
        }
        if std::mem::take(&mut self.has_overflowed) && self.frontier < before {
            self.window_ticks = (before.tick - self.frontier.tick).max(1);
        } else {
            self.frontier = self.start;
        }
        None
    }
}
