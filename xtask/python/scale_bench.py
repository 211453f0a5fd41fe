"""The CPU time and peak memory of hsx's jobs, at a usual size and at ten times that. It needs Linux.

usage: scale_bench.py HSX [WORD...]

With words, it runs only the jobs whose names have one. It prints a line of JSON for each. The time is that of hsx and
all that it starts, and the memory that of the largest of those. Each job runs under a cap on both.
"""

from __future__ import annotations

import ctypes
import json
import os
import resource
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

HSX = os.path.abspath(sys.argv[1])
RUNS = 5
MOST_BYTES = 4 << 30
MOST_SECONDS = 100
PR_SET_CHILD_SUBREAPER = 36
LOOP = "main: LDI R2, 1\nagain: ADD R1, R1, R2\nJMP again\n"

# Milliseconds and megabytes.
Cost = tuple[float, float]
Measure = Callable[[], Cost]


def write(name: str, text: str) -> str:
    Path(name).write_text(text)
    return os.path.abspath(name)


def lines(template: str, count: int, first: int = 0) -> str:
    return "".join(template.format(i=i) + "\n" for i in range(first, first + count))


def start(*arguments: str, output: int | IO[str] = subprocess.PIPE) -> subprocess.Popen[bytes]:
    # After setsid's fork, this script's own memory is no part of the peak.
    return subprocess.Popen(
        ["setsid", "--fork", "timeout", str(MOST_SECONDS), HSX, *arguments],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES)),
        stdout=output,
        stderr=subprocess.STDOUT,
    )


def reap(launcher: subprocess.Popen[bytes]) -> Cost:
    launcher.wait()
    seconds = kilobytes = 0.0
    while True:
        try:
            usage = os.wait4(-1, 0)[2]
        except ChildProcessError:
            return 1000 * seconds, kilobytes / 1024
        seconds, kilobytes = seconds + usage.ru_utime + usage.ru_stime, max(kilobytes, usage.ru_maxrss)


def command(*arguments: str, proof: str = "") -> Measure:
    def measure() -> Cost:
        with open("output", "w") as output:
            cost = reap(start(*arguments, output=output))
        printed = Path("output").read_text()
        assert proof in printed and "error" not in printed, printed[-500:]
        return cost

    return measure


def debug(programs: list[str], script: str, proof: str) -> Measure:
    return command("dbg", *programs, "-x", write("script", script), proof=proof)


class Client:
    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.replies = self.socket.makefile()

    def ask(self, cmd: str, **fields: object) -> Any:
        self.socket.sendall(json.dumps({"cmd": cmd, **fields}).encode() + b"\n")
        reply = json.loads(self.replies.readline())
        assert reply["status"] == "ok", reply
        return reply


def executive(converse: Callable[[Client], object]) -> Measure:
    def measure() -> Cost:
        server = start("execd", "--listen", "0", "--no-store", "--log-level", "error")
        assert server.stdout
        client = Client(int(server.stdout.readline().split(b":")[-1]))
        converse(client)
        client.ask("shutdown")
        return reap(server)

    return measure


def labels(count: int) -> str:
    return write("a.mvasm", "main:\n" + lines("l{i}: ADD R1, R1, R2 ; a comment", count) + "RET\n")


def counting(count: int, body: str = "", data: str = "") -> str:
    loop = f"again: {body}\nSUB R10, R10, R9\nJNZ again"
    return write("n.mvasm", f"main: LDI32 R10, {count}\nLDI R9, 1\n{loop}\nLDI R0, 0\nRET\n{data}")


def compiling(count: int) -> Measure:
    functions, calls = lines("int f{i}(int a) {{ return a + {i}; }}", count), lines("s = f{i}(s);", count)
    source = write("c.c", f"{functions}int main(void) {{ int s = 0;\n{calls}return s; }}\n")
    return command("cc", source, proof="bytes of code")


def loading_symbols(count: int) -> Measure:
    command("asm", labels(count))()
    return debug(["a.hxe"], f"break l{count - 1}\ncontinue", "Breakpoint 1,")


def breakpoints(count: int) -> Measure:
    return debug([labels(10_000)], lines("break l{i}", count) + "continue\n" * count, f"Breakpoint {count},")


def lua_breakpoints(count: int) -> Measure:
    script = write("b.lua", "local a\n" + lines("a = {i}", 10_000))
    return debug([script], lines("break {i}", count, 2) + "continue\n" * count, f"Breakpoint {count},")


def shared_tasks(count: int) -> Measure:
    def converse(client: Client) -> None:
        for _ in range(count):
            client.ask("load", path=program)
        client.ask("step", steps=2000 * count)

    program = write("loop.mvasm", LOOP)
    return executive(converse)


def sessions(count: int) -> Measure:
    def converse(client: Client) -> None:
        for session in [client.ask("session.open")["session"]["id"] for _ in range(count)] * 20:
            client.ask("ps", session=session)

    return executive(converse)


def output(count: int) -> Measure:
    program = counting(count, "LDI32 R1, text\nLDI R2, 64\nSVC 0x101", f'.data\ntext: .ascii "{"x" * 63}\\n"')
    return debug([program], "continue", "exited")


def recording(count: int) -> Measure:
    return command("run", "--executive", "--record", "r.hsxr", counting(count // 2))


def replaying(count: int) -> Measure:
    recording(count)()
    return debug(["r.hsxr"], "goto end\ntimeline", "History")


def edits(count: int) -> Measure:
    return debug([write("loop.mvasm", LOOP)], lines("stepi\nset r3 = {i}", count) + "record e.hsxr", "Saved")


def lua_functions(count: int) -> Measure:
    script = write("l.lua", lines("function f{i}(a)\n  return a + {i}\nend", count) + f"f{count - 1}(1)\n")
    return debug([script], f"break f{count - 1}\ncontinue\nbt", "Breakpoint 1,")


def coroutines(count: int) -> Measure:
    making = f"T = {{}} for i = 1, {count} do T[i] = coroutine.wrap(function() coroutine.yield() end) T[i]() end"
    return debug([write("c.lua", making + "\nlocal a = 1")], "break 2\ncontinue\nps", "suspended")


def lua_table(count: int) -> Measure:
    script = write("t.lua", f"local t = {{}} for i = 1, {count} do t[i] = i end\nlocal a = 1")
    return debug([script], f"break 2\ncontinue\nexpand t count {count}", f"[{count}]")


def python_threads(count: int) -> Measure:
    starting = f"for _ in range({count}): threading.Thread(target=done.wait).start()"
    script = write("t.py", f"import threading\ndone = threading.Event()\n{starting}\ndone.set()\n")
    return debug(["--python", sys.executable, script], "break 4\ncontinue\nps\ncontinue", "exited")


# Each prepares its files, and gives what is to be measured.
JOBS: list[tuple[str, int, Callable[[int], Measure]]] = [
    ("Lines of assembly", 1500, lambda count: command("asm", labels(count))),
    ("C functions, with clang", 60, compiling),
    ("Instructions in a `.sym`", 1500, loading_symbols),
    ("Breakpoints, each set and hit", 1000, breakpoints),
    ("The same in Lua", 100, lua_breakpoints),
    ("Tasks in `hsx dbg`", 100, lambda count: debug([counting(100)] * count, "ps\ncontinue", "exited")),
    ("Tasks in `hsx execd`, 2,000 steps each", 400, shared_tasks),
    ("Sessions, 20 requests each", 400, sessions),
    ("Lines of a debugger script", 2000, lambda count: debug([write("a.mvasm", LOOP)], "stepi\n" * count, "main")),
    ("Lines of output", 50_000, output),
    ("Instructions recorded", 30_000_000, recording),
    ("Instructions replayed", 30_000_000, replaying),
    ("Edits, and then a recording", 2000, edits),
    ("Functions in a Lua script", 2000, lua_functions),
    ("Coroutines listed", 1000, coroutines),
    ("A table's elements shown", 6000, lua_table),
    ("Python threads listed", 20, python_threads),
]


def main() -> None:
    # So a script's own process counts too.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["HSX_HOME"] = folder
        for name, size, prepare in JOBS:
            if not sys.argv[2:] or any(word in name for word in sys.argv[2:]):
                costs = [min(measure() for _ in range(RUNS)) for measure in map(prepare, [size, size * 10])]
                print(json.dumps([name, size, *costs]), flush=True)


if __name__ == "__main__":
    main()
