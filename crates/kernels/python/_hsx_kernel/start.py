"""The entry: it brings IPython up, and gives the main thread to the main subshell."""

from __future__ import annotations

import atexit
import faulthandler
import gc
import json
import os
import signal
import sys
from importlib.util import find_spec

from _hsx import channel, install_command, outlet, spawn

from . import late_tls


def _obey(order: bytes, parts: list[bytes]) -> None:
    from . import prompts, subshells

    details = json.loads(bytes(parts[0]))
    if order == b"request":
        subshells.submit(details, parts[1:])
    elif order == b"interrupt":
        subshells.interrupt(details)
    elif order == b"close":
        subshells.close(details)
    elif order == b"answer":
        prompts.answer(*details)


def main() -> None:
    signal.signal(signal.SIGINT, lambda *_: None)
    if missing := [name.lower() for name in ("IPython", "comm") if not find_spec(name)]:
        sys.exit(f"this kernel needs {' and '.join(missing)}; run: {install_command(*missing)}")
    faulthandler.enable(os.dup(2), all_threads=False)
    os.environ.setdefault("MPLBACKEND", "module://matplotlib_inline.backend_inline")
    # Nothing that is made while importing is garbage.
    gc.disable()
    late_tls.import_asyncio()

    from . import application, disguise, origins, prompts, streams, subshells, waiting

    for module in (streams, origins, prompts, waiting, disguise):
        module.install()
    application.start()
    gc.freeze()
    gc.enable()
    origins.say("ready")
    spawn(channel.serve, _obey)
    subshells.serve_main()
    # Threads that a cell has left running must not hold the shutdown up.
    atexit._run_exitfuncs()
    outlet.flush()
    os._exit(0)
