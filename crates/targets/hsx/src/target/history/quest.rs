//! What each kind of travel looks for, and which sighting ends it.

use std::collections::BTreeMap;

use hsx_engine::{BreakpointTable, FrameRef};
use hsx_protocol::{
    BreakpointSpec, DataAccess, ErrorCode, Format, Observation, Pid, Result, StopReason, Travel,
    Trigger,
};
use hsx_runtime::{Moment, Receipt};

use super::journey::Leg;
use crate::probes::{Seen, Subject, Watch};
use crate::recording::Mark;
use crate::search::{BackStep, Search, Sighting, Verdict};
use crate::target::HsxTarget;

pub enum Quest {
    /// Breakpoints and watchpoints end it, and its step if it has one: that of the task which this input loaded.
    Motion {
        pid: Pid,
        step: Option<(u64, BackStep)>,
    },
    Write {
        pid: Pid,
        expression: String,
    },
}

const STEPPED: StopReason = StopReason::Step { returned: None };

impl Quest {
    /// When the search from `origin` has come to its floor.
    pub fn give_up(&mut self, floor: Moment, origin: Moment) -> Leg {
        match self {
            Self::Motion { pid, step } => {
                match step.as_ref().and_then(|(_, step)| step.line_start()) {
                    Some(moment) => Leg::to(moment, *pid, STEPPED),
                    None => Leg::to(floor, *pid, StopReason::HistoryStart),
                }
            }
            Self::Write { pid, expression } => Leg::to(
                origin,
                *pid,
                StopReason::NoWrite { expression: std::mem::take(expression) },
            ),
        }
    }
}

impl HsxTarget {
    /// Just after a task's load, or the start of history if that is later.
    pub(super) fn birth_of(&mut self, loaded_by: u64) -> Moment {
        let timeline = self.history.timeline();
        let load = loaded_by.checked_sub(1).and_then(|count| timeline.input(count));
        load.map_or(timeline.start(), |load| Moment { position: load.position, inputs: loaded_by })
            .max(self.history.opened_at)
    }

    /// A node is rewound no further than to where the traveller has a task.
    fn floor_for(&mut self, own: Option<&[Pid]>) -> Moment {
        let eldest = own
            .into_iter()
            .flatten()
            .filter_map(|&pid| self.executive.task(pid))
            .map(|task| task.loaded_by)
            .min();
        self.birth_of(eldest.unwrap_or(0))
    }

    /// A watch of no breakpoint's, for a search.
    pub(super) fn trial_watch(
        &self,
        frame: FrameRef,
        expression: &str,
        on: DataAccess,
        format: Format,
    ) -> Result<Watch> {
        let (task, debugged) = self.task(frame.pid)?;
        let spec = BreakpointSpec::new(Trigger::Data { expression: expression.into(), on, format });
        Watch::new(0, &spec, &debugged.info, debugged.scope(task, frame.index)?, task.into())
    }

    pub(super) fn plan_travel(
        &mut self,
        pid: Pid,
        travel: Travel<FrameRef>,
        own: Option<&[Pid]>,
    ) -> Result<Leg> {
        let (floor, end) = (self.floor_for(own), self.history.timeline().end());
        let reachable = |moment: Moment, what: String| {
            let code = if moment < floor { ErrorCode::Evicted } else { ErrorCode::InvalidArgument };
            let why = || {
                code.because(format!(
                    "{what} is outside history, which runs from {} to {}",
                    floor.position, end.position
                ))
            };
            Some(moment).filter(|moment| (floor..=end).contains(moment)).ok_or_else(why)
        };
        match travel {
            Travel::Start => Ok(Leg::to(floor, pid, StopReason::HistoryStart)),
            Travel::End => Ok(Leg::to(end, pid, StopReason::HistoryEnd)),
            Travel::Position(position) => {
                let moment = self
                    .history
                    .timeline()
                    .moment_at(position)
                    .unwrap_or(Moment { position, inputs: 0 });
                Ok(Leg::to(
                    reachable(moment, format!("position {position}"))?,
                    pid,
                    StopReason::Arrived,
                ))
            }
            Travel::Bookmark(name) => {
                let Mark { moment, pid } = self.history.bookmarks.get(&name)?;
                Ok(Leg::to(
                    reachable(moment, format!("the bookmark '{name}'"))?,
                    pid,
                    StopReason::Arrived,
                ))
            }
            Travel::Send => {
                let nothing = || {
                    ErrorCode::NotFound.because(format!("task {pid} has received no message yet"))
                };
                let Receipt { sender, sent } =
                    self.task(pid)?.0.last_received.ok_or_else(nothing)?;
                let sent = reachable(sent, format!("the send, at position {},", sent.position))?;
                // A client may also send through a task's handle, or call a handler that sends.
                let is_from_outside = self
                    .history
                    .timeline()
                    .input(sent.inputs)
                    .is_some_and(|next| next.position == sent.position);
                Ok(Leg::to(
                    sent,
                    if is_from_outside { pid } else { sender },
                    StopReason::Send { receiver: pid, is_from_outside },
                ))
            }
            Travel::Write { frame, expression, format } => {
                let watch =
                    self.trial_watch(frame, &expression, DataAccess::Write, format)?.without_home();
                let (task, debugged) = self.task(pid)?;
                let (loaded_by, subject) =
                    (task.loaded_by, Subject::watching(&debugged.info, watch));
                let search = Search::new(
                    [(loaded_by, subject)].into(),
                    self.executive.moment(),
                    self.birth_of(loaded_by),
                );
                Ok(Leg::Searching(search.into(), Quest::Write { pid, expression }))
            }
            Travel::Continue => Ok(self.plan_motion(pid, None, own, floor)),
            step => {
                let (loaded_by, step) = (self.task(pid)?.0.loaded_by, self.plan_step(pid, step)?);
                let floor = self.birth_of(loaded_by);
                Ok(self.plan_motion(pid, Some((loaded_by, step)), own, floor))
            }
        }
    }

    fn plan_step(&self, pid: Pid, travel: Travel<FrameRef>) -> Result<BackStep> {
        let (task, debugged) = self.task(pid)?;
        let top = debugged.frame(task, 0)?;
        // Without lines the last one might never come.
        let has_lines = debugged.info.line_at(top.site).is_some();
        Ok(match travel {
            Travel::Into if has_lines => BackStep::line(top.depth, true),
            Travel::Over if has_lines => BackStep::line(top.depth, false),
            Travel::Into | Travel::Instruction => BackStep::instruction(u64::MAX),
            Travel::Over | Travel::InstructionOver => BackStep::instruction(top.depth),
            Travel::Out(frame) => {
                let outermost = || {
                    ErrorCode::InvalidArgument
                        .because("the outermost frame has no call to go back to")
                };
                BackStep::instruction(
                    debugged
                        .frame(task, frame.index)?
                        .depth
                        .checked_sub(1)
                        .ok_or_else(outermost)?,
                )
            }
            _ => return Err(ErrorCode::Unsupported.because("this way of travel is unknown to HSX")),
        })
    }

    fn plan_motion(
        &self,
        pid: Pid,
        step: Option<(u64, BackStep)>,
        own: Option<&[Pid]>,
        floor: Moment,
    ) -> Leg {
        let existing = self
            .debugged
            .iter()
            .filter(|(other, _)| **other == pid || own.is_none_or(|own| own.contains(other)))
            .map(|(_, debugged)| debugged);
        let absent = self.history.absent.values().filter(|_| own.is_none());
        let subjects = BTreeMap::from_iter(existing.chain(absent).map(|debugged| {
            let step = step.as_ref().filter(|(stepped, _)| *stepped == debugged.loaded_by);
            let attention =
                step.map(|(_, step)| step.attention(&debugged.info)).unwrap_or_default();
            (debugged.loaded_by, Subject::stopping(&debugged.info, &debugged.probes, attention))
        }));
        Leg::Searching(
            Search::new(subjects, self.executive.moment(), floor).into(),
            Quest::Motion { pid, step },
        )
    }

    /// The last leg, if this is what the quest was for.
    pub(super) fn consider(
        &mut self,
        quest: &mut Quest,
        sighting: Sighting,
        search: &mut Search,
        table: &mut BreakpointTable,
    ) -> Option<Leg> {
        let Sighting { before, task, pid: sighted, what, .. } = sighting;
        let subject = search.subject(task);
        let info = subject.info().clone();
        let with_cause = |observation: Box<Observation>, cause: Option<u32>| Observation {
            by: cause.map(|pc| info.place(pc)),
            ..*observation
        };
        let (pid, step) = match quest {
            Quest::Motion { pid, step } => (*pid, step),
            Quest::Write { pid, .. } => {
                let Seen::Data { observation, cause } = what else { return None };
                return Some(Leg::to(
                    before,
                    *pid,
                    StopReason::Write { write: with_cause(observation, cause).into() },
                ));
            }
        };

        let verdict = match (step.as_mut(), &what) {
            (Some((stepped, step)), &Seen::Instruction { pc, depth, .. }) if *stepped == task => {
                step.judge(before, pc, depth, &info)
            }
            _ => Verdict::Further,
        };
        let could_stop =
            !matches!(&what, Seen::Instruction { breakpoints, .. } if breakpoints.is_empty());
        let line_start = step
            .as_ref()
            .and_then(|(_, step)| step.line_start())
            .filter(|&start| start > before && could_stop);
        match (verdict, line_start) {
            (Verdict::Later(moment), _) | (Verdict::Further, Some(moment)) => {
                return Some(Leg::to(moment, pid, STEPPED));
            }
            _ => {}
        }
        let reason = match what {
            Seen::Instruction { depth, mut breakpoints, .. } => {
                self.history
                    .homeless
                    .extend(subject.outgrow(depth).iter().map(|watch| watch.reaction.id));
                breakpoints.retain(|&id| table.hit(id));
                (!breakpoints.is_empty()).then_some(StopReason::Breakpoint { breakpoints })
            }
            // A client's writes stop nothing, in either direction.
            Seen::Data { observation, cause: cause @ Some(_) }
                if subject.has_watch(observation.id) && table.hit(observation.id) =>
            {
                Some(StopReason::Watchpoint { watchpoints: vec![with_cause(observation, cause)] })
            }
            _ => None,
        };
        reason
            .or((verdict == Verdict::Here).then_some(STEPPED))
            .map(|reason| Leg::to(before, sighted, reason))
    }
}
