"""Breakpoints: their conditions, counts and messages, all decided where they are passed."""

from __future__ import annotations

import dis
from collections.abc import Iterable, Mapping
from types import FrameType
from typing import Any

from . import code, evaluation, events

_COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")


class Point:
    def __init__(self, number: int, spec: dict[str, Any], message: list[Any] | None) -> None:
        def compiled(piece: Any) -> Any:
            return piece if isinstance(piece, str) else (evaluation.Formula(piece[0]), piece[1])

        self.number = number
        self.spec = spec
        self.condition = spec["condition"] and evaluation.Formula(spec["condition"])
        self.message = message and [compiled(piece) for piece in message]
        location = spec["trigger"].get("code")
        self.sites = code.sites(location) if location else []
        self.is_live = spec["enabled"]

    def is_for(self, pid: int) -> bool:
        """Task 1 stands for the whole program, as in Lua."""
        return self.spec["pid"] in (None, 1, pid)

    def takes_effect(self, frame: FrameType, extra: Mapping[str, object] | None = None) -> bool:
        """Counts a pass, and tells whether to stop."""
        try:
            if not self.is_live or (self.condition and not self.condition.value(frame, extra)):
                return False
        except Exception as error:
            why = f"the condition of breakpoint {self.number} failed: {evaluation.describe(error)}"
            events.tell("debug.warning", {"message": why})
            return True
        count = hits[self.number] = hits.get(self.number, 0) + 1
        for kind, number in (self.spec["hit_filter"] or {}).items():
            if not {"from": count >= number, "only": count == number}.get(kind, count % number == 0):
                return False
        if self.spec["temporary"]:
            self.is_live = False
            events.tell_of_breakpoints("Retired", self.number)
        if self.message is None:
            return True
        pieces = (it if isinstance(it, str) else it[0].text(frame, it[1]) for it in self.message)
        events.tell("debug.log", {"id": self.number, "message": "".join(pieces)})
        return False


table: dict[int, Point] = {}
hits: dict[int, int] = {}


def is_reached(site: code.Site, frame: FrameType) -> bool:
    """A line is not passed again by its own comprehension, nor a function's start by a loop."""
    running = frame.f_code
    if not site.start:
        return running.co_name not in _COMPREHENSIONS or running.co_firstlineno != site.line
    starts = (offset for offset, line in dis.findlinestarts(running) if line == site.line)
    is_first = frame.f_lasti <= next(starts, 0) or running.co_firstlineno == site.line
    return is_first and running.co_name == site.function.rpartition(".")[2]


def hit(marks: Iterable[tuple[Point | None, code.Site]], frame: FrameType, pid: int) -> list[int]:
    """The breakpoints that stop the program here."""
    return [
        point.number
        for point, site in marks
        if point and point.is_for(pid) and is_reached(site, frame) and point.takes_effect(frame)
    ]


def catchers(is_caught: bool) -> list[Point]:
    triggers = ((it, it.spec["trigger"].get("errors")) for it in list(table.values()))
    return [it for it, on in triggers if on and it.is_live and (on["caught"] or not is_caught)]


def hits_of(number: int) -> int:
    return hits.get(number, 0)


def tell_hits() -> None:
    events.tell_of_breakpoints("Hits", list(hits.items()))
