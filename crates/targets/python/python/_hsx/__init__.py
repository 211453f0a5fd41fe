"""What every Python process of hsx has. `worker/mod.rs` describes the other end."""

from __future__ import annotations

import _thread
import functools
import sys
from collections.abc import Callable
from queue import SimpleQueue
from types import CodeType
from typing import Any

settings: dict[str, Any] = sys.modules["_hsx_boot"].settings
own_threads: set[int] = set()

_Errands = SimpleQueue[Callable[[], object]]
_idle: list[_Errands] = []


class Refusal(Exception):
    """A call's failure, with one of the protocol's codes."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def is_own(code: CodeType) -> bool:
    return code.co_filename.startswith("<hsx ")


def spawn(work: Callable[..., object], *arguments: object) -> None:
    """On a thread that neither `threading` nor the debugger lists."""
    try:
        errands = _idle.pop()
    except IndexError:
        errands = SimpleQueue()
        _thread.start_new_thread(_serve, (errands,))
    errands.put(functools.partial(work, *arguments))


def _serve(errands: _Errands) -> None:
    """It never ends: debugpy would leave a stand-in for it, and give that to the next thread with its id."""
    own_threads.add(_thread.get_ident())
    while True:
        errands.get()()
        _idle.append(errands)


def raise_in(thread: int, kind: type[BaseException] | None) -> None:
    """Before that thread's next instruction. `None` takes back what has not been raised yet."""
    import ctypes

    raised = ctypes.py_object(kind) if kind else None
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), raised)


def install_command(*packages: str) -> str:
    import shlex

    return shlex.join([sys.executable, "-m", "pip", "install", *packages])
