"""Starting, crashing and ending."""

import json
import subprocess
import sys
import venv

import psutil
import pytest

from frontend import HSX, PATIENCE, assert_gone

WITH_A_CHILD = {
    "python": "import subprocess, ctypes\nsubprocess.Popen(['sleep', '600'])"
    "\nprint('go')\nctypes.PyDLL(None).sleep(600)",
    "lua": "os.execute('sleep 600 &') print('go') while true do end",
}


@pytest.mark.parametrize("name", WITH_A_CHILD)
@pytest.mark.parametrize("how", ["shutdown", "terminate", "kill"])
def test_no_child_outlives_the_kernel(start, name, how):
    kernel = start(name)
    kernel.printed(kernel.begin(WITH_A_CHILD[name]), "go")
    group = [it for it in psutil.process_iter(["cwd"]) if it.info["cwd"] == str(kernel.folder)]
    assert len(group) >= 3
    if how == "shutdown":
        assert kernel.ask("shutdown", on="control", restart=True) == {"status": "ok", "restart": True}
    else:
        getattr(kernel.process, how)()
    assert_gone(group)


def test_a_shutdown_runs_exit_handlers_and_removes_the_cells(python):
    python.run("import atexit, pathlib, threading\natexit.register(pathlib.Path('said').touch)")
    python.run("threading.Thread(target=threading.Event().wait).start()")
    python.debug("dumpCell", code="1")
    python.ask("shutdown", on="control")
    assert python.manager.provisioner.process.wait(PATIENCE) == 0
    assert (python.folder / "said").exists() and not list(python.folder.glob("ipykernel_*"))


def test_exit_ends_the_kernel_after_its_reply(python):
    assert python.run("exit").reply["payload"] == [{"source": "ask_exit", "keepkernel": False}]
    assert python.manager.provisioner.process.wait(PATIENCE) == 0


def test_it_ends_with_its_launcher(tmp_path):
    code = """
import jupyter_client
manager, client = jupyter_client.manager.start_new_kernel(kernel_name='hsx-python')
print(manager.provisioner.pid, flush=True)
input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, **pipes) as launcher:
        kernel = psutil.Process(int(launcher.stdout.readline()))
        family = [kernel, *kernel.children(recursive=True)]
        launcher.kill()
        assert_gone(family)


def test_a_crash_is_reported_with_its_stack(any_python):
    crash = any_python.begin("import ctypes\ndef fatal(): ctypes.string_at(0)\nprint('before'); fatal()")
    outcome = any_python.outcome(crash)
    assert outcome.text() == "before\n" and "line 2 in fatal" in outcome.text("stderr")
    assert outcome.kinds[-2:] == ["error", "status"] and "SIGSEGV" in outcome.reply["evalue"]
    assert any_python.manager.provisioner.process.wait(PATIENCE) == 1


def hsx(*words):
    return subprocess.run([HSX, *words], capture_output=True, text=True, timeout=PATIENCE)


def test_a_missing_package_gives_the_install_command(start, tmp_path):
    venv.create(tmp_path / "bare one")
    python = tmp_path / "bare one/bin/python"
    command = f"'{python}' -m pip install ipython comm"
    installing = hsx("kernel", "install", "--prefix", tmp_path, "--python", python)
    assert installing.returncode == 0 and f"{command} debugpy" in installing.stderr
    kernel = start(python=python)
    for _ in range(2):
        assert command in kernel.run("1").all("error")[0]["evalue"]
    (tmp_path / "a.py").write_text("pass")
    assert f"'{python}' -m pip install --upgrade debugpy" in hsx("dbg", "--python", python, tmp_path / "a.py").stderr


def test_a_python_that_has_gone_is_named(start):
    assert "there is no Python at /no/python" in start(python="/no/python").run("1").reply["evalue"]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"shell_port": "x"}, "shell_port: invalid type"),
        ({"transport": "udp"}, "has to be tcp or ipc"),
        ({"signature_scheme": "hmac-md5"}, "not 'hmac-md5'"),
        ({"ip": "/no/folder/x"}, "cannot listen on ipc:///no/folder/x"),
    ],
)
def test_a_bad_connection_file_is_refused(tmp_path, change, complaint):
    ports = {f"{it}_port": n for n, it in enumerate(["shell", "control", "stdin", "iopub", "hb"], 1)}
    settings = ports | {"ip": str(tmp_path / "k"), "transport": "ipc", "key": "k"} | change
    (tmp_path / "kernel.json").write_text("\ufeff" + json.dumps(settings))
    refused = hsx("kernel", "python", "-f", tmp_path / "kernel.json")
    assert refused.returncode == 1 and complaint in refused.stderr
