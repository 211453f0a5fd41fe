// Breakpoints of every kind, steps and pauses.

import assert from "node:assert/strict";
import path from "node:path";
import test from "node:test";

import { launch, stoppedAt, valuesOf } from "./support/editor.mjs";
import { lineOf, LOGGER, program, scratch, SENSOR, setting, STOCK, twins } from "./support/world.mjs";

for (const [language, sums] of Object.entries(twins("sums"))) {
  const line = (marker) => lineOf(sums, `<${marker}>`);

  test(`${language}: a breakpoint stops once in each pass, and keeps its id and hits beside a new one`, async (t) => {
    const editor = await launch(t, sums);
    const [first] = await editor.breakAt(sums, "<loop>", { line: "<store>", hitCondition: "== 2" });
    assert.deepEqual((await editor.go("configurationDone")).hitBreakpointIds, [first.id]);
    await editor.go("continue");
    const [again] = await editor.breakAt(sums, "<loop>", { line: "<store>", hitCondition: "== 2" }, "<call>");
    assert.equal(again.id, first.id);
    for (const marker of ["store", "loop", "call"]) {
      assert.equal((await editor.go("continue")).line, line(marker));
    }
    assert.equal((await editor.go("continue")).exitCode, 12);
  });

  test(`${language}: conditions choose, and log messages do not stop`, async (t) => {
    const editor = await stoppedAt(
      t,
      sums,
      { line: "<loop>", logMessage: "i is {i}" },
      { line: "<store>", condition: "i == 1", hitCondition: "" },
    );
    assert.equal(editor.output("console"), "i is 3\ni is 2\ni is 1\n");
    assert.deepEqual(
      editor.events("output").map((it) => [it.source.path, it.line]),
      Array(3).fill([sums, line("loop")]),
    );
  });

  test(`${language}: a breakpoint that is refused says why, and leaves the others set`, async (t) => {
    const editor = await launch(t, sums);
    const set = await editor.breakAt(
      sums,
      999,
      { line: "<loop>", condition: "i ==" },
      { line: "<loop>", hitCondition: "often" },
      0,
      "<call>",
    );
    assert.deepEqual(
      set.map((it) => it.reason),
      ["failed", "failed", "failed", "failed", undefined],
    );
    assert.match(set[0].message, /no code at or after line 999/);
    assert.match(set[2].message, /'often' is not a number of hits/);
    assert.equal((await editor.go("configurationDone")).line, line("call"));
  });

  test(`${language}: the lines that take a breakpoint are listed`, async (t) => {
    const editor = await launch(t, sums);
    const lines = async (more) =>
      (await editor.ask("breakpointLocations", { source: { path: sums }, ...more })).breakpoints.map((it) => it.line);
    assert.deepEqual(
      await lines({ line: line("loop end"), endLine: line("call") }),
      ["loop end", "after loop", "call"].map(line),
    );
    assert.deepEqual(await lines({ line: line("no code") }), []);
    assert.deepEqual(await lines({ line: 1, source: { path: "/no/such.lua" } }), []);
  });

  test(`${language}: a function breakpoint sees the parameters`, async (t) => {
    const editor = await launch(t, sums);
    const { breakpoints } = await editor.ask("setFunctionBreakpoints", {
      breakpoints: [{ name: "sum", condition: "n == 1" }, { name: "absent" }],
    });
    assert.deepEqual(
      breakpoints.map((it) => [it.verified, it.line]),
      [
        [true, line("body")],
        [false, undefined],
      ],
    );
    assert.equal((await editor.go("configurationDone")).reason, "function breakpoint");
    assert.deepEqual(
      (await editor.stack()).map((frame) => frame.line),
      ["body", "recursion", "recursion", "call"].map(line),
    );
  });

  test(`${language}: steps go into, over and out`, async (t) => {
    const editor = await stoppedAt(t, sums, "<after loop>");
    for (const [command, marker] of [
      ["next", "call"],
      ["stepIn", "body"],
      ["stepOut", "after call"],
    ]) {
      const stop = await editor.go(command);
      assert.deepEqual([stop.reason, stop.line], ["step", line(marker)]);
    }
    assert.equal(valuesOf(await editor.children(await editor.scope("Locals")))["(returned)"], "6");
  });

  test(`${language}: a data breakpoint outlives its stop, and can be changed`, async (t) => {
    const editor = await stoppedAt(t, sums, { line: "<loop>", hitCondition: "==1" });
    const { variablesReference } = await editor.scope("Globals");
    const { dataId, accessTypes } = await editor.ask("dataBreakpointInfo", { variablesReference, name: "total" });
    assert.equal(accessTypes.length, language === "HSX" ? 3 : 1);
    const [set] = (await editor.ask("setDataBreakpoints", { breakpoints: [{ dataId, accessType: "write" }] }))
      .breakpoints;
    const stop = await editor.go("continue");
    assert.deepEqual([stop.reason, stop.hitBreakpointIds], ["data breakpoint", [set.id]]);
    assert.match(stop.text, /total: 0 -> 3/);
    await editor.ask("setDataBreakpoints", { breakpoints: [{ dataId, condition: "total == 6" }] });
    assert.match((await editor.go("continue")).text, /total: 5 -> 6/);
    assert.equal((await editor.ask("dataBreakpointInfo", { name: "total +" })).dataId, null);
  });

  test(`${language}: a data breakpoint on a local goes with its frame`, async (t) => {
    const editor = await stoppedAt(t, sums, { line: "<body>", condition: "n == 1" }, "<after call>");
    const { dataId } = await editor.ask("dataBreakpointInfo", { name: "n", frameId: editor.frame.id });
    const [{ id }] = (await editor.ask("setDataBreakpoints", { breakpoints: [{ dataId }] })).breakpoints;
    assert.equal((await editor.go("continue")).line, line("after call"));
    assert.deepEqual(await editor.next("breakpoint"), {
      event: "breakpoint",
      reason: "removed",
      breakpoint: { id, verified: false },
    });
  });

  test(`${language}: each pause gives one stop, and a breakpoint can be set while it runs`, async (t) => {
    const spin = twins("spin")[language];
    const editor = await launch(t, spin);
    await editor.ask("configurationDone");
    for (let round = 0; round < 20; round++) {
      await Promise.all([editor.ask("pause", { threadId: 1 }), editor.ask("pause", { threadId: 1 })]);
      assert.equal((await editor.outcome()).reason, "pause");
      await editor.ask("continue", { threadId: 1 });
    }
    await editor.breakAt(spin, editor.frame.line);
    assert.equal((await editor.outcome()).reason, "breakpoint");
  });

  const crash = twins("crash")[language];

  test(`${language}: a failure stops where it happens, and then ends the program`, async (t) => {
    const editor = await launch(t, crash);
    const stop = await editor.go("configurationDone");
    assert.deepEqual([stop.reason, stop.line], ["exception", lineOf(crash, "<failure>")]);
    const info = await editor.ask("exceptionInfo", { threadId: stop.threadId });
    assert.match(info.description, /zero|n\/\/0/);
    assert.deepEqual([info.breakMode, info.details.stackTrace.split("\n").length], ["unhandled", 2]);
    assert.equal((await editor.go("continue")).exitCode, language === "HSX" ? 70 : 1);
  });

  test(`${language}: without a filter a failure is only reported`, async (t) => {
    const editor = await launch(t, crash);
    await editor.ask("setExceptionBreakpoints", { filters: [] });
    assert.notEqual((await editor.go("configurationDone")).exitCode ?? 0, 0);
    assert.match(editor.output("stderr"), /zero|n\/\/0/);
  });
}

test("a misspelt function's breakpoint has the target's reason", async (t) => {
  const editor = await launch(t, program(t, "a.lua", "local function add(n)\n  return n\nend\nadd(1)"));
  const { breakpoints } = await editor.ask("setFunctionBreakpoints", { breakpoints: [{ name: "ad" }] });
  assert.match(breakpoints[0].message, /did you mean 'add'/);
});

test("Python has no data to break on", async (t) => {
  const script = program(t, "a.py", "total = 1\nprint(total)");
  const editor = await launch(t, { program: script, python: setting("HSX_PYTHON") });
  await editor.breakAt(script, "print");
  await editor.go("configurationDone");
  const { dataId, description } = await editor.ask("dataBreakpointInfo", { name: "total" });
  assert.deepEqual([dataId, description], [null, "this kind of program cannot watch data"]);
});

test("a breakpoint in a module is verified when that is loaded, before its stop", async (t) => {
  const cwd = scratch(t, {
    "a.lua": 'require("late").greet()',
    "late.lua": "local M = {}\nfunction M.greet()\n  return 1\nend\nreturn M",
  });
  const editor = await launch(t, { program: "a.lua", cwd });
  const [{ id, reason }] = (await editor.ask("setFunctionBreakpoints", { breakpoints: [{ name: "greet" }] }))
    .breakpoints;
  assert.equal(reason, "pending");
  await editor.go("configurationDone");
  assert.deepEqual(editor.events("breakpoint"), [
    {
      reason: "changed",
      breakpoint: { id, verified: true, source: { name: "late.lua", path: path.join(cwd, "late.lua") }, line: 3 },
    },
  ]);
  assert.deepEqual(
    editor.messages.map((it) => it.event).filter((name) => ["breakpoint", "stopped"].includes(name)),
    ["breakpoint", "stopped"],
  );
});

test("caught errors stop under their filter and its condition", async (t) => {
  const editor = await launch(
    t,
    program(t, "a.lua", "for code = 1, 3 do\n  pcall(function() error { code = code } end)\nend"),
  );
  const asked = {
    filters: ["uncaught", "unheard-of"],
    filterOptions: [{ filterId: "all", condition: "_ERROR.code == 2" }],
  };
  assert.deepEqual(
    (await editor.ask("setExceptionBreakpoints", asked)).breakpoints.map((it) => it.verified),
    [true, false, true],
  );
  const stop = await editor.go("configurationDone");
  assert.deepEqual([stop.reason, stop.text], ["exception", "{code = 2}"]);
  assert.equal((await editor.ask("exceptionInfo", { threadId: 1 })).breakMode, "always");
  assert.equal((await editor.go("continue")).exitCode, 0);
});

test("a coroutine is a thread, and its steps stay in it", async (t) => {
  const editor = await stoppedAt(t, STOCK, { line: "coroutine.yield", hitCondition: "==1" });
  assert.deepEqual((await editor.ask("threads")).threads, [
    { id: 1, name: "stock" },
    { id: 2, name: "coroutine <function 23> (task 2)" },
  ]);
  const stop = await editor.go("next");
  assert.deepEqual([stop.threadId, stop.frame.name, editor.output()], [2, "orders", "bolt\t28\n"]);
});

test("a pause in native code has no frames", async (t) => {
  const editor = await launch(t, program(t, "a.lua", "io.read()\nprint(1)"));
  await editor.ask("configurationDone");
  await editor.until(() => editor.output("console").includes("waits for input"));
  assert.equal((await editor.go("pause", { threadId: 1 })).reason, "pause");
  await editor.ask("continue", { threadId: 1 });
  await editor.evaluate("", "repl");
  assert.equal((await editor.outcome()).exitCode, 0);
});

test("a BRK and a deadlock are stops that explain themselves", async (t) => {
  const editor = await launch(t, { program: [program(t, "a.mvasm", "main: BRK 3\nRET"), LOGGER] });
  const brk = await editor.go("configurationDone");
  assert.deepEqual([brk.reason, brk.description], ["breakpoint", "BRK 3"]);
  assert.equal((await editor.go("continue")).reason, "exception");
  assert.match(
    (await editor.ask("exceptionInfo", { threadId: 2 })).description,
    /task 2 \(logger\) waits on app:readings/,
  );
});

test("instructions are stepped, and a single thread holds the others", async (t) => {
  const editor = await launch(t, { program: [LOGGER, SENSOR], stopOnEntry: true });
  await editor.go("configurationDone");
  const others = async () => (await editor.stack({ threadId: 2 }))[0].instructionPointerReference;
  const before = await others();
  const step = async (command, more) =>
    (await editor.go(command, { granularity: "instruction", ...more })).frame.instructionPointerReference;
  assert.deepEqual(
    [await step("next", { singleThread: true }), await step("stepIn", { singleThread: true })],
    ["0x100000008", "0x10000000c"],
  );
  assert.equal(await others(), before);
  await step("next");
  assert.notEqual(await others(), before);
});

test("an instruction breakpoint is in the task that its reference names", async (t) => {
  const editor = await launch(t, { program: [LOGGER, SENSOR], stopOnEntry: true });
  await editor.go("configurationDone");
  const instructionReference = (await editor.stack({ threadId: 2 }))[0].instructionPointerReference;
  const { breakpoints } = await editor.ask("setInstructionBreakpoints", {
    breakpoints: [
      { instructionReference, offset: 12 },
      { instructionReference, offset: -4 },
      { instructionReference: "main" },
    ],
  });
  assert.deepEqual(
    breakpoints.map((it) => it.verified),
    [true, false, false],
  );
  const stop = await editor.go("continue");
  assert.deepEqual(
    [stop.reason, stop.threadId, stop.frame.instructionPointerReference],
    ["instruction breakpoint", 2, breakpoints[0].instructionReference],
  );
});

test("a range of bytes is watched for reads", async (t) => {
  const editor = await stoppedAt(t, twins("sums").HSX, "<after call>");
  const { memoryReference } = await editor.evaluate("text");
  const { dataId } = await editor.ask("dataBreakpointInfo", { name: memoryReference, asAddress: true, bytes: 2 });
  await editor.ask("setDataBreakpoints", { breakpoints: [{ dataId, accessType: "read" }] });
  assert.deepEqual([(await editor.go("continue")).reason, editor.output()], ["data breakpoint", "done\n"]);
});

test("another task's fault ends a step, whatever the filters say", async (t) => {
  const editor = await launch(t, {
    program: [SENSOR, program(t, "late.mvasm", "main: LDI R0, 5\nSVC 0x600\nDIV R0, R1, R2")],
    stopOnEntry: true,
  });
  await editor.ask("setExceptionBreakpoints", { filters: [] });
  await editor.go("configurationDone");
  assert.deepEqual([(await editor.go("stepOut")).reason, editor.threadId], ["exception", 2]);
  assert.deepEqual(editor.events("continued"), [{ threadId: 1, allThreadsContinued: true }]);
});

test("the condition of the filter for all errors holds for uncaught ones too", async (t) => {
  const editor = await launch(t, program(t, "a.lua", 'error "boom"'));
  await editor.ask("setExceptionBreakpoints", {
    filters: [],
    filterOptions: [{ filterId: "all", condition: "_ERROR == 1" }],
  });
  assert.equal((await editor.go("configurationDone")).exitCode, 1);
});
