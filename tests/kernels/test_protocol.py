"""What every kernel does, whatever its language."""

import json

import pytest
import zmq

from frontend import parent

CELLS = {"python": "1 + 1", "lua": "1 + 1", "mvasm": "ps"}
FAILING = {"python": "1 / 0", "lua": "error('no')", "mvasm": "frobnicate"}


def language(kernel):
    return kernel.ask("kernel_info")["language_info"]["name"]


@pytest.mark.parametrize("channel", ["shell", "control"])
def test_info_is_bracketed_by_busy_and_idle(any_kernel, channel):
    outcome = any_kernel.outcome(any_kernel.send("kernel_info_request", on=channel))
    assert [it["execution_state"] for it in outcome.all("status")] == ["busy", "idle"]
    is_python = outcome.reply["language_info"]["name"] == "python"
    assert outcome.reply["supported_features"] == ["debugger", "kernel subshells"][: 1 + is_python]


def test_connect_names_five_ports(any_kernel):
    ports = {k: v for k, v in any_kernel.manager.get_connection_info().items() if "_port" in k}
    assert any_kernel.ask("connect") == ports | {"status": "ok"} and len(ports) == 5


def test_each_subscription_is_welcomed_and_none_duplicates_output(python):
    python.sockets["iopub"].subscribe(b"")
    python.sockets["iopub"].subscribe(b"sta")
    for topic in ("", "sta"):
        python.take(lambda it, topic=topic: it["content"] == {"subscription": topic})
    assert python.run("1").kinds == ["status", "execute_input", "execute_result", "status"]


def test_heartbeat_and_control_answer_while_the_gil_is_held(python):
    python.printed(python.begin("import ctypes\nprint('go')\nctypes.PyDLL(None).sleep(60)"), "go")
    heart = python.manager.connect_hb()
    heart.send(b"ping")
    assert heart.poll(30_000) and heart.recv() == b"ping"
    assert python.ask("kernel_info", on="control")["status"] == "ok"


def test_a_reconnecting_identity_takes_over(python):
    python.run("x = 5")
    earlier = python.sockets["shell"]
    python.sockets["shell"] = python.manager.connect_shell(python.session.bsession)
    assert python.run("x").result == "5" and not earlier.poll(0)


def test_forged_replayed_and_malformed_messages_are_dropped(python):
    session, shell = python.session, python.sockets["shell"]
    python.run("runs = 0")

    def frames():
        return session.serialize(session.msg("execute_request", {"code": "runs += 1"}))

    def signed(*parts):
        return [b"<IDS|MSG>", session.sign(list(parts)), *parts]

    once, forged = frames(), frames()
    forged[1] = b"0" * 64
    header = json.dumps({"msg_id": "x", "msg_type": "execute_request"}).encode()
    for message in [
        once,
        once,
        forged,
        [b"<IDS|MSG>", b"", *frames()[2:]],
        frames()[:4],
        [b""],
        signed(b"{}", b"{}", b"{}", b"{}"),
        signed(header, b"{}", b"{}", b"[1"),
        signed(header, b"{}", b"{}", b'{"code": "\xff"}'),
        signed(header, b"{}", b"{}", b"[" * 100_000),
    ]:
        shell.send_multipart(message)
    python.send("no_such_request")
    assert python.run("runs").result == "1"
    log = python.log.read_text()
    assert "its signature is wrong" in log and "it has come before" in log


@pytest.mark.parametrize("content", [{}, {"code": 5}, {"code": "1", "silent": "yes"}])
def test_an_execute_that_makes_no_sense_gets_an_error(any_kernel, content):
    assert any_kernel.ask("execute", **content)["ename"] == "BadRequest"
    assert any_kernel.run(CELLS[language(any_kernel)]).reply["execution_count"] == 1


@pytest.mark.parametrize("kind", ["complete", "inspect", "is_complete", "history"])
def test_a_query_that_makes_no_sense_is_answered(any_kernel, kind):
    assert "status" in any_kernel.ask(kind, code=5, cursor_pos="x")
    assert "status" in any_kernel.ask(kind, code="é", cursor_pos=99, hist_access_type="tail")


def test_only_stored_cells_count_and_silent_ones_publish_nothing(any_kernel):
    code = CELLS[language(any_kernel)]
    assert any_kernel.run(code).reply["execution_count"] == 1
    assert any_kernel.run(code, store_history=False).reply["execution_count"] == 1
    silent = any_kernel.run(code, silent=True)
    assert (silent.reply["execution_count"], silent.kinds) == (1, ["status", "status"])
    assert any_kernel.run(code).all("execute_result")[0]["execution_count"] == 2


@pytest.mark.parametrize("stops", [True, False])
def test_an_error_aborts_only_the_queued_executes(python, stops):
    failing = python.begin("input()\n1 / 0", stop_on_error=stops)
    queued = [python.begin("1"), python.send("is_complete_request", {"code": "1"}), python.begin("2")]
    python.prompt()
    python.answer("")
    assert python.outcome(failing).reply["ename"] == "ZeroDivisionError"
    fate = "aborted" if stops else "ok"
    assert [python.outcome(it).reply["status"] for it in queued] == [fate, "complete", fate]
    assert python.run("3").result == "3"


def test_a_cell_sent_after_an_errors_reply_is_not_aborted(any_kernel):
    name = language(any_kernel)
    for _ in range(5):
        assert any_kernel.reply(any_kernel.begin(FAILING[name]))["status"] == "error"
        assert any_kernel.reply(any_kernel.begin(CELLS[name]))["status"] == "ok"


def test_a_comm_to_an_unknown_target_is_closed(any_kernel):
    request = any_kernel.send("comm_open", {"comm_id": "c", "target_name": "none", "data": {}})
    closed = any_kernel.take(lambda it: it["msg_type"] == "comm_close")
    assert (parent(closed), closed["content"]["comm_id"]) == (request, "c")


def test_a_stalled_subscriber_holds_nobody_up(python):
    stalled = python.context.socket(zmq.SUB)
    stalled.rcvhwm = 1
    stalled.subscribe(b"")
    stalled.connect(python.manager._make_url("iopub"))
    assert stalled.poll(30_000)
    assert len(python.run("for _ in range(300): print('x' * 99_999)").text()) == 30_000_000


def test_the_kernelspecs_declare_the_debugger(installed):
    assert sorted(installed) == ["hsx-lua", "hsx-machine", "hsx-python"]
    assert all(spec["metadata"] == {"debugger": True} for spec in installed.values())
