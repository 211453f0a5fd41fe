"""`input` and `getpass`, which ask the client that has sent the cell."""

from __future__ import annotations

import builtins
import getpass
import itertools
from queue import Empty, SimpleQueue

from IPython.core.error import StdinNotImplementedError

from . import origins, waiting

_numbers = itertools.count(1)
_awaited: dict[int, SimpleQueue[str]] = {}


def answer(number: int, text: str) -> None:
    if answers := _awaited.get(number):
        answers.put(text)


def _ask(prompt: object, is_secret: bool) -> str:
    origin = origins.now()
    if not (origin and origin.cell and origin.cell["allow_stdin"]):
        raise StdinNotImplementedError("input was asked for, but this client takes none")
    number = next(_numbers)
    answers = _awaited[number] = SimpleQueue()
    try:
        origins.say("prompt", [number, str(prompt), is_secret])
        while True:
            try:
                text = answers.get(timeout=waiting.SLICE)
            except Empty:
                continue
            if text == "\x04":
                raise EOFError
            return text
    finally:
        del _awaited[number]
        origins.say("withdrawn", number)


def raw_input(prompt: object = "") -> str:
    """Read a line from the notebook."""
    return _ask(prompt, is_secret=False)


def read_secret(prompt: str = "Password: ", stream: object = None, **_: object) -> str:
    """Read a line from the notebook, without showing it."""
    return _ask(prompt, is_secret=True)


def install() -> None:
    builtins.input = raw_input
    getpass.getpass = read_secret
