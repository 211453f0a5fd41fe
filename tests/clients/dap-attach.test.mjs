// Executives and Lua hosts, and what the Python tools' configurations and extension expect.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";

import { Editor, launch, valuesOf } from "./support/editor.mjs";
import { executive, HSX, lineOf, LOGGER, luaHost, scratch, SENSOR, TOKEN, twins } from "./support/world.mjs";

const SPIN = twins("spin").HSX;
const SUMS = twins("sums").HSX;

async function attach(t, configuration) {
  const editor = await launch(t, configuration, "attach");
  assert.equal((await editor.go("configurationDone")).reason, "entry");
  return editor;
}

async function states(execd) {
  return (await execd.tasks()).map((task) => (task.state === "ready" ? "running" : task.state));
}

test("attaching pauses and locks a task, and after disconnect it runs on", async (t) => {
  const execd = await executive(t, "--clock", SPIN, SPIN);
  const editor = await attach(t, { port: execd.port, pid: 2 });
  assert.deepEqual([await states(execd), await execd.locks()], [["running", "paused"], [2]]);
  assert.deepEqual(
    (await editor.ask("threads")).threads.map((thread) => thread.id),
    [2],
  );
  assert.match((await editor.refusal("continue", { threadId: 1 })).text, /not being debugged/);
  await editor.breakAt(SPIN, editor.frame.line);
  assert.equal((await editor.go("continue")).reason, "breakpoint");
  assert.equal((await editor.go("disconnect")).event, "terminated");
  assert.deepEqual([await states(execd), await execd.locks()], [["running", "running"], []]);
});

for (const [command, more] of [["terminate"], ["disconnect", { terminateDebuggee: true }]]) {
  test(`${command} can kill an attached task, and no other`, async (t) => {
    const execd = await executive(t, "--clock", SPIN, SPIN);
    const editor = await attach(t, { port: execd.port, pid: 1 });
    assert.equal((await editor.go(command, more)).event, "terminated");
    assert.deepEqual(
      (await execd.tasks()).map((task) => task.pid),
      [2],
    );
  });
}

test("a restart attaches anew, and the task goes on from where it was", async (t) => {
  const execd = await executive(t, SUMS);
  const editor = await attach(t, { port: execd.port });
  await editor.breakAt(SUMS, "<store>");
  await editor.go("continue");
  await execd.shell("clock", "stop");
  assert.equal((await editor.go("restart")).line, lineOf(SUMS, "<store>"));
  await editor.go("continue");
  assert.equal(await editor.value("i"), "2");
});

test("attached tasks run and stop together, with one event for each stop", async (t) => {
  const execd = await executive(t, LOGGER, SENSOR);
  const editor = await attach(t, { port: execd.port, pid: [1, 2] });
  await editor.breakAt(LOGGER, "CALL print_number");
  for (const total of ["18", "39"]) {
    const stop = await editor.go("continue");
    assert.deepEqual(
      [stop.threadId, stop.allThreadsStopped, await editor.value("total"), await states(execd)],
      [1, true, total, ["paused", "paused"]],
    );
  }
  assert.equal((await editor.go("next")).reason, "step");
  await editor.breakAt(LOGGER);
  assert.equal((await editor.go("continue")).exitCode, 0);
  assert.equal(editor.output(), "18\n21\n25\n24\n19\n22\n");
});

test("a program with a port is loaded there, for the length of the session", async (t) => {
  const execd = await executive(t);
  const editor = await launch(t, { program: SUMS, port: execd.port });
  assert.equal((await editor.go("configurationDone")).reason, "entry");
  await editor.go("next");
  assert.equal((await editor.go("restart")).line, lineOf(SUMS, "<first>"));
  assert.equal((await execd.tasks()).length, 1);
  await editor.go("disconnect");
  assert.deepEqual(await execd.tasks(), []);
});

test("a loaded program can be left running", async (t) => {
  const execd = await executive(t);
  const editor = await launch(t, { program: SPIN, port: execd.port });
  await editor.go("configurationDone");
  await editor.go("disconnect", { terminateDebuggee: false });
  assert.deepEqual(await states(execd), ["running"]);
});

test("an observer follows the owner's stops, and changes nothing", async (t) => {
  const execd = await executive(t, SUMS);
  const owner = await attach(t, { port: execd.port, pid: 1 });
  const rival = await new Editor(t).initialize();
  assert.match((await rival.refusal("attach", { port: execd.port, pid: 1 })).text, /locked by .*hsx dap/);
  const observer = await attach(t, { port: execd.port, pid: 1, observer_mode: true });
  await owner.go("next");
  await observer.next("continued");
  assert.deepEqual([(await observer.outcome()).line, await observer.value("i")], [lineOf(SUMS, "<second>"), "3"]);
  assert.match((await observer.refusal("next", { threadId: 1 })).text, /only read/);
  await observer.go("disconnect");
  assert.deepEqual(await execd.locks(), [1]);
});

test("a pid that is missing or wrong lists the tasks", async (t) => {
  const { port } = await executive(t, LOGGER, SENSOR);
  const editor = await new Editor(t).initialize();
  assert.match((await editor.refusal("attach", { port })).text, /a pid is needed; .* has 1 \(logger\), 2 \(sensor\)/);
  assert.match((await editor.refusal("attach", { port, pid: 7 })).text, /task 7 is not there/);
  await editor.ask("attach", { port: String(port), pid: "2" });
});

test("a task that somebody else kills ends the session", async (t) => {
  const execd = await executive(t, SPIN);
  const observer = await launch(t, { port: execd.port, observerMode: true }, "attach");
  await observer.ask("configurationDone");
  await execd.shell("kill", "1");
  assert.equal((await observer.outcome()).event, "terminated");
});

test("the Python extension's flags, keys and requests work", async (t) => {
  const folder = scratch(t);
  execFileSync(HSX, ["asm", SUMS, "-o", path.join(folder, "app.hxe")]);
  fs.renameSync(path.join(folder, "app.sym"), path.join(folder, "other.sym"));
  const execd = await executive(t, path.join(folder, "app.hxe"));
  const log = path.join(folder, "logs/adapter.log");
  const flags = [
    "--pid",
    "1",
    "--host",
    "127.0.0.1",
    "--unknown",
    "3",
    "--port",
    execd.port,
    "--log-file",
    log,
    "--log-level",
    "DEBUG",
    "--adapter-version",
    "0.1",
    "-z",
  ];
  const editor = await new Editor(t, flags, { HSX_WORKSPACE_ROOT: folder }).initialize();
  await editor.ask("launch", {
    symPath: "other.sym",
    pythonPath: "python3",
    logLevel: "INFO",
    keepaliveInterval: 1,
    heartbeatSeconds: 20,
    token: TOKEN,
  });
  assert.equal((await editor.go("configurationDone")).line, lineOf(SUMS, "<first>"));
  assert.deepEqual(editor.events("telemetry")[0], {
    subsystem: "hsx-connection",
    state: "connected",
    details: { pid: 1, host: "127.0.0.1", port: execd.port },
  });

  assert.equal((await editor.ask("traceControl")).enabled, true);
  await editor.ask("stepInstruction", { origin: "view" });
  await editor.outcome();
  const registers = valuesOf((await editor.ask("readRegisters")).registers);
  assert.deepEqual([registers.R08, registers.PC, await editor.value("R08")], ["0x00000003", "0x00000004", "3"]);
  const trace = await editor.ask("traceRecords", { limit: 5, export: true });
  assert.deepEqual([trace.format, trace.records.map((record) => record.pc)], ["hsx.trace/1", [0]]);
  const { instructions } = await editor.ask("disassemble", {
    instructionPointerReference: "0x0004",
    aroundPc: true,
    instructionCount: 6,
  });
  assert.deepEqual(
    instructions.map((it) => it.address),
    ["0x0000", "0x0004", "0x0008", "0x0010"],
  );

  await editor.breakAt(SUMS, "<store>", "<call>");
  assert.deepEqual(await editor.ask("clearAllBreakpoints"), { cleared: 2 });
  assert.equal((await editor.go("continue")).exitCode, 12);
  assert.deepEqual(
    editor.events("breakpoint").map((it) => it.reason),
    ["removed", "removed"],
  );
  assert.match(fs.readFileSync(log, "utf8"), /"token":"\(hidden\)"[^]*"event":"exited"/);
});

test("an executive with only version 1 gives functions, instruction steps and registers", async (t) => {
  const { port } = await executive(t, "--version-1-only", SUMS);
  const editor = await attach(t, { port, pid: 1 });
  assert.match((await editor.breakAt(SUMS, "<store>"))[0].message, /version 1/);
  await editor.ask("setFunctionBreakpoints", { breakpoints: [{ name: "sum" }] });
  assert.equal((await editor.go("continue")).frame.name, "sum");
  assert.equal((await editor.go("next")).reason, "step");
  assert.equal(valuesOf(await editor.children(await editor.scope("Registers"))).R01, "0x00000003");
});

test("a Lua host needs its token, is not paused by attaching, and runs on afterwards", async (t) => {
  const host = await luaHost(t);
  const editor = await new Editor(t).initialize();
  assert.match((await editor.refusal("attach", { port: host.port, token: "wrong" })).text, /refused the token/);
  await editor.ask("attach", { port: host.port, token: TOKEN });
  await editor.ask("setExceptionBreakpoints", { filters: ["uncaught"] });
  await editor.ask("setFunctionBreakpoints", { breakpoints: [{ name: "update" }] });
  const { reason, frame } = await editor.go("configurationDone");
  assert.deepEqual([reason, frame.source.name], ["function breakpoint", "rules"]);
  assert.match(
    (await editor.ask("source", { sourceReference: frame.source.sourceReference })).content,
    /^local player/,
  );
  await editor.evaluate('player.name = "renamed"', "repl");
  await editor.go("disconnect");
  while (!(await once(host.lines, "line"))[0].includes("renamed"));
});

test("a Lua host's end is an exit", async (t) => {
  const host = await luaHost(t, "--wait");
  const tokenFile = path.join(scratch(t, { token: `${TOKEN}\n` }), "token");
  const editor = await attach(t, { port: host.port, tokenFile, stopOnEntry: true });
  await editor.ask("setFunctionBreakpoints", { breakpoints: [{ name: "update" }] });
  await editor.go("continue");
  await editor.evaluate("player.energy = 0", "repl");
  assert.equal((await editor.go("continue")).exitCode, 0);
});

for (const filters of [["uncaught"], []]) {
  test(`tasks that stop together are told of one by one, with the filters [${filters}]`, async (t) => {
    const folder = scratch(t, { "fail.mvasm": "main: DIV R0, R1, R2", "other.mvasm": "main: LDI R0, 1\nRET" });
    const [fail, other] = ["fail.mvasm", "other.mvasm"].map((name) => path.join(folder, name));
    const editor = await attach(t, { port: (await executive(t, fail, other)).port, pid: [1, 2] });
    await editor.ask("setExceptionBreakpoints", { filters });
    await editor.breakAt(other, 1);
    const reasons = [];
    for (let stop = await editor.go("continue"); stop.event === "stopped"; stop = await editor.go("continue")) {
      reasons.push(stop.reason);
      stop.reason === "exception" && (await editor.ask("exceptionInfo", { threadId: stop.threadId }));
    }
    assert.deepEqual(reasons.sort(), ["breakpoint", ...filters.map(() => "exception")]);
  });
}
