"""tqdm takes a notebook for one only if `ipykernel.zmqshell` has been imported."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

_NAME = "ipykernel.zmqshell"


class _Placeholder(ModuleType):
    """It gives way to the real module when that is imported, which begins by asking for its spec."""

    _real: ModuleType | None = None

    @property
    def __spec__(self) -> None:  # type: ignore[override]
        if sys.modules.get(_NAME) is self and find_spec("ipykernel"):
            del sys.modules[_NAME]
            self._real = import_module(_NAME)

    def __getattr__(self, name: str) -> Any:
        if not self._real:
            raise AttributeError(name)
        return getattr(self._real, name)


def install() -> None:
    sys.modules.setdefault(_NAME, _Placeholder(_NAME))
