//! Compiling the engine's breakpoints for the tasks that they apply to.

use std::collections::BTreeMap;

use hsx_engine::{FrameRef, WatchPart};
use hsx_protocol::{
    Action, BreakpointId, BreakpointSpec, Error, ErrorCode, EventKind, Location, Pid, Place,
    Result, Trigger,
};

use super::{HsxTarget, unknown_pid};
use crate::debugged::Debugged;
use crate::expr::Scope;
use crate::info::ProgramInfo;
use crate::probes::{ByteWatch, Reaction, Watch};

fn compile(
    id: BreakpointId,
    at: &Location,
    spec: &BreakpointSpec,
    info: &ProgramInfo,
) -> Result<Vec<(u32, Reaction)>> {
    let site = |pc| Ok((pc, Reaction::new(id, spec, info, Scope::At(pc))?));
    info.stops_for(at)?.into_iter().map(site).collect()
}

/// Of several programs' reasons for refusing a breakpoint, the one that came closest.
fn relevance(error: &Error) -> (bool, bool) {
    (error.code != ErrorCode::NotFound, error.message.ends_with('?'))
}

impl HsxTarget {
    /// Succeeds if any task's program has the location and the names that the breakpoint uses.
    pub(super) fn set_in_tasks(
        &mut self,
        id: BreakpointId,
        at: &Location,
        spec: &BreakpointSpec,
        among: Option<&[Pid]>,
    ) -> Result<Vec<Place>> {
        let (mut compiled, mut errors) = (Vec::new(), Vec::new());
        for (&pid, debugged) in
            self.debugged.iter().filter(|(pid, _)| among.is_none_or(|among| among.contains(pid)))
        {
            match compile(id, at, spec, &debugged.info) {
                Ok(sites) => compiled.push((pid, sites)),
                Err(error) => errors.push(error),
            }
        }
        // Travel may come to a time when these are there.
        let absent =
            self.history.absent.iter().filter(|_| among.is_none() && self.history.is_kept());
        let mut in_absent = BTreeMap::from_iter(
            absent.filter_map(|(&task, it)| Some((task, compile(id, at, spec, &it.info).ok()?))),
        );
        if compiled.is_empty() && in_absent.is_empty() {
            let no_task =
                || spec.pid.map_or(ErrorCode::Ended.because("no task is left"), unknown_pid);
            return Err(errors.into_iter().rev().max_by_key(relevance).unwrap_or_else(no_task));
        }

        self.debugged.values_mut().for_each(|debugged| debugged.probes.clear(id));
        for (task, debugged) in &mut self.history.absent {
            debugged.probes.set_breakpoint(id, in_absent.remove(task).unwrap_or_default());
        }
        let mut places = Vec::new();
        for (pid, sites) in compiled {
            let Some(debugged) = self.debugged.get_mut(&pid) else { continue };
            for (pc, _) in &sites {
                let place = debugged.info.place(*pc);
                if places.contains(&place) {
                    continue;
                }
                if debugged.info.starts.binary_search(pc).is_err() {
                    let message = format!(
                        "{pc:#06x} is inside an LDI32, so only a jump to it can hit breakpoint {id}"
                    );
                    self.events.push((Some(pid), EventKind::Warning { message }));
                }
                places.push(place);
            }
            debugged.probes.set_breakpoint(id, sites);
        }
        Ok(places)
    }

    fn set_byte_watch(
        &mut self,
        id: BreakpointId,
        pid: Pid,
        spec: &BreakpointSpec,
        bytes: (&str, Option<&str>, Option<u32>),
    ) -> Result<()> {
        if spec.action != Action::Report || spec.condition.is_some() || spec.hit_filter.is_some() {
            return Err(ErrorCode::InvalidArgument
                .because("a watch on bytes reports every change, and does nothing else"));
        }
        let (task, debugged) = self.task(pid)?;
        let mut watch = match debugged.probes.byte_watches().get(&id) {
            Some(existing) => existing.clone(),
            None => ByteWatch::new((id, self.shared.last_watch + 1), bytes, task, &debugged.info)?,
        };
        (watch.is_enabled, self.shared.last_watch) =
            (spec.enabled, self.shared.last_watch.max(watch.described.id));
        self.debugged
            .get_mut(&pid)
            .ok_or_else(|| unknown_pid(pid))?
            .probes
            .set_byte_watch(id, watch);
        Ok(())
    }
}

impl WatchPart for HsxTarget {
    fn set_watch(
        &mut self,
        id: BreakpointId,
        spec: &BreakpointSpec,
        frame: Option<FrameRef>,
    ) -> Result<()> {
        let pid = spec
            .pid
            .ok_or_else(|| ErrorCode::InvalidArgument.because("a watch needs a frame or a task"))?;
        if let Trigger::Bytes { expression, kind, length } = &spec.trigger {
            return self.set_byte_watch(id, pid, spec, (expression, kind.as_deref(), *length));
        }
        let (task, debugged) = self.task(pid)?;
        let watch = match (frame, debugged.probes.watch(id)) {
            (None, Some(existing)) => existing.respecified(spec, &debugged.info, task.into())?,
            (None, None) => Watch::new(id, spec, &debugged.info, Scope::Global, task.into())?,
            (Some(frame), _) => Watch::new(
                id,
                spec,
                &debugged.info,
                debugged.scope(task, frame.index)?,
                task.into(),
            )?,
        };
        self.debugged.get_mut(&pid).ok_or_else(|| unknown_pid(pid))?.probes.set_watch(watch);
        Ok(())
    }

    fn watched_value(&mut self, id: BreakpointId) -> Option<String> {
        self.debugged.values().find_map(|Debugged { probes, .. }| {
            let bytes = || {
                probes.byte_watches().get(&id).map(|watch| hex::encode(&watch.described.value.0))
            };
            probes.watch(id).map(|watch| watch.shown.clone()).or_else(bytes)
        })
    }
}
