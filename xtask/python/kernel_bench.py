"""Measure Python Jupyter kernels side by side.

    kernel_bench.py [--rounds N] [--json] KERNELSPEC [KERNELSPEC ...]

Needs jupyter_client and psutil; each kernel's Python needs comm and debugpy.
Every round starts each kernel afresh on loopback, and the order rotates. One
warm-up round is thrown away. The table gives medians and, in brackets, the
ratio to the first kernel; lower is better. Every answer is checked: a measure
with a wrong or missing answer in any round shows FAIL, and the exit status is 1.

  info_ms        launch to the first kernel_info_reply
  first_ms       launch to the result, reply and idle of `1+1`
  rss_mb         resident memory of the whole process tree just after that
  execute_ms     `x = 1`, request to reply and idle (median of 200)
  print100k_ms   100,000 print() calls, until idle
  flush10k_ms    10,000 print(flush=True) calls, until idle
  comm50mb_ms    a 50 MB comm buffer sent to the kernel and echoed back
  interrupt_ms   interrupt of a busy loop, to the KeyboardInterrupt reply
  breakpoint_ms  on a fresh, ready kernel: initialize to the first stopped event
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import psutil
import zmq
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

MEASURES = [
    "info_ms",
    "first_ms",
    "rss_mb",
    "execute_ms",
    "print100k_ms",
    "flush10k_ms",
    "comm50mb_ms",
    "interrupt_ms",
    "breakpoint_ms",
]
Json = dict[str, Any]
TIMEOUT = 30
now = time.perf_counter


class Failed(Exception):
    pass


def need(condition: object, why: str) -> None:
    if not condition:
        raise Failed(why)


def parent(msg: Json) -> Any:
    return (msg["parent_header"] or {}).get("msg_id")


class Kernel:
    """One kernel process and a thin, single-threaded client."""

    def __init__(self, name: str, home: str) -> None:
        self.context = zmq.Context()
        self.context.setsockopt(zmq.RECONNECT_IVL, 2)  # the default would round start-up to 100 ms
        self.context.setsockopt(zmq.RCVHWM, 0)  # the client is never the one to drop output
        self.km = KernelManager(kernel_name=name, ip="127.0.0.1", context=self.context)
        self.seen: list[Json] = []
        self.seq = 0
        self.launched = now()
        self.km.start_kernel(
            cwd=home,
            env=dict(os.environ, IPYTHONDIR=home, TMPDIR=home),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.process = psutil.Process(self.km.provisioner.pid)
        self.shell, self.control = self.km.connect_shell(), self.km.connect_control()
        self.iopub = self.km.connect_iopub()
        self.poller = zmq.Poller()
        for socket in (self.shell, self.control, self.iopub):
            self.poller.register(socket, zmq.POLLIN)

    def tree(self) -> list[Any]:
        try:
            return [self.process, *self.process.children(recursive=True)]
        except psutil.NoSuchProcess:
            return []

    def close(self) -> None:
        tree = self.tree()
        self.km.shutdown_kernel(now=True)
        for process in tree:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self.context.destroy(linger=0)

    def send(self, kind: str, content: Json, socket: Any = None, buffers: Any = None) -> Any:
        sent = self.km.session.send(socket or self.shell, kind, content, buffers=buffers)
        return sent["header"]["msg_id"]

    def wait(self, match: Callable[[Json], object], timeout: float = TIMEOUT) -> Json:
        """The first message in self.seen that matches, reading more as needed."""
        end, index = now() + timeout, 0
        while True:
            for msg in self.seen[index:]:
                if match(msg):
                    return msg
            index = len(self.seen)
            need(now() < end, "timed out")
            ready = self.poller.poll(50)
            need(ready or self.km.provisioner.process.poll() is None, "the kernel died")
            for socket, _ in ready:
                msg = self.km.session.recv(socket, copy=False)[1]
                self.seen.append(dict(msg, iopub=socket is self.iopub))

    def reply(self, msg_id: str) -> Any:
        return self.wait(lambda m: not m["iopub"] and parent(m) == msg_id)["content"]

    def idle(self, msg_id: str) -> None:
        self.wait(lambda m: parent(m) == msg_id and m["content"].get("execution_state") == "idle")

    def ready(self) -> float:
        """Wait until IOPub is live too; returns the time of the first reply."""
        self.reply(self.send("kernel_info_request", {}))
        answered = now()
        for _ in range(200):
            with contextlib.suppress(Failed):
                self.wait(lambda m: m["iopub"], timeout=0.02)
                return answered
            self.reply(self.send("kernel_info_request", {}))
        raise Failed("IOPub stayed silent")

    def start(self, code: str) -> Any:
        self.seen.clear()
        return self.send(
            "execute_request",
            dict(
                code=code, silent=False, store_history=True, user_expressions={}, allow_stdin=False, stop_on_error=False
            ),
        )

    def run(self, code: str) -> list[Json]:
        msg_id = self.start(code)
        reply = self.reply(msg_id)
        need(reply["status"] == "ok", f"cell failed: {reply.get('ename')}")
        self.idle(msg_id)
        return [m for m in self.seen if m["iopub"] and parent(m) == msg_id]

    def debug(self, command: str, **arguments: object) -> Any:
        self.seq += 1
        request = dict(type="request", seq=self.seq, command=command, arguments=arguments)
        reply = self.reply(self.send("debug_request", request, self.control))
        need(reply.get("success") or command == "configurationDone", f"{command} refused")
        return reply.get("body")


def execute(k: Kernel) -> float:
    times = []
    for _ in range(200):
        start = now()
        k.run("x = 1")
        times.append(now() - start)
    return statistics.median(times)


def printing(k: Kernel, count: int, flush: bool) -> float:
    start = now()
    out = k.run(f"for i in range({count}): print(i{', flush=True' if flush else ''})")
    took = now() - start
    text = "".join(m["content"]["text"] for m in out if m["msg_type"] == "stream")
    need(text == "".join(f"{i}\n" for i in range(count)), "output lost or changed")
    return took


def comm_echo(k: Kernel) -> float:
    out = k.run(
        "import comm\nc = comm.create_comm(target_name='bench')\nc.on_msg(lambda m: c.send({}, buffers=m['buffers']))"
    )
    opened = [m for m in out if m["msg_type"] == "comm_open"]
    need(opened, "no comm_open")
    payload = os.urandom(1000) * 50_000
    start = now()
    k.send("comm_msg", dict(comm_id=opened[0]["content"]["comm_id"], data={}), buffers=[payload])
    back = k.wait(lambda m: m["msg_type"] == "comm_msg")
    took = now() - start
    need([bytes(b) for b in back["buffers"]] == [payload], "buffer changed")
    return took


def interrupt(k: Kernel) -> float:
    msg_id = k.start("import time\nprint('go', flush=True)\nend = time.time() + 10\nwhile time.time() < end: pass")
    k.wait(lambda m: m["msg_type"] == "stream" and parent(m) == msg_id)
    time.sleep(0.2)
    start = now()
    if k.km.kernel_spec.interrupt_mode == "message":
        k.send("interrupt_request", {}, k.control)
    else:
        k.km.interrupt_kernel()
    reply = k.reply(msg_id)
    took = now() - start
    need("KeyboardInterrupt" in reply.get("ename", ""), "no KeyboardInterrupt")
    return took


def first_stop(k: Kernel) -> float:
    need(k.km.kernel_spec.metadata.get("debugger"), "the kernelspec declares no debugger")
    k.ready()
    k.run("1+1")
    code = "a = 1\nb = a + 1\nc = b + 1\n"
    start = now()
    k.debug(
        "initialize",
        clientID="bench",
        clientName="bench",
        adapterID="python",
        pathFormat="path",
        linesStartAt1=True,
        columnsStartAt1=True,
        locale="en",
    )
    k.debug("attach")
    path = k.debug("dumpCell", code=code)["sourcePath"]
    k.debug("setBreakpoints", source=dict(path=path), breakpoints=[dict(line=2)], sourceModified=False)
    k.debug("configurationDone")
    k.start(code)
    stop = k.wait(lambda m: m["msg_type"] == "debug_event" and m["content"].get("event") == "stopped")
    took = now() - start
    frames = k.debug("stackTrace", threadId=stop["content"]["body"]["threadId"])["stackFrames"]
    need(frames[0]["line"] == 2, "stopped on the wrong line")
    return took


def one_round(name: str, home: str) -> Json:
    """Returns {measure: number, or a string saying why it failed}."""
    got: Json = {}

    def attempt(measure: str, function: Callable[..., float], *args: object) -> None:
        try:
            got[measure] = function(*args) * 1000
        except Failed as error:
            got[measure] = str(error)

    with contextlib.closing(Kernel(name, home)) as k:
        try:
            got["info_ms"] = (k.ready() - k.launched) * 1000
            out = k.run("1+1")
            need(any(m["content"].get("data", {}).get("text/plain") == "2" for m in out), "no result")
        except Failed as error:
            return {m: got.get(m, str(error)) for m in MEASURES}
        got["first_ms"] = (now() - k.launched) * 1000
        got["rss_mb"] = sum(p.memory_info().rss for p in k.tree()) / 2**20
        attempt("execute_ms", execute, k)
        attempt("print100k_ms", printing, k, 100_000, False)
        attempt("flush10k_ms", printing, k, 10_000, True)
        attempt("comm50mb_ms", comm_echo, k)
        attempt("interrupt_ms", interrupt, k)
    with contextlib.closing(Kernel(name, home)) as k:
        attempt("breakpoint_ms", first_stop, k)
    return got


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kernels", nargs="+", metavar="KERNELSPEC")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    names = list(dict.fromkeys(args.kernels))
    unknown = set(names) - set(KernelSpecManager().find_kernel_specs())
    if unknown or args.rounds < 1:
        parser.error(f"no such kernelspec: {', '.join(sorted(unknown))}" if unknown else "--rounds must be 1 or more")

    rounds: dict[str, list[Json]] = {name: [] for name in names}
    with tempfile.TemporaryDirectory() as root:
        for number in range(args.rounds + 1):
            turn = number % len(names)
            for name in names[turn:] + names[:turn]:
                home = os.path.join(root, name)
                os.makedirs(home, exist_ok=True)
                got = one_round(name, home)
                if number:
                    rounds[name].append(got)

    results: dict[str, Json] = {name: {} for name in names}
    for name in names:
        for measure in MEASURES:
            values = [got[measure] for got in rounds[name]]
            errors = [v for v in values if isinstance(v, str)]
            cell = results[name][measure] = dict(
                median=None if errors else statistics.median(values),
                errors=errors,
                samples=[v for v in values if not isinstance(v, str)],
            )
            base = results[names[0]][measure]["median"]
            cell["ratio"] = cell["median"] / base if base and not errors else None

    failures = [(n, m, c["errors"]) for n in names for m, c in results[n].items() if c["errors"]]
    if args.json:
        print(json.dumps(dict(rounds=args.rounds, baseline=names[0], results=results), indent=1))
    else:
        print(f"{'':14}" + "".join(f"{name:>20}" for name in names))
        for measure in MEASURES:
            row = f"{measure:14}"
            for cell in (results[name][measure] for name in names):
                text = "FAIL" if cell["errors"] else f"{cell['median']:.{2 if cell['median'] < 20 else 0}f}"
                ratio = "" if cell["ratio"] is None else f" ({cell['ratio']:.2f})"
                row += f"{text + ratio:>20}"
            print(row)
        for name, measure, errors in failures:
            print(f"{name} {measure}: {errors[0]} ({len(errors)} of {args.rounds} rounds)")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
