"""All that hsx knows of debugpy.

Its tracer is used in process, without its adapter: that opens no port, and saves each step a dozen
round trips. A thread that the tracer stops is handed to `Handlers.arrive`.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterable, Mapping
from types import FrameType
from typing import Any, NamedTuple

from .. import Refusal, install_command, is_own
from . import code

# That backend has stalled programs with threads.
os.environ.setdefault("PYDEVD_USE_SYS_MONITORING", "0")
os.environ.setdefault("PYDEVD_DISABLE_FILE_VALIDATION", "1")
if _log_folder := os.environ.get("DEBUGPY_LOG_DIR"):
    os.makedirs(_log_folder, exist_ok=True)

try:
    import debugpy._vendored.force_pydevd  # noqa: F401

    # isort: split
    import pydevd
    from _pydevd_bundle import pydevd_comm_constants as commands
    from _pydevd_bundle import pydevd_constants as constants
    from _pydevd_bundle.pydevd_additional_thread_info import set_additional_thread_info
    from _pydevd_bundle.pydevd_breakpoints import LineBreakpoint
    from _pydevd_bundle.pydevd_save_locals import save_locals as save_locals
    from pydevd_file_utils import canonical_normalized_path
    from pydevd_tracing import set_trace_to_threads

    _USES_MONITORING: bool = constants.PYDEVD_USE_SYS_MONITORING
except (ImportError, AttributeError) as _error:
    _advice = install_command("--upgrade", "debugpy")
    raise Refusal("load_failed", f"debugging Python needs debugpy ({_error}); run: {_advice}") from None

RUN: int = -1
INTO: int = commands.CMD_STEP_INTO
INTO_OWN_CODE: int = commands.CMD_STEP_INTO_MY_CODE
OVER: int = commands.CMD_STEP_OVER_MY_CODE
OVER_ANY: int = commands.CMD_STEP_OVER
OUT: int = commands.CMD_STEP_RETURN


class Handlers(NamedTuple):
    passes: Callable[[FrameType, Any], bool]
    """At a marked line, with its mark. Tells whether to stop."""
    arrive: Callable[[FrameType, str, Any], None]
    """With the trace event and its argument. The thread runs on when this returns."""


class Tracer(pydevd.PyDB):
    def __init__(self, handlers: Handlers) -> None:
        super().__init__()
        self.handlers = handlers
        self.writer = constants.NULL
        self.ready_to_run = True
        self.dont_trace_external_files = code.is_machinery

    def trace_threads(self, threads: Iterable[threading.Thread]) -> None:
        """And those that are started later."""
        if _USES_MONITORING:
            self.enable_tracing(self.trace_dispatch, apply_to_all_threads=True)
        elif sys.version_info >= (3, 12):
            threading.settrace_all_threads(self.trace_dispatch)
        else:
            threading.settrace(self.trace_dispatch)
            set_trace_to_threads(self.trace_dispatch, [it.ident for it in threads], False)

    def trace_this_thread(self, is_wanted: bool) -> None:
        """An exception that leaves the trace function ends a thread's tracing."""
        if is_wanted:
            self.enable_tracing(self.trace_dispatch)
        elif not _USES_MONITORING:
            threading.settrace(None)
            self.disable_tracing()

    def survive_exception(self) -> None:
        """Before one is raised through the tracer: it is back at the thread's next call."""

        def come_back(*_: object) -> None:
            sys.setprofile(None)
            self.trace_this_thread(True)
            self.watch([threading.current_thread()])

        if not _USES_MONITORING and not sys.getprofile():
            sys.setprofile(come_back)

    def mark(self, marks: Mapping[str, Mapping[int, object]]) -> None:
        """Replaces the marked lines of all files."""

        def breakpoint_at(line: int, mark: object) -> object:
            point = LineBreakpoint(line, line, "True", "None", None)
            point.mark = mark
            return point

        self.breakpoints = {
            canonical_normalized_path(path): {n: breakpoint_at(n, it) for n, it in lines.items()}
            for path, lines in marks.items()
        }
        self.on_breakpoints_changed()

    def catch(self, is_wanted: bool) -> None:
        """Has every exception arrive, in each frame that it passes."""
        self.break_on_caught_exceptions: dict[str, object] = {}
        if is_wanted:
            self.add_break_on_exception("BaseException", None, None, True, False, False, False)
        self.on_breakpoints_changed()

    def steer(self, thread: threading.Thread, how: int, frame: FrameType | None = None) -> None:
        info = set_additional_thread_info(thread)
        info.pydev_step_cmd = info.pydev_original_step_cmd = how
        info.pydev_step_stop = frame if how in (OVER, OVER_ANY, OUT) else None
        # A step in does not end on the line that it began on.
        info.step_in_initial_location = (frame, frame.f_lineno) if frame else None
        self.release(thread)

    def release(self, thread: threading.Thread) -> None:
        """Lets a thread that has arrived go on with its step."""
        info = set_additional_thread_info(thread)
        info.pydev_state = constants.STATE_RUN
        info.update_stepping_info()

    def watch(self, threads: Iterable[threading.Thread]) -> None:
        """After steering: their frames may have been let go of, as having no breakpoints."""
        frames = sys._current_frames()
        if _USES_MONITORING:
            pydevd.pydevd_sys_monitoring.update_monitor_events(suspend_requested=True)
        for thread in threads:
            self.set_trace_for_frame_and_parents(thread.ident, frames.get(thread.ident or 0))
        if _USES_MONITORING:
            pydevd.pydevd_sys_monitoring.restart_events()

    # The tracer calls these.

    def handle_breakpoint_condition(self, info: Any, point: Any, frame: FrameType) -> bool:
        return self.handlers.passes(frame, point.mark)

    def set_suspend(self, thread: threading.Thread, *_: object, **__: object) -> None:
        set_additional_thread_info(thread).pydev_state = constants.STATE_SUSPEND

    def do_wait_suspend(
        self, thread: object, frame: FrameType, event: str, argument: Any, *_: object, **__: object
    ) -> None:
        self.handlers.arrive(frame, event, argument)

    def in_project_scope(self, frame: FrameType, absolute_filename: object = None) -> bool:
        return code.is_users(frame.f_code.co_filename)

    def apply_files_filter(self, frame: FrameType, path: str, wants_own_code: bool) -> bool:
        return is_own(frame.f_code) or (wants_own_code and not self.in_project_scope(frame))

    def send_caught_exception_stack(self, *_: object) -> None:
        pass

    def send_caught_exception_stack_proceeded(self, *_: object) -> None:
        pass


def is_at_work(frame: FrameType | None) -> bool:
    """Whether an exception raised in this frame would pass through the tracer."""
    while frame and not code.is_users(frame.f_code.co_filename):
        if any(part in frame.f_code.co_filename for part in ("pydevd", "<hsx _hsx.debug")):
            return True
        frame = frame.f_back
    return False
