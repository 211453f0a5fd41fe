"""The text of each file as the script has loaded it, which an edit does not change."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from importlib.machinery import SourceFileLoader
from typing import Any

from .. import Refusal
from . import events

_MAX_FILE_BYTES = 64 << 20

_kept: dict[str, bytes] = {}
_stamps: dict[str, object] = {}
"""Of the kept files that have not been warned of."""


def _stamp(path: str) -> object:
    status = os.stat(path)
    return status.st_mtime_ns, status.st_size


def _read(path: str) -> bytes:
    if os.path.getsize(path) > _MAX_FILE_BYTES:
        raise Refusal("refused", f"{path} is larger than 64 MiB")
    with open(path, "rb") as file:
        return file.read()


def keep(path: str, data: bytes) -> None:
    path = os.path.realpath(path)
    _kept[path], _stamps[path] = data, None


def keep_imports(is_wanted: Callable[[str], bool]) -> None:
    """Each import and reload asks for its file's date, also one that then takes cached bytecode."""
    usual = SourceFileLoader.path_stats

    def path_stats(loader: SourceFileLoader, path: str) -> Mapping[str, Any]:
        try:
            if isinstance(path, str) and is_wanted(path):
                keep(path, _read(path))
        except (OSError, Refusal):
            pass
        return usual(loader, path)

    SourceFileLoader.path_stats = path_stats  # type: ignore[method-assign, assignment]


def kept(path: str) -> bytes | None:
    return _kept.get(os.path.realpath(path)) if _kept else None


def of(path: str) -> bytes | None:
    """As it is now, unless it has been loaded."""
    data = kept(path)
    return _read(path) if data is None and os.path.isfile(path) else data


def warn_if_changed(place: Mapping[str, Any]) -> None:
    """Once for each time that its file is loaded."""
    if "path" not in place or (path := os.path.realpath(place["path"])) not in _stamps:
        return
    try:
        earlier, _stamps[path] = _stamps[path], _stamp(path)
        if earlier == _stamps[path] or _read(path) == _kept[path]:
            return
    except (OSError, Refusal):
        pass
    del _stamps[path]
    why = f"{place['file']} has changed since it was loaded, so its lines may not match until a restart"
    events.tell("debug.warning", {"message": why})


# Calls, by which the texts outlive their process.


def export(path: str) -> str:
    return (of(path) or b"").hex()


def adopt(exported: dict[str, str]) -> None:
    for path, data in exported.items():
        keep(path, bytes.fromhex(data))
