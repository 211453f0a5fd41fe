// C sources, compiled for an editor and for an MCP client.

import assert from "node:assert/strict";
import test from "node:test";

import { stoppedAt } from "./support/editor.mjs";
import { connect } from "./support/mcp.mjs";
import { inRepository } from "./support/world.mjs";

const LEDGER = inRepository("crates/hsx/tests/cli/c/programs/ledger.c");

test("an editor opens structures as trees, and sets their members", async (t) => {
  const editor = await stoppedAt(t, LEDGER, "account->standing = OVERDRAWN");
  const account = await editor.child(await editor.scope("Locals"), "account");
  assert.equal(account.type, "struct account *");
  const history = await editor.children(await editor.child(account, "history"));
  assert.deepEqual([history[1].value, await editor.value(history[1].evaluateName)], ["-400", "-400"]);
  assert.equal(await editor.set(account, "direction", "-2"), "-2");
  assert.equal(await editor.value("accounts[0].entries"), "2");
});

test("an MCP client launches a source, and reads a structure", async (t) => {
  const { call } = await connect(t);
  await call("launch", { program: LEDGER, breakpoints: ["book"], timeout_seconds: 50 });
  assert.match(JSON.stringify(await call("evaluate", { expression: "*account" })), /balance = 100, standing = OPEN/);
});
