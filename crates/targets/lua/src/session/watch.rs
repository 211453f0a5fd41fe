//! One watch expression, with the frame that gives its names their meaning.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use hsx_lua_vm::{Frame, Halt, Pin, Span, Value};
use hsx_protocol::{DataAccess, Format, Observation, Trigger};

use crate::code::Source;
use crate::inspect::{Routine, Routines, Vantage, Viewer};
use crate::link::Link;
use crate::lock;
use crate::point::Point;

pub type Line = (Arc<Source>, Span, u32);

pub struct Watch {
    pub point: Arc<Point>,
    pub routine: Routine,
    /// The closure and the thread of the frame in which it was set.
    pub pins: [Pin; 2],
    /// That frame's position and last known pc, if it uses locals.
    pub home: Option<(usize, usize)>,
    /// Of the last value, if that was an object. Two tables can look alike.
    pub identity: Option<(u8, u64)>,
}

impl Watch {
    pub fn expression(&self) -> (&str, Format) {
        match &self.point.spec.trigger {
            Trigger::Data { expression, format, .. } => (expression, *format),
            _ => unreachable!("a watch has a data trigger"),
        }
    }

    pub fn vantage<'h>(&self, halt: &'h Halt) -> Option<Vantage<'h>> {
        let Value::Thread(thread) = halt.pinned(&self.pins[1]) else { return None };
        Some(Vantage {
            function: halt.pinned(&self.pins[0]).as_function()?,
            thread,
            position: self.home.map_or(0, |(position, _)| position),
        })
    }

    /// Evaluates it, and gives the old and the new value if they differ. A local that is out of scope keeps its last.
    pub fn change(&mut self, link: &Link, halt: &Halt) -> Option<(String, String)> {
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

    pub fn forget_value(&mut self) {
        (self.identity, *lock(&self.point.tally.value)) = (None, None);
    }

    /// Whether what it needs exists at this point of history.
    pub fn find_home(&mut self, halt: &Halt) -> bool {
        let (vantage, Some((position, _))) = (self.vantage(halt), self.home) else {
            return self.vantage(halt).is_some()
                || self.point.tally.is_global.load(Ordering::Relaxed);
        };
        let is_home = |frame: &Frame| {
            (frame.position, Some(frame.function.address()))
                == (position, vantage.map(|it| it.function.address()))
        };
        let frame =
            vantage.and_then(|home| home.thread.frame_at_or_below(position)).filter(is_home);
        frame.map(|frame| self.home = Some((position, frame.pc))).is_some()
    }

    /// In the frame that its condition is evaluated in.
    pub fn judge<'h>(
        &self,
        halt: &'h Halt,
        goes: impl FnOnce(&mut Routines, Option<&Frame<'h>>) -> bool,
    ) -> bool {
        let home = self
            .home
            .and(self.vantage(halt))
            .and_then(|home| home.thread.frame_at_or_below(home.position));
        let mut routines = Routines::default();
        let verdict = goes(&mut routines, home.or(halt.current().top_frame()).as_ref());
        routines.release(halt);
        verdict
    }

    pub fn observation(&self, (old, new): (String, String), by: &Option<Line>) -> Observation {
        let (id, expression) = (self.point.id, self.expression().0.into());
        let by = by.as_ref().map(|(source, span, line)| source.place(*span, *line));
        Observation { id, expression, access: DataAccess::Change, old, new, by }
    }

    pub fn release(self, halt: &Halt) {
        self.routine.release(halt);
        self.pins.into_iter().for_each(|pin| halt.unpin(pin));
    }
}
