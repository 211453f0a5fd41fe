//! What happens when the program passes a breakpoint of any kind.

use hsx_engine::BreakpointNews;
use hsx_lua_vm::{Frame, Halt};
use hsx_protocol::{EventKind, Trigger};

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
    let coroutine = point.spec.pid.filter(|&pid| pid != link.pid);
    if !point.is_live()
        || pids.is_some_and(|pids| {
            coroutine.is_some_and(|pid| pids.known(halt, halt.current()) != Some(pid))
        })
    {
        return false;
    }
    match point.spec.condition.as_ref().map(|condition| routines.run(halt, frame, condition)) {
        Some(Ok(value)) if !value.is_true() => return false,
        Some(Err(why)) => {
            let kind = if matches!(point.spec.trigger, Trigger::Data { .. }) {
                "watch"
            } else {
                "breakpoint"
            };
            link.emit(EventKind::Warning {
                message: format!("the condition of {kind} {} has failed: {why}", point.id),
            });
            return true;
        }
        _ => {}
    }
    if !point.hit() {
        return false;
    } else if point.spec.temporary {
        link.tell(BreakpointNews::Retired(point.id));
    }
    let Some(template) = &point.message else { return true };
    let message =
        template.render(|expression, format| routines.show(link, halt, frame, expression, format));
    link.emit(EventKind::Log { id: point.id, message });
    false
}
