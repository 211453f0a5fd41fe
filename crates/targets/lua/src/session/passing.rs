//! What happens when the program passes a breakpoint of any kind.

use hsx_engine::BreakpointNews;
use hsx_lua_vm::{Frame, Halt};
use hsx_protocol::{EventKind, Result, Trigger};

use super::Pids;
use crate::inspect::Routines;
use crate::link::Link;
use crate::point::Point;

/// Goes through its coroutine, condition, hit count and message.
/// Tells whether the program is to stop, or a watch to report.
pub fn takes_effect<'h>(
    link: &Link,
    pids: Option<&Pids>,
    halt: &'h Halt,
    point: &Point,
    routines: &mut Routines,
    frame: Option<&Frame<'h>>,
) -> bool {
    let verdict = passes(link, pids, halt, point, routines, frame);
    if let Err(why) = &verdict {
        let kind =
            if matches!(point.spec.trigger, Trigger::Data { .. }) { "watch" } else { "breakpoint" };
        link.emit(EventKind::Warning {
            message: format!("the condition of {kind} {} failed: {why}", point.id),
        });
        return true;
    } else if verdict == Ok(false) || !counts(link, point) {
        return false;
    }
    let Some(template) = &point.message else { return true };
    let message =
        template.render(|expression, format| routines.show(link, halt, frame, expression, format));
    link.emit(EventKind::Log { id: point.id, message });
    false
}

/// Whether it is for this coroutine, and its condition holds.
pub fn passes<'h>(
    link: &Link,
    pids: Option<&Pids>,
    halt: &'h Halt,
    point: &Point,
    routines: &mut Routines,
    frame: Option<&Frame<'h>>,
) -> Result<bool> {
    let coroutine = point.spec.pid.filter(|&pid| pid != link.pid);
    let is_for_another =
        |pids: &Pids| coroutine.is_some_and(|pid| pids.known(halt, halt.current()) != Some(pid));
    match &point.spec.condition {
        _ if !point.is_live() || pids.is_some_and(is_for_another) => Ok(false),
        Some(condition) => routines.run(halt, frame, condition).map(|value| value.is_true()),
        None => Ok(true),
    }
}

/// Counts a hit, and tells whether it takes effect.
pub fn counts(link: &Link, point: &Point) -> bool {
    let takes_effect = point.hit();
    if takes_effect && point.spec.temporary {
        link.tell(BreakpointNews::Retired(point.id));
    }
    takes_effect
}
