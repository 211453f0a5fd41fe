"""Values as text, and their children in pages.

None of the program's own code runs for that: an instance of one of its classes shows its fields.
"""

from __future__ import annotations

import itertools
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from types import GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any, NamedTuple, Optional

from . import code

Variable = dict[str, Any]
Child = tuple[str, Optional[str], object]
"""Its name, its accessor and its value."""

_MAX_TEXT = 200
_MAX_ASKED_TEXT = 65_536
_MAX_KEY = 1024
_MAX_DEPTH = 3
_SEQUENCES = (list, tuple, deque)
_SETS = (set, frozenset)
_BRACKETS = {list: ("[", "]"), deque: ("[", "]"), tuple: ("(", ")")}
_SCALARS = (str, bytes, int, float, complex, bool, type(None))
_DIGITS: dict[str, Callable[[int], str]] = {"hex": hex, "octal": oct, "binary": bin}


class Scope(NamedTuple):
    read: Callable[[], dict[str, object]]


is_hidden: Callable[[str, object], bool] = lambda name, value: False  # noqa: E731
"""Whether a name is the notebook's, and not the user's."""


def named(names: dict[str, object]) -> dict[str, object]:
    return {
        name: value
        for name, value in list(names.items())
        if isinstance(name, str) and not (name.startswith("__") and name.endswith("__")) and not is_hidden(name, value)
    }


def _base(value: object, kinds: tuple[type, ...]) -> Any:
    """The built-in class whose methods read it without those of a subclass."""
    return next((kind for kind in kinds if issubclass(type(value), kind)), None)


def fields(value: object) -> dict[str, object]:
    found: dict[str, object] = {}
    for kind in reversed(type(value).__mro__):
        for name, member in vars(kind).items():
            is_slot = isinstance(member, MemberDescriptorType)
            is_table = name == "__dict__" and (is_slot or isinstance(member, GetSetDescriptorType))
            try:
                if is_table:
                    found |= member.__get__(value)
                elif is_slot:
                    found[name] = member.__get__(value)
            except (AttributeError, TypeError):
                pass
    return {it: found[it] for it in found if isinstance(it, str) and not it.startswith("__")}


def _is_users(kind: type) -> bool:
    if kind.__module__ == "__main__":
        return True
    module = sys.modules.get(kind.__module__)
    path = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    return isinstance(path, str) and code.is_users(path)


def _joined(opening: str, pieces: Iterable[str], closing: str, room: int) -> str:
    shown: list[str] = []
    for piece in pieces:
        if room < 0:
            shown.append("...")
            break
        shown.append(piece)
        room -= len(piece) + 2
    return opening + ", ".join(shown) + closing


def _text(value: Any, form: str, room: int, depth: int) -> str:
    def inner(child: object) -> str:
        return _text(child, form, room // 2, depth + 1)

    kind = type(value)
    if kind is int and form in _DIGITS:
        return _DIGITS[form](value)
    if kind is int and form == "character" and 0 <= value <= sys.maxunicode:
        return f"{value} {chr(value)!r}"
    if kind in (str, bytes, bytearray):
        return repr(value[:room]) + "..." * (len(value) > room)
    base = _base(value, (*_SEQUENCES, *_SETS, dict))
    has_names = hasattr(kind, "_fields")
    if base and base.__len__(value) and not has_names:
        opening, closing = _BRACKETS.get(base, ("{", "}"))
        if base is tuple and base.__len__(value) == 1:
            closing = ",)"
        if kind not in (list, tuple, set, dict):
            opening, closing = f"{kind.__name__}({opening}", closing + ")"
        if base is dict:
            pieces: Iterable[str] = (f"{inner(k)}: {inner(v)}" for k, v in dict.items(value))
        else:
            pieces = map(inner, base.__iter__(value))
    elif _is_users(kind) and not _base(value, (*_SCALARS, BaseException, type)):
        held = dict(zip(kind._fields, value)) if base is tuple and has_names else fields(value)
        if "_name_" in held:
            return f"{kind.__name__}.{held['_name_']}"
        opening, closing = kind.__name__ + "(", ")"
        pieces = (f"{name}={inner(child)}" for name, child in held.items())
    else:
        library_class: Any = next(it for it in kind.__mro__ if not _is_users(it))
        shown = library_class.__repr__(value)
        return _cut(" ".join(shown.split()), room)
    return _joined(opening, pieces if depth < _MAX_DEPTH else ["..."], closing, room)


def _cut(text: str, room: int) -> str:
    return text if len(text) <= room else text[:room] + "..."


def show(value: object, form: str, is_asked_for: bool = False) -> str:
    """Only if it `is_asked_for` may the program's own `__repr__` run."""
    try:
        is_large = (base := _base(value, (*_SEQUENCES, *_SETS, dict))) and base.__len__(value) > 1000
        if is_asked_for and form == "natural" and not is_large:
            return _cut(repr(value), _MAX_ASKED_TEXT)
        return _text(value, form, _MAX_ASKED_TEXT if is_asked_for else _MAX_TEXT, 0)
    except TimeoutError:
        raise
    except Exception as error:
        return f"<cannot be shown: {type(error).__name__}: {error}>"


def _counts(value: Any) -> tuple[int, int]:
    """Of its elements, and of all its children."""
    if type(value) is Scope:
        return 0, len(value.read())
    if base := _base(value, (*_SEQUENCES, *_SETS, dict)):
        return (0 if base is dict else base.__len__(value)), base.__len__(value)
    return 0, 0 if type(value) in _SCALARS else len(fields(value))


def _subscript(key: Any) -> str | None:
    """A key that was cut short would name another item, so a long one has none."""
    kind = type(key)
    size = len(key) if kind in (str, bytes) else key.bit_length() if kind is int else 0
    return f"[{key!r}]" if kind in _SCALARS and size <= _MAX_KEY else None


def _children(value: Any, start: int, end: int) -> Iterator[Child]:
    def page(items: Iterable[Any]) -> Iterator[Any]:
        return itertools.islice(items, start, end)

    if type(value) is Scope:
        return ((it, it if it.isidentifier() else None, v) for it, v in page(value.read().items()))
    if _base(value, (dict,)):
        return ((show(k, "natural"), _subscript(k), v) for k, v in list(page(dict.items(value))))
    if base := _base(value, (*_SEQUENCES, *_SETS)):
        is_sliced = base in (list, tuple)
        items = base.__getitem__(value, slice(start, end)) if is_sliced else page(base.__iter__(value))
        return (
            (f"[{index}]", None if base in _SETS else f"[{index}]", item)
            for index, item in enumerate(list(items), start)
        )
    return ((name, "." + name, child) for name, child in page(fields(value).items()))


class Shelf:
    """Keeps the values whose children may be asked for. The same value keeps its key."""

    def __init__(self) -> None:
        self.values: list[object] = []
        self.keys: dict[object, int] = {}

    def describe(self, pid: int, child: Child, form: str, is_asked_for: bool = False) -> Variable:
        name, accessor, value = child
        indexed, count = _counts(value)
        described: Variable = {"name": name, "value": "", "accessor": accessor}
        if type(value) is not Scope:
            described |= {"value": show(value, form, is_asked_for), "type": type(value).__name__}
        if count or type(value) is Scope:
            key = self.keys.setdefault(id(value), len(self.values))
            self.values += [value] * (key == len(self.values))
            described["children"] = {"handle": [pid, key], "count": count, "indexed": indexed}
        return described

    def children(self, pid: int, key: int, start: int, count: int, form: str) -> list[Variable]:
        end = min(start + count, sys.maxsize)
        return [self.describe(pid, it, form) for it in _children(self.values[key], min(start, end), end)]


shelf = Shelf()


def forget() -> None:
    global shelf
    shelf = Shelf()
