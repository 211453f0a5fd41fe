"""`sys.stdout` and `sys.stderr`."""

from __future__ import annotations

import io
import sys
from typing import Any

from _hsx import channel, outlet

from . import origins


class _Descriptor(io.IOBase):
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def flush(self) -> None:
        outlet.flush()

    def fileno(self) -> int:
        return self._descriptor

    def writable(self) -> bool:
        return True

    def close(self) -> None:
        """A wrapper that is dropped closes its buffer, and the next cell still needs this one."""


class _Bytes(_Descriptor, io.BufferedIOBase):
    def write(self, data: Any) -> int:
        copy = memoryview(data).tobytes()
        outlet.write(self._descriptor, origins.number(), copy)
        return len(copy)


class OutStream(_Descriptor, io.TextIOBase):
    encoding = "UTF-8"
    errors = "replace"

    def __init__(self, name: str, descriptor: int) -> None:
        super().__init__(descriptor)
        self.name = name
        self.buffer = _Bytes(descriptor)

    def write(self, text: str) -> int:
        try:
            data = str.encode(text)
        except UnicodeEncodeError:
            data = channel.utf8(text)
        except TypeError:
            raise TypeError(f"write() argument must be str, not {type(text).__name__}") from None
        if data:
            origin = origins.current.get()
            outlet.write(self._descriptor, origin.number if origin else origins.number(), data)
        return len(text)

    def reconfigure(self, **_: object) -> None:
        """It is always UTF-8, and prompt."""


def install() -> None:
    sys.stdout, sys.stderr = OutStream("stdout", outlet.STDOUT), OutStream("stderr", outlet.STDERR)
