"""The frames that are shown: the program's, and those of what it has called."""

from __future__ import annotations

import dis
import inspect
from types import FrameType, TracebackType
from typing import NamedTuple

from .. import is_own
from . import code


class Entry(NamedTuple):
    frame: FrameType
    line: int

    def place(self) -> code.Place:
        running = self.frame.f_code
        name = getattr(running, "co_qualname", running.co_name).replace(".<locals>", "")
        return code.place(running.co_filename, self.line, name)


def _shown(entries: list[Entry]) -> list[Entry]:
    while entries and not code.is_users(entries[-1].frame.f_code.co_filename):
        entries.pop()
    return [it for it in entries if not code.is_machinery(it.frame.f_code.co_filename)]


def of_frame(frame: FrameType | None) -> list[Entry]:
    """Innermost first. What hsx has called on the program's behalf is left out."""
    entries: list[Entry] = []
    is_inside_program = False
    while frame:
        is_inside_program = is_inside_program or code.is_users(frame.f_code.co_filename)
        if is_own(frame.f_code) and not is_inside_program:
            entries.clear()
        entries.append(Entry(frame, frame.f_lineno or frame.f_code.co_firstlineno))
        frame = frame.f_back
    return _shown(entries)


def of_traceback(traceback: TracebackType | None) -> list[Entry]:
    entries = []
    while traceback:
        entries.append(Entry(traceback.tb_frame, traceback.tb_lineno))
        traceback = traceback.tb_next
    return _shown(entries[::-1])


def can_stop_in(frame: FrameType) -> bool:
    """Whether it is the program's, or the program has called it without hsx in between."""
    caller: FrameType | None = frame
    while caller and not is_own(caller.f_code):
        if code.is_users(caller.f_code.co_filename):
            return not code.is_machinery(frame.f_code.co_filename)
        caller = caller.f_back
    return False


def is_awaiting(frame: FrameType) -> bool:
    """For a frame that is not running."""
    around = frame.f_code.co_code[max(frame.f_lasti, 0) :: 2][:2]
    is_at_a_yield = any(dis.opname[it] in ("YIELD_VALUE", "YIELD_FROM", "RESUME") for it in around)
    return is_at_a_yield and bool(frame.f_code.co_flags & inspect.CO_COROUTINE)
