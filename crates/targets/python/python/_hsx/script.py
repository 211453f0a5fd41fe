"""A script's process: it runs the file as `python` would, once the debugger says so."""

from __future__ import annotations

import _thread
import atexit
import builtins
import faulthandler
import io
import os
import sys
import threading
from importlib.machinery import SourceFileLoader
from types import CodeType, ModuleType
from typing import Any

from . import Refusal, channel, is_own, settings, spawn

_MAX_UNREAD_BYTES = 64 << 20
# As `hsx_support::files` has them.
_REASONS: dict[type, str] = {
    FileNotFoundError: "no such file or folder",
    IsADirectoryError: "it is a folder",
    PermissionError: "permission denied",
}
_gate = _thread.allocate_lock()
_compiled: CodeType


class _Input(io.RawIOBase):
    def __init__(self) -> None:
        self.unread = bytearray()
        self.has_ended = False
        self.changed = threading.Condition()

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 0

    def readinto(self, buffer: Any) -> int:
        from .debug import events

        if not self.unread and not self.has_ended:
            events.tell("debug.input_wanted")
        with self.changed:
            self.changed.wait_for(lambda: self.unread or self.has_ended)
            count = min(len(buffer), len(self.unread))
            buffer[:count] = self.unread[:count]
            del self.unread[:count]
        return count


_input = _Input()


def feed(data: str, closes: bool) -> None:
    with _input.changed:
        if len(_input.unread) + len(data) // 2 > _MAX_UNREAD_BYTES:
            raise Refusal("refused", "the limit is 64 MiB of input that the program has not read")
        _input.unread += bytes.fromhex(data)
        _input.has_ended = closes
        _input.changed.notify_all()


def prepare() -> None:
    global _compiled
    path = os.path.abspath(settings["arguments"][0])
    try:
        with open(path, "rb") as file:
            text = file.read()
        _compiled = compile(text, path, "exec", dont_inherit=True)
    except OSError as error:
        reason = _REASONS.get(type(error), error.strerror)
        raise Refusal("load_failed", f"cannot read {settings['arguments'][0]}: {reason}") from None
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        line, why = getattr(error, "lineno", None) or 1, getattr(error, "msg", error)
        raise Refusal("load_failed", f"{settings['arguments'][0]}:{line}: {why}") from None

    from .debug import code, stops, texts

    stops.attach()
    code.own_files.append(path)
    texts.keep(path, text)
    texts.keep_imports(code.is_users)
    sys.path.insert(0, os.path.dirname(os.path.realpath(path)))


def begin() -> None:
    _gate.release()


def _report_thread_failure(failure: threading.ExceptHookArgs) -> None:
    from .debug import errors

    if failure.exc_value and not isinstance(failure.exc_value, SystemExit):
        errors.examine(failure.exc_value)
    _usual_thread_hook(failure)


_usual_thread_hook = threading.excepthook


def main() -> None:
    _gate.acquire()
    spawn(channel.serve, lambda *_: None)
    _gate.acquire()

    from .debug import errors, points, stops

    module = sys.modules["__main__"] = ModuleType("__main__")
    path = _compiled.co_filename
    loader = SourceFileLoader("__main__", path)
    vars(module).update(__file__=path, __cached__=None, __loader__=loader, __builtins__=builtins)
    sys.argv[:] = settings["arguments"]
    sys.stdin = sys.__stdin__ = io.TextIOWrapper(io.BufferedReader(_input), "utf-8")  # type: ignore[misc]
    threading.excepthook = _report_thread_failure
    faulthandler.enable(all_threads=False)
    atexit.register(points.tell_hits)
    stops.stop_on_entry()
    try:
        exec(_compiled, vars(module))
    except SystemExit:
        raise
    except BaseException as error:
        errors.examine(error)
        while error.__traceback__ and is_own(error.__traceback__.tb_frame.f_code):
            error.__traceback__ = error.__traceback__.tb_next
        sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(1)
