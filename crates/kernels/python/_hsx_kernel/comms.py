"""Comms, and the `kernel` that libraries look for on the shell."""

from __future__ import annotations

from types import ModuleType
from typing import Any

import comm
from comm.base_comm import BaseComm, CommManager

from . import origins, prompts
from .origins import Json

manager = CommManager()


class Comm(BaseComm):
    def publish_msg(
        self, msg_type: str, data: Any = None, metadata: Any = None, buffers: Any = None, **keys: Any
    ) -> None:
        content = {"comm_id": self.comm_id, "data": {} if data is None else data, **keys}
        origins.publish(msg_type, content, metadata, buffers)


class Kernel:
    comm_manager = manager
    raw_input = staticmethod(prompts.raw_input)
    getpass = staticmethod(prompts.read_secret)

    def __init__(self, shell: object) -> None:
        self.shell = shell

    def get_parent(self, channel: str | None = None) -> Json:
        origin = origins.now()
        return origin.message() if origin else {}

    _parent_header = property(get_parent)


class _Guarded(ModuleType):
    """Importing ipykernel puts its own comms in, which lead nowhere here."""

    def __setattr__(self, name: str, value: object) -> None:
        if not str(getattr(value, "__module__", "")).startswith("ipykernel"):
            super().__setattr__(name, value)


def _adopt(kind: type[BaseComm]) -> None:
    """Older libraries make an `ipykernel.comm.Comm` themselves."""
    if kind.__module__.startswith("ipykernel"):
        kind.publish_msg = Comm.publish_msg  # type: ignore[assignment]


def install() -> None:
    comm.create_comm = Comm
    comm.get_comm_manager = lambda: manager
    comm.__class__ = _Guarded
    BaseComm.__init_subclass__ = classmethod(_adopt)  # type: ignore[assignment]
