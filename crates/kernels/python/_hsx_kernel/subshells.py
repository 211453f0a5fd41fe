"""Each subshell is a thread with an event loop, in which one task takes its requests in turn."""

from __future__ import annotations

import _thread
import asyncio
import contextlib
import os
import signal
import sys
import threading
import time
from types import FrameType

from _hsx import is_own, outlet, raise_in, spawn

from . import origins, requests, waiting, zmqshell
from .origins import Json, Origin

_LOOPS_OWN = (os.path.dirname(asyncio.__file__), sys.modules["selectors"].__file__ or "\0")
_FOR_THE_TRACER = 0.001
_FOR_A_TURN = 0.25


class Subshell:
    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self.thread = 0
        self.origin: Origin | None = None
        """Of the request that can be interrupted now."""
        self._state: zmqshell.State
        self._requests: asyncio.Queue[Origin | None]
        self._task: asyncio.Task[None]
        self._interrupting = _thread.RLock()
        self._was_raised_in = False
        self._spared_for: Origin | None = None

    def submit(self, origin: Origin | None) -> None:
        self.loop.call_soon_threadsafe(lambda: self._requests.put_nowait(origin))

    def serve(self) -> None:
        self.thread = _thread.get_ident()
        asyncio.set_event_loop(self.loop)
        self._state, self._requests = zmqshell.enter_subshell(), asyncio.Queue()
        self._task = self.loop.create_task(self._take_requests())
        self._task.add_done_callback(lambda _: self.loop.stop())
        while not self._task.done():
            try:
                self.loop.run_forever()
            except SystemExit:
                pass
            except KeyboardInterrupt:
                # It was raised in another task, for which the cell may be waiting.
                self._cancel(self.origin)
        self._task.result()

    async def _take_requests(self) -> None:
        while True:
            # A cell may cancel all tasks.
            with contextlib.suppress(asyncio.CancelledError):
                if not (origin := await self._requests.get()):
                    return
                await self._handle(origin)

    async def _handle(self, origin: Origin) -> None:
        origins.current.set(origin)
        if origin.cell and not origin.cell["silent"]:
            origins.latest = origin
        if self is main:
            signal.signal(signal.SIGINT, _on_signal)
        if stops := sys.modules.get("_hsx.debug.stops"):
            getattr(stops, "begin_cell", bool)()
        try:
            try:
                self.origin = origin
                outlet.post([b"begun"], origin.number)
                reply = await requests.answer(origin)
            finally:
                self._shield()
        except BaseException as error:
            self._shield()
            reply = requests.failure(origin, error)
        if stops := sys.modules.get("_hsx.debug.stops"):
            getattr(stops, "end_cell", bool)()
        if self._state.is_cancelled and sys.version_info >= (3, 11):
            self._task.uncancel()
        self._state.is_cancelled = False
        del origin.parts[4:]
        if outlet.is_forked:
            os._exit(0)
        origins.current.set(origin)
        requests.conclude(origin, reply)

    def _shield(self) -> None:
        with self._interrupting:
            self.origin = None
            if self._was_raised_in:
                raise_in(self.thread, None)
                self._was_raised_in = False

    def _cancel(self, origin: Origin | None) -> None:
        if origin and origin is self.origin:
            self._state.is_cancelled = True
            self._task.cancel()

    def needs_exception(self, frame: FrameType | None) -> bool:
        """Where that would do harm, it sees to the interrupt in another way."""
        origin, task = self.origin, asyncio.current_task(self.loop)
        stops = sys.modules.get("_hsx.debug.stops")
        if origin and stops and getattr(stops, "is_attached", False):
            if stops.doom(self.thread):
                return bool(stops.is_evaluating(self.thread))
            if stops.tracer.is_at_work(frame):
                spawn(self._interrupt_again, origin, _FOR_THE_TRACER)
                return False
        if task is self._task:
            return origin is not None
        if task or (frame and not is_own(frame.f_code) and not _is_loops(frame)):
            # Another task is spared, unless it keeps the loop from cancelling the cell.
            if not origin or self._spared_for is origin:
                return True
            self._spared_for = origin
            spawn(self._interrupt_again, origin, _FOR_A_TURN)
        self.loop.call_soon_threadsafe(self._cancel, origin)
        return False

    def _interrupt_again(self, origin: Origin, delay: float) -> None:
        time.sleep(delay)
        if origin is self.origin and not (self._spared_for is origin and self._state.is_cancelled):
            self.interrupt()

    def interrupt(self) -> None:
        if self is main:
            return signal.pthread_kill(self.thread, signal.SIGINT)
        with self._interrupting:
            if self.needs_exception(sys._current_frames().get(self.thread)):
                self._was_raised_in = True
                raise_in(self.thread, KeyboardInterrupt)


def _is_loops(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(_LOOPS_OWN)


def _on_signal(_: int, frame: FrameType | None) -> None:
    if main.needs_exception(frame):
        raise KeyboardInterrupt


main = Subshell()
_all = {0: main}


def _serve_aside(subshell: Subshell) -> None:
    waiting.slice_this_thread()
    try:
        subshell.serve()
    finally:
        waiting.sliced_threads.discard(subshell.thread)
        zmqshell.leave_subshell()
        subshell.loop.close()


def submit(details: Json, parts: list[bytes]) -> None:
    number = details["subshell"]
    if number not in _all:
        _all[number] = Subshell()
        name = f"subshell-{number}"
        threading.Thread(target=_serve_aside, args=[_all[number]], name=name, daemon=True).start()
    _all[number].submit(Origin(details["origin"], details["kind"], details["cell"], parts))


def interrupt(number: int) -> None:
    _all[number].interrupt()


def close(number: int) -> None:
    if subshell := _all.pop(number, None):
        subshell.submit(None)


def serve_main() -> None:
    main.serve()
