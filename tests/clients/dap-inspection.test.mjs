// Stacks, variables, expressions, sources, memory and code.

import assert from "node:assert/strict";
import path from "node:path";
import test from "node:test";

import { launch, stoppedAt, valuesOf } from "./support/editor.mjs";
import { lineOf, LOGGER, program, scratch, SENSOR, STOCK, twins } from "./support/world.mjs";

for (const [language, sums] of Object.entries(twins("sums"))) {
  test(`${language}: frames come in pages, each with its own locals`, async (t) => {
    const editor = await stoppedAt(t, sums, { line: "<body>", condition: "n == 0" });
    const { stackFrames, totalFrames } = await editor.ask("stackTrace", { threadId: 1, startFrame: 1, levels: 2 });
    const values = await Promise.all(
      stackFrames.map(async ({ id }) => (await editor.child(await editor.scope("Locals", id), "n")).value),
    );
    assert.deepEqual([values, totalFrames], [["1", "2"], 5]);
    assert.equal(
      (await editor.evaluate("n + 15", "hover", { frameId: stackFrames[1].id, format: { hex: true } })).result,
      "0x11",
    );
    assert.equal((await editor.ask("evaluate", { expression: "n" })).result, "0");
  });

  test(`${language}: variables, elements and expressions can be set`, async (t) => {
    const editor = await stoppedAt(t, sums, "<call>");
    const table = await editor.evaluate("table");
    const [second] = await editor.children(table, { filter: "indexed", start: 1, count: 1 });
    assert.deepEqual([table.indexedVariables, second.value], [4, "20"]);
    assert.equal(await editor.set(table, second.name, "total * 2"), "12");
    assert.equal(await editor.value(second.evaluateName), "12");
    assert.equal(await editor.set(await editor.scope("Globals"), "total", "100"), "100");
    await editor.ask("setExpression", { expression: "total", value: "total + 10", frameId: editor.frame.id });
    await editor.evaluate("total = total + 1", "repl");
    assert.match((await editor.refusal("setExpression", { expression: "1 + 1", value: "2" })).text, /1 \+ 1/);
    assert.equal((await editor.go("continue")).exitCode, 117);
  });

  test(`${language}: names are completed at the cursor`, async (t) => {
    const editor = await stoppedAt(t, sums, "<call>");
    const { targets } = await editor.ask("completions", {
      frameId: editor.frame.id,
      text: 'x\n"😀" + tot + 1',
      line: 2,
      column: 11,
    });
    assert.deepEqual(
      targets.map(({ label, start, length }) => [label, start, length]),
      [["total", 8, 3]],
    );
  });
}

test("a hover calls nothing, and the console may", async (t) => {
  const text =
    'local calls = 0\nlocal t = setmetatable({ own = 1 }, { __index = function() calls = calls + 1; print "called" return 2 end })\nprint(t)';
  const editor = await stoppedAt(t, program(t, "a.lua", text), 3);
  assert.equal(await editor.value("t.own + #t", "hover"), "1");
  for (const expression of ["t.other", "print(1)", "(function() calls = 9 end)()"]) {
    assert.match((await editor.refusal("evaluate", { expression, context: "hover" })).text, /would call/);
  }
  assert.equal(await editor.value("calls"), "0");
  assert.deepEqual([await editor.value("t.other", "repl"), editor.output()], ["2", "called\n"]);
  assert.equal(await editor.value("for _ = 1, 2 do calls = calls + 1 end", "repl"), "");
  assert.equal(await editor.value("calls"), "3");
});

test("setting a variable never sets another of its name", async (t) => {
  const text =
    'x = "global"\nlocal x = "outer"\nlocal function f(...)\n  local y = x\n  local x = "inner"\n  local y = { ["a b"] = 1, [1.5] = 2, [true] = 3, [{}] = 4 }\n  return x\nend\nf { 5 }';
  const editor = await stoppedAt(t, program(t, "a.lua", text), 7);
  const [locals, varargs, upvalues, globals] = await Promise.all(
    ["Locals", "Varargs", "Upvalues", "Globals"].map((name) => editor.scope(name)),
  );
  await editor.set(globals, "x", "1");
  await editor.set(await editor.child(varargs, "[1]"), "[1]", "6");
  assert.equal(await editor.value("_G.x, x, (...)[1]"), '1, "inner", 6');
  for (const [scope, name] of [
    [upvalues, "x"],
    [locals, "y (shadowed)"],
  ]) {
    assert.deepEqual((await editor.child(scope, name)).presentationHint.attributes, ["readOnly"]);
    assert.match(
      (await editor.refusal("setVariable", { variablesReference: scope.variablesReference, name, value: "0" })).text,
      /no expression reaches/,
    );
  }
  const fields = await editor.children(await editor.child(locals, "y"));
  assert.deepEqual(fields.map((field) => field.evaluateName).sort(), ['y["a b"]', "y[1.5]", "y[true]", undefined]);
});

test("a client that does not page gets a long list in groups", async (t) => {
  const editor = await stoppedAt(
    t,
    program(t, "a.lua", "local t = { name = 1 }\nfor i = 1, 1000500 do t[i] = i end\nprint(1)"),
    3,
  );
  const top = await editor.children(await editor.evaluate("t"));
  assert.deepEqual(
    top.map((it) => it.name),
    ["elements 1 to 1000000", "elements 1000001 to 1000500", "name"],
  );
  const group = (await editor.children(top[0]))[999];
  assert.deepEqual(
    [group.name, (await editor.children(group)).at(-1).evaluateName],
    ["elements 999001 to 1000000", "t[1000000]"],
  );
  assert.ok(editor.largestBytes < 200_000);
});

test("fields and inherited methods are completed", async (t) => {
  const editor = await stoppedAt(t, STOCK, "local left");
  const labels = async (text) =>
    (await editor.ask("completions", { text, column: text.length + 1 })).targets.map((it) => it.label);
  assert.deepEqual(await labels("print(self.counts."), ["bolt", "nut"]);
  assert.deepEqual(await labels("self:ta"), ["take"]);
  assert.deepEqual(await labels('"a"..ite'), ["item"]);
  assert.deepEqual(await labels("string.up"), ["upper"]);
});

test("a chunk from a string is a source to ask for, which takes breakpoints", async (t) => {
  const cwd = scratch(t, {
    "a.lua": 'local f = load "local x = 1\\nx = 2\\nreturn x"\nf()\nrequire "b"\nprint(1)',
    "b.lua": "function kept() end",
  });
  const editor = await stoppedAt(t, path.join(cwd, "a.lua"), 2);
  await editor.go("restart", { arguments: { program: "a.lua", cwd } });
  const { source } = (await editor.go("stepIn")).frame;
  assert.equal(
    (await editor.ask("source", { source, sourceReference: source.sourceReference })).content,
    "local x = 1\nx = 2\nreturn x\n",
  );
  assert.equal((await editor.ask("source", { sourceReference: source.sourceReference })).mimeType, "text/x-lua");
  // As an editor has it from an earlier session.
  await editor.ask("setBreakpoints", { source: { ...source, sourceReference: 77 }, breakpoints: [{ line: 3 }] });
  assert.equal((await editor.go("continue")).line, 3);
  assert.deepEqual((await editor.ask("loadedSources")).sources.map((it) => it.name).sort(), [source.name, "a.lua"]);
  await editor.breakAt(path.join(cwd, "a.lua"), 4);
  await editor.go("continue");
  assert.deepEqual(editor.events("loadedSource"), [
    { reason: "new", source: { name: "b.lua", path: path.join(cwd, "b.lua") } },
  ]);
});

test("every task's sources are listed once", async (t) => {
  const editor = await launch(t, { program: [LOGGER, twins("spin").HSX, twins("spin").HSX] });
  assert.deepEqual(
    (await editor.ask("loadedSources")).sources.map((it) => it.name),
    ["logger.mvasm", "print.inc", "spin.mvasm"],
  );
});

test("registers are a scope, and setting pc moves the frame", async (t) => {
  const sums = twins("sums").HSX;
  const editor = await stoppedAt(t, sums, "<second>");
  const registers = await editor.scope("Registers");
  assert.deepEqual([registers.presentationHint, valuesOf(await editor.children(registers)).r8], ["registers", "3"]);
  await editor.set(registers, "pc", "main");
  assert.deepEqual((await editor.next("invalidated")).areas, ["stacks"]);
  assert.equal((await editor.stack())[0].line, lineOf(sums, "<first>"));
});

test("memory is read and written up to its end", async (t) => {
  const editor = await stoppedAt(t, twins("sums").HSX, "<call>");
  const { memoryReference } = await editor.child(await editor.scope("Globals"), "text");
  const read = async (reference, offset, count) => {
    const { data, unreadableBytes } = await editor.ask("readMemory", { memoryReference: reference, offset, count });
    return [atob(data), unreadableBytes];
  };
  assert.deepEqual(await read(memoryReference, 1, 3), ["one", undefined]);
  assert.deepEqual(await editor.ask("writeMemory", { memoryReference, data: btoa("g") }), { bytesWritten: 1 });
  await editor.refusal("writeMemory", { memoryReference: "0xfffe", data: btoa("abc") });
  assert.deepEqual(await read("0xfffe", 0, 5), ["\0\0", 3]);
  assert.equal(
    (await editor.ask("writeMemory", { memoryReference: "65534", data: btoa("abc"), allowPartial: true })).bytesWritten,
    2,
  );
  assert.deepEqual(
    [await read("0xffff", 0, 1), await read("0x10000", 0, 8), await read("0", -4, 8)],
    [
      ["b", undefined],
      ["", 8],
      ["", 4],
    ],
  );
  await editor.go("continue");
  assert.equal(editor.output(), "gone\n");
});

test("disassembly has exactly the instructions that were asked for, wherever it starts", async (t) => {
  const sums = twins("sums").HSX;
  const editor = await stoppedAt(t, sums, "<loop>");
  const list = async (more) =>
    (await editor.ask("disassemble", { memoryReference: editor.frame.instructionPointerReference, ...more }))
      .instructions;
  const all = await list({ instructionOffset: -50, instructionCount: 150 });
  assert.deepEqual(
    [all.length, all[50].instruction, all[50].symbol, all[50].line, all[50].location.path],
    [150, "LD R0, [R10+0]", "again", lineOf(sums, "<loop>"), sums],
  );
  assert.deepEqual(
    [46, 47, 49, 149].map((index) => all[index].presentationHint),
    ["invalid", undefined, undefined, "invalid"],
  );
  for (const from of [47, 49, 60, 76, 79, 100]) {
    for (const instructionOffset of [-40, -3, 0, 2, 30]) {
      const part = await list({ memoryReference: all[from].address, instructionOffset, instructionCount: 7 });
      assert.deepEqual(part, all.slice(from + instructionOffset).slice(0, 7), `${instructionOffset} from ${from}`);
    }
  }
});

test("a script has no memory, and says so", async (t) => {
  const editor = await stoppedAt(t, STOCK, "local left");
  assert.match(
    (await editor.refusal("readMemory", { memoryReference: "0", count: 1 })).text,
    /has no registers, memory/,
  );
  assert.equal((await editor.go("next", { granularity: "instruction" })).line, lineOf(STOCK, "= left"));
});

test("a launched task is traced, and the executive is shown", async (t) => {
  const editor = await launch(t, { program: [LOGGER, SENSOR] });
  await editor.breakAt(LOGGER, "ST [R2], R3");
  assert.equal((await editor.ask("traceControl", { threadId: 1, enabled: true })).enabled, true);
  await editor.go("configurationDone");
  const [last] = (await editor.ask("traceRecords", { limit: 1 })).records;
  assert.deepEqual(
    [last.instruction, last.line, last.regs[3]],
    ["ADD R3, R3, R0", lineOf(LOGGER, "ADD R3, R3, R0"), 18],
  );
  const { tasks, mailboxes, values } = await editor.ask("executiveOverview");
  assert.deepEqual(
    [tasks.map((task) => task.name), values.map((value) => value.name)],
    [["logger", "sensor"], ["period"]],
  );
  assert.equal(mailboxes.find((mailbox) => !mailbox.built_in).target, "app:readings");
});

test("a field is set only while its expression still leads to its table", async (t) => {
  const editor = await stoppedAt(
    t,
    program(t, "a.lua", "local a, b = { x = 1 }, { x = 2 }\nlocal both, current = { a, b }, a\nprint()"),
    3,
  );
  const stale = [await editor.evaluate("table.remove(both)", "repl"), await editor.evaluate("current")];
  await editor.evaluate("current = b", "repl");
  for (const { variablesReference } of stale) {
    assert.match(
      (await editor.refusal("setVariable", { variablesReference, name: "x", value: "9" })).text,
      /no expression reaches/,
    );
  }
  assert.equal(await editor.value("a.x, b.x, #both"), "1, 2, 1");
});

test("what the console adds shows in a reference that was given before", async (t) => {
  const editor = await stoppedAt(t, STOCK, "local left");
  const globals = await editor.scope("Globals");
  await editor.evaluate("added = 1", "repl");
  assert.deepEqual((await editor.next("invalidated")).areas, ["variables"]);
  assert.deepEqual(Object.keys(valuesOf(await editor.children(globals))), ["added", "arg"]);
});
