"""Waits that an interrupt can end in a subshell too.

Only the main thread has its system calls cut short. Another takes an exception between instructions,
so there sleeps, and waits for conditions, threads and processes are made in slices.
"""

from __future__ import annotations

import _thread
import functools
import math
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

SLICE = 0.05
sliced_threads: set[int] = set()

_FOR_EVER = 1e9
_usual_join, _usual_wait = threading.Thread.join, subprocess.Popen.wait


def _slices(seconds: float) -> Iterator[float]:
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > SLICE:
        yield SLICE
    yield max(left, 0)


class _Waiter:
    """The lock that a `Condition` makes for one wait."""

    def __init__(self) -> None:
        self._lock = _thread.allocate_lock()
        self.release = self._lock.release

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        seconds = 0 if not blocking else math.inf if timeout < 0 else timeout
        return any(self._lock.acquire(True, part) for part in _slices(seconds))


class _Sleep:
    """Not a function, which would become a method where a class keeps it."""

    def __init__(self, usual: Callable[[float], None]) -> None:
        self._usual = usual
        functools.update_wrapper(self, usual)

    def __call__(self, seconds: float, /) -> None:
        if _thread.get_ident() not in sliced_threads or seconds <= SLICE:
            return self._usual(seconds)
        for part in _slices(seconds):
            self._usual(part)

    def __reduce__(self) -> str:
        return "sleep"


def _allocate_lock() -> Any:
    is_sliced = _thread.get_ident() in sliced_threads and sys._getframe(1).f_code.co_name == "wait"
    return _Waiter() if is_sliced else _thread.allocate_lock()


def _join(self: threading.Thread, timeout: float | None = None) -> None:
    if _thread.get_ident() not in sliced_threads:
        return _usual_join(self, timeout)
    for part in _slices(math.inf if timeout is None else timeout):
        _usual_join(self, part)
        if not self.is_alive():
            return


def _wait(self: subprocess.Popen[Any], timeout: float | None = None) -> int:
    # With a timeout it polls.
    return _usual_wait(self, _FOR_EVER if timeout is None and _thread.get_ident() in sliced_threads else timeout)


def slice_this_thread() -> None:
    sliced_threads.add(_thread.get_ident())
    threading._allocate_lock = _allocate_lock  # type: ignore[attr-defined]
    threading.Thread.join = _join  # type: ignore[method-assign]
    subprocess.Popen.wait = _wait  # type: ignore[method-assign]


def install() -> None:
    time.sleep = _Sleep(time.sleep)  # type: ignore[assignment]
