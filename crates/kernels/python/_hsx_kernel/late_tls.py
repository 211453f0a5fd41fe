"""Importing asyncio without OpenSSL, which is a tenth of the kernel's memory, until that is used."""

from __future__ import annotations

import sys
from typing import Any

_USERS = ("asyncio.base_events", "asyncio.selector_events", "asyncio.sslproto")


class _Ssl:
    def __getattr__(self, name: str) -> Any:
        import ssl

        _give(ssl)
        # The one thing that asyncio works out from it while being imported.
        vars(sys.modules["asyncio.sslproto"])["SSLAgainErrors"] = ssl.SSLWantReadError, ssl.SSLSyscallError
        return getattr(ssl, name)


def _give(module: object) -> None:
    for user in _USERS:
        vars(sys.modules[user])["ssl"] = module


def import_asyncio() -> None:
    # A later asyncio may have other needs.
    if "ssl" not in sys.modules and sys.version_info < (3, 14):
        sys.modules["ssl"] = None  # type: ignore[assignment]
        try:
            __import__("asyncio")
        finally:
            del sys.modules["ssl"]
        _give(_Ssl())
