"""What the debugger is told unasked, in order with the program's output."""

from __future__ import annotations

from .. import channel, outlet


def tell(kind: str, data: object = None) -> None:
    outlet.post([b"debug", channel.encode({"Event": {"type": kind, "data": data}})])


def tell_of_breakpoints(kind: str, data: object) -> None:
    outlet.post([b"debug", channel.encode({kind: data})])
