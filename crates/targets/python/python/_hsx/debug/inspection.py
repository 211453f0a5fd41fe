"""The calls that look at a stopped program."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from types import FrameType
from typing import Any

from .. import Refusal, raise_in
from . import code, evaluation, events, stops, values
from .values import Scope, Variable


def tasks() -> list[dict[str, Any]]:
    return [
        {"pid": it.pid, "name": it.thread.name, "place": it.stack()[0].place() if it.stack() else {}}
        for it in stops.tasks()
        if it.pid == 1 or it.stack()
    ]


def frames(pid: int, start: int, count: int) -> tuple[list[code.Place], int]:
    entries = stops.task(pid).stack()
    return [entry.place() for entry in entries[start : start + count]], len(entries)


def frame_at(pid: int, index: int) -> FrameType:
    entries = stops.task(pid).stack()
    if index >= len(entries):
        raise Refusal("not_found", f"task {pid} has no frame {index}")
    return entries[index].frame


def scopes(pid: int, index: int) -> list[Variable]:
    frame = frame_at(pid, index)
    found = {
        "Locals": Scope(lambda: values.named(frame.f_locals)),
        "Globals": Scope(lambda: values.named(frame.f_globals)),
    }
    return [values.shelf.describe(pid, (it, None, found[it]), "natural") for it in found]


def variables(pid: int, key: int, start: int, count: int, form: str) -> list[Variable]:
    return values.shelf.children(pid, key, start, count, form)


def look(pid: int, index: int, text: str, form: str) -> Variable:
    value = evaluation.look(frame_at(pid, index), text)
    return values.shelf.describe(pid, (text, None, value), form)


def evaluate(pid: int, index: int, text: str, form: str) -> Variable:
    def work() -> Variable:
        value = evaluation.run(frame, text)
        if value is evaluation.NOTHING:
            return {"name": text, "value": ""}
        return values.shelf.describe(pid, (text, None, value), form, is_asked_for=True)

    frame = frame_at(pid, index)
    return _on_its_thread(stops.task(pid), work)


def assign(pid: int, index: int, target: str, value: str, form: str) -> Variable:
    frame, name = frame_at(pid, index), target.strip()
    declared = (*frame.f_locals, *frame.f_globals, *frame.f_code.co_varnames, *frame.f_code.co_cellvars)
    known = [it for it in declared if isinstance(it, str)]
    assigned = evaluate(pid, index, f"{target} = ({value}\n)\n{target}", form)
    if name.isidentifier() and name not in known:
        ending = code.did_you_mean(name, known) or "."
        events.tell("debug.notice", {"message": f"There was no variable '{name}', so this has made one{ending}"})
    return assigned | {"name": target}


def _on_its_thread(task: stops.Task, work: Callable[[], Variable]) -> Variable:
    """Connections and thread-local values work only there. One in native code cannot do it."""
    if not task.is_parked:
        return work()
    outcomes: SimpleQueue[Variable | BaseException] = SimpleQueue()

    def job() -> None:
        try:
            task.is_evaluating = True
            outcomes.put(work())
        except BaseException as error:
            outcomes.put(error)
        finally:
            task.is_evaluating = False

    task.jobs.put(job)
    try:
        outcome = _await(outcomes)
    except TimeoutError:
        raise_in(task.thread.ident or 0, TimeoutError)
        raise
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome


def _await(outcomes: SimpleQueue[Variable | BaseException]) -> Variable | BaseException:
    """In short waits, as an exception from another thread comes only between two."""
    while True:
        with suppress(Empty):
            return outcomes.get(timeout=0.05)
