"""The socket: orders come in, and answers and large parcels go out."""

from __future__ import annotations

import _thread
import contextlib
import json
import os
import re
import struct
import sys
from collections.abc import Callable, Sequence
from typing import Any, Union

from . import Refusal, raise_in, spawn

Part = Union[bytes, bytearray, memoryview]

_HUGE = 4 << 20

_orders = sys.modules["_hsx_boot"].orders
_sending = _thread.allocate_lock()
_calls: dict[int, int] = {}

os.dup2(_nothing := os.open(os.devnull, os.O_RDONLY), 0)
os.close(_nothing)


def utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        return re.sub("[\ud800-\udfff]", "\ufffd", text).encode()


def encode(value: object) -> bytes:
    return utf8(json.dumps(value, ensure_ascii=False))


def label(parts: Sequence[Part]) -> bytes:
    """What goes ahead of a parcel's parts: their number, and their lengths."""
    return struct.pack(f"<I{len(parts)}Q", len(parts), *map(len, parts))


def send(parts: Sequence[Part]) -> None:
    """Not for a thread that can be interrupted."""
    with _sending:
        for part in (label(parts), *parts):
            rest = memoryview(part)
            while rest:
                rest = rest[os.write(_orders.fileno(), rest) :]


def _read(length: int) -> Any:
    """Filling fresh memory takes longer than the copy, unless it comes in huge pages."""
    if length < _HUGE:
        return _orders.read(length)
    import mmap

    memory = mmap.mmap(-1, length, mmap.MAP_PRIVATE)
    with contextlib.suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    _orders.readinto(memory)
    return memory


def serve(obey: Callable[[bytes, list[bytes]], None]) -> None:
    """Takes orders until hsx has gone. Calls are answered here, and `obey` gets the rest."""
    with contextlib.suppress(ConnectionError):
        while count := int.from_bytes(_orders.read(4), "little"):
            lengths = struct.unpack(f"<{count}Q", _orders.read(8 * count))
            name, *parts = map(_read, lengths)
            if name == b"call":
                spawn(_answer, *json.loads(bytes(parts[0])))
            elif name == b"abort":
                if thread := _calls.get(json.loads(parts[0])):
                    raise_in(thread, TimeoutError)
            else:
                obey(name, parts)
            del parts


def _answer(number: int, path: str, arguments: list[Any], follows_output: bool) -> None:
    """Each call has a thread, as the program's code can hold it up for ever."""
    module, _, function = path.rpartition(".")
    outcome: dict[str, object]
    try:
        try:
            _calls[number] = _thread.get_ident()
            outcome = {"Ok": getattr(__import__(module, fromlist=["_"]), function)(*arguments)}
        finally:
            del _calls[number]
    except Refusal as refusal:
        outcome = {"Err": {"code": refusal.code, "error": str(refusal)}}
    except BaseException as error:
        outcome = {"Err": {"code": "refused", "error": f"{type(error).__name__}: {error}"}}
    answer = encode([number, outcome])
    if follows_output:
        from . import outlet

        outlet.post([b"answer in order", answer])
    else:
        send([b"answer", answer])
