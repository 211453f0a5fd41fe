"""Kernels that are installed and started as a user's would be."""

import json
import os
import subprocess
import sys

import pytest

from frontend import HSX, Notebook

# The oldest and the newest that are supported. `cargo xtask test` makes them.
OLDEST, NEWEST = os.environ["HSX_OTHER_PYTHONS"].split(os.pathsep)
PYTHONS = {
    "usual": (sys.executable, {}),
    "oldest": (OLDEST, {}),
    "newest": (NEWEST, {}),
    "monitoring": (NEWEST, {"PYDEVD_USE_SYS_MONITORING": "1"}),
}


@pytest.fixture(scope="session", autouse=True)
def installed(tmp_path_factory):
    home = tmp_path_factory.mktemp("a home é")
    subprocess.run([HSX, "kernel", "install", "--prefix", home, "--python", sys.executable], check=True)
    os.environ.update(JUPYTER_PATH=str(home / "share/jupyter"), HSX_HOME=str(home))
    os.environ.update(IPYTHONDIR=str(home / "ipython"), JUPYTER_RUNTIME_DIR=str(home / "runtime"))
    return {it.parent.name: json.loads(it.read_text()) for it in home.glob("**/kernel.json")}


@pytest.fixture
def start(tmp_path):
    started = []

    def start(name="python", *, python=None, flags=(), **environment):
        started.append(Notebook(f"hsx-{name}", tmp_path, python, flags, environment))
        return started[-1].ready()

    yield start
    for notebook in started:
        notebook.close()


@pytest.fixture
def python(start):
    return start()


@pytest.fixture(params=["usual", "oldest", "newest"])
def any_python(start, request):
    return start(python=PYTHONS[request.param][0])


@pytest.fixture(params=PYTHONS)
def any_tracer(start, request):
    interpreter, environment = PYTHONS[request.param]
    return start(python=interpreter, **environment)


@pytest.fixture
def lua(start):
    return start("lua")


@pytest.fixture
def machine(start):
    return start("machine")


@pytest.fixture(params=["python", "lua", "machine"])
def any_kernel(start, request):
    return start(request.param)
