// A Python script under the debug adapter and the MCP server.

import assert from "node:assert/strict";
import test from "node:test";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

import { launch, valuesOf } from "./support/editor.mjs";
import { environment, HSX, inRepository, lineOf, setting } from "./support/world.mjs";

const [program, python] = [inRepository("examples/python/stock.py"), setting("HSX_PYTHON")];

test("an editor stops, looks, sets and steps", async (t) => {
  const editor = await launch(t, { program, python });
  await editor.breakAt(program, "left = self");
  assert.equal((await editor.go("configurationDone")).line, lineOf(program, "left = self"));
  const locals = await editor.scope("Locals");
  assert.equal(valuesOf(await editor.children(locals)).item, "'bolt'");
  assert.equal(await editor.value("self.counts[item]", "hover"), "40");
  assert.match(
    (await editor.refusal("evaluate", { expression: "self.take(item, 1)", context: "hover" })).message,
    /would call/,
  );
  await editor.set(await editor.child(await editor.child(locals, "self"), "counts"), "'bolt'", "112");
  await editor.go("stepOut");
  assert.equal(valuesOf(await editor.children(await editor.scope("Locals")))["(returned)"], "100");

  await editor.breakAt(program);
  const stop = await editor.go("continue");
  assert.deepEqual([stop.reason, stop.text.includes("KeyError: 'washer'")], ["exception", true]);
  assert.equal((await editor.go("continue")).exitCode, 1);
});

test("an MCP client finds the planted bug", async (t) => {
  const client = new Client({ name: "tests", version: "1" });
  await client.connect(new StdioClientTransport({ command: HSX, args: ["mcp"], env: environment(t) }));
  t.after(() => client.close());
  const call = async (name, args) => (await client.callTool({ name, arguments: args })).content[0].text;
  await call("launch", { program, python });
  assert.match(await call("run", { timeout_seconds: 50 }), /KeyError: 'washer'/);
  assert.match(await call("evaluate", { expression: "sorted(self.counts)" }), /\['bolt', 'nut'\]/);
});
