// Clients that make mistakes or die, and executives that vanish.

import assert from "node:assert/strict";
import path from "node:path";
import test from "node:test";

import { Editor, launch, stoppedAt } from "./support/editor.mjs";
import { eventually, executive, isAlive, LOGGER, PRINT_PID, program, scratch, STOCK, twins } from "./support/world.mjs";

function framed(body) {
  const text = typeof body === "string" ? body : JSON.stringify({ type: "request", ...body });
  return `Content-Length: ${Buffer.byteLength(text)}\r\n\r\n${text}`;
}

function responseTo(editor, seq) {
  return editor.until(() => editor.messages.find((message) => message.request_seq === seq));
}

test("a frame that cannot be answered ends the session, with the reason", async (t) => {
  const cases = [
    ["Content-Length: many\r\n\r\n", /"many" is not a Content-Length/],
    ["Content-Length: 99999999999\r\n\r\n", /over the limit of 16 MiB/],
    ["Content-Type: json\r\n\r\n{}", /has no Content-Length/],
    ["GET / HTTP/1.1\r\n", /is not a header/],
    ['{"seq":1}', /has to start with a Content-Length/],
    ["X: " + "x".repeat(5000), /longer than 4096 bytes/],
    [framed("hello"), /not JSON/],
    [framed("[".repeat(100_000)), /limit of 127 levels of nesting/],
    [framed({ command: "threads" }), /no seq/],
  ];
  for (const [input, reason] of cases) {
    const editor = await new Editor(t).initialize();
    editor.adapter.stdin.write(input);
    await editor.next("terminated");
    assert.match(editor.output("important"), reason);
    assert.deepEqual(await editor.exit, [1, null]);
  }
});

test("a broken request that has a seq is answered, and the session goes on", async (t) => {
  const editor = await stoppedAt(t, STOCK, "local left");
  const cases = [
    ['{"seq": 901, "type": "request", "command": "threads",', /not JSON/],
    ['{"seq":902,"type":"request","command":"evaluate","arguments":{"expression":"\\ud800"}}', /not JSON/],
    [{ seq: 903 }, /needs the type/],
    [{ seq: 904, command: "threads", arguments: [] }, /have to be an object/],
    [{ seq: 905, command: "fly" }, /no request 'fly'/],
    [{ seq: 906, command: "stackTrace" }, /missing field `threadId`/],
    [
      { seq: 907, command: "setBreakpoints", arguments: { source: {}, breakpoints: [{ line: -1 }] } },
      /breakpoints\[0\]\.line/,
    ],
  ];
  editor.adapter.stdin.write(framed({ seq: 900, type: "response" }) + cases.map(([body]) => framed(body)).join(""));
  for (const [index, [, reason]] of cases.entries()) {
    assert.match((await responseTo(editor, 901 + index)).message, reason);
  }
  assert.equal(await editor.value("item"), '"bolt"');
});

test("requests in the wrong state say what is wrong", async (t) => {
  const editor = new Editor(t);
  const refuses = async (command, args, reason) => assert.match((await editor.refusal(command, args)).text, reason);
  await refuses("threads", {}, /first request has to be initialize/);
  await editor.initialize();
  await refuses("initialize", {}, /only once/);
  await refuses("stackTrace", { threadId: 1 }, /no program yet/);
  await refuses("restart", {}, /no program yet/);
  await editor.ask("launch", { program: twins("spin").Lua });
  await refuses("launch", { program: STOCK }, /has a program already/);
  await refuses("continue", { threadId: 1 }, /after configurationDone/);
  await editor.ask("configurationDone");
  for (const command of ["continue", "next", "stepOut", "stackTrace", "evaluate"]) {
    assert.equal((await editor.refusal(command, { threadId: 1, expression: "1" })).message, "notStopped", command);
  }
  await refuses("exceptionInfo", { threadId: 1 }, /has not stopped at an exception/);
});

for (const [language, sums] of Object.entries(twins("sums"))) {
  test(`${language}: a stale or unknown id is an error, and never another value`, async (t) => {
    const editor = await stoppedAt(t, sums, "<loop>");
    const [frameId, { variablesReference }] = [editor.frame.id, await editor.scope("Locals")];
    await editor.go("continue");
    await editor.children(await editor.scope("Locals"));
    for (const command of ["scopes", "evaluate", "variables", "setVariable", "dataBreakpointInfo"]) {
      const stale = { frameId, variablesReference, expression: "i", name: "i", value: "1" };
      assert.match((await editor.refusal(command, stale)).text, /not from the current stop/, command);
    }
    assert.match((await editor.refusal("variables", { variablesReference: editor.frame.id })).text, /is a frame/);
    assert.match((await editor.refusal("source", { sourceReference: 9 })).text, /no source 9/);
    for (const command of ["stackTrace", "next", "continue"]) {
      assert.match((await editor.refusal(command, { threadId: 9 })).text, /9/, command);
    }
  });

  test(`${language}: every request with odd arguments gets one response`, async (t) => {
    const editor = await stoppedAt(t, sums, "<loop>");
    const commands =
      `stackTrace scopes variables setVariable setExpression evaluate completions source readMemory writeMemory disassemble exceptionInfo
      breakpointLocations dataBreakpointInfo setBreakpoints setFunctionBreakpoints setInstructionBreakpoints setDataBreakpoints traceRecords`.split(
        /\s+/,
      );
    const { variablesReference } = await editor.evaluate("table");
    let seed = 5;
    const pick = (choices) => choices[(seed = (seed * 48271) % 0x7fffffff) % choices.length];
    const number = () =>
      pick([0, 1, 1, 2, 3, 65535, 2 ** 31 - 1, 2 ** 32 - 1, 2 ** 53 - 1, -1, -(2 ** 31), undefined, undefined]);
    const text = () =>
      pick([
        "",
        "0x10",
        "0xffffffff",
        "0x7fffffffffffffff",
        "table",
        "é.",
        "{",
        "1:1:i",
        "AAAA",
        "\0",
        "a:0",
        "table[",
        "=",
      ]);
    const fill = (keys, make) => Object.fromEntries(keys.split(" ").map((key) => [key, make()]));
    for (let round = 0; round < 1500; round++) {
      const one = () => ({
        ...fill("line offset", number),
        ...fill("name dataId instructionReference condition hitCondition logMessage", text),
      });
      const args = {
        ...fill("start count startFrame levels offset instructionOffset line endLine column bytes limit", number),
        ...fill("expression name value text memoryReference data", text),
        ...{
          threadId: 1,
          variablesReference,
          source: { path: pick([sums, "", "/"]) },
          breakpoints: [one()],
          instructionCount: pick([0, 3, 2 ** 31]),
        },
        ...{ filter: pick(["named", "indexed", undefined]), context: pick(["hover", "repl"]) },
      };
      await new Promise((resolve) => editor.doSend(pick(commands), args, resolve));
    }
    const answered = editor.messages
      .filter((message) => message.type === "response")
      .map((message) => message.request_seq);
    assert.ok(answered.every((seq, index) => seq === index + 1));
  });
}

test("a launch that fails names the cause, and another may follow", async (t) => {
  const folder = scratch(t, {
    "bad.mvasm": "main:\n  LDI R99, 1\n",
    "bad.lua": "\nx = = 1",
    "bad.hxe": "HSXE",
    "a.c": "int main() { return missing; }",
  });
  const editor = await new Editor(t).initialize();
  const cases = [
    [{}, /needs a "program"/],
    [{ program: 5 }, /program: invalid type/],
    [{ program: "none.lua" }, /none\.lua/],
    [{ program: "bad.lua" }, /bad\.lua:2/],
    [{ program: "bad.mvasm" }, /bad\.mvasm:2/],
    [{ program: "bad.hxe" }, /bad\.hxe/],
    [{ program: "a.c" }, /a\.c:1/],
    [{ program: "." }, /is not a file/],
    [{ program: [STOCK, LOGGER] }, /runs by itself/],
    [{ program: LOGGER, args: ["-v"] }, /takes no arguments/],
    [{ program: STOCK, cwd: path.join(folder, "none") }, /working folder .*none does not exist/],
    [{ pid: 1, port: 70000 }, /port: .*70000/],
  ];
  for (const [configuration, reason] of cases) {
    assert.match((await editor.refusal("launch", { cwd: folder, ...configuration })).text, reason);
  }
  await editor.ask("launch", { program: STOCK, stopOnEntry: true });
  assert.equal((await editor.go("configurationDone")).reason, "entry");
});

test("a request that is still waiting can be cancelled", async (t) => {
  const editor = await stoppedAt(t, STOCK, "local left");
  const evaluate = (seq, expression) => framed({ seq, command: "evaluate", arguments: { expression } });
  editor.adapter.stdin.write(
    evaluate(901, "while true do end") +
      evaluate(902, "count = 0") +
      framed({ seq: 903, command: "cancel", arguments: { requestId: 902 } }),
  );
  assert.match((await responseTo(editor, 901)).message, /stopped after 10 million/);
  assert.deepEqual(
    [(await responseTo(editor, 902)).message, (await responseTo(editor, 903)).success],
    ["cancelled", true],
  );
  assert.equal(await editor.value("count"), "12");
});

for (const stopOnEntry of [true, false]) {
  test(`an executive that vanishes ends the session, ${stopOnEntry ? "stopped" : "running"}`, async (t) => {
    const execd = await executive(t, twins("spin").HSX);
    const editor = await launch(t, { port: execd.port, stopOnEntry }, "attach");
    await (stopOnEntry ? editor.go("configurationDone") : editor.ask("configurationDone"));
    execd.child.kill("SIGKILL");
    assert.equal((await editor.outcome()).event, "terminated");
    assert.match(editor.output("important"), /connection to the program is lost/);
    await editor.ask("disconnect");
  });
}

test("a script that is killed from outside has exited", async (t) => {
  const editor = await stoppedAt(t, program(t, "a.lua", `${PRINT_PID}\nprint()`), 2);
  process.kill(Number(editor.output()), "SIGKILL");
  assert.equal((await editor.outcome()).exitCode, 137);
});

const DEATHS = {
  "closes its pipes": ({ adapter }) => [adapter.stdin, adapter.stdout].forEach((pipe) => pipe.destroy()),
  "sends SIGTERM": ({ adapter }) => adapter.kill("SIGTERM"),
  "sends SIGHUP": ({ adapter }) => adapter.kill("SIGHUP"),
};

for (const [how, die] of Object.entries({ ...DEATHS, "sends SIGKILL": ({ adapter }) => adapter.kill("SIGKILL") })) {
  test(`no process is left when the client ${how}`, async (t) => {
    const editor = await launch(
      t,
      program(t, "a.lua", `${PRINT_PID}\nio.popen("echo $$ >&2; exec sleep 1000"):read()`),
    );
    await editor.ask("configurationDone");
    await editor.until(() => editor.output() && editor.output("stderr"));
    die(editor);
    await editor.exit;
    await eventually(
      "the script and its child are gone",
      () => !["stdout", "stderr"].some((stream) => isAlive(Number(editor.output(stream)))),
    );
  });
}

for (const [how, die] of Object.entries(DEATHS)) {
  test(`no lock is left when the client ${how}`, async (t) => {
    const execd = await executive(t, "--clock", twins("spin").HSX);
    const editor = await launch(t, { port: execd.port }, "attach");
    await editor.go("configurationDone");
    die(editor);
    await editor.exit;
    assert.deepEqual(await execd.locks(), []);
    assert.notEqual((await execd.tasks())[0].state, "paused");
  });
}
