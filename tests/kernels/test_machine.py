"""What the HSX kernel has of its own."""

import subprocess

from frontend import HSX, REPOSITORY

COUNTER = """;% counter paused
.data
total: .word 0
.text
    LDI R1, 5
    LDI32 R2, total
    ST [R2], R1
    MOV R0, R1
    RET"""


TICKS = "again: MOV R1, R8\nLDI32 R2, box\nLDI R3, 4\nSVC 0x502\nLDI R0, 1\nSVC 0x600\nJMP again"


def example(name, start):
    return f";% {name} {start}\n" + (REPOSITORY / f"examples/mailbox/{name}.mvasm").read_text()


def test_assembly_runs_and_its_task_can_be_inspected(machine):
    assert "exited with code 42" in machine.run("\ufeffldi r0, 42\r\n\tRET").result
    assert machine.run("print r0").result.endswith("42")


def test_commands_debug_a_paused_cell_forwards_and_back(machine):
    machine.run(COUNTER)
    assert "In[1]:8" in machine.run("break In[1]:8\ncontinue").result
    assert machine.run("print total").result.endswith("5")
    assert machine.run("reverse-step\nprint total").result.endswith("0")
    assert machine.ask("inspect", code="total", cursor_pos=2)["data"] == {"text/plain": "total = 0"}
    assert "total" in [it["name"] for it in machine.debug("inspectVariables")["variables"]]


def test_registers_tasks_and_mailboxes_are_tables(machine):
    machine.run(COUNTER)
    outcome = machine.run("send app:news <b>&\nregs\nps\nmailboxes app:news\nmailboxes")
    shown = [it["data"] for it in outcome.all("display_data") + outcome.all("execute_result")]
    tables = [it["text/html"] for it in shown if "text/html" in it]
    assert all("<table" in it for it in tables) and "<b>" not in "".join(tables)
    assert ">r15</td>" in tables[0] and ">counter</td>" in tables[1] and ">app:news</td>" in tables[-1]


def test_a_cell_replaces_the_task_of_its_name(machine):
    for _ in range(3):
        machine.run(COUNTER)
    assert machine.run("ps").result.count("counter") == 1


def test_a_background_task_talks_to_another_that_includes_a_file(machine):
    (machine.folder / "print.inc").write_text((REPOSITORY / "examples/mailbox/print.inc").read_text())
    machine.run(example("logger", "paused"))
    assert "runs in the background" in machine.run(example("sensor", "background")).result
    assert machine.run("task logger\ncontinue").text().split() == ["18", "21", "25", "24", "19", "22"]


def test_errors_name_the_cell_and_stop_its_commands(machine):
    reply = machine.run("LDI R0, 1\nLDX R1, 2").reply
    assert "In[1]:2" in "".join(reply["traceback"]) and "LDX" in reply["evalue"]
    outcome = machine.run("ps\nbrek main\nps")
    assert "did you mean 'break'" in outcome.reply["evalue"] and len(outcome.outputs) == 1
    assert "line 1" in machine.run(";% a b c\nRET").reply["evalue"]


def test_an_interrupt_pauses_the_task(machine):
    request = machine.begin('.data\ns: .asciz "go"\n.text\nLDI32 R1, s\nLDI R2, 2\nSVC 0x101\nagain: JMP again')
    machine.printed(request, "go")
    machine.manager.interrupt_kernel()
    assert machine.outcome(request).reply["ename"] == "KeyboardInterrupt"
    assert "paused" in machine.run("ps").result


def test_completion_knows_commands_mnemonics_and_labels(machine):
    for code, words in [
        ("ps\nmailb", ["mailboxes"]),
        ("again:\n ldi", ["LDI", "LDI32"]),
        ("again:\nJMP ag", ["again"]),
    ]:
        assert machine.ask("complete", code=code, cursor_pos=len(code))["matches"] == words


def test_it_works_on_an_executive_that_others_share(start):
    with subprocess.Popen([HSX, "execd", "--listen", "0", "--no-store"], stdout=subprocess.PIPE, text=True) as execd:
        try:
            port = execd.stdout.readline().rpartition(":")[2].strip()
            start("machine", flags=["--port", port]).run(COUNTER)
            assert "counter" in start("machine").run(f"connect --port {port}\nps").result
        finally:
            execd.kill()


def test_a_cell_runs_beside_background_tasks_and_leaves_paused_ones(machine):
    machine.run(";% paused\nagain: JMP again")
    machine.run(
        ';% ticker background\n.data\nbox: .asciz "app:t"\n.text\nLDI32 R1, box\nSVC 0x500\nMOV R8, R1\n' + TICKS
    )
    waiting = '.data\nbox: .asciz "app:t"\n.text\nLDI32 R1, box\nSVC 0x500\nLDI32 R2, box\nLDI R3, 4\nLDI R4, -1\n'
    assert (
        "exited"
        in machine.run(
            f";% taker\n{waiting}" + "MOV R8, R1\n" + "MOV R1, R8\nLDI R4, -1\nSVC 0x503\n" * 40 + "RET"
        ).result
    )
    assert machine.run("ps cell").result.split()[-4] == "0"


def test_a_task_can_have_the_name_of_its_file_and_a_fault_fails_the_cell(machine):
    (machine.folder / "own.mvasm").write_text("DIV R0, R0, R1\nRET")
    reply = machine.run(';% own\n.include "own.mvasm"').reply
    assert reply["ename"] == "Fault" and reply["evalue"].startswith("division by zero")
    assert reply["evalue"].endswith("own.mvasm:1")
    assert "LDII" in machine.run("LDII R0, 1\nRET").reply["evalue"]


def test_a_cell_of_c_is_compiled_and_debugged(machine):
    code = "//% pair paused\nstruct { int a, b; } pair = {1, 2};\nint main(void) {\n  return pair.a + pair.b;\n}"
    machine.run(code)
    assert "In[1]:4" in machine.run("break In[1]:4\ncontinue").result
    assert machine.run("print pair").result.endswith("{a = 1, b = 2}")
    assert "exited with code 3" in machine.run("continue").result
    assert "In[5]:2" in machine.run("int main(void) {\n  return missing;\n}").reply["evalue"]


def test_a_cell_that_is_nearly_a_program_is_not_taken_for_commands(machine):
    assert "has to define main" in machine.run("int twice(int n) { return 2 * n; }").reply["evalue"]
    assert machine.run("LDX R1, 1").reply["evalue"].startswith("unknown instruction 'LDX'; did you mean 'LD")


def test_a_breakpoint_beyond_its_cell_is_not_verified(machine):
    path = machine.attach().debug("dumpCell", code="LDI R0, 1\nRET")["sourcePath"]
    body = machine.debug("setBreakpoints", source={"path": path}, breakpoints=[{"line": 2}, {"line": 99}])
    assert [it["verified"] for it in body["breakpoints"]] == [True, False]
