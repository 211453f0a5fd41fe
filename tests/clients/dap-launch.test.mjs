// Launching, restarting and ending a program.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { pathToFileURL } from "node:url";

import { Editor, launch, stoppedAt } from "./support/editor.mjs";
import {
  eventually,
  inRepository,
  isAlive,
  lineOf,
  LOGGER,
  PRINT_PID,
  program,
  scratch,
  SENSOR,
  twins,
} from "./support/world.mjs";

for (const [language, sums] of Object.entries(twins("sums"))) {
  test(`${language} runs to its exit, with its output first`, async (t) => {
    const editor = await launch(t, sums);
    assert.equal((await editor.go("configurationDone")).exitCode, 12);
    assert.equal(editor.output(), "done\n");
    assert.deepEqual(
      editor.messages.slice(0, 2).map((it) => it.command ?? it.event),
      ["initialize", "initialized"],
    );
    assert.deepEqual((await editor.ask("threads")).threads, []);
    await editor.ask("disconnect");
    assert.deepEqual(await editor.exit, [0, null]);
  });

  test(`${language} passes the test client's own scenario`, async (t) => {
    const editor = new Editor(t);
    editor.defaultTimeout = 60_000;
    await editor.hitBreakpoint({ program: sums }, { path: sums, line: lineOf(sums, "<call>") });
    assert.equal((await editor.next("stopped")).reason, "breakpoint");
  });

  test(`${language} stops on entry, and only then has the capabilities of its target`, async (t) => {
    const editor = await launch(t, { program: sums, stopOnEntry: true });
    const stop = await editor.go("configurationDone");
    assert.deepEqual([stop.reason, stop.line, stop.allThreadsStopped], ["entry", lineOf(sums, "<first>"), true]);
    assert.equal((await editor.next("capabilities")).capabilities.supportsDisassembleRequest, language === "HSX");
  });

  test(`${language} may be configured before it is launched`, async (t) => {
    const editor = await new Editor(t).initialize();
    const [early] = await editor.breakAt(sums, "<no code>");
    assert.deepEqual([early.verified, early.reason], [false, "pending"]);
    await editor.ask("configurationDone");
    const stop = await editor.go("launch", { program: sums });
    assert.deepEqual((await editor.next("breakpoint")).breakpoint, {
      id: early.id,
      verified: true,
      line: lineOf(sums, "<after loop>"),
    });
    assert.deepEqual(stop.hitBreakpointIds, [early.id]);
  });

  test(`${language} restarts with its breakpoints, also after its end`, async (t) => {
    const editor = await stoppedAt(t, sums, { line: "<store>", hitCondition: "==2" });
    const before = editor.frame.id;
    assert.equal((await editor.go("restart")).reason, "breakpoint");
    assert.equal(await editor.value("i"), "2");
    assert.match((await editor.refusal("scopes", { frameId: before })).text, /not from the current stop/);
    assert.equal((await editor.go("continue")).exitCode, 12);
    assert.equal((await editor.go("restart", { arguments: { program: sums, stopOnEntry: true } })).reason, "entry");
  });

  test(`${language} passes every breakpoint without debugging`, async (t) => {
    const editor = await launch(t, { program: sums, noDebug: true, stopOnEntry: true });
    await editor.breakAt(sums, "<store>");
    assert.equal((await editor.go("configurationDone")).exitCode, 12);
  });

  test(`${language} is ended by terminate, running or not`, async (t) => {
    for (const stopOnEntry of [true, false]) {
      const editor = await launch(t, { program: twins("spin")[language], stopOnEntry });
      await (stopOnEntry ? editor.go("configurationDone") : editor.ask("configurationDone"));
      assert.equal((await editor.go("terminate")).event, "terminated");
      assert.match((await editor.refusal("continue", { threadId: 1 })).text, /has ended/);
    }
  });
}

test("a restart that does not compile leaves the old run as it is", async (t) => {
  const script = program(t, "a.lua", "local x = 1\nprint(x)\n");
  const editor = await stoppedAt(t, script, 2);
  fs.writeFileSync(script, "local = \n");
  assert.match((await editor.refusal("restart")).text, /a\.lua:1/);
  assert.equal(await editor.value("x"), "1");
  fs.writeFileSync(script, "local x = 2\nprint(x)\n");
  await editor.go("restart");
  assert.equal(await editor.value("x"), "2");
});

test("a script gets its arguments, folder and environment", async (t) => {
  const text = 'print(..., os.getenv "ADDED", os.getenv "HOME", require "near")\nio.stderr:write "oh"';
  const cwd = scratch(t, { "blåbær/main": text, "near.lua": "return 7" });
  const editor = await launch(t, {
    program: "blåbær/main",
    lua: true,
    cwd,
    args: ["-x y"],
    env: { ADDED: 1, HOME: null },
  });
  assert.equal((await editor.go("configurationDone")).exitCode, 0);
  assert.deepEqual([editor.output(), editor.output("stderr")], ["-x y\t1\tnil\t7\t./near.lua\n", "oh"]);
});

test("an empty script just ends", async (t) => {
  const editor = await launch(t, program(t, "empty.lua", ""));
  assert.equal((await editor.go("configurationDone")).exitCode, 0);
});

test("the console is a running script's input", async (t) => {
  const editor = await launch(t, program(t, "a.lua", "for line in io.lines() do print(#line) end"));
  await editor.ask("configurationDone");
  await editor.until(() => editor.output("console").includes("waits for input"));
  await editor.evaluate("four", "repl");
  await editor.evaluate("^D", "repl");
  assert.deepEqual([(await editor.outcome()).exitCode, editor.output()], [0, "4\n"]);
});

test("several programs are threads that stop together", async (t) => {
  for (const programs of [{ program: [LOGGER, SENSOR] }, { program: LOGGER, args: [SENSOR] }]) {
    const editor = await launch(t, programs);
    await editor.breakAt(SENSOR, "SVC 0x502");
    const stop = await editor.go("configurationDone");
    assert.deepEqual([stop.threadId, stop.allThreadsStopped], [2, true]);
    assert.deepEqual((await editor.ask("threads")).threads, [
      { id: 1, name: "logger (task 1)" },
      { id: 2, name: "sensor (task 2)" },
    ]);
    assert.equal((await editor.stack({ threadId: 1 }))[0].name, "receive");
    await editor.breakAt(SENSOR);
    assert.equal((await editor.go("continue")).exitCode, 0);
    assert.equal(editor.output(), "18\n21\n25\n24\n19\n22\n");
    assert.deepEqual(
      editor.events("thread").map((it) => `${it.threadId} ${it.reason}`),
      ["1 started", "2 started", "2 exited", "1 exited"],
    );
  }
});

test("a step that ends its task stops in another", async (t) => {
  const brief = program(t, "brief.mvasm", "main: LDI R0, 3\nRET\n");
  const editor = await launch(t, { program: [brief, twins("spin").HSX] });
  await editor.breakAt(brief, 2);
  await editor.go("configurationDone");
  const stop = await editor.go("next");
  assert.deepEqual([stop.reason, stop.threadId], ["step", 2]);
  assert.match(editor.output("console"), /Task 1 \(brief\) exited with code 3/);
  assert.equal((await editor.go("terminateThreads", { threadIds: [2] })).event, "terminated");
});

test("an image from the Python compiler is debugged through its C file", async (t) => {
  const source = inRepository("tests/vectors/hsx/c/c_fib.c");
  const editor = await launch(t, source);
  await editor.breakAt(source, { line: "a += n", condition: "a == 34" });
  const stop = await editor.go("configurationDone");
  assert.deepEqual([stop.frame.name, stop.frame.source.path, await editor.value("n")], ["fib", source, "21"]);
  assert.equal((await editor.go("continue")).exitCode, 55);
});

test("paths come back as the client spells them", async (t) => {
  const folder = scratch(t, { "real/a.lua": 'require "b"', "real/b.lua": "local x = 1\nreturn x" });
  const linked = path.join(folder, "länk #1");
  fs.symlinkSync(path.join(folder, "real"), linked);
  const editor = await new Editor(t).initialize({ pathFormat: "uri", linesStartAt1: false, columnsStartAt1: false });
  await editor.ask("launch", { program: "a.lua", cwd: linked });
  const [a, b] = ["a.lua", "b.lua"].map((name) => pathToFileURL(path.join(linked, name)).href);
  await editor.breakAt(b, 1);
  await editor.go("configurationDone");
  const frames = (await editor.stack()).filter((frame) => frame.source);
  assert.deepEqual(
    frames.map((it) => [it.source.path, it.line, it.column]),
    [
      [b, 1, 0],
      [a, 0, 0],
    ],
  );
});

test("disconnect ends a launched script, unless it is told not to", async (t) => {
  for (const terminateDebuggee of [undefined, false]) {
    const script = program(t, "a.lua", `${PRINT_PID}\nlocal x = 1\nio.open(..., "w"):close()\n`);
    const editor = await launch(t, { program: script, args: [`${script}.done`] });
    await editor.breakAt(script, 2, 3);
    await editor.go("configurationDone");
    assert.equal((await editor.go("disconnect", { terminateDebuggee })).event, "terminated");
    assert.deepEqual(await editor.exit, [0, null]);
    await eventually("the script is gone", () => !isAlive(Number(editor.output())));
    assert.equal(fs.existsSync(`${script}.done`), terminateDebuggee === false);
  }
});

test("a flood of output loses nothing, and requests get through it", async (t) => {
  const editor = await launch(t, program(t, "a.lua", "for i = 1, math.huge do\nprint(i)\nend"));
  await editor.ask("configurationDone");
  await editor.until(() => editor.output().length > 200_000);
  assert.equal((await editor.go("pause", { threadId: 1 })).reason, "pause");
  const lines = editor.output().trimEnd().split("\n");
  assert.ok(lines.every((line, index) => line === String(index + 1)));
});
