//! Whether an error stops the program.

use std::sync::Arc;

use hsx_lua_vm::{Builtin, Frame, Halt, ThreadId, Value};
use hsx_protocol::{StopReason, Trigger};

use super::{Pids, passes, takes_effect};
use crate::inspect::{Routines, describe_error};
use crate::link::Link;
use crate::point::Point;

#[derive(Default)]
pub struct Errors {
    catchers: Vec<Arc<Point>>,
    /// The native calls that the last error was on its way to. One that raises is only passing it on.
    on_the_way: Vec<Activation>,
}

fn takes_caught(point: &Point) -> bool {
    matches!(point.spec.trigger, Trigger::Errors { caught: true })
}

/// A call's thread, position and function, and the instruction of the Lua code that has made it.
type Activation = (ThreadId, usize, usize, Option<usize>);

/// For `path[0]`, if that catches errors only to raise them again: a wrapped coroutine, or a host's callback.
fn relay(path: &[Frame]) -> Option<Activation> {
    let frame = path.first()?;
    let is_closure = frame.proto().is_none() && frame.function.upvalue(0).is_some();
    let site = || path.iter().find(|caller| caller.proto().is_some()).map(|caller| caller.pc);
    (is_closure && frame.function.builtin() != Some(Builtin::Require))
        .then(|| (frame.thread.id(), frame.position, frame.function.address(), site()))
}

/// The frames that an error unwinds, innermost first, and whether the program then catches it.
fn path_of_error<'h>(halt: &'h Halt) -> (Vec<Frame<'h>>, bool) {
    // A host may have put its own in their place.
    let globals = ["pcall", "xpcall"]
        .map(|name| halt.globals().as_table().map(|globals| globals.field(name).identity()));
    let catches = |frame: &Frame| {
        frame.runs_finalizer
            || matches!(
                frame.function.builtin(),
                Some(
                    Builtin::Pcall
                        | Builtin::Xpcall
                        | Builtin::Resume
                        | Builtin::Close
                        | Builtin::Load
                )
            )
            || globals.contains(&Some(Value::Function(frame.function).identity()))
    };
    // Most errors are caught close by, and a deep stack must not make each of them dear.
    let near = halt.current().frames(32);
    let mut path: Vec<Frame> = near.into_iter().skip(halt.handler_frames()).collect();
    if !path.iter().skip(1).any(catches) {
        path = halt
            .resumers()
            .into_iter()
            .rev()
            .flat_map(|thread| thread.frames(usize::MAX))
            .skip(halt.handler_frames())
            .collect();
    }
    // The one that has raised it mostly does not catch it.
    let catcher = path.iter().skip(1).position(catches);
    path.truncate(catcher.map_or(usize::MAX, |catcher| catcher + 1));
    (path, catcher.is_some() || halt.is_caught_by_raiser())
}

impl Errors {
    pub fn follow(&mut self, points: &[Arc<Point>]) {
        self.catchers = points
            .iter()
            .filter(|point| matches!(point.spec.trigger, Trigger::Errors { .. }) && point.is_live())
            .cloned()
            .collect();
    }

    pub fn is_catching(&self, only_caught: bool) -> bool {
        self.catchers.iter().any(|point| !only_caught || takes_caught(point))
    }

    /// After a move through history.
    pub fn forget(&mut self) {
        self.on_the_way.clear();
    }

    pub fn judge(&mut self, link: &Link, pids: &Pids, halt: &Halt) -> Option<StopReason> {
        let (stopping, is_caught) = self.select(halt, |point, routines, frame| {
            takes_effect(link, Some(pids), halt, point, routines, frame)
        })?;
        (!stopping.is_empty() || !is_caught && link.common.script.is_some())
            .then(|| fault(link, halt, is_caught))
    }

    /// For a search, which counts no hit yet, and passes an uncaught error like any other.
    pub fn catchers_that_pass(
        &mut self,
        link: &Link,
        pids: &Pids,
        halt: &Halt,
    ) -> Option<(Vec<Arc<Point>>, StopReason)> {
        let (passed, is_caught) = self.select(halt, |point, routines, frame| {
            point.message.is_none()
                && passes(link, Some(pids), halt, point, routines, frame) != Ok(false)
        })?;
        (!passed.is_empty()).then(|| (passed, fault(link, halt, is_caught)))
    }

    /// The catchers for which `goes` holds, and whether the program catches it. None for an error that is only passed on.
    fn select<'h>(
        &mut self,
        halt: &'h Halt,
        goes: impl Fn(&Point, &mut Routines, Option<&Frame<'h>>) -> bool,
    ) -> Option<(Vec<Arc<Point>>, bool)> {
        let (path, is_caught) = path_of_error(halt);
        let is_passed_on = relay(&path).is_some_and(|raiser| self.on_the_way.contains(&raiser));
        self.on_the_way = (1..path.len())
            .filter(|_| !is_caught || self.is_catching(true))
            .filter_map(|start| relay(&path[start..]))
            .collect();
        if is_passed_on {
            return None;
        }
        let frame = path.iter().find(|frame| frame.proto().is_some());
        let is_selected = |point: &&Arc<Point>| {
            let mut routines = Routines::default();
            let is_selected =
                (!is_caught || takes_caught(point)) && goes(point, &mut routines, frame);
            routines.release(halt);
            is_selected
        };
        Some((self.catchers.iter().filter(is_selected).cloned().collect(), is_caught))
    }
}

/// The error that Lua stands at, as a stop.
pub fn describe(link: &Link, halt: &Halt) -> StopReason {
    fault(link, halt, path_of_error(halt).1)
}

fn fault(link: &Link, halt: &Halt, is_caught: bool) -> StopReason {
    StopReason::Fault {
        fault: if is_caught { "caught_error" } else { "uncaught_error" }.into(),
        message: describe_error(link, halt, halt.error().unwrap_or(Value::Nil)),
    }
}
