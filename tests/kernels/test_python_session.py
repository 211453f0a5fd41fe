"""Queries, configuration, the event loop and comms."""

import os

from frontend import Outcome, parent


def test_offsets_count_code_points(any_python):
    any_python.run("alpha_value = 1")
    reply = any_python.ask("complete", code="s = '😀😀'; alpha_v + 1", cursor_pos=17)
    assert (reply["matches"], reply["cursor_start"], reply["cursor_end"]) == (["alpha_value"], 10, 17)
    assert reply["metadata"]["_jupyter_types_experimental"][0]["text"] == "alpha_value"


def test_inspection_finds_what_there_is(any_python):
    any_python.run("def f():\n    'Its doc.'\n    return 77")
    found = any_python.ask("inspect", code="f(", cursor_pos=2, detail_level=1)
    assert found["found"] and "77" in found["data"]["text/plain"]
    assert any_python.ask("inspect", code="nothing", cursor_pos=3)["found"] is False


def test_history_has_tails_ranges_and_searches(any_python):
    for code in ("a = 1", "b = 2", "a = 1", "a + b"):
        any_python.run(code)

    def history(kind, **asked):
        return [it[2] for it in any_python.ask("history", hist_access_type=kind, raw=True, **asked)["history"]]

    assert history("tail", n=2) == ["a = 1", "a + b"]
    assert history("range", session=0, start=2, stop=4) == ["b = 2", "a = 1"]
    assert history("search", pattern="a*") == ["a = 1", "a = 1", "a + b"]
    assert history("search", pattern="a*", unique=True) == ["a = 1", "a + b"]
    assert history("search", pattern="a*", n=1) == ["a + b"]
    assert any_python.run("Out[4], _, In[2]").result == "(3, 3, 'b = 2')"


def test_configuration_extensions_and_startup_files_load(start, tmp_path):
    profile = tmp_path / "ipython/profile_default"
    (profile / "startup").mkdir(parents=True)
    (profile / "startup/00-first.py").write_text("a = 1\nprint('starting')")
    (profile / "ipython_config.py").write_text("c.InteractiveShellApp.extensions = ['own']")
    (profile / "ipython_kernel_config.py").write_text("c.IPKernelApp.exec_lines = ['c = 3']")
    (tmp_path / "own.py").write_text("def load_ipython_extension(ip): ip.push({'b': 2})")
    (tmp_path / "json.py").write_text("raise ImportError('a file of the same name')")
    assert start().run("a, b, c").outputs == [("execute_result", "(1, 2, 3)")]


def test_the_loop_runs_on_between_cells(any_python):
    first = any_python.begin("""
import asyncio, contextvars
variable = contextvars.ContextVar('v'); variable.set(5)
reader, writer = __import__('os').pipe()
asyncio.get_running_loop().add_reader(reader, lambda: print(__import__('os').read(reader, 9)))
await asyncio.sleep(0)
__import__('os').getpid(), writer
""")
    pid, writer = eval(any_python.outcome(first).result)
    with open(f"/proc/{pid}/fd/{writer}", "wb") as pipe:
        pipe.write(b"idle")
    any_python.printed(first, "idle")
    assert any_python.run("await asyncio.sleep(0, variable.get())").result == "5"


def test_the_main_subshell_has_the_main_thread(python):
    assert python.run("import threading\nthreading.current_thread().name").result == "'MainThread'"


ECHO = """
import comm
def opened(own, message):
    own.on_msg(lambda it: (print('heard'), own.send(it['content']['data'], {'m': 1}, it['buffers'])))
    own.on_close(lambda it: print('closed'))
get_ipython().kernel.comm_manager.register_target('echo', opened)
other = comm.create_comm(target_name='other', data={'a': 1}, buffers=[b'first'])
"""


def test_comms_carry_buffers_both_ways(any_python):
    [opened] = (it for it in any_python.run(ECHO).messages if it["msg_type"] == "comm_open")
    assert (opened["content"]["data"], opened["buffers"]) == ({"a": 1}, [b"first"])

    def tell(kind, buffers=None, **content):
        request = any_python.send(kind, {"comm_id": "c", "data": {"n": 1}} | content, buffers=buffers)
        return Outcome(None, any_python.published(request))

    assert tell("comm_open", target_name="echo").kinds == ["status", "status"]
    assert any_python.ask("comm_info", target_name="echo")["comms"] == {"c": {"target_name": "echo"}}
    assert len(any_python.ask("comm_info")["comms"]) == 2
    buffers = [b"", b"small", os.urandom(5_000_000)]
    echoed = tell("comm_msg", buffers)
    assert (echoed.kinds, echoed.text()) == (["status", "stream", "comm_msg", "status"], "heard\n")
    assert (echoed.messages[2]["buffers"], echoed.messages[2]["metadata"]) == (buffers, {"m": 1})
    assert tell("comm_close").text() == "closed\n"
    assert any_python.run("other.close()").all("comm_close")[0]["comm_id"] == opened["content"]["comm_id"]


def test_widgets_work(python):
    python.run("import ipywidgets\nslider, out = ipywidgets.IntSlider(), ipywidgets.Output()")
    python.run("slider.observe(lambda change: print(change.new), 'value')")
    model = eval(python.run("slider.model_id").result)
    update = {"method": "update", "state": {"value": 7}, "buffer_paths": []}
    python.printed(python.send("comm_msg", {"comm_id": model, "data": update}), "7")
    request = python.begin("with out: print('inside')")
    claim = python.take(lambda it: it["msg_type"] == "comm_msg" and parent(it) == request)
    assert claim["content"]["data"]["state"] == {"msg_id": request}


def test_importing_ipykernel_does_no_harm_to_comms(python):
    code = "import comm, ipykernel.kernelapp, ipykernel.comm\na = comm.create_comm('a'); b = ipykernel.comm.Comm('b')"
    assert [it["target_name"] for it in python.run(code).all("comm_open")] == ["a", "b"]


def test_asyncio_gets_its_tls_when_it_needs_it(any_python):
    outcome = any_python.run("""
import asyncio
async def answer(reader, writer):
    print((await reader.read(1)).hex())
    writer.write(b'this is not TLS')
server = await asyncio.start_server(answer, '127.0.0.1', 0)
await asyncio.open_connection(*server.sockets[0].getsockname(), ssl=True)
""")
    assert (outcome.text(), outcome.reply["ename"]) == ("16\n", "SSLError")
