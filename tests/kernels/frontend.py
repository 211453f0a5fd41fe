"""A client of one kernel, over jupyter_client's manager, sockets and session."""

import os
import time
from pathlib import Path

import psutil
import zmq
from jupyter_client.manager import KernelManager

HSX = os.path.join(os.environ["HSX_BUILD"], "hsx")
REPOSITORY = Path(__file__).parents[2]
PATIENCE = int(os.environ.get("HSX_PATIENCE", 60))


def parent(message):
    return message["parent_header"].get("msg_id")


class Outcome:
    """A request's reply, and what was published for it."""

    def __init__(self, reply, messages):
        self.reply = reply
        self.messages = messages
        self.kinds = [it["msg_type"] for it in messages]

    def all(self, kind):
        return [it["content"] for it in self.messages if it["msg_type"] == kind]

    def text(self, name="stdout"):
        return "".join(it["text"] for it in self.all("stream") if it["name"] == name)

    @property
    def result(self):
        assert self.reply["status"] == "ok", self.reply
        [result] = self.all("execute_result")
        return result["data"]["text/plain"]

    @property
    def outputs(self):
        """Merged as a notebook shows them."""
        shown = []
        for it in self.messages:
            content = it["content"]
            if it["msg_type"] == "stream" and shown and shown[-1][0] == content["name"]:
                shown[-1] = (content["name"], shown[-1][1] + content["text"])
            elif it["msg_type"] == "stream":
                shown.append((content["name"], content["text"]))
            elif it["msg_type"] in ("display_data", "execute_result"):
                shown.append((it["msg_type"], content["data"]["text/plain"]))
        return shown


class Notebook:
    def __init__(self, name, folder, python, flags, environment):
        self.folder = folder
        self.context = zmq.Context()
        self.context.setsockopt(zmq.RECONNECT_IVL, 5)
        # Names in a folder cannot be taken by another test meanwhile, as free ports can.
        self.manager = KernelManager(
            kernel_name=name, context=self.context, transport="ipc", ip=f"/tmp/hsx-{os.urandom(6).hex()}"
        )
        argv = self.manager.kernel_spec.argv
        if python:
            argv[argv.index("--python") + 1] = str(python)
        argv[3:3] = flags
        home = {"IPYTHONDIR": str(folder / "ipython"), "TMPDIR": str(folder)}
        self.log = folder / f"{name}-{id(self)}.log"
        with self.log.open("w") as log:
            self.manager.start_kernel(cwd=folder, env=os.environ | home | environment, stderr=log)
        self.process = psutil.Process(self.manager.provisioner.pid)
        self.session = self.manager.session
        self.sockets = {
            "shell": self.manager.connect_shell(self.session.bsession),
            "stdin": self.manager.connect_stdin(self.session.bsession),
            "control": self.manager.connect_control(),
            "iopub": self.manager.connect_iopub(),
        }
        self.seen = []
        self.seq = 0

    def ready(self):
        self.take(lambda it: it["msg_type"] == "iopub_welcome")
        return self

    def close(self):
        self.manager.shutdown_kernel(now=True)
        self.context.destroy(linger=0)

    def send(self, kind, content=None, *, on="shell", subshell=None, **keywords):
        header = self.session.msg_header(kind) | ({"subshell_id": subshell} if subshell else {})
        message = self.session.msg(kind, content or {}, header=header, parent=keywords.pop("parent", None))
        self.session.send(self.sockets[on], message, **keywords)
        return header["msg_id"]

    def take(self, matches, channels=None):
        """Removes the first message that matches from those seen, and reads on until there is one."""
        poller, deadline, index = zmq.Poller(), time.monotonic() + PATIENCE, 0
        for name in channels or self.sockets:
            poller.register(self.sockets[name], zmq.POLLIN)
        names = {socket: name for name, socket in self.sockets.items()}
        while True:
            for at in range(index, len(self.seen)):
                if matches(self.seen[at]):
                    return self.seen.pop(at)
            index = len(self.seen)
            ready = poller.poll(max(deadline - time.monotonic(), 0) * 1000)
            assert ready, f"it never came: {[it['content'] for it in self.seen[-6:]]}\n{self.log.read_text()}"
            for socket, _ in ready:
                self.seen.append(self.session.recv(socket)[1] | {"channel": names[socket]})

    def reply(self, request, channels=None):
        def is_reply(it):
            return it["channel"] in ("shell", "control") and parent(it) == request

        return self.take(is_reply, channels)["content"]

    def published(self, request):
        def is_idle(it):
            return parent(it) == request and it["content"].get("execution_state") == "idle"

        idle = self.take(is_idle)
        own = [it for it in self.seen if it["channel"] == "iopub" and parent(it) == request]
        events = [it for it in own if it["msg_type"] == "debug_event"]
        self.seen = [it for it in self.seen if it["channel"] != "iopub" or parent(it) != request] + events
        return [*(it for it in own if it["msg_type"] != "debug_event"), idle]

    def outcome(self, request):
        return Outcome(self.reply(request), self.published(request))

    def ask(self, kind, on="shell", subshell=None, **content):
        return self.outcome(self.send(f"{kind}_request", content, on=on, subshell=subshell)).reply

    def begin(self, code, subshell=None, **options):
        content = {"code": code, "silent": False, "allow_stdin": True} | options
        return self.send("execute_request", content, subshell=subshell)

    def run(self, code, subshell=None, **options):
        return self.outcome(self.begin(code, subshell, **options))

    def printed(self, request, text):
        def has_it(it):
            return it["msg_type"] == "stream" and text in it["content"]["text"]

        assert parent(self.take(has_it)) == request

    def prompt(self):
        return self.take(lambda it: it["msg_type"] == "input_request")

    def answer(self, text, prompt=None):
        self.send("input_reply", {"value": text}, on="stdin", parent=prompt)

    def subshell(self):
        return self.ask("create_subshell", on="control")["subshell_id"]

    def try_debug(self, command, **arguments):
        self.seq += 1
        request = {"type": "request", "seq": self.seq, "command": command, "arguments": arguments}
        response = self.ask("debug", on="control", **request)
        assert (response["request_seq"], response["command"]) == (self.seq, command)
        return response

    def debug(self, command, **arguments):
        response = self.try_debug(command, **arguments)
        assert response["success"], response
        return response["body"]

    def event(self, name):
        def is_it(it):
            return it["msg_type"] == "debug_event" and it["content"]["event"] == name

        return self.take(is_it)["content"].get("body")

    def attach(self):
        self.debug("initialize", clientID="jupyterlab", adapterID="python", linesStartAt1=True)
        self.debug("attach")
        self.debug("setExceptionBreakpoints", filters=[])
        return self

    def break_at(self, code, *markers, **clauses):
        path = self.debug("dumpCell", code=code)["sourcePath"]
        wanted = [{"line": line_of(code, marker)} | clauses for marker in markers]
        return self.debug("setBreakpoints", source={"path": path}, breakpoints=wanted)["breakpoints"]

    def stop(self):
        """Gives the event, with the frames."""
        stop = self.event("stopped")
        self.thread = stop["threadId"]
        frames = self.debug("stackTrace", threadId=self.thread)["stackFrames"]
        self.frame = frames[0]["id"]
        return stop | {"frames": frames, "line": frames[0]["line"]}

    def go(self, command):
        self.debug(command, threadId=self.thread)
        self.event("continued")

    def step(self, command):
        self.go(command)
        return self.stop()

    def value(self, expression):
        return self.debug("evaluate", expression=expression, frameId=self.frame, context="repl")["result"]

    def children(self, reference):
        listed = self.debug("variables", variablesReference=reference)["variables"]
        return {it["name"]: it for it in listed}


def line_of(code, marker):
    return next(n for n, line in enumerate(code.split("\n"), 1) if f"<{marker}>" in line)


def assert_gone(processes):
    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    deadline = time.monotonic() + PATIENCE
    while alive := [it for it in processes if not has_ended(it)]:
        assert time.monotonic() < deadline, alive
        psutil.wait_procs(alive, timeout=0.05)
