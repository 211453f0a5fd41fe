"""The debugger in all three kernels, driven as JupyterLab drives it."""

import os
import sys

import pytest

from conftest import PYTHONS
from frontend import line_of

CALLS = {
    "python": """

def double(n):
    twice = n * 2  # <body>
    return twice  # <next>
total = 20  # <first>
total = double(total + 1)  # <call>
print(total)  # <last>""",
    "lua": """

local function double(n)
  local twice = n * 2 -- <body>
  return twice -- <next>
end
total = 20 -- <first>
total = double(total + 1) -- <call>
print(total) -- <last>""",
    "machine": """
.entry main
.data
text: .asciz "42\\n"
.text
double:             ;@local n reg R1
    ADD R0, R1, R1  ; <body>
    RET             ; <next>
main:
    LDI R1, 21      ; <first>
    CALL double     ; <call>
    LDI32 R1, text  ; <last>
    LDI R2, 3
    SVC 0x101
    RET""",
}
SPINS = {
    "python": "print('go')\nwhile True:\n    pass",
    "lua": "print('go')\nwhile true do\nend",
    "machine": '.data\ntext: .asciz "go"\n.text\nLDI32 R1, text\nLDI R2, 2\nSVC 0x101\nagain: JMP again',
}


@pytest.fixture(params=[*PYTHONS, "lua", "machine"])
def kernel(start, request):
    if request.param in PYTHONS:
        interpreter, environment = PYTHONS[request.param]
        kernel, language = start(python=interpreter, **environment), "python"
    else:
        kernel, language = start(request.param), request.param
    kernel.language, kernel.calls, kernel.spin = language, CALLS[language], SPINS[language]
    return kernel.attach()


def test_a_session_from_a_breakpoint_to_the_end(kernel):
    code = kernel.calls
    [breakpoint] = kernel.break_at(code, "first")
    assert breakpoint["verified"] and breakpoint["line"] == line_of(code, "first")
    kernel.debug("configurationDone")
    request = kernel.begin(code)
    stop = kernel.stop()
    assert (stop["reason"], stop["line"], len(stop["frames"])) == ("breakpoint", breakpoint["line"], 1)
    source = stop["frames"][0]["source"]
    assert source["path"] == breakpoint["source"]["path"]
    assert kernel.debug("source", source=source, sourceReference=0)["content"] == code
    assert kernel.debug("debugInfo")["stoppedThreads"] == [kernel.thread]

    assert kernel.step("next")["line"] == line_of(code, "call")
    inside = kernel.step("stepIn")
    assert [it["line"] for it in inside["frames"]] == [line_of(code, "body"), line_of(code, "call")]
    scope = kernel.debug("scopes", frameId=kernel.frame)["scopes"][0]
    assert kernel.children(scope["variablesReference"])["n"]["value"] == "21"
    assert kernel.value("n + 1") == "22"
    stale = kernel.frame
    assert kernel.step("next")["line"] == line_of(code, "next")
    assert not kernel.try_debug("scopes", frameId=stale)["success"]
    assert kernel.step("stepOut")["line"] == line_of(code, "call" if kernel.language == "python" else "last")
    kernel.go("continue")
    assert kernel.outcome(request).text() == "42\n"
    assert kernel.debug("debugInfo")["stoppedThreads"] == []


def test_a_step_off_the_end_does_not_stop_the_next_cell(kernel):
    kernel.break_at(kernel.calls, "last")
    request = kernel.begin(kernel.calls)
    kernel.stop()
    for _ in range(3 * (kernel.language == "machine")):
        kernel.step("next")
    kernel.go("next")
    assert kernel.outcome(request).text() == "42\n"
    assert kernel.run(kernel.calls + "\n").text() == "42\n"


def test_pause_and_terminate_leave_the_breakpoints_working(kernel):
    kernel.break_at(kernel.calls, "body")
    for pauses in (True, False):
        request = kernel.begin(kernel.spin)
        kernel.printed(request, "go")
        if pauses:
            kernel.debug("pause", threadId=kernel.debug("threads")["threads"][0]["id"])
            assert kernel.stop()["reason"] == "pause"
        kernel.debug("terminate")
        assert kernel.outcome(request).reply["ename"] == "KeyboardInterrupt"
    kernel.seen.clear()
    request = kernel.begin(kernel.calls)
    assert kernel.stop()["line"] == line_of(kernel.calls, "body")
    kernel.manager.interrupt_kernel()
    outcome = kernel.outcome(request)
    assert (outcome.reply["ename"], outcome.text()) == ("KeyboardInterrupt", "")
    kernel.begin(kernel.calls)
    assert kernel.stop()["line"] == line_of(kernel.calls, "body")


def test_disconnect_resumes_clears_and_permits_another_attach(kernel):
    for _ in range(2):
        path = kernel.break_at(kernel.calls, "first", "body")[0]["source"]["path"]
        info = kernel.debug("debugInfo")
        assert info["isStarted"] and [it["source"] for it in info["breakpoints"]] == [path]
        request = kernel.begin(kernel.calls)
        kernel.stop()
        kernel.debug("disconnect", restart=False, terminateDebuggee=False)
        assert kernel.outcome(request).text() == "42\n"
        assert not kernel.try_debug("scopes", frameId=kernel.frame)["success"]
        info = kernel.debug("debugInfo")
        assert (info["isStarted"], info["breakpoints"], info["stoppedThreads"]) == (False, [], [])
        assert kernel.run(kernel.calls).text() == "42\n"
        assert kernel.attach().run(kernel.calls).text() == "42\n"


def test_conditions_choose_the_pass(kernel):
    kernel.break_at(kernel.calls, "body", condition="n == 5")
    assert kernel.run(kernel.calls).text() == "42\n"
    kernel.break_at(kernel.calls, "body", condition="n == 21")
    kernel.begin(kernel.calls)
    assert kernel.stop()["reason"] == "breakpoint"


def test_a_cells_file_follows_from_its_code(any_kernel):
    info = any_kernel.ask("debug", on="control", type="request", seq=1, command="debugInfo")["body"]
    assert (info["hashMethod"], info["hashSeed"], info["isStarted"]) == ("Murmur2", 3339675911, False)
    path = any_kernel.debug("dumpCell", code="x = 1")["sourcePath"]
    assert path == f"{info['tmpFilePrefix']}3427300630{info['tmpFileSuffix']}"
    assert info["tmpFilePrefix"].endswith(os.sep)
    assert not any_kernel.try_debug("stackTrace", threadId=1)["success"]


@pytest.mark.parametrize("name", ["python", "lua"])
def test_a_breakpoint_holds_in_a_function_of_an_earlier_cell(start, name):
    kernel = start(name)
    code = {"python": "def f(n):\n    return n  # <a>", "lua": "function f(n)\n  return n -- <a>\nend"}[name]
    kernel.run(code)
    kernel.attach().break_at(code, "a")
    request = kernel.begin("f(7)")
    assert [it["line"] for it in kernel.stop()["frames"]] == [2, 1]
    kernel.value("n = 8")
    kernel.go("continue")
    assert kernel.outcome(request).result == "8"


FAILURES = {
    "python": "try:\n    1 / 0  # <caught>\nexcept Exception:\n    pass\nx = 5\n[][x]  # <uncaught>",
    "lua": "pcall(function()\n  error('a') -- <caught>\nend)\nx = 5\nerror('b') -- <uncaught>",
}


@pytest.mark.parametrize("kernel", [*PYTHONS, "lua"], indirect=True)
def test_exception_breakpoints(kernel):
    code = FAILURES[kernel.language]
    for filters, markers in [([], []), (["uncaught"], ["uncaught"]), (["raised"], ["caught", "uncaught"])]:
        kernel.debug("setExceptionBreakpoints", filters=filters)
        request = kernel.begin(code)
        for marker in markers:
            stop = kernel.stop()
            assert (stop["reason"], stop["line"]) == ("exception", line_of(code, marker))
            assert kernel.debug("exceptionInfo", threadId=kernel.thread)["description"]
            kernel.go("continue")
        assert kernel.outcome(request).reply["status"] == "error"


@pytest.mark.parametrize(("name", "code"), [("python", "t = {'k': 5}"), ("lua", "t = {k = 5}")])
def test_variables_are_listed_while_idle_and_while_busy(start, name, code):
    kernel = start(name).attach()
    kernel.run(code)
    [listed] = kernel.debug("inspectVariables")["variables"]
    assert [it["value"] for it in kernel.children(listed["variablesReference"]).values()] == ["5"]
    kernel.printed(kernel.begin(SPINS[name]), "go")
    assert [it["name"] for it in kernel.debug("inspectVariables")["variables"]] == ["t"]


def test_python_renders_and_copies_a_variable(any_tracer):
    kernel = any_tracer.attach()
    code = "from IPython.display import HTML\ndef f():\n    page = HTML('<i>a</i>')\n    pass  # <here>\nf()"
    kernel.break_at(code, "here")
    request = kernel.begin(code)
    kernel.stop()
    rendered = kernel.debug("richInspectVariables", variableName="page", frameId=kernel.frame)
    assert (rendered["data"]["text/html"], rendered["metadata"]) == ("<i>a</i>", {})
    kernel.debug("copyToGlobals", srcVariableName="page", dstVariableName="kept", srcFrameId=kernel.frame)
    scopes = kernel.debug("scopes", frameId=kernel.frame)["scopes"]
    assert sorted(kernel.children(scopes[1]["variablesReference"])) == ["HTML", "f", "kept"]
    assert [it["id"] for it in kernel.debug("threads")["threads"]] == [1]
    kernel.go("continue")
    kernel.outcome(request)
    assert kernel.debug("richInspectVariables", variableName="kept", frameId=0)["data"]["text/html"]
    assert "json" in [it["name"] for it in kernel.debug("modules")["modules"]]


@pytest.mark.parametrize("where", ["thread", "subshell", "await", "magic"])
def test_python_stops_wherever_a_cell_runs(any_tracer, where):
    kernel = any_tracer.attach()
    code = {
        "thread": "import threading\ndef f(n):\n    n  # <a>\n    print(n)\nt = threading.Thread(target=f, args=[3])"
        "\nt.start(); t.join()",
        "subshell": "n = 3\nn  # <a>\nprint(n)",
        "await": "import asyncio\nn = 3\nawait asyncio.sleep(0.01)  # <a>\nprint(n)",
        "magic": "%env A=b\nn = 3\nn  # <a>\nprint(n)",
    }[where]
    kernel.break_at(code, "a")
    request = kernel.begin(code, kernel.subshell() if where == "subshell" else None)
    assert (kernel.stop()["line"], kernel.value("n")) == (line_of(code, "a"), "3")
    assert kernel.step("next")["line"] == line_of(code, "a") + 1
    kernel.go("continue")
    assert kernel.outcome(request).text().endswith("3\n")


def test_python_attaches_to_a_cell_that_is_running(any_tracer):
    code = "print('go')\nwhile True:\n    n = 1  # <a>"
    any_tracer.printed(any_tracer.begin(code), "go")
    any_tracer.attach().break_at(code, "a")
    assert any_tracer.stop()["line"] == 3


@pytest.mark.parametrize("enters", [False, True])
def test_a_setting_lets_python_step_into_libraries(start, tmp_path, enters):
    logs = tmp_path / "logs"
    kernel = start(flags=["--library-code"] * enters, DEBUGPY_LOG_DIR=str(logs)).attach()
    code = "import textwrap\ntextwrap.dedent('a')  # <a>\npass"
    kernel.break_at(code, "a")
    kernel.begin(code)
    kernel.stop()
    path = kernel.step("stepIn")["frames"][0]["source"]["path"]
    assert (path == sys.modules["textwrap"].__file__) == enters
    assert any(it.stat().st_size for it in logs.glob("debugpy*.log"))


def test_python_stops_again_in_a_cell_that_has_caught_an_interrupt(any_tracer):
    code = "for n in (1, 2):\n    try:\n        a = n  # <a>\n    except KeyboardInterrupt:\n        print('caught')"
    any_tracer.attach().break_at(code, "a")
    any_tracer.begin(code)
    any_tracer.stop()
    any_tracer.manager.interrupt_kernel()
    assert (any_tracer.stop()["line"], any_tracer.value("n")) == (3, "2")


def test_an_interrupt_ends_a_python_evaluation(python):
    code = "import time\npass  # <a>"
    python.attach().break_at(code, "a")
    request = python.begin(code)
    python.stop()
    asked = {"expression": "print('go'); time.sleep(600)", "frameId": python.frame}
    python.send("debug_request", {"type": "request", "seq": 1, "command": "evaluate", "arguments": asked}, on="control")
    python.printed(request, "go")
    python.manager.interrupt_kernel()
    assert python.outcome(request).reply["ename"] == "KeyboardInterrupt"


def test_a_stop_holds_up_neither_queries_nor_a_shutdown(python):
    code = "import atexit, pathlib\natexit.register(pathlib.Path('said').touch)\npass  # <a>"
    python.attach().break_at(code, "a")
    python.begin(code)
    python.stop()
    assert python.ask("complete", subshell=python.subshell(), code="pathl", cursor_pos=5)["matches"] == ["pathlib"]
    python.ask("shutdown", on="control")
    assert python.manager.provisioner.process.wait(60) == 0 and (python.folder / "said").exists()


def test_the_debugger_counts_as_started_before_it_is_attached(start):
    kernel = start("lua")
    kernel.debug("initialize", clientID="jupyterlab", adapterID="python")
    assert kernel.debug("debugInfo")["isStarted"]
    kernel.debug("disconnect")
    assert not kernel.debug("debugInfo")["isStarted"]


def test_a_long_key_of_a_python_dict_has_no_expression(python):
    code = "t = {'k': 1, 'x' * 10**6: 2, 10**5000: 3}\npass  # <a>"
    python.attach().break_at(code, "a")
    python.begin(code)
    python.stop()
    table = python.debug("evaluate", expression="t", frameId=python.frame)["variablesReference"]
    items = python.debug("variables", variablesReference=table)["variables"]
    assert [it.get("evaluateName") for it in items] == ["t['k']", None, None]
