"""Which request a piece of output belongs to, and sending it.

A thread belongs to the cell that has started it, and a pool's job to the one that has submitted it.
"""

from __future__ import annotations

import binascii
import contextvars
import functools
import json
import math
import numbers
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from _hsx import channel, outlet, settings

Json = dict[str, Any]

released: list[int] = []
"""The origins that nothing has any more, until hsx is told."""


class Message(Json):
    """A request as libraries know it from ipykernel."""

    origin: Origin


class Origin:
    def __init__(self, number: int, kind: str, cell: Json | None, parts: list[bytes]) -> None:
        self.number = number
        self.kind = kind
        self.cell = cell
        self.parts = [*map(bytes, parts[:4]), *parts[4:]]
        self.code: str | None = None

    def message(self) -> Message:
        header, parent, metadata, content = (json.loads(part) for part in self.parts[:4])
        message = Message(header=header, parent_header=parent, metadata=metadata, content=content)
        message.update(msg_id=header["msg_id"], msg_type=self.kind)
        message["buffers"] = [memoryview(part) for part in self.parts[4:]]
        message.origin = self
        return message

    def __del__(self, release: Callable[[int], None] = released.append) -> None:
        release(self.number)


current: contextvars.ContextVar[Origin | None] = contextvars.ContextVar("origin", default=None)
latest: Origin | None = None
"""Of the cell that began last."""


def now() -> Origin | None:
    return current.get() or getattr(threading.current_thread(), "_hsx_origin", None) or latest


def number() -> int:
    origin = now()
    return origin.number if origin else 0


def _plain(value: Any) -> object:
    if isinstance(value, (bytes, bytearray, memoryview)):
        return binascii.b2a_base64(value, newline=False).decode()
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, numbers.Real):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    if isinstance(value, Iterable):
        return dict(value) if isinstance(value, Mapping) else list(value)
    raise TypeError(f"{type(value).__name__} cannot be sent as JSON")


def _finite(value: Any) -> object:
    """JSON has no NaN, and a browser refuses a whole message for one."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_finite(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else repr(value)
    return value if isinstance(value, (str, int, type(None))) else _finite(_plain(value))


_encoder = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_plain)


def encode(value: object) -> bytes:
    try:
        return channel.utf8(_encoder.encode(value))
    except ValueError:
        return channel.utf8(_encoder.encode(_finite(value)))


def say(name: str, *values: object) -> None:
    outlet.post([name.encode(), *map(encode, values)], number())


def publish(kind: str, content: Json, metadata: Json | None = None, buffers: Sequence[Any] | None = None) -> None:
    views = [memoryview(buffer) for buffer in buffers or ()]
    flat = [it.cast("B") if it.c_contiguous and it.nbytes else it.tobytes() for it in views]
    outlet.post([b"publish", kind.encode(), encode(metadata or {}), encode(content), *flat], number())


def install() -> None:
    if not settings["threads_keep_their_cell"]:
        return
    usual_start = threading.Thread.start
    usual_submit: Any = ThreadPoolExecutor.submit

    @functools.wraps(usual_start)
    def start(self: Any) -> None:
        self._hsx_origin = now()
        usual_start(self)

    @functools.wraps(usual_submit)
    def submit(self: Any, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        origin = now()

        def run() -> object:
            token = current.set(origin)
            try:
                return function(*arguments, **keywords)
            finally:
                current.reset(token)

        return usual_submit(self, run)

    threading.Thread.start = start  # type: ignore[method-assign]
    ThreadPoolExecutor.submit = submit  # type: ignore[method-assign]
