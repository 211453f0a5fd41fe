"""Streams, displays and payloads."""

import base64
import re

import pytest

from frontend import parent


def test_output_keeps_its_order_across_streams_descriptors_and_children(any_python):
    outcome = any_python.run("""
import ctypes, os, subprocess, sys
for _ in range(50):
    print('a', end='')
    sys.stderr.write('b')
    display(1)
    print('c')
    os.write(2, b'd')
    print('e')
    ctypes.CDLL(None).printf(b'f')
    sys.stdout.buffer.write(b'\\xc3')
    sys.stdout.buffer.write(b'\\xa9')
    display(2)
subprocess.run(['echo', 'child']);
""")
    round = [("stdout", "a"), ("stderr", "b"), ("display_data", "1"), ("stdout", "c\n")]
    round += [("stderr", "d"), ("stdout", "e\nfé"), ("display_data", "2")]
    assert outcome.outputs == [*round * 50, ("stdout", "child\n")]
    assert outcome.kinds[:2] == ["status", "execute_input"]


def test_neighbours_are_merged_and_a_part_of_a_line_is_live(python):
    assert len(python.run("for i in range(2000): print(i, flush=True)").all("stream")) < 500
    python.printed(python.begin("import time\nprint('part', end='')\ntime.sleep(600)"), "part")


def test_streams_are_like_files(python):
    code = "import sys\n[(s.fileno(), s.encoding, s.errors, s.isatty()) for s in (sys.stdout, sys.stderr)]"
    assert python.run(code).result == "[(1, 'UTF-8', 'replace', False), (2, 'UTF-8', 'replace', False)]"
    assert python.run("sys.stdout.write(b'x')").reply["ename"] == "TypeError"


def test_forked_children_write_whole_lines(any_python):
    outcome = any_python.run("""
import multiprocessing
def shout(letter):
    for _ in range(300): print(letter * 100 + '\\n', end='')
children = [multiprocessing.get_context('fork').Process(target=shout, args=it) for it in 'abc']
[it.start() for it in children], [it.join() for it in children];
""")
    assert sorted(outcome.text().split()) == [it * 100 for it in "abc" for _ in range(300)]


def test_a_write_that_holds_the_gil_finishes(any_python):
    code = "import ctypes\nctypes.PyDLL(None).write(1, b'x' * 300_000, 300_000);"
    assert any_python.run(code).text() == "x" * 300_000


def test_lone_surrogates_become_valid_text(any_python):
    assert any_python.run(r"print('a\ud800b')").text() == "a\ufffdb\n"
    assert any_python.run(r"raise ValueError('\udcc0')").reply["ename"] == "ValueError"
    assert any_python.run("1").result == "1"


THREADS = """
import threading, concurrent.futures
wake = threading.Event()
thread = threading.Thread(target=lambda: (wake.wait(), print('late')))
thread.start()
pool = concurrent.futures.ThreadPoolExecutor(1)
pool.submit(int).result()
"""


@pytest.mark.parametrize("setting", ["origin", "current"])
def test_a_threads_output_goes_to_its_cell_and_a_pools_to_the_submitter(start, setting):
    python = start(flags=["--thread-output", setting])
    first = python.begin(THREADS)
    python.outcome(first)
    for _ in range(3):
        python.run("pass")
    second = python.begin("wake.set(); thread.join(); pool.submit(print, 'pooled').result()")
    late = python.take(lambda it: "late" in it["content"].get("text", ""))
    assert parent(late) == (first if setting == "origin" else second)
    assert "pooled" in late["content"]["text"] + python.outcome(second).text()


def test_a_reader_that_comes_after_the_reply_loses_nothing(python):
    request = python.begin("for i in range(20_000): display({'text/plain': 'x' * 1000}, raw=True)")
    assert python.reply(request, channels=["shell"])["status"] == "ok"
    assert sum(it["msg_type"] == "display_data" for it in python.published(request)) == 20_000


def test_displays_pass_unchanged_and_can_be_updated(python):
    outcome = python.run("""
from IPython.display import clear_output
data = {'image/png': b'\\x89PNG', 'application/json': {'n': float('nan')}, 'text/plain': 'x' * 99_999}
handle = display(data, raw=True, metadata={'image/png': {'width': 3}}, display_id='id')
handle.update('new')
clear_output(wait=True)
get_ipython().display_pub.publish({'text/plain': 'b'}, transient={'k': 1}, buffers=[b'raw'])
""")
    first, last = outcome.all("display_data")
    assert base64.b64decode(first["data"]["image/png"]) == b"\x89PNG"
    assert first["data"]["application/json"] == {"n": "nan"}
    assert (first["metadata"], first["transient"]) == ({"image/png": {"width": 3}}, {"display_id": "id"})
    assert outcome.all("update_display_data")[0]["transient"] == {"display_id": "id"}
    assert outcome.all("clear_output") == [{"wait": True}]
    assert last["transient"] == {"k": 1} and outcome.messages[-2]["buffers"] == [b"raw"]


def test_matplotlib_draws_inline(python):
    [figure] = python.run("import matplotlib.pyplot as plt\nplt.plot([1, 2]);").all("display_data")
    assert base64.b64decode(figure["data"]["image/png"]).startswith(b"\x89PNG")
    assert python.run("%matplotlib inline\nplt.plot([2]);").all("display_data")


def test_a_silent_cell_shows_nothing(python):
    outcome = python.run("import os\nprint(1); os.write(1, b'2'); display(3); 4", silent=True)
    assert (outcome.reply["status"], outcome.kinds) == ("ok", ["status", "status"])


def test_user_expressions_succeed_or_fail_separately(python):
    found = python.run("x = 2", user_expressions={"a": "x * 2", "b": "y"}).reply["user_expressions"]
    assert (found["a"]["data"]["text/plain"], found["b"]["ename"]) == ("4", "NameError")


def test_help_is_paged_and_only_the_last_next_input_is_sent(any_python):
    [page] = any_python.run("zip?").reply["payload"]
    assert page["source"] == "page" and "zip" in page["data"]["text/plain"]
    code = "ip = get_ipython()\nip.set_next_input('a'); ip.set_next_input('b', replace=True)"
    assert any_python.run(code).reply["payload"] == [{"source": "set_next_input", "text": "b", "replace": True}]
    shown = any_python.run("ip.display_page = True\nzip?")
    assert shown.reply["payload"] == [] and shown.all("display_data")


def test_a_traceback_names_the_cell_and_its_lines(any_python):
    outcome = any_python.run("\n\ndef f():\n    1 / 0\nf()")
    [error] = outcome.all("error")
    text = re.sub("\x1b.*?m", "", "".join(error["traceback"]))
    assert error["ename"] == outcome.reply["ename"] == "ZeroDivisionError"
    assert "In[1], line 4" in text and "hsx" not in text


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("x = (", "SyntaxError"),
        ("%nothing", "UsageError"),
        ("%edit", "UsageError"),
        ("raise SystemExit(3)", "SystemExit"),
        ("raise ExceptionGroup('g', [ValueError()])", "ExceptionGroup"),
    ],
)
def test_each_kind_of_failure_gives_one_error(python, code, name):
    outcome = python.run(code)
    assert [it["ename"] for it in (outcome.reply, *outcome.all("error"))] == [name, name]


def test_libraries_take_it_for_a_notebook(python):
    code = "import rich.console, tqdm.auto\nrich.console.Console().is_jupyter, tqdm.auto.tqdm.__mro__[1].__name__"
    assert python.run(code).result == "(True, 'tqdm_notebook')"
    assert python.run("'zmq' in str(type(get_ipython()))").result == "True"
    assert "zmqshell.py" in python.run("import ipykernel.zmqshell\nipykernel.zmqshell.__file__").result


def test_a_part_of_a_line_keeps_its_place(python):
    assert python.run("import os\nprint('a', end=''); os.system('echo b'); print('c')").text() == "ab\nc\n"


def test_a_silent_request_takes_no_other_cells_output(python):
    loud = python.begin("import os\ninput(); os.system('echo mine');")
    first = python.prompt()
    python.begin("input()", python.subshell(), silent=True)
    python.prompt()
    python.answer("", first)
    assert python.outcome(loud).text() == "mine\n"


def test_a_forked_child_does_not_answer(python):
    outcome = python.run("import os, sys\nif not os.fork(): sys.exit(3)\nos.wait()[1] >> 8")
    assert (outcome.result, outcome.all("error")) == ("3", [])
