"""Input and interrupts."""

import pytest

from frontend import parent

BUSY = {
    "loop": "while True: pass",
    "sleep": "time.sleep(600)",
    "event": "threading.Event().wait()",
    "await": "await asyncio.sleep(600)",
    "task": "async def spin():\n    while True: pass\nawait asyncio.create_task(spin())",
    "join": "t = threading.Thread(target=time.sleep, args=[600], daemon=True); t.start(); t.join()",
    "process": "__import__('subprocess').run(['sleep', '600'])",
    "input": "input()",
    "flood": "while True: display('x' * 50_000)",
}
PRELUDE = "import asyncio, threading, time\nprint('go')\n"


def interrupt(kernel, how):
    if how == "signal":
        kernel.manager.interrupt_kernel()
    else:
        assert kernel.ask("interrupt", on="control") == {"status": "ok"}


@pytest.mark.parametrize("how", ["signal", "message"])
@pytest.mark.parametrize("is_aside", [False, True])
def test_an_interrupt_ends_whatever_the_cell_does(any_python, how, is_aside):
    subshell = any_python.subshell() if is_aside else None
    for name, code in BUSY.items():
        request = any_python.begin(PRELUDE + code, subshell)
        any_python.printed(request, "go")
        interrupt(any_python, how)
        outcome = any_python.outcome(request)
        assert outcome.reply["ename"] == "KeyboardInterrupt", name
        assert [it["ename"] for it in outcome.all("error")] == ["KeyboardInterrupt"], name
        assert any_python.run("await asyncio.sleep(0, 1)", subshell).result == "1"


@pytest.mark.parametrize("how", ["signal", "message"])
def test_each_interrupt_is_raised_once(python, how):
    request = python.begin("""
import signal, time
try:
    print('go'); time.sleep(600)
except KeyboardInterrupt:
    input()
signal.signal(signal.SIGINT, signal.SIG_IGN);
""")
    python.printed(request, "go")
    interrupt(python, how)
    python.answer("", python.prompt())
    assert python.outcome(request).reply["status"] == "ok"
    # The handler is back for the next cell.
    request = python.begin("print('go'); time.sleep(600)")
    python.printed(request, "go")
    interrupt(python, how)
    assert python.outcome(request).reply["ename"] == "KeyboardInterrupt"


def test_an_idle_kernel_ignores_it(any_kernel):
    any_kernel.run("")
    interrupt(any_kernel, "message")
    assert any_kernel.run("").reply["status"] == "ok"


def test_one_that_comes_while_python_starts_is_kept(python):
    request = python.begin("while True: pass")
    python.take(lambda it: it["msg_type"] == "execute_input")
    interrupt(python, "signal")
    assert python.outcome(request).reply["ename"] == "KeyboardInterrupt"


def test_it_reaches_a_child_process(python):
    request = python.begin("import subprocess\nsubprocess.run('echo go; exec sleep 600', shell=True)")
    python.printed(request, "go")
    interrupt(python, "message")
    assert python.outcome(request).reply["ename"] == "KeyboardInterrupt"


def test_input_follows_the_output_and_asks_the_requesting_client(any_python):
    request = any_python.begin("import getpass\nprint('before', end='')\ninput('a? '), getpass.getpass('b? ')")
    for text, is_secret in (("a? ", False), ("b? ", True)):
        prompt = any_python.prompt()
        assert (parent(prompt), prompt["content"]) == (request, {"prompt": text, "password": is_secret})
        any_python.answer(text[0])
    assert any_python.outcome(request).outputs == [("stdout", "before"), ("execute_result", "('a', 'b')")]
    assert any_python.run("input()", allow_stdin=False).reply["ename"] == "StdinNotImplementedError"


@pytest.mark.parametrize(("name", "code", "shown"), [("python", "input()", "'fresh'"), ("lua", "io.read()", '"fresh"')])
def test_a_late_answer_never_reaches_the_next_prompt(start, name, code, shown):
    kernel = start(name)
    first = kernel.begin(code)
    stale = kernel.prompt()
    interrupt(kernel, "signal")
    assert kernel.outcome(first).reply["ename"] == "KeyboardInterrupt"
    second = kernel.begin(code)
    fresh = kernel.prompt()
    kernel.answer("stale", stale)
    kernel.answer("fresh", fresh)
    assert kernel.outcome(second).result == shown
