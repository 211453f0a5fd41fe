"""Stopping, parking and resuming. When one thread stops, the others do at their next line."""

from __future__ import annotations

import _thread
import builtins
import os
import sys
import threading
from collections.abc import Callable
from queue import SimpleQueue
from types import FrameType
from typing import Any, NamedTuple, Optional

from .. import Refusal, own_threads, settings, spawn
from . import code, errors, events, points, stacks, texts, tracer, values
from .errors import Reason
from .stacks import Entry

Marks = list[tuple[Optional[points.Point], code.Site]]

# For a thread in native code to get to a line. Then the pause is told with the frames as they are.
_FOR_A_LINE = 0.1
_STEP: Reason = {"reason": "step"}


class Plan(NamedTuple):
    """What a step needs besides the tracer's own."""

    reason: Reason = _STEP
    goals: tuple[code.Site, ...] = ()
    only_in: FrameType | None = None
    shows_result: bool = False
    over: FrameType | None = None
    """The frame whose line is stepped over."""

    def ends_in(self, frame: FrameType, event: str) -> bool:
        """The tracer loses track of a frame that awaits."""
        if not (settings["enters_libraries"] or code.is_users(frame.f_code.co_filename)):
            return False
        if self.over is None or frame is self.over:
            return self.over is None or event == "line"
        is_deeper = any(it.frame is self.over for it in stacks.of_frame(frame))
        return not is_deeper and not stacks.is_awaiting(self.over)


class Task:
    """One thread."""

    def __init__(self, thread: threading.Thread, pid: int) -> None:
        self.thread = thread
        self.pid = pid
        self.plan: Plan | None = None
        self.verdict: Reason | None = None
        """From `_passes` to the arrival that follows."""
        self.entries: list[Entry] | None = None
        self.jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self.is_inside = False
        """The debugger is at work on this thread, and must not stop itself."""
        self.is_parked = False
        self.is_held = False
        """From parking until it has woken, as a resume may overtake the interrupt before it."""
        self.is_evaluating = False
        self.is_doomed = False

    def stack(self) -> list[Entry]:
        if self.entries is None:
            self.entries = stacks.of_frame(sys._current_frames().get(self.thread.ident or 0))
        return self.entries


_lock = threading.RLock()
_tracer: tracer.Tracer
_tasks: dict[int, Task] = {}
_last_pid = 1
_process = os.getpid()
_marks: dict[str, dict[int, Marks]] = {}
_is_stopped = False
_pause: object | None = None
is_attached = False


def _task_of(thread: threading.Thread) -> Task:
    global _last_pid
    task = _tasks.get(thread.ident or 0)
    if not task or task.thread is not thread:
        with _lock:
            is_main = thread is threading.main_thread()
            _last_pid += not is_main
            task = _tasks[thread.ident or 0] = Task(thread, 1 if is_main else _last_pid)
    return task


def tasks() -> list[Task]:
    threads = [it for it in threading.enumerate() if it.ident and it.ident not in own_threads]
    return [_task_of(it) for it in threads if not getattr(it, "pydev_do_not_trace", False)]


def task(pid: int) -> Task:
    for candidate in tasks():
        if candidate.pid == pid:
            return candidate
    raise Refusal("unknown_pid", f"there is no task {pid}")


def _this_task() -> Task | None:
    """Unless the debugger must let this thread be. A forked child has no debugger."""
    if _thread.get_ident() in own_threads or os.getpid() != _process or not is_attached:
        return None
    own = _task_of(threading.current_thread())
    return None if own.is_inside else own


def _into() -> int:
    return tracer.INTO if settings["enters_libraries"] else tracer.INTO_OWN_CODE


def _set_marks() -> None:
    global _marks
    marks: Marks = [(it, site) for it in points.table.values() if it.is_live for site in it.sites]
    marks += [(None, site) for it in _tasks.values() if it.plan for site in it.plan.goals]
    _marks = {}
    for point, site in marks:
        _marks.setdefault(site.path, {}).setdefault(site.line, []).append((point, site))
    _tracer.mark(_marks)


def _passes(frame: FrameType, marks: Marks) -> bool:
    if not (own := _this_task()):
        return False
    own.is_inside = True
    try:
        numbers, plan = points.hit(marks, frame, own.pid), own.plan
    finally:
        own.is_inside = False
    if numbers:
        own.verdict = {"reason": "breakpoint", "breakpoints": numbers}
    elif plan and plan.only_in in (None, frame) and any(it in plan.goals for _, it in marks):
        own.verdict = _STEP
    return own.verdict is not None


def _arrive(frame: FrameType, event: str, argument: Any) -> None:
    if not (own := _this_task()):
        return _tracer.release(threading.current_thread())
    reason, own.verdict, own.is_inside = own.verdict, None, True
    try:
        is_a_place = stacks.can_stop_in(frame)
        if event == "exception":
            reason = errors.judge(frame, argument)
        elif own.plan and not reason and not (is_a_place and own.plan.ends_in(frame, event)):
            _tracer.steer(own.thread, _into())
        elif own.plan and not reason:
            reason = own.plan.reason
            if event == "return" and own.plan.shows_result:
                reason = reason | {"returned": values.show(argument, "natural")}
        if reason or (is_a_place and event == "line"):
            _park(own, reason, stacks.of_frame(frame))
        if reason and reason["reason"] == "entry" and not own.plan:
            # Nothing had run, so a breakpoint here is still to be hit.
            marks = _marks.get(frame.f_code.co_filename, {}).get(frame.f_lineno, [])
            if numbers := points.hit(marks, frame, own.pid):
                _park(own, {"reason": "breakpoint", "breakpoints": numbers}, stacks.of_frame(frame))
    finally:
        own.is_inside = False
        _tracer.release(own.thread)


def _halt_all() -> None:
    everyone = tasks()
    frames = sys._current_frames()
    for other in everyone:
        is_in_program = stacks.of_frame(frames.get(other.thread.ident or 0))
        _tracer.steer(other.thread, tracer.INTO if is_in_program else tracer.INTO_OWN_CODE)
    _tracer.watch(it.thread for it in everyone)


def _begin_stop(stopped: Task, reason: Reason) -> Reason:
    """Gives the stop, which is to be told without the lock: the client may be behind."""
    global _is_stopped, _pause
    _is_stopped, _pause = True, None
    _drop_plans()
    _halt_all()
    return reason | {"pid": stopped.pid} | (stopped.stack()[0].place() if stopped.stack() else {})


def _tell_stop(stop: Reason) -> None:
    texts.warn_if_changed(stop)
    events.tell("debug.stopped", stop)


def _drop_plans() -> None:
    had_goals = any(it.plan and it.plan.goals for it in _tasks.values())
    for planner in _tasks.values():
        planner.plan = None
    if had_goals:
        _set_marks()


def _park(own: Task, reason: Reason | None, entries: list[Entry]) -> None:
    """Until the program runs. A reason that comes during another's stop ends the next resume."""
    while True:
        with _lock:
            own.is_held = False
            if own.is_doomed:
                own.is_doomed = False
                _tracer.survive_exception()
                raise KeyboardInterrupt
            if not is_attached or not (_is_stopped or reason or _pause):
                return
            own.entries, own.is_parked, own.is_held, stop = entries, True, True, None
            if not _is_stopped:
                stop, reason = _begin_stop(own, reason or {"reason": "pause"}), None
        if stop:
            _tell_stop(stop)
        while job := own.jobs.get():
            job()
        if own.plan:
            _tracer.watch([own.thread])


def stop_outside_tracer(reason: Reason, entries: list[Entry]) -> None:
    if own := _this_task():
        own.is_inside = True
        try:
            _park(own, reason, entries)
        finally:
            own.is_inside = False


def _break_here(*_: object, **__: object) -> None:
    stop_outside_tracer({"reason": "brk", "code": 0}, stacks.of_frame(sys._getframe(1)))


def stop_on_entry() -> None:
    own = _task_of(threading.current_thread())
    own.plan = Plan({"reason": "entry"})
    _tracer.steer(own.thread, tracer.INTO_OWN_CODE)
    _tracer.trace_this_thread(True)


def begin_cell() -> None:
    if "_tracer" in globals():
        _tracer.trace_this_thread(is_attached)
    if _marks:
        # The tracer remembers code by its value, and two cells may have the same statement.
        _tracer.on_breakpoints_changed()


def end_cell() -> None:
    """A step does not lead into the next one."""
    if own := _this_task():
        with _lock:
            own.plan, own.is_doomed = None, False
            if not _is_stopped and not _pause:
                _tracer.steer(own.thread, tracer.RUN)


def doom(thread: int) -> bool:
    """Has a parked thread raise `KeyboardInterrupt` when it is resumed, and tells whether it will."""
    doomed = _tasks.get(thread)
    if doomed and doomed.is_held:
        doomed.is_doomed = True
        return True
    return False


def is_evaluating(thread: int) -> bool:
    return thread in _tasks and _tasks[thread].is_evaluating


def _plan(mover: Task, motion: Any) -> None:
    def frame_at(index: int) -> FrameType:
        return mover.stack()[index].frame

    def leave(frame: FrameType, plan: Plan) -> None:
        # There is nothing to show outside the outermost frame.
        is_outermost = frame is frame_at(-1)
        mover.plan = plan if plan.goals or not is_outermost else None
        _tracer.steer(mover.thread, tracer.RUN if is_outermost else tracer.OUT, frame)

    if motion in ("into", "over") or not mover.stack():
        over = tracer.OVER_ANY if settings["enters_libraries"] else tracer.OVER
        top = frame_at(0) if mover.stack() else None
        mover.plan = Plan(over=top if motion == "over" else None)
        _tracer.steer(mover.thread, over if motion == "over" and top else _into(), top)
    elif motion == "onward":
        (frame, line), path = mover.stack()[0], frame_at(0).f_code.co_filename
        later = (code.Site(path, it, "", 0) for it in code.outline(path).lines if it > line)
        leave(frame, Plan(goals=tuple(later), only_in=frame))
    elif "out" in motion:
        leave(frame_at(motion["out"]["index"]), Plan(shows_result=True))
    else:
        until = motion["until"]
        frame, goals = frame_at(until["frame"]["index"]), tuple(code.sites(until["location"]))
        leave(frame, Plan(goals=goals, only_in=None if until["in_callees"] else frame))


def _tell_pause_anyway(pause: object) -> None:
    threading.Event().wait(_FOR_A_LINE)
    with _lock:
        if _pause is not pause:
            return
        everyone = tasks()
        stop = _begin_stop(next((it for it in everyone if it.stack()), everyone[0]), {"reason": "pause"})
    _tell_stop(stop)


# Calls.


def attach() -> None:
    global _tracer, is_attached
    if "_tracer" not in globals():
        _tracer = tracer.Tracer(tracer.Handlers(_passes, _arrive))
    is_attached = True
    sys.breakpointhook = _break_here
    _tracer.trace_threads(it.thread for it in tasks())


def detach() -> None:
    global is_attached, _pause
    with _lock:
        is_attached, _pause = False, None
        sys.breakpointhook = sys.__breakpointhook__
        points.table.clear()
        points.hits.clear()
        _drop_plans()
        _set_marks()
        _tracer.catch(False)
        resume(1, "continue")


def resume(pid: int, motion: Any) -> None:
    global _is_stopped
    with _lock:
        mover = None if motion == "continue" else task(pid)
        if mover:
            _plan(mover, motion)
            if mover.plan and mover.plan.goals:
                _set_marks()
            _tracer.watch([mover.thread])
        _is_stopped = False
        values.forget()
        vars(builtins).pop("_ERROR", None)
        for ident, other in list(_tasks.items()):
            if other is not mover:
                _tracer.steer(other.thread, tracer.RUN)
            if other.is_parked:
                other.jobs.put(None)
            elif not other.thread.is_alive():
                del _tasks[ident]
            other.entries, other.is_parked = None, False


def pause() -> None:
    global _pause
    with _lock:
        if not _is_stopped and not _pause:
            _pause = object()
            _drop_plans()
            _halt_all()
            spawn(_tell_pause_anyway, _pause)


def set_point(number: int, spec: dict[str, Any], message: list[Any] | None) -> list[code.Place]:
    point = points.Point(number, spec, message)
    with _lock:
        points.table[number] = point
        _follow(point)
    return [code.place(it.path, it.line, it.function) for it in point.sites]


def clear_point(number: int) -> None:
    with _lock:
        points.hits.pop(number, None)
        if point := points.table.pop(number, None):
            _follow(point)


def _follow(point: points.Point) -> None:
    if point.sites:
        _set_marks()
    else:
        _tracer.catch(bool(points.catchers(is_caught=True)))
