//! The one table of breakpoints: what was asked for, and how often each has been hit.
//!
//! A target holds only what it has compiled from an entry, and can be given all of them again.

use std::collections::BTreeMap;

use hsx_protocol::*;

use crate::target::require;
use crate::{FrameRef, Target, TargetEvent};

const MAX_BREAKPOINTS: usize = 10_000;

#[derive(Default)]
pub struct BreakpointTable {
    entries: BTreeMap<BreakpointId, Breakpoint>,
    last_id: BreakpointId,
    /// Removed during a run; the target has yet to be told.
    retired: Vec<BreakpointId>,
}

fn unknown(id: BreakpointId) -> Error {
    ErrorCode::NotFound.because(format!("there is no breakpoint {id}"))
}

fn set_in_target(
    target: &mut dyn Target,
    id: BreakpointId,
    spec: &BreakpointSpec,
    frame: Option<FrameRef>,
) -> Result<Vec<Place>> {
    let invalid = |why| Err(ErrorCode::InvalidArgument.because(why));
    match (&spec.trigger, &spec.action, spec.hit_filter) {
        (_, _, Some(HitFilter::From(0) | HitFilter::Only(0) | HitFilter::Every(0))) => {
            invalid("hits count from 1")
        }
        (Trigger::Code(_), Action::Report, _) => {
            invalid("only a data trigger has something to report")
        }
        (Trigger::Code(location), ..) => target.set_breakpoint(id, location, spec),
        _ => require::watches(target)?.set_watch(id, spec, frame).map(|()| Vec::new()),
    }
}

fn with_value(target: &mut dyn Target, breakpoint: &Breakpoint) -> Breakpoint {
    let value = target.watches().and_then(|watches| watches.watched_value(breakpoint.id));
    Breakpoint { value, ..breakpoint.clone() }
}

impl BreakpointTable {
    /// Counts a hit, and tells whether it takes effect.
    pub fn hit(&mut self, id: BreakpointId) -> bool {
        let Some(breakpoint) = self.entries.get_mut(&id) else { return false };
        breakpoint.hits += 1;
        let takes_effect =
            breakpoint.spec.hit_filter.is_none_or(|filter| filter.admits(breakpoint.hits));
        if takes_effect && breakpoint.spec.temporary {
            self.retire(id);
        }
        takes_effect
    }

    /// Removes a breakpoint from within a run, such as a watch whose frame has returned.
    pub fn retire(&mut self, id: BreakpointId) {
        self.retired.extend(self.entries.remove(&id).map(|breakpoint| breakpoint.id));
    }

    pub(crate) fn clear_retired(&mut self, target: &mut dyn Target) {
        self.retired.drain(..).for_each(|id| target.clear_breakpoint(id));
    }

    pub(crate) fn list(&self, target: &mut dyn Target) -> Vec<Breakpoint> {
        self.entries.values().map(|breakpoint| with_value(target, breakpoint)).collect()
    }

    pub(crate) fn add(
        &mut self,
        target: &mut dyn Target,
        mut spec: BreakpointSpec,
        frame: Option<FrameRef>,
    ) -> Result<Breakpoint> {
        if self.entries.len() == MAX_BREAKPOINTS {
            return Err(
                ErrorCode::Refused.because(format!("the limit is {MAX_BREAKPOINTS} breakpoints"))
            );
        }
        if let (Trigger::Data { .. }, Some(frame)) = (&spec.trigger, frame) {
            spec.pid = Some(frame.pid);
        }
        let id = self.last_id + 1;
        let places = set_in_target(target, id, &spec, frame)?;
        self.last_id = id;
        let breakpoint =
            self.entries.entry(id).or_insert(Breakpoint { id, spec, hits: 0, places, value: None });
        Ok(with_value(target, breakpoint))
    }

    pub(crate) fn change(
        &mut self,
        target: &mut dyn Target,
        id: BreakpointId,
        spec: BreakpointSpec,
    ) -> Result<Breakpoint> {
        let breakpoint = self.entries.get_mut(&id).ok_or_else(|| unknown(id))?;
        if (&spec.trigger, spec.pid) != (&breakpoint.spec.trigger, breakpoint.spec.pid) {
            return Err(
                ErrorCode::InvalidArgument.because("a breakpoint keeps its trigger and its task")
            );
        }
        match set_in_target(target, id, &spec, None) {
            Ok(places) => breakpoint.places = places,
            // One that matched no code before, or whose task is gone, need not match any now.
            Err(_) if breakpoint.places.is_empty() && matches!(spec.trigger, Trigger::Code(_)) => {}
            Err(error) if error.code == ErrorCode::UnknownPid => {}
            Err(error) => return Err(error),
        }
        breakpoint.spec = spec;
        Ok(with_value(target, breakpoint))
    }

    pub(crate) fn remove(&mut self, target: &mut dyn Target, id: BreakpointId) -> Result<()> {
        self.entries.remove(&id).map(|_| target.clear_breakpoint(id)).ok_or_else(|| unknown(id))
    }

    /// After a task has gone. Its breakpoints stay, for a restart.
    pub(crate) fn update_places(&mut self, target: &mut dyn Target) {
        for breakpoint in
            self.entries.values_mut().filter(|breakpoint| !breakpoint.places.is_empty())
        {
            breakpoint.places =
                set_in_target(target, breakpoint.id, &breakpoint.spec, None).unwrap_or_default();
        }
    }

    pub(crate) fn reset_hits(&mut self) {
        self.entries.values_mut().for_each(|breakpoint| breakpoint.hits = 0);
    }

    /// Sets every breakpoint again after the code has changed, and gives a warning for each that
    /// is lost. A code breakpoint stays in the table, as its code may come back.
    pub(crate) fn set_all_again(&mut self, target: &mut dyn Target) -> Vec<TargetEvent> {
        let mut warnings = Vec::new();
        self.entries.retain(|&id, breakpoint| {
            let was_set = !std::mem::take(&mut breakpoint.places).is_empty();
            let is_code = matches!(breakpoint.spec.trigger, Trigger::Code(_));
            let Err(why) =
                set_in_target(target, id, &breakpoint.spec, None).map(|at| breakpoint.places = at)
            else {
                return true;
            };
            target.clear_breakpoint(id);
            if was_set || !is_code {
                let fate = if is_code {
                    format!("breakpoint {id} is not set")
                } else {
                    format!("watch {id} is deleted")
                };
                warnings.push((None, EventKind::Warning { message: format!("{fate}: {why}") }));
            }
            is_code
        });
        warnings
    }
}
