//! Watch expressions. Lua tells of no write, so each is evaluated before every line.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use hsx_engine::{BreakpointNews, FrameRef};
use hsx_lua_vm::{Event, Frame, Halt, Pin, Span, Status, Value};
use hsx_protocol::{
    Action, BreakpointId, DataAccess, ErrorCode, EventKind, Format, Observation, Result,
    StopReason, Trigger,
};

use super::takes_effect;
use crate::code::Source;
use crate::inspect::{Parked, Routine, Routines, Vantage, Viewer, failed};
use crate::link::Link;
use crate::lock;
use crate::point::Point;

struct Watch {
    point: Arc<Point>,
    routine: Routine,
    /// The closure and the thread of the frame in which it was set.
    pins: [Pin; 2],
    /// That frame's position and last known pc, if it uses locals.
    home: Option<(usize, usize)>,
    /// Of the last value, if that was an object. Two tables can look alike.
    identity: Option<(u8, u64)>,
}

#[derive(Default)]
pub struct Watches {
    by_id: BTreeMap<BreakpointId, Watch>,
    last_line: Option<(Arc<Source>, Span, u32)>,
}

impl Watch {
    fn expression(&self) -> (&str, Format) {
        match &self.point.spec.trigger {
            Trigger::Data { expression, format, .. } => (expression, *format),
            _ => unreachable!("a watch has a data trigger"),
        }
    }

    fn vantage<'h>(&self, halt: &'h Halt) -> Option<Vantage<'h>> {
        let Value::Thread(thread) = halt.pinned(&self.pins[1]) else { return None };
        Some(Vantage {
            function: halt.pinned(&self.pins[0]).as_function()?,
            thread,
            position: self.home.map_or(0, |(position, _)| position),
        })
    }

    /// Evaluates it, and gives the old and the new value if they differ. A local that is out of scope keeps its last.
    fn change(&mut self, link: &Link, halt: &Halt) -> Option<(String, String)> {
        if self.home.is_some_and(|(_, pc)| !self.routine.is_in_scope_at(pc)) {
            return None;
        }
        let outcome = self.routine.run(halt, self.vantage(halt), &[]);
        let identity = outcome
            .as_ref()
            .ok()
            .filter(|value| value.as_bytes().is_none())
            .map(|value| value.identity());
        let is_plain = matches!(
            outcome,
            Ok(Value::Nil | Value::Boolean(_) | Value::Integer(_) | Value::Float(_))
        );
        let is_same = std::mem::replace(&mut self.identity, identity) == identity;
        if is_same && is_plain {
            return None;
        }
        let new = outcome.map_or_else(
            |why| format!("<{why}>"),
            |value| Viewer::new(link, halt).fully(value, self.expression().1),
        );
        let old = lock(&self.point.tally.value).replace(new.clone())?;
        (old != new || !is_same).then_some((old, new))
    }

    fn release(self, halt: &Halt) {
        self.routine.release(halt);
        self.pins.into_iter().for_each(|pin| halt.unpin(pin));
    }
}

impl Watches {
    pub fn is_empty(&self) -> bool {
        !self.by_id.values().any(|watch| watch.home.is_some() || watch.point.is_live())
    }

    pub fn follow(&mut self, halt: &Halt, points: &[Arc<Point>]) {
        let is_deleted = |id: &BreakpointId, watch: &mut Watch| {
            points
                .iter()
                .find(|point| point.id == *id)
                .map(|point| watch.point = point.clone())
                .is_none()
        };
        self.by_id.extract_if(.., is_deleted).for_each(|(_, watch)| watch.release(halt));
    }

    pub fn at_line<'h>(
        &mut self,
        link: &Link,
        halt: &'h Halt,
        frame: &Frame<'h>,
        line: u32,
    ) -> Option<StopReason> {
        if self.by_id.is_empty() {
            return None;
        }
        self.note_pc(halt, frame);
        let reason = self.check(link, halt);
        self.note_line(link, frame, line);
        reason
    }

    fn note_line(&mut self, link: &Link, frame: &Frame, line: u32) {
        let known = self.last_line.take().map(|(source, ..)| source);
        self.last_line = frame.proto().and_then(|proto| {
            let same = known.filter(|source| proto.chunk_name() == Some(&source.chunk_name));
            Some((same.or_else(|| lock(&link.catalog).source_of(proto))?, proto.span(), line))
        });
    }

    fn note_pc(&mut self, halt: &Halt, frame: &Frame) {
        for watch in self.by_id.values_mut() {
            if watch
                .vantage(halt)
                .is_some_and(|home| (home.thread, home.position) == (frame.thread, frame.position))
            {
                watch.home = Some((frame.position, frame.pc));
            }
        }
    }

    /// A watch on locals is deleted with their frame.
    pub fn at_call_or_return<'h>(
        &mut self,
        link: &Link,
        halt: &'h Halt,
        frame: &Frame<'h>,
        event: Event,
    ) {
        if self.by_id.is_empty() {
            return;
        }
        let is_over = |_: &BreakpointId, watch: &mut Watch| {
            watch.home.and(watch.vantage(halt)).is_some_and(|home| {
                home.thread == frame.thread && frame.caller_position < home.position
                    || matches!(home.thread.status(), Status::Failed | Status::Empty)
            })
        };
        for (id, watch) in self.by_id.extract_if(.., is_over) {
            watch.release(halt);
            link.tell(BreakpointNews::Retired(id));
            link.emit(EventKind::Notice {
                message: format!("Watch {id} is deleted, as its frame has returned."),
            });
        }
        if let [_, caller] = &frame.thread.frames(2)[..] {
            self.note_pc(halt, caller);
            // What changes from now on is the doing of the line that made the call.
            if let (Event::Return, Some(line)) = (event, caller.line())
                && !self.has_unseen_change(link, halt, frame)
            {
                self.note_line(link, caller, line);
            }
        }
    }

    /// Whether a Lua function's last line has changed something, which the next line is left to report.
    fn has_unseen_change(&mut self, link: &Link, halt: &Halt, frame: &Frame) -> bool {
        frame.proto().is_some()
            && self.by_id.values_mut().any(|watch| {
                let earlier = (watch.identity, lock(&watch.point.tally.value).clone());
                let has_changed = watch.point.is_live() && watch.change(link, halt).is_some();
                (watch.identity, *lock(&watch.point.tally.value)) = earlier;
                has_changed
            })
    }

    pub fn check(&mut self, link: &Link, halt: &Halt) -> Option<StopReason> {
        let mut watchpoints = Vec::new();
        for (&id, watch) in self.by_id.iter_mut().filter(|(_, watch)| watch.point.is_live()) {
            let Some((old, new)) = watch.change(link, halt) else { continue };
            let home = watch
                .home
                .and(watch.vantage(halt))
                .and_then(|home| home.thread.frame_at_or_below(home.position));
            let mut routines = Routines::default();
            let is_taken = takes_effect(
                link,
                None,
                halt,
                &watch.point,
                &mut routines,
                home.or(halt.current().top_frame()).as_ref(),
            );
            routines.release(halt);
            let by = self.last_line.as_ref().map(|(source, span, line)| source.place(*span, *line));
            let seen = Observation {
                id,
                expression: watch.expression().0.into(),
                access: DataAccess::Change,
                old,
                new,
                by,
            };
            match watch.point.spec.action {
                _ if !is_taken => {}
                Action::Report => link.emit(EventKind::Watch(seen)),
                _ => watchpoints.push(seen),
            }
        }
        (!watchpoints.is_empty()).then_some(StopReason::Watchpoint { watchpoints })
    }

    /// After an evaluation, whose changes stop nothing.
    pub fn report_edits(&mut self, link: &Link, halt: &Halt) {
        for (&id, watch) in self.by_id.iter_mut().filter(|(_, watch)| watch.point.is_live()) {
            if let Some((old, new)) =
                watch.change(link, halt).filter(|_| watch.point.spec.action == Action::Report)
            {
                link.emit(EventKind::Watch(Observation {
                    id,
                    expression: watch.expression().0.into(),
                    access: DataAccess::Change,
                    old,
                    new,
                    by: None,
                }));
            }
        }
    }
}

impl Parked<'_, '_> {
    /// Without a frame it sees only globals. Unless it is known to have meant those, it then has to
    /// have a value: after a restart, a local's name would otherwise be watched as a global for ever.
    pub fn watch(&mut self, point: Arc<Point>, frame: Option<FrameRef>) -> Result<()> {
        let (halt, link) = (self.halt, self.session.link.clone());
        let Trigger::Data { expression, format, .. } = &point.spec.trigger else {
            unreachable!("a watch has a data trigger")
        };
        let frame = frame.map(|frame| self.frame(frame)).transpose()?;
        let routine = Routine::of_expression(halt, frame.as_ref(), expression, *format)?;
        let is_global = routine.is_global(halt, frame.as_ref().map(Vantage::of));
        let was_global = point.tally.is_global.swap(is_global, Ordering::Relaxed);
        if frame.is_none()
            && !was_global
            && !routine.run(halt, None, &[]).is_ok_and(|value| !matches!(value, Value::Nil))
        {
            routine.release(halt);
            return Err(ErrorCode::BadExpression.because(format!(
                "{expression} has no value outside the frame that it was set in"
            )));
        }
        let pin = |value| halt.pin(value).map_err(|failure| failed(halt, failure));
        let pins = [
            pin(frame.map_or(Value::Nil, |frame| Value::Function(frame.function)))?,
            pin(frame.map_or(Value::Nil, |frame| Value::Thread(frame.thread)))?,
        ];
        let home = frame.filter(|_| routine.uses_locals()).map(|frame| (frame.position, frame.pc));
        let mut watch = Watch { point: point.clone(), routine, pins, home, identity: None };
        watch.change(&link, halt);
        let top = self.stack_of(halt.current()).first().copied();
        let watches = &mut self.session.watches;
        top.into_iter().for_each(|top| watches.note_line(&link, &top, top.line().unwrap_or(0)));
        watches.by_id.insert(point.id, watch).into_iter().for_each(|earlier| earlier.release(halt));
        Ok(())
    }
}
