"""Output and messages, as marked frames in the pipe behind descriptor 1.

So they keep their order with what C and child processes write there. A frame is one atomic write,
which neither an interrupt nor another process can cut in two.
"""

from __future__ import annotations

import _thread
import fcntl
import os
import select
import struct
import termios
import time
from array import array
from collections.abc import Sequence
from queue import SimpleQueue

from . import channel, settings, spawn
from .channel import Part

STDOUT, STDERR, _PARCEL, _ON_SOCKET = 1, 2, 3, 4
_MARK = bytes(settings["mark"])
_HEAD = struct.Struct("<8sBIH")
_ROOM = select.PIPE_BUF - _HEAD.size
# After this many writes within so long, a part of a line waits for its end, to save a frame.
_FLOOD, _LINGER = 200, 0.02

# The program may close or replace its descriptors.
_pipe, _errors = os.dup(1), os.dup(2)
_lock = _thread.RLock()
_errands: SimpleQueue[tuple[Sequence[Part], int, _thread.LockType] | None] = SimpleQueue()
_unfinished: tuple[int, int, bytes] | None = None
_unread_errors = array("i", [0])
_recent_writes = 0
is_forked = False


def _frame(kind: int, origin: int, payload: bytes) -> None:
    # hsx reads this pipe ahead of descriptor 2's, which is right if nothing overtakes that.
    while fcntl.ioctl(_errors, termios.FIONREAD, _unread_errors) or _unread_errors[0]:
        select.select((), (), (), 0.0001)
    os.write(_pipe, _HEAD.pack(_MARK, kind, origin, len(payload)) + payload)


def _frames(stream: int, origin: int, data: bytes) -> None:
    for start in range(0, len(data), _ROOM):
        _frame(stream, origin, data[start : start + _ROOM])


def flush() -> None:
    global _unfinished
    with _lock:
        if _unfinished:
            rest, _unfinished = _unfinished, None
            _frames(*rest)


def write(stream: int, origin: int, data: bytes) -> None:
    global _unfinished, _recent_writes
    with _lock:
        if _unfinished:
            if _unfinished[0] == stream and _unfinished[1] == origin:
                data, _unfinished = _unfinished[2] + data, None
            else:
                flush()
        if not _recent_writes:
            _errands.put(None)
        _recent_writes += 1
        if len(data) > _ROOM:
            _frames(stream, origin, data)
        elif data[-1:] == b"\n" or _recent_writes < _FLOOD or is_forked:
            _frame(stream, origin, data)
        else:
            _unfinished = stream, origin, data


def post(parts: Sequence[Part], origin: int = 0) -> None:
    if sum(map(len, parts)) + 8 * len(parts) + 4 <= _ROOM:
        payload = b"".join([channel.label(parts), *parts])
        with _lock:
            flush()
            _frame(_PARCEL, origin, payload)
    elif is_forked:
        write(STDERR, origin, b"[A forked process cannot send a message this large.]\n")
    else:
        done = _thread.allocate_lock()
        done.acquire()
        _errands.put((parts, origin, done))
        done.acquire()


def _run_errands() -> None:
    """No interrupt reaches this thread, so it sends what takes several writes."""
    global _recent_writes
    while True:
        if errand := _errands.get():
            parts, origin, done = errand
            with _lock:
                flush()
                _frame(_ON_SOCKET, origin, b"")
            channel.send(parts)
            del errand, parts
            done.release()
        else:
            deadline = time.monotonic() + _LINGER
            while _errands.empty() and time.monotonic() < deadline:
                select.select((), (), (), _LINGER / 10)
            with _lock:
                _recent_writes = 0
                flush()


def _note_fork() -> None:
    global _lock, _unfinished, is_forked
    _lock, _unfinished, is_forked = _thread.RLock(), None, True


os.register_at_fork(before=flush, after_in_child=_note_fork)
spawn(_run_errands)
