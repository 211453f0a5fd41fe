"""Whether an exception stops the program."""

from __future__ import annotations

import builtins
from types import FrameType
from typing import Any

from .. import settings
from . import code, evaluation, points, stacks

Reason = dict[str, Any]


def _reason(error: BaseException, frame: FrameType, is_caught: bool) -> Reason | None:
    stops = [it.takes_effect(frame, {"_ERROR": error}) for it in points.catchers(is_caught)]
    if any(stops) or (not is_caught and "arguments" in settings):
        vars(builtins)["_ERROR"] = error
        fault = "caught_error" if is_caught else "uncaught_error"
        return {"reason": "fault", "fault": fault, "message": evaluation.describe(error)}
    return None


def _may_catch(entry: stacks.Entry) -> bool:
    running = entry.frame.f_code
    return not code.is_users(running.co_filename) or any(
        entry.line in lines and running.co_firstlineno <= lines.start
        for lines in code.outline(running.co_filename).guarded
    )


def judge(frame: FrameType, raised: Any) -> Reason | None:
    """Where an exception first reaches the program's own code.

    One that nothing can catch is left for `examine`, so that it stops the program once.
    """
    _, error, traceback = raised
    if (
        not code.is_users(frame.f_code.co_filename)
        or isinstance(error, (KeyboardInterrupt, SystemExit))
        or stacks.of_traceback(traceback.tb_next)
        or not any(map(_may_catch, stacks.of_frame(frame)))
    ):
        return None
    return _reason(error, frame, is_caught=True)


def examine(error: BaseException) -> None:
    """After nothing has caught it. Its traceback still has the frames."""
    from . import stops

    entries = stacks.of_traceback(error.__traceback__)
    if entries and (reason := _reason(error, entries[0].frame, is_caught=False)):
        stops.stop_outside_tracer(reason, entries)
