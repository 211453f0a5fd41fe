"""What every Python process of hsx has. `worker/mod.rs` describes the other end."""

from __future__ import annotations

import _thread
import sys
from collections.abc import Callable
from types import CodeType
from typing import Any

settings: dict[str, Any] = sys.modules["_hsx_boot"].settings
own_threads: set[int] = set()


class Refusal(Exception):
    """A call's failure, with one of the protocol's codes."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def is_own(code: CodeType) -> bool:
    return code.co_filename.startswith("<hsx ")


def spawn(work: Callable[..., object], *arguments: object) -> int:
    """Starts a thread that neither `threading` nor the debugger lists."""

    def run() -> None:
        own_threads.add(_thread.get_ident())
        try:
            work(*arguments)
        finally:
            own_threads.discard(_thread.get_ident())

    return _thread.start_new_thread(run, ())


def raise_in(thread: int, kind: type[BaseException] | None) -> None:
    """Before that thread's next instruction. `None` takes back what has not been raised yet."""
    import ctypes

    raised = ctypes.py_object(kind) if kind else None
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), raised)


def install_command(*packages: str) -> str:
    import shlex

    return shlex.join([sys.executable, "-m", "pip", "install", *packages])
