"""IPython's configuration, extensions and startup files, as they are for ipykernel."""

from __future__ import annotations

import sys
import threading
from typing import Any

from IPython.core.application import BaseIPythonApplication
from IPython.core.profiledir import ProfileDir
from IPython.core.shellapp import InteractiveShellApp

from . import comms
from .zmqshell import ZMQInteractiveShell


class IPKernelApp(BaseIPythonApplication, InteractiveShellApp):
    """Configuration files know it by this name."""

    name = "ipython-kernel"
    classes = [ZMQInteractiveShell, ProfileDir]  # noqa: RUF012
    shell: Any

    def init_crash_handler(self) -> None:
        """A crash is the kernel's to report."""

    def init_shell(self) -> None:
        self.shell = ZMQInteractiveShell.instance(
            parent=self, profile_dir=self.profile_dir, ipython_dir=self.ipython_dir
        )
        self.shell.configurables.append(self)
        self.shell.kernel = comms.Kernel(self.shell)


def start() -> None:
    comms.install()
    sys.argv[:] = ["hsx-python"]
    application: Any = IPKernelApp.instance()
    application.initialize([])
    application.config.IPKernelApp.setdefault("connection_file", "")
    application.init_shell()
    for thread in threading.enumerate():
        if thread is not threading.main_thread():
            vars(thread).update(pydev_do_not_trace=True)
    application.init_path()
    application.init_gui_pylab()
    application.init_extensions()
    application.init_code()
