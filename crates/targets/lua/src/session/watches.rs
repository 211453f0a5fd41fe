//! Watch expressions. Lua tells of no write, so each is evaluated before every line.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use hsx_engine::{BreakpointNews, FrameRef};
use hsx_lua_vm::{Event, Frame, Function, Halt, Status, Value};
use hsx_protocol::{
    Action, BreakpointId, ErrorCode, EventKind, Observation, Result, StopReason, Trigger,
};

use super::watch::{Line, Watch};
use super::{passes, takes_effect};
use crate::history::SOUGHT;
use crate::inspect::{Parked, Routine, Vantage, failed};
use crate::link::Link;
use crate::lock;
use crate::point::Point;

#[derive(Default)]
pub struct Watches {
    by_id: BTreeMap<BreakpointId, Watch>,
    last_line: Option<Line>,
}

impl Watches {
    pub fn is_empty(&self) -> bool {
        !self.by_id.values().any(|watch| watch.home.is_some() || watch.point.is_live())
    }

    /// Whether one uses locals.
    pub fn has_home(&self, id: BreakpointId) -> bool {
        self.by_id.get(&id).is_some_and(|watch| watch.home.is_some())
    }

    pub fn follow(&mut self, halt: &Halt, points: &[Arc<Point>]) {
        let is_deleted = |id: &BreakpointId, watch: &mut Watch| {
            points
                .iter()
                .find(|point| point.id == *id)
                .map(|point| watch.point = point.clone())
                .is_none()
                && *id != SOUGHT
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

    pub fn note_line(&mut self, link: &Link, frame: &Frame, line: u32) {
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
        let is_over = |watch: &mut Watch| {
            watch.home.and(watch.vantage(halt)).is_some_and(|home| {
                home.thread == frame.thread && frame.caller_position < home.position
                    || matches!(home.thread.status(), Status::Failed | Status::Empty)
            })
        };
        self.delete(link, halt, "its frame has returned", is_over);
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

    fn delete(
        &mut self,
        link: &Link,
        halt: &Halt,
        why: &str,
        mut is_over: impl FnMut(&mut Watch) -> bool,
    ) {
        for (id, watch) in self.by_id.extract_if(.., |_, watch| is_over(watch)) {
            watch.release(halt);
            link.tell(BreakpointNews::Retired(id));
            link.emit(EventKind::Notice { message: format!("Watch {id} is deleted, as {why}.") });
        }
    }

    /// Its function may be another closure now, with other upvalues.
    pub fn follow_reload<'h>(
        &mut self,
        link: &Link,
        halt: &'h Halt,
        closures: &[(Function<'h>, Function<'h>)],
    ) {
        self.delete(link, halt, "its function no longer has that variable", |watch| {
            let held = halt.pinned(&watch.pins[0]).as_function().map(Function::address);
            let Some(&(_, new)) = closures
                .iter()
                .find(|(old, new)| [old, new].iter().any(|it| Some(it.address()) == held))
            else {
                return false;
            };
            if let Ok(pin) = halt.pin(Value::Function(new)) {
                halt.unpin(std::mem::replace(&mut watch.pins[0], pin));
            }
            !watch.routine.move_to(new)
        });
    }

    /// After a move through history, so that the next values are no changes.
    pub fn forget_values(&mut self) {
        self.by_id.values_mut().for_each(Watch::forget_value);
    }

    /// At the end of a journey.
    pub fn follow_travel(&mut self, link: &Link, halt: &Halt) {
        self.by_id.remove(&SOUGHT).into_iter().for_each(|watch| watch.release(halt));
        self.forget_values();
        self.delete(link, halt, "its frame does not exist here", |watch| {
            watch.home.is_some() && !watch.find_home(halt)
        });
        self.by_id.values_mut().for_each(|watch| _ = watch.change(link, halt));
        let top = halt.current().frames(2).into_iter().find(|frame| frame.proto().is_some());
        top.into_iter().for_each(|top| self.note_line(link, &top, top.line().unwrap_or(0)));
    }

    /// For a search: what the watchpoints have seen since the last call. It counts no hit, and deletes nothing.
    pub fn changes_on_the_way(
        &mut self,
        link: &Link,
        halt: &Halt,
    ) -> Vec<(Arc<Point>, Observation)> {
        let mut changes = Vec::new();
        for watch in self
            .by_id
            .values_mut()
            .filter(|watch| watch.point.is_live() && watch.point.spec.action == Action::Stop)
        {
            if !watch.find_home(halt) {
                watch.forget_value();
            } else if let Some(change) = watch.change(link, halt)
                && watch.judge(halt, |routines, frame| {
                    passes(link, None, halt, &watch.point, routines, frame) != Ok(false)
                })
            {
                changes.push((watch.point.clone(), watch.observation(change, &self.last_line)));
            }
        }
        changes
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
        for watch in self.by_id.values_mut().filter(|watch| watch.point.is_live()) {
            let Some(change) = watch.change(link, halt) else { continue };
            let is_taken = watch.judge(halt, |routines, frame| {
                takes_effect(link, None, halt, &watch.point, routines, frame)
            });
            let seen = watch.observation(change, &self.last_line);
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
        for watch in self.by_id.values_mut().filter(|watch| watch.point.is_live()) {
            if let Some(change) =
                watch.change(link, halt).filter(|_| watch.point.spec.action == Action::Report)
            {
                link.emit(EventKind::Watch(watch.observation(change, &None)));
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
        let routine = Routine::of_expression(frame.as_ref(), expression, *format)?;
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
