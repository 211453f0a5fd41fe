//! The values that an expression has had.

use hsx_engine::FrameRef;
use hsx_protocol::{
    DataAccess, ErrorCode, Format, Progress, Result, ValueChange, ValueHistory, Work,
};
use hsx_runtime::timeline::Timeline;

use super::jobs::{Job, diverged};
use crate::probes::{Seen, Subject};
use crate::search::{Found, Search, Sighting};
use crate::target::HsxTarget;

const MAX_CHANGES: usize = 100_000;

pub struct ValueSearch {
    search: Search,
    is_local: bool,
    limit: usize,
    /// Its changes are newest first until it is done.
    found: ValueHistory,
}

impl HsxTarget {
    pub(super) fn plan_value_history(
        &mut self,
        frame: FrameRef,
        expression: &str,
        format: Format,
        limit: usize,
    ) -> Result<Job> {
        if !(1..=MAX_CHANGES).contains(&limit) {
            return Err(ErrorCode::InvalidArgument
                .because(format!("the limit is from 1 to {MAX_CHANGES} changes")));
        }
        self.record();
        let watch = self.trial_watch(frame, expression, DataAccess::Change, format)?;
        let found = ValueHistory { initial: watch.shown.clone(), ..Default::default() };
        let is_local = watch.depth().is_some();
        // Which frame a local's would be in the future, only running there could tell.
        let origin = if is_local { self.executive.moment() } else { self.history.timeline().end() };
        let (task, debugged) = self.task(frame.pid)?;
        let (loaded_by, subject) = (task.loaded_by, Subject::watching(&debugged.info, watch));
        let search = Search::new([(loaded_by, subject)].into(), origin, self.birth_of(loaded_by));
        Ok(Job::Values(ValueSearch { search, limit, is_local, found }.into()))
    }
}

impl ValueSearch {
    pub fn progress(&self) -> Progress {
        self.search.progress()
    }

    pub fn advance(&mut self, timeline: &mut Timeline) -> Result<Option<Work>> {
        let is_over = match self.search.next(timeline) {
            Found::NothingYet => false,
            Found::NothingMore => true,
            Found::Divergence(at) => return Err(diverged(at)),
            Found::Sighting(sighting) => self.note(sighting),
        };
        Ok(is_over.then(|| {
            self.found.changes.reverse();
            Work::ValueHistory(std::mem::take(&mut self.found))
        }))
    }

    /// Tells whether it is the last.
    fn note(&mut self, Sighting { after, time, task, pid, what, .. }: Sighting) -> bool {
        let subject = self.search.subject(task);
        let is_set_up = |pc: u32| {
            self.is_local
                && subject.info().function_at(pc).is_some_and(|function| pc < function.body)
        };
        match what {
            // What a prologue has left in its slot is a local's first value.
            Seen::Data { observation, cause: Some(pc) } if is_set_up(pc) => {
                self.found.initial = observation.new;
                return true;
            }
            Seen::Data { .. } if self.found.changes.len() == self.limit => {
                self.found.has_more = true
            }
            Seen::Data { observation, cause } => {
                let by = cause.map(|pc| subject.info().place(pc));
                self.found.initial = observation.old;
                self.found.changes.push(ValueChange {
                    value: observation.new,
                    position: after.position,
                    time_us: time,
                    pid,
                    by,
                });
            }
            Seen::Instruction { depth, .. } => return !subject.outgrow(depth).is_empty(),
            Seen::Settled => {}
        }
        self.found.has_more
    }
}
