// The official SDK's client, on a server of its own.

import assert from "node:assert/strict";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

import { environment, HSX } from "./world.mjs";

const MAX_REPLY_BYTES = 40_000;

export async function connect(t) {
  const client = new Client({ name: "tests", version: "1" });
  const transport = new StdioClientTransport({ command: HSX, args: ["mcp"], env: environment(t) });
  await client.connect(transport);
  t.after(() => client.close());
  const { tools } = await client.listTools();
  const call = async (name, args = {}, options = undefined) => {
    const { isError, content, structuredContent } = await client.callTool(
      { name, arguments: args },
      undefined,
      options,
    );
    assert.ok(!isError, `${name}: ${content[0].text}`);
    assert.deepEqual(JSON.parse(content[0].text), structuredContent);
    assert.ok(content[0].text.length < MAX_REPLY_BYTES, `${name} gave ${content[0].text.length} characters`);
    return structuredContent;
  };
  const refusal = async (name, args = {}) => {
    const { isError, content } = await client.callTool({ name, arguments: args });
    assert.ok(isError, `${name} gave ${content[0].text}`);
    return content[0].text;
  };
  return { client, transport, tools, call, refusal };
}
