// Reloading and editing frames, through `hsx dap` and `hsx mcp`.

import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";

import { launch, stoppedAt } from "./support/editor.mjs";
import { connect } from "./support/mcp.mjs";
import { executive, lineOf, program, STOCK, twins } from "./support/world.mjs";

const SUMS = twins("sums").HSX;
const TEXT = fs.readFileSync(SUMS, "utf8");
const EDITED = TEXT.replace("total: .word 0", "\ntotal: .word 10");

test("an editor jumps to a line, restarts a frame and forces a return", async (t) => {
  const editor = await stoppedAt(t, SUMS, "<loop end>");
  const { capabilities } = editor.events("capabilities").at(-1);
  assert.ok(capabilities.supportsRestartFrame && capabilities.supportsGotoTargetsRequest);
  const targetsAt = async (marker) =>
    (await editor.ask("gotoTargets", { source: { path: SUMS }, line: lineOf(SUMS, marker) })).targets;
  assert.deepEqual(await targetsAt("<body>"), []);
  const [target] = await targetsAt("<no code>");
  const jumped = await editor.go("goto", { targetId: target.id });
  assert.deepEqual([jumped.reason, jumped.line], ["goto", lineOf(SUMS, "<after loop>")]);

  await editor.breakAt(SUMS, { line: "<body>", condition: "n == 1" });
  await editor.go("continue");
  const again = await editor.go("restartFrame", { frameId: (await editor.stack())[2].id });
  assert.deepEqual([again.reason, again.line, await editor.value("n")], ["restart", lineOf(SUMS, "<body>"), "3"]);
  assert.match((await editor.refusal("forceReturn", { expression: "m" })).text, /nothing is named 'm'/);
  assert.equal((await editor.go("forceReturn", { frameId: editor.frame.id, expression: "40" })).text, "Returned 40");
  assert.equal((await editor.go("continue")).exitCode, 43);
});

for (const place of ["launched", "in an executive"]) {
  test(`a reload moves the breakpoints of a program ${place}`, async (t) => {
    const path = program(t, "sums.mvasm", TEXT);
    const port = place === "launched" ? undefined : (await executive(t)).port;
    const editor = await launch(t, { program: path, port, stopOnEntry: false });
    const [{ id, line }] = await editor.breakAt(path, "<after loop>");
    await editor.go("configurationDone");

    fs.writeFileSync(path, "?!");
    assert.match((await editor.refusal("reload", {})).text, /sums.mvasm:1/);
    assert.equal(await editor.value("total"), "6");
    fs.writeFileSync(path, EDITED);
    assert.equal((await editor.go("reload", { source: { path } })).reason, "entry");
    await editor.next("invalidated");
    const { breakpoint } = editor.events("breakpoint").at(-1);
    assert.deepEqual([breakpoint.id, breakpoint.line], [id, line + 1]);
    assert.deepEqual((await editor.go("continue")).hitBreakpointIds, [id]);
    assert.equal((await editor.go("continue")).exitCode, 22);
  });
}

test("a save reloads, and a breakpoint that the editor has moved is not moved again", async (t) => {
  const path = program(t, "sums.mvasm", TEXT);
  const editor = await launch(t, { program: path, watch: true });
  await editor.breakAt(path, "<after loop>");
  await editor.go("configurationDone");
  fs.writeFileSync(path, EDITED);
  await editor.breakAt(path, "<after loop>");
  assert.equal((await editor.outcome()).reason, "entry");
  assert.match(editor.output("console"), /Reloaded sums.mvasm/);
  assert.equal((await editor.go("continue")).line, lineOf(path, "<after loop>"));
  assert.equal((await editor.go("continue")).exitCode, 22);
});

test("an MCP client edits frames, and reloads after the end", async (t) => {
  const { call, refusal } = await connect(t);
  const path = program(t, "sums.mvasm", TEXT);
  await call("launch", { program: path, breakpoints: ["sum"], record: true });
  await call("clear_breakpoint");
  const line = lineOf(path, "<recursion>");
  assert.equal((await call("edit_frame", { kind: "jump", location: String(line) })).line, line);
  assert.equal((await call("edit_frame", { kind: "restart" })).line, lineOf(path, "<body>"));
  assert.match(await refusal("edit_frame", { kind: "restart", value: "1" }), /goes with `return`/);
  assert.equal((await call("edit_frame", { kind: "return", value: "n + 1" })).detail, "Returned 4");
  assert.equal((await call("run")).exit_code, 10);

  fs.writeFileSync(path, EDITED);
  const reloaded = await call("reload");
  assert.deepEqual([reloaded.reason, reloaded.output], ["entry", "[hsx] Reloaded sums.mvasm, and started afresh.\n"]);
  assert.equal((await call("run")).exit_code, 22);
});

test("a save restarts an executive's running tasks, with one stop", async (t) => {
  const spin = "main:\n  LDI R0, 1\n  SVC 0x600\n  JMP main\n";
  const paths = ["a.mvasm", "b.mvasm"].map((name) => program(t, name, spin));
  const { port } = await executive(t);
  const editor = await launch(t, { program: paths, port, watch: true, stopOnEntry: false });
  await editor.ask("configurationDone");
  paths.forEach((path) => fs.writeFileSync(path, "main:\n  LDI R0, 7\n  RET\n"));
  assert.equal((await editor.outcome()).reason, "entry");
  assert.equal((await editor.go("continue")).exitCode, 7);
});

test("an editor mends a recorded script at its error, after a look at the past", async (t) => {
  const text = fs.readFileSync(STOCK, "utf8");
  const path = program(t, "stock.lua", text);
  const editor = await launch(t, { program: path, record: true });
  assert.equal((await editor.go("configurationDone")).reason, "exception");
  const { capabilities } = editor.events("capabilities").at(-1);
  assert.ok(capabilities.supportsStepBack && capabilities.supportsRestartFrame);
  await editor.breakAt(path, { line: "return left", condition: "item == 'bolt'" });
  assert.equal((await editor.go("reverseContinue")).reason, "breakpoint");
  assert.equal((await editor.go("stepBack")).line, lineOf(path, "self.sold = self.sold"));
  assert.equal(await editor.value("self.sold"), "0");
  await editor.breakAt(path);
  assert.equal((await editor.go("continue")).reason, "exception");

  fs.writeFileSync(path, text.replace("self.counts[item] - count", "(self.counts[item] or 0) - count"));
  assert.equal((await editor.ask("reload", {})).changes[0].outcome, "waiting");
  await editor.next("invalidated");
  assert.equal((await editor.go("restartFrame", { frameId: (await editor.stack())[0].id })).reason, "restart");
  assert.equal((await editor.go("continue")).exitCode, 0);
  assert.equal(editor.output(), "bolt\t28\nnut\t5\nwasher\t-5\n");
});

test("an MCP client goes back from the end of a recorded script, and forces another", async (t) => {
  const { call } = await connect(t);
  const path = program(t, "twice.lua", "local function twice(n)\n  return 2 * n\nend\nos.exit(twice(4))\n");
  await call("launch", { program: path, record: true });
  assert.equal((await call("run")).exit_code, 8);
  assert.equal((await call("reverse", { kind: "into" })).line, 2);
  assert.equal((await call("edit_frame", { kind: "return", value: "n + 1" })).exit_code, 5);
});
