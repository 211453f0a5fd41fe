// Editors and MCP clients on a managed bench whose VM is killed, and on another machine.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";

import { launch } from "./support/editor.mjs";
import { connect } from "./support/mcp.mjs";
import { bench, eventually, executive, lineOf, relay, scratch, twins } from "./support/world.mjs";

const SUMS = twins("sums").HSX;
const LONG = { timeout_seconds: 50 };

test("an editor does not notice a killed executive, and gets its breakpoints back from a new VM", async (t) => {
  const { port, kill } = await bench(t, SUMS);
  const editor = await launch(t, { port }, "attach");
  await editor.breakAt(SUMS, { line: "<store>", condition: "i < 3" });
  await editor.go("configurationDone");
  await editor.go("continue");
  await kill("exec");
  await editor.go("continue");
  assert.equal(await editor.value("i"), "1");

  await kill("vm");
  assert.equal((await editor.outcome()).line, lineOf(SUMS, "<first>"));
  assert.equal((await editor.go("continue")).reason, "breakpoint");
  assert.equal(await editor.value("i"), "2");
  assert.match(editor.output("important"), /has been restarted.* with its breakpoints/);
  assert.deepEqual(editor.events("terminated"), []);
});

test("a run of an MCP client goes on in a new VM, to its breakpoint", async (t) => {
  const app = path.join(scratch(t, { "app.mvasm": "main:\n    JMP main\ngoal:\n    RET\n" }), "app.mvasm");
  const [{ port, kill }, { call }] = [await bench(t, app), await connect(t)];
  await call("attach", { port });
  await call("set_breakpoint", { location: "goal" });
  assert.equal((await call("run", { timeout_seconds: 0 })).state, "running");
  fs.writeFileSync(app, "main:\n    JMP goal\ngoal:\n    RET\n");
  await kill("vm");
  const stop = await call("run", LONG);
  assert.deepEqual([stop.reason, stop.line], ["breakpoint", 4]);
  assert.match(stop.output, /has been restarted/);
});

test("an editor at another desk works in its own copy of a source, and is sent those that it lacks", async (t) => {
  const main = 'main:\n    CALL helper\n    RET\n.include "helper.inc"\n';
  const there = scratch(t, { "opt/main.mvasm": main, "opt/helper.inc": "helper:\n    LDI R0, 1\n    RET\n" });
  const here = scratch(t, { "app/main.mvasm": main, "other/main.mvasm": "main:\n    RET\n    RET\n" });
  const { host, tokenFile } = await relay(t, await executive(t, path.join(there, "opt/main.mvasm")));
  // The executive has its texts by now, and the paths lead nowhere, as on another machine.
  const editor = await launch(t, { host, tokenFile, cwd: here }, "attach");
  fs.rmSync(path.join(there, "opt/helper.inc"));

  const [stranger] = await editor.breakAt(path.join(here, "other/main.mvasm"), 3);
  const [own] = await editor.breakAt(path.join(here, "app/main.mvasm"), 3);
  assert.deepEqual([stranger.verified, own.verified], [false, true]);
  await editor.go("configurationDone");
  const { source } = (await editor.go("stepIn")).frame;
  assert.match((await editor.ask("source", { source, sourceReference: source.sourceReference })).content, /LDI R0, 1/);
  const stop = await editor.go("continue");
  assert.deepEqual([stop.line, stop.frame.source.path], [3, path.join(here, "app/main.mvasm")]);
});

test("an editor launches a program into a far executive, and an MCP client observes it there", async (t) => {
  const execd = await executive(t);
  const [{ host, tokenFile }, { call, refusal }] = [await relay(t, execd), await connect(t)];
  const editor = await launch(t, { host, tokenFile, program: SUMS });
  await editor.breakAt(SUMS, "<body>");
  await editor.go("configurationDone");
  assert.equal((await editor.go("continue")).frame.source.path, SUMS);
  await eventually("it runs a copy", async () => (await execd.tasks())[0].program.includes("/uploads/"));

  assert.match(await refusal("attach", { host, token: "guess" }), /the token is wrong/);
  const token = fs.readFileSync(tokenFile, "utf8").trim();
  assert.equal((await call("attach", { host, token, observer: true })).line, lineOf(SUMS, "<body>"));
});
