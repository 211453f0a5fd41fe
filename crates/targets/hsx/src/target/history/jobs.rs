//! Long looks at history, which move nothing. Each gets on only while its client asks.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hsx_engine::ProfilerPart;
use hsx_protocol::{Bytes, Error, ErrorCode, Pid, Profile, Progress, Result, Work};
use hsx_runtime::Moment;
use hsx_runtime::timeline::Timeline;

use super::values::ValueSearch;
use crate::info::ProgramInfo;
use crate::profiler::Profiler;
use crate::recording::Saving;
use crate::target::HsxTarget;

/// A node's tasks and its other clients wait this long for each request.
const WORK_TIME: Duration = Duration::from_millis(4);
/// The one that has waited longest makes room: its client has most likely given up.
const MAX_JOBS: usize = 8;

pub enum Job {
    Values(Box<ValueSearch>),
    Profile(Box<Profiler>),
    Recording(Box<Saving>),
}

#[derive(Default)]
pub struct Jobs {
    /// With when each was last worked on.
    waiting: BTreeMap<u64, (Job, Instant)>,
    last_id: u64,
}

impl Jobs {
    pub fn forget_all(&mut self) {
        self.waiting.clear();
    }
}

pub fn diverged(at: Moment) -> Error {
    ErrorCode::LoadFailed.because(format!(
        "the recording is damaged: no task can run at position {}, although it goes on from there",
        at.position
    ))
}

fn cannot_save(why: std::io::Error) -> Error {
    ErrorCode::Refused.because(format!("the recording cannot be made: {why}"))
}

impl Job {
    fn advance(&mut self, timeline: &mut Timeline) -> Result<Option<Work>> {
        let is_overtaken = match self {
            Self::Values(_) => false,
            Self::Profile(profiler) => profiler.moment() < timeline.start(),
            Self::Recording(saving) => saving.inputs_saved() < timeline.start().inputs,
        };
        match self {
            _ if is_overtaken => Err(ErrorCode::Evicted.because(
                "history was forgotten faster than it could be read; stop the clock first",
            )),
            Self::Values(search) => search.advance(timeline),
            Self::Profile(profiler) => Ok(profiler
                .advance(timeline)
                .map_err(diverged)?
                .map(|profile| Work::Profile(profile.into()))),
            Self::Recording(saving) => Ok(saving
                .advance(timeline)
                .map_err(cannot_save)?
                .map(|bytes| Work::Recording(Bytes(bytes)))),
        }
    }

    fn progress(&self) -> Progress {
        match self {
            Self::Values(search) => search.progress(),
            Self::Profile(profiler) => profiler.progress(),
            Self::Recording(saving) => saving.progress(),
        }
    }
}

impl HsxTarget {
    pub(super) fn begin_job(&mut self, job: Job) -> Result<Work> {
        let Jobs { waiting, last_id } = &mut self.history.jobs;
        let stalest = waiting.iter().min_by_key(|(_, (_, since))| *since).map(|(&id, _)| id);
        stalest
            .filter(|_| waiting.len() == MAX_JOBS)
            .into_iter()
            .for_each(|id| _ = waiting.remove(&id));
        *last_id += 1;
        let id = *last_id;
        waiting.insert(id, (job, Instant::now()));
        self.work_on(id, false)
    }

    pub(super) fn work_on(&mut self, id: u64, settles: bool) -> Result<Work> {
        let gone = || {
            ErrorCode::NotFound
                .because(format!("job {id} is over, or history has changed since it began"))
        };
        let (start, (mut job, _)) =
            (Instant::now(), self.history.jobs.waiting.remove(&id).ok_or_else(gone)?);
        if let (Job::Profile(profiler), true) = (&mut job, settles) {
            let partial = Some(profiler.progress());
            return Ok(Work::Profile(Profile { partial, ..profiler.finish() }.into()));
        }
        while start.elapsed() < WORK_TIME {
            if let Some(result) = job.advance(self.history.timeline())? {
                return Ok(result);
            }
        }
        let progress = job.progress();
        self.history.jobs.waiting.insert(id, (job, Instant::now()));
        Ok(Work::Unfinished { job: id, progress })
    }

    fn programs(&self) -> BTreeMap<u64, Arc<ProgramInfo>> {
        let all = self.debugged.values().chain(self.history.absent.values());
        all.map(|debugged| (debugged.loaded_by, debugged.info.clone())).collect()
    }

    pub(super) fn plan_recording(&mut self) -> Result<Job> {
        self.record();
        let (programs, bookmarks) = (self.programs(), self.history.bookmarks.0.clone());
        let saving =
            Saving::begin(self.history.timeline(), programs, bookmarks).map_err(cannot_save)?;
        Ok(Job::Recording(saving.into()))
    }
}

impl ProfilerPart for HsxTarget {
    fn start_profile(&mut self, _: Pid, _: bool) -> Result<()> {
        self.history.profiled = Some((self.executive.moment(), None));
        Ok(())
    }

    fn stop_profile(&mut self, _: Pid, forgets: bool) -> Result<()> {
        match &mut self.history.profiled {
            profiled if forgets => *profiled = None,
            Some((_, stop)) => *stop = Some(self.executive.moment()),
            None => return Err(ErrorCode::NotFound.because("no profile has been started")),
        }
        Ok(())
    }

    fn profile(&mut self, _: Pid, with_spans: bool) -> Result<Work> {
        self.record();
        let (programs, profiled, now) =
            (self.programs(), self.history.profiled, self.executive.moment());
        let timeline = self.history.timeline();
        let ends = profiled.map_or([timeline.start(), timeline.end()], |(start, stop)| {
            [start, stop.unwrap_or(now)]
        });
        let [one, other] = ends.map(|end| end.max(timeline.start()));
        let covered = one.min(other)..one.max(other);
        let profiler = Profiler::new(timeline, covered, programs, with_spans);
        self.begin_job(Job::Profile(profiler.into()))
    }
}
