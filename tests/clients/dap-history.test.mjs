// Going back through `hsx dap`.

import assert from "node:assert/strict";
import test from "node:test";

import { Editor, launch, stoppedAt } from "./support/editor.mjs";
import { executive, inRepository, lineOf, LOGGER, program, SENSOR, STOCK } from "./support/world.mjs";

const READINGS = "18\n21\n25\n24\n19\n22\n";
const canStepBack = (editor) => editor.events("capabilities").at(-1).capabilities.supportsStepBack;
const threadIds = async (editor) => (await editor.ask("threads")).threads.map(({ id }) => id);

async function goesBackAndForth(editor) {
  await editor.breakAt(LOGGER, "JMP again");
  await editor.go("configurationDone");
  await editor.go("continue");
  assert.ok(canStepBack(editor));
  assert.equal(await editor.value("total"), "39");

  const back = await editor.go("stepBack");
  assert.deepEqual([back.reason, back.line], ["step", lineOf(LOGGER, "CALL record")]);
  assert.equal(await editor.value("total"), "18");
  assert.equal((await editor.go("stepBack", { granularity: "instruction" })).line, lineOf(LOGGER, "JZ done"));
  assert.equal((await editor.go("reverseContinue")).reason, "breakpoint");
  assert.equal(await editor.value("count"), "1");
  assert.equal((await editor.go("reverseContinue")).description, "Start of history");
  await editor.go("continue");
  assert.equal((await editor.go("continue")).reason, "breakpoint");
  await editor.breakAt(LOGGER);
  assert.equal((await editor.go("continue")).exitCode, 0);
  assert.equal(editor.output(), READINGS);
}

test("a launched program steps and runs back, and prints nothing twice", async (t) => {
  await goesBackAndForth(await launch(t, { program: [LOGGER, SENSOR] }));
});

test("so do the tasks of an executive", async (t) => {
  const { port } = await executive(t);
  await goesBackAndForth(await launch(t, { program: [LOGGER, SENSOR], port, stopOnEntry: false }));
});

test("from a stop at the exit, threads come back and a data breakpoint finds its write", async (t) => {
  const editor = await launch(t, { program: [LOGGER, SENSOR], stopOnExit: true });
  assert.equal((await editor.go("configurationDone")).description, "Exited");
  assert.deepEqual(await threadIds(editor), [1]);
  const { dataId } = await editor.ask("dataBreakpointInfo", { name: "total", frameId: editor.frame.id });
  await editor.ask("setDataBreakpoints", { breakpoints: [{ dataId }] });
  const write = await editor.go("reverseContinue");
  assert.deepEqual([write.reason, write.line], ["data breakpoint", lineOf(LOGGER, "ST [R2], R3")]);
  assert.deepEqual(await threadIds(editor), [1, 2]);
  assert.equal(editor.events("thread").filter(({ threadId }) => threadId === 1).length, 1);
  assert.equal(
    editor.events("thread").filter(({ reason, threadId }) => reason === "started" && threadId === 2).length,
    2,
  );

  await editor.ask("setDataBreakpoints", { breakpoints: [] });
  assert.equal((await editor.go("continue")).description, "Exited");
  assert.equal((await editor.go("continue")).exitCode, 0);
});

test("a fault is left backwards, and an edit there says that the future is new", async (t) => {
  const source = program(t, "a.mvasm", "LDI R1, 0\nLDI R0, 42\nDIV R0, R0, R1\nRET\n");
  const editor = await launch(t, source);
  assert.equal((await editor.go("configurationDone")).reason, "exception");
  assert.equal((await editor.go("stepBack")).line, 3);
  await editor.evaluate("r1 = 2", "repl");
  assert.equal((await editor.go("continue")).exitCode, 21);
  assert.match(editor.output("console"), /A new future starts here/);
});

test("a recording brings its own sources", async (t) => {
  const editor = await launch(t, { program: inRepository("tests/samples/recording-1.hsxr"), stopOnEntry: true });
  const { source } = (await editor.go("configurationDone")).frame;
  assert.match(
    (await editor.ask("source", { source, sourceReference: source.sourceReference })).content,
    /A logger task/,
  );
  await editor.ask("setBreakpoints", { source, breakpoints: [{ line: 32, condition: "reading == 25" }] });
  assert.equal((await editor.go("continue")).reason, "breakpoint");
  assert.equal((await editor.go("continue")).description, "Exited");
  assert.equal((await editor.go("reverseContinue")).line, 32);
  assert.equal(editor.output(), READINGS);
});

test("a long search shows progress, and can be cancelled", async (t) => {
  const source = program(t, "a.mvasm", "LDI32 R1, 20000000\nLDI R9, 1\nagain: SUB R1, R1, R9\nJNZ again\nRET\n");
  const editor = await new Editor(t).initialize({ supportsProgressReporting: true });
  await editor.ask("launch", { program: source, stopOnExit: true });
  await editor.go("configurationDone");
  // The cancellation may come before the search has moved, so it starts within the loop.
  for (let steps = 0; steps < 4; steps++) await editor.go("stepBack");
  assert.equal(await editor.value("r1"), "1");
  await editor.breakAt(source, { line: 3, hitCondition: "99999999" });
  await editor.ask("reverseContinue", { threadId: 1 });
  const { progressId } = await editor.next("progressStart");
  await editor.ask("cancel", { progressId });
  assert.equal((await editor.outcome()).reason, "pause");
  assert.equal((await editor.next("progressEnd")).progressId, progressId);
  assert.ok(Number(await editor.value("r1")) > 0);
});

test("without history the button is taken back, and the request refused", async (t) => {
  const unrecorded = await launch(t, { program: LOGGER, record: false, stopOnEntry: true });
  await unrecorded.go("configurationDone");
  for (const editor of [unrecorded, await stoppedAt(t, STOCK, 10)]) {
    assert.equal(canStepBack(editor), false);
    assert.match((await editor.refusal("stepBack", { threadId: 1 })).text, /keeps no history/);
  }
});
