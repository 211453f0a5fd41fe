"""IPython's shell, with its output sent to hsx.

rich knows a notebook by the class's name, and pandas by this module's.
"""

from __future__ import annotations

import asyncio
import contextlib
import os
import sys
import threading
import traceback
from types import TracebackType
from typing import Any

from IPython.core import page
from IPython.core.async_helpers import _asyncio_runner
from IPython.core.autocall import ZMQExitAutocall
from IPython.core.compilerop import CachingCompiler
from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.error import UsageError
from IPython.core.history import HistoryManager
from IPython.core.interactiveshell import InteractiveShell
from IPython.core.payload import PayloadManager
from traitlets import Type, default

from _hsx import is_own, outlet

from . import origins
from .origins import Json

cell_files: list[str] = []


class State:
    """What each subshell has of its own."""

    def __init__(self) -> None:
        self.execution_count = 1
        self.history_manager: Any = None
        self.payload_manager: Any = None
        self.exec_result: Any = None
        self.failure: Json | None = None
        self.is_cancelled = False
        """An interrupt has cancelled what the cell awaits."""


_main = State()
_local = threading.local()


def state() -> State:
    return getattr(_local, "state", _main)


def shell() -> Any:
    return ZMQInteractiveShell.instance()


def enter_subshell() -> State:
    if threading.current_thread() is not threading.main_thread():
        own = _local.state = State()
        own.history_manager = HistoryManager(shell=shell(), hist_file=":memory:")
        own.payload_manager = PayloadManager()
    return state()


def leave_subshell() -> None:
    state().history_manager.db.close()


def _of_subshell(name: str) -> Any:
    return property(lambda _: getattr(state(), name), lambda _, value: setattr(state(), name, value))


def _as_the_user_sees(error: BaseException) -> BaseException:
    """Without hsx's frames, and as the interrupt that a cancellation stands for."""
    if isinstance(error, asyncio.CancelledError) and state().is_cancelled:
        error = KeyboardInterrupt().with_traceback(error.__traceback__)
    kept: list[TracebackType] = []
    entry = error.__traceback__
    while entry:
        kept += [] if is_own(entry.tb_frame.f_code) else [entry]
        entry = entry.tb_next
    for outer, inner in zip(kept, [*kept[1:], None]):
        outer.tb_next = inner
    return error.with_traceback(kept[0] if kept else None)


def _content(error: BaseException, lines: list[str]) -> Json:
    try:
        text = str(error)
    except Exception:
        text = "<the exception cannot be shown>"
    return {"ename": type(error).__name__, "evalue": text, "traceback": lines}


def describe(error: BaseException) -> Json:
    error = _as_the_user_sees(error)
    return _content(error, [line.rstrip() for line in traceback.format_exception_only(type(error), error)])


class Compiler(CachingCompiler):
    def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        origin = origins.now()
        if not (origin and origin.cell and origin.code == raw_code):
            return str(super().get_code_name(raw_code, transformed_code, number))
        path: str = origin.cell["path"]
        if path not in self._filename_map:
            cell_files.append(path)
        return path


class ResultHook(DisplayHook):
    exec_result = _of_subshell("exec_result")

    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: Json, md_dict: Json | None = None) -> None:
        origin = origins.now()
        count = origin.cell["count"] if origin and origin.cell else self.prompt_count
        content = {"execution_count": count, "data": format_dict, "metadata": md_dict or {}}
        origins.publish("execute_result", content)

    def update_user_ns(self, result: object) -> None:
        # `Out` goes by the main subshell's counts.
        if state() is _main:
            super().update_user_ns(result)

    def finish_displayhook(self) -> None:
        self._is_active = False


class Publisher(DisplayPublisher):
    def publish(
        self,
        data: Json,
        metadata: Json | None = None,
        source: object = None,
        *,
        transient: Json | None = None,
        update: bool = False,
        buffers: Any = None,
        **_: object,
    ) -> None:
        self._validate_data(data, metadata)
        content = {"data": data, "metadata": metadata or {}, "transient": transient or {}}
        origins.publish("update_display_data" if update else "display_data", content, None, buffers)

    def clear_output(self, wait: bool = False) -> None:
        origins.publish("clear_output", {"wait": bool(wait)})


def _page(self: Any, data: Json | str, start: int = 0, screen_lines: int = 0) -> None:
    bundle = data if isinstance(data, dict) else {"text/plain": data}
    if self.display_page:
        return page.display_page(bundle)  # type: ignore[no-any-return]
    self.payload_manager.write_payload({"source": "page", "data": bundle, "start": max(start, 0)})


class ZMQInteractiveShell(InteractiveShell):
    displayhook_class = Type(ResultHook)
    display_pub_class = Type(Publisher)
    compiler_class = Type(Compiler)
    execution_count = _of_subshell("execution_count")
    history_manager = _of_subshell("history_manager")
    payload_manager = _of_subshell("payload_manager")
    is_leaving = False
    keepkernel_on_exit = False

    @default("exiter")
    def _exiter_default(self) -> object:
        return ZMQExitAutocall(self)

    def __init__(self, **keywords: Any) -> None:
        super().__init__(**keywords)
        self.set_hook("show_in_pager", _page, 80)
        self.register_magic_function(lambda line: self._edit(), "line", "edit")
        # For good, as one subshell must not take them away from another.
        self.builtin_trap.__enter__()
        self.display_trap.__enter__()

    def init_environment(self) -> None:
        # Programs that `!` runs should colour their output, and not wait in a pager.
        os.environ.update(TERM="xterm-color", CLICOLOR="1", PAGER="cat", GIT_PAGER="cat")

    def init_virtualenv(self) -> None:
        """The kernel's interpreter is the one that was chosen."""

    async def run_request(self, code: str, cell: Json, cell_id: str | None) -> Any:
        options = {"store_history": cell["store_history"], "silent": cell["silent"], "cell_id": cell_id}
        transformed = None
        if self.loop_runner is _asyncio_runner and ("await" in code or "async" in code):
            with contextlib.suppress(Exception):
                transformed = self.transform_cell(code)
        if transformed is None or not self.should_run_async(code, transformed_cell=transformed):
            return self.run_cell(code, **options)
        result = None
        try:
            result = await self.run_cell_async(code, transformed_cell=transformed, **options)
        finally:
            self.events.trigger("post_execute")
            if not cell["silent"]:
                self.events.trigger("post_run_cell", result)
        return result

    def transform_cell(self, raw_cell: str) -> str:
        """Blank lines at the top stay, so that lines keep their numbers."""
        blank = raw_cell[: len(raw_cell) - len(raw_cell.lstrip())].count("\n")
        return "\n" * blank + str(super().transform_cell(raw_cell))

    def _tee(self, channel: str) -> Any:
        """IPython would patch the streams for each cell, which concurrent ones cannot undo."""
        return contextlib.nullcontext()

    def showtraceback(self, exc_tuple: Any = None, *arguments: Any, **keywords: Any) -> None:
        if error := (exc_tuple or sys.exc_info())[1]:
            if outlet.is_forked and isinstance(error, SystemExit):
                os._exit(error.code if isinstance(error.code, int) else bool(error.code))
            error = _as_the_user_sees(error)
            exc_tuple = type(error), error, error.__traceback__
            errors = sys.modules.get("_hsx.debug.errors")
            if errors and keywords.get("running_compiled_code") and isinstance(error, Exception):
                with contextlib.suppress(KeyboardInterrupt):
                    errors.examine(error)
        super().showtraceback(exc_tuple, *arguments, **keywords)

    def _showtraceback(self, etype: Any, evalue: Any, stb: list[str]) -> None:
        failure = state().failure = _content(evalue, stb) | {"ename": etype.__name__}
        origins.publish("error", failure)

    def _format_exception_for_storage(self, exception: BaseException, *_: Any, **__: Any) -> Json:
        """IPython would draw the traceback a second time."""
        return state().failure or describe(exception)

    def push(self, variables: Any, interactive: bool = True) -> None:
        # `_i1` and its like go by the main subshell's counts.
        if interactive or state() is _main or "_iii" not in variables:
            super().push(variables, interactive)

    def set_next_input(self, s: str, replace: bool = False) -> None:
        self.payload_manager.write_payload({"source": "set_next_input", "text": s, "replace": replace})

    def ask_exit(self) -> None:
        self.is_leaving = not self.keepkernel_on_exit
        self.payload_manager.write_payload({"source": "ask_exit", "keepkernel": not self.is_leaving})

    def enable_gui(self, gui: str | None = None) -> None:
        if gui not in (None, "inline", "ipympl", "widget", "nbagg", "notebook", "webagg", "asyncio"):
            raise UsageError(f"this kernel runs no {gui} event loop; use inline or widget")

    def _edit(self, *_: object) -> None:
        raise UsageError("a notebook has no editor to start; %load puts a file into a cell")

    def get_parent(self) -> Json:
        origin = origins.now()
        return origin.message() if origin else {}

    def set_parent(self, parent: Json) -> None:
        """Sends this thread's or task's output to the request that `get_parent` once gave."""
        if isinstance(parent, origins.Message):
            origins.current.set(parent.origin)

    parent_header = property(get_parent)
