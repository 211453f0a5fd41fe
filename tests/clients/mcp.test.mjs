// `hsx mcp` through the official SDK's client, which holds each reply to its tool's schema.

import assert from "node:assert/strict";
import test from "node:test";

import { connect } from "./support/mcp.mjs";
import {
  eventually,
  executive,
  inRepository,
  isAlive,
  lineOf,
  LOGGER,
  luaHost,
  PRINT_PID,
  program,
  SENSOR,
  STOCK,
  TOKEN,
  twins,
} from "./support/world.mjs";

const LONG = { timeout_seconds: 50 };

const valueIn = (variables, name) => variables.find((variable) => variable.name === name).value;
const currentLine = (report) => report.source.match(/^> *\d+ +(.*)$/m)[1];
const nextStart = (more) => Number(String(more).match(/start=(\d+)/)[1]);

test("every tool and argument is described", async (t) => {
  const { tools, client } = await connect(t);
  assert.equal(tools.length, 21);
  assert.match(client.getInstructions(), /Start with launch/);
  for (const { name, description, inputSchema, outputSchema } of tools) {
    assert.ok(description.length > 40 && outputSchema.type === "object", name);
    assert.deepEqual(
      Object.keys(inputSchema.properties).filter((key) => !inputSchema.properties[key].description),
      [],
      name,
    );
    assert.doesNotMatch(JSON.stringify([inputSchema, outputSchema]), /\$ref|"null"|anyOf/, name);
  }
});

test("a planted bug is found in Lua", async (t) => {
  const { call } = await connect(t);
  const invoice = inRepository("tests/clients/programs/invoice.lua");
  await call("launch", { program: invoice });
  await call("set_breakpoint", { location: "cost", log: "{entry.item}" });
  const ended = await call("run", LONG);
  assert.deepEqual(
    [ended.state, ended.exit_code, ended.output],
    ["ended", 0, "[hsx] breakpoint 1: cake\n[hsx] breakpoint 1: soup\n18\n"],
  );

  // The tea is never costed, so look at the first call.
  const first = await call("launch", { program: invoice, breakpoints: ["cost"], ...LONG });
  assert.deepEqual(
    [first.reason, first.stack.map((frame) => frame.function)],
    ["breakpoint", ["cost", "total", "main chunk"]],
  );
  assert.equal(valueIn(first.locals, "entry"), '{count = 2, item = "cake"}');
  assert.equal(valueIn((await call("variables", { frame: 1 })).variables, "index"), "2");
  assert.match((await call("source", { frame: 1, count: 3 })).text, /for index = 2, #order do\n> +11/);

  // With the first entry added, the rest is right.
  await call("clear_breakpoint");
  await call("evaluate", { expression: "sum = cost(order[1])", frame: 1 });
  assert.equal((await call("step", { kind: "out", ...LONG })).detail, "Returned 10");
  assert.equal((await call("run", LONG)).output, "27\n");
});

test("a planted bug is found in HSX", async (t) => {
  const { call } = await connect(t);
  const limit = inRepository("tests/clients/programs/limit.mvasm");
  const entry = await call("launch", { program: limit });
  assert.deepEqual([entry.reason, valueIn(entry.other_scopes.Globals, "limit")], ["entry", "7"]);
  assert.equal((await call("run", LONG)).exit_code, 0);

  // Something overwrites the limit.
  await call("launch", { program: limit });
  await call("set_breakpoint", { watch: "limit" });
  const caught = await call("run", LONG);
  assert.equal(caught.detail, `limit: 7 -> 0, written by clear at limit.mvasm:${lineOf(limit, "ST [R1]")}`);
  assert.deepEqual(
    [valueIn(caught.locals, "left"), (await call("variables", { expression: "samples" })).total],
    ["1", 4],
  );

  // It was told to clear five words of four.
  const before = await call("launch", {
    program: limit,
    breakpoints: [`limit.mvasm:${caught.stack[1].line}`],
    ...LONG,
  });
  assert.match(before.registers, /r1=\d+<samples> r2=5 /);
  const { session } = before;
  await call("evaluate", { session, expression: "r2 = 4" });
  assert.equal((await call("run", { session, ...LONG })).exit_code, 7);
});

for (const [language, sums] of Object.entries(twins("sums"))) {
  test(`${language}: conditions, until and counted steps`, async (t) => {
    const { call } = await connect(t);
    await call("launch", { program: sums });
    const { id } = await call("set_breakpoint", {
      location: String(lineOf(sums, "<store>")),
      condition: "i < 3",
      hits: "==2",
    });
    const hit = await call("run", { until: "sum", ...LONG });
    assert.deepEqual([hit.breakpoints, valueIn(hit.locals, "i")], [[id], "1"]);
    assert.deepEqual(
      (await call("status")).breakpoints.map((it) => [it.id, it.hit_count]),
      [[id, 2]],
    );
    const arrived = await call("run", { until: String(lineOf(sums, "<after loop>")), ...LONG });
    assert.deepEqual([arrived.reason, /<after loop>/.test(currentLine(arrived))], ["until", true]);
    assert.match(currentLine(await call("step", { count: 2, ...LONG })), /<after call>/);
    assert.equal((await call("step", { count: 100, ...LONG })).exit_code, 12);
  });

  test(`${language}: a restart keeps the breakpoints, also after the end`, async (t) => {
    const { call } = await connect(t);
    const breakpoints = [`${sums}:${lineOf(sums, "<store>")} if i == 1`];
    assert.equal(valueIn((await call("launch", { program: sums, breakpoints, ...LONG })).locals, "i"), "1");
    for (const when of ["at a stop", "after the end"]) {
      assert.equal((await call("restart")).reason, "entry", when);
      assert.equal(valueIn((await call("run", LONG)).locals, "i"), "1");
      assert.equal((await call("run", LONG)).exit_code, 12);
    }
  });

  test(`${language}: a run that times out goes on, and can be paused from another call`, async (t) => {
    const { call, refusal } = await connect(t);
    await call("launch", { program: twins("spin")[language] });
    const running = await call("run", { timeout_seconds: 0.05 });
    assert.deepEqual([running.state, /call run to wait again, or pause/.test(running.more)], ["running", true]);
    assert.match(await refusal("stack"), /is running\. Call pause/);
    assert.equal((await call("pause")).reason, "pause");
    const waiting = call("run", LONG);
    await eventually("it runs", async () => (await call("status")).sessions[0].state === "running");
    assert.deepEqual([(await call("pause")).reason, (await waiting).reason], ["pause", "pause"]);
  });

  test(`${language}: a failure stops with its message, and then ends the program`, async (t) => {
    const { call, refusal } = await connect(t);
    await call("launch", { program: twins("crash")[language] });
    const fault = await call("run", LONG);
    assert.deepEqual(
      [fault.reason, /<failure>/.test(currentLine(fault)), /zero|n\/\/0/.test(fault.detail)],
      ["fault", true, true],
    );
    assert.equal((await call("run", LONG)).state, "ended");
    assert.match(await refusal("step"), /has ended\. Call read_output/);
  });
}

test("a stop that came between calls is told, and not passed", async (t) => {
  const { call } = await connect(t);
  const script = program(t, "a.lua", "local line = io.read()\nprint(line)\nprint(io.read())");
  const waiting = await call("launch", { program: script, breakpoints: ["a.lua:2"], ...LONG });
  assert.equal(waiting.state, "waiting_for_input");
  const hurried = await call("run", { input: "one\n", timeout_seconds: 0 });
  await eventually("it stops", async () => (await call("status")).sessions[0].state === "stopped");
  assert.equal((hurried.state === "stopped" ? hurried : await call("step", LONG)).line, 2);
  assert.equal((await call("run", { close_input: true, ...LONG })).output, "one\nnil\n");
});

test("a cancelled wait leaves the program running", async (t) => {
  const { call } = await connect(t);
  await call("launch", { program: twins("spin").Lua });
  const controller = new AbortController();
  const waiting = call("run", LONG, { signal: controller.signal });
  await eventually("it runs", async () => (await call("status")).sessions[0].state === "running");
  controller.abort();
  await assert.rejects(waiting);
  assert.equal((await call("pause")).reason, "pause");
});

test("several programs are debugged at once", async (t) => {
  const { call, refusal } = await connect(t);
  const [lua, tasks] = await Promise.all([
    call("launch", { program: STOCK, breakpoints: ["stock.lua:18"], ...LONG }),
    call("launch", { program: LOGGER, args: [SENSOR], breakpoints: ["send"], ...LONG }),
  ]);
  assert.match(await refusal("step"), /several programs .* Give one of these as `session`: 1, 2\./);
  assert.deepEqual(
    (await call("status", { session: lua.session })).tasks.map((task) => task.activity),
    ["resuming", "ready"],
  );
  const status = await call("status", { session: tasks.session });
  assert.deepEqual([status.mailboxes[0].waiters, status.values[0].name], [[1], "period"]);
  assert.equal((await call("stack", { session: tasks.session, task: 1 })).frames[0].function, "receive");
  assert.match((await call("source", { session: tasks.session, file: "print.inc" })).text, /print_number/);
  assert.deepEqual((await call("end", { session: lua.session })).remaining, [tasks.session]);
  assert.equal((await call("step", { kind: "instruction", ...LONG })).instruction, "MOV R2, R9");
  assert.match(lua.resumed_by, /^task 1, main chunk at .*stock\.lua:27$/);
});

test("long lists and output are bounded, and their pages make the whole", async (t) => {
  const { call } = await connect(t);
  const text = `local big, long = {}, ("é"):rep(1e6)
    for i = 1, 230 do big[i] = long; print(("é"):rep(100), i) end
    local function down(n) if n == 0 then error(long) end return 1 + down(n - 1), big end
    down(120)`;
  const stop = await call("launch", { program: program(t, "a.lua", text), breakpoints: ["a.lua:4"], ...LONG });
  const pages = async (tool, args, start, key) => {
    const page = await call(tool, { ...args, start });
    return [page[key], ...(page.more ? await pages(tool, args, nextStart(page.more), key) : [])];
  };
  const lines = (await pages("read_output", {}, nextStart(stop.more), "output")).join("").trimEnd().split("\n");
  assert.deepEqual(
    lines,
    Array.from({ length: 230 }, (_, index) => `${"é".repeat(100)}\t${index + 1}`),
  );
  assert.ok(stop.output.endsWith("\t230\n"));
  assert.equal(
    (await pages("variables", { expression: "big", count: 5000 }, 0, "variables")).flat().at(-1).name,
    "[230]",
  );
  assert.match((await call("evaluate", { expression: "long" })).more[0], /call variables/);
  const deep = await call("run", LONG);
  assert.equal(deep.stack.length + (await pages("stack", {}, nextStart(deep.more), "frames")).flat().length, 122);
});

test("an error says what to do next", async (t) => {
  const { call, refusal, client } = await connect(t);
  assert.match(await refusal("run"), /Call launch or attach first/);
  assert.match(await refusal("launch", { program: "/no/such.lua" }), /such\.lua.* call launch again/);
  assert.match(await refusal("launch", { programme: STOCK }), /unknown field `programme`, expected one of `program`/);
  assert.match(
    await refusal("launch", { program: LOGGER, breakpoints: ["recrod"] }),
    /did you mean 'record'\? Correct it, and call launch again/,
  );
  assert.deepEqual((await call("status")).sessions, []);
  await call("launch", { program: LOGGER });
  const cases = [
    ["step", { kind: "sideways" }, /kind: unknown variant `sideways`, expected one of `over`/],
    ["step", { count: 0 }, /from 1 to 10000/],
    ["run", { timeout_seconds: -1 }, /from 0 to 300/],
    ["run", { session: 9 }, /no session 9\. Give one of/],
    ["evaluate", { expression: "totl" }, /did you mean 'total'\? Call variables/],
    ["variables", { scope: "Upvalues" }, /Give one of Locals, Globals, Registers/],
    ["variables", { frame: 4 }, /no frame 4.* Call source, stack or status/],
    ["stack", { task: 5 }, /Call status to see the tasks/],
    ["set_breakpoint", {}, /exactly one of/],
    ["clear_breakpoint", { id: 3 }, /no breakpoint 3/],
  ];
  for (const [tool, args, advice] of cases) {
    assert.match(await refusal(tool, args), advice);
  }
  await assert.rejects(client.callTool({ name: "fly" }), /no tool 'fly'; the tools are launch/);
});

test("an executive's task is attached, observed and left running", async (t) => {
  const [{ call, refusal }, execd] = [
    await connect(t),
    await executive(t, "--clock", twins("spin").HSX, twins("spin").HSX),
  ];
  assert.match(
    await refusal("attach", { port: execd.port }),
    /has 1 \(spin\), 2 .*Give one or more of those as `pids`/,
  );
  const owner = await call("attach", { port: execd.port, pids: [2] });
  assert.match(await refusal("attach", { port: execd.port, pids: [2] }), /locked.* with `observer`/);
  const observer = await call("attach", { port: execd.port, pids: [2], observer: true });
  const following = call("run", { session: observer.session, ...LONG });
  const stepped = await call("step", { session: owner.session, ...LONG });
  assert.deepEqual([(await following).line, (await following).reason], [stepped.line, "step"]);
  await call("end", { session: owner.session });
  assert.deepEqual(await execd.locks(), []);
  execd.child.kill("SIGKILL");
  assert.equal((await call("run", LONG)).reason, "connection_lost");
});

test("a Lua host is attached with its token", async (t) => {
  const [{ call, refusal }, { port }] = [await connect(t), await luaHost(t)];
  assert.match(await refusal("attach", { port }), /needs a token.* with the host's `token`/);
  await call("attach", { port, token: TOKEN });
  const stop = await call("run", { until: "rules:13", ...LONG });
  assert.match(currentLine(stop), /player\.x = player\.x \+ direction/);
});

for (const how of ["closes", "sends SIGTERM"]) {
  test(`no process and no lock is left when the client ${how}`, async (t) => {
    const [{ call, client, transport }, execd] = [await connect(t), await executive(t, twins("spin").HSX)];
    const { output } = await call("launch", {
      program: program(t, "a.lua", `${PRINT_PID}\nprint()`),
      breakpoints: ["a.lua:2"],
      ...LONG,
    });
    await call("attach", { port: execd.port });
    const server = transport.pid;
    await (how === "closes" ? client.close() : process.kill(server, "SIGTERM"));
    await eventually("they are gone", () => !isAlive(server) && !isAlive(Number(output)));
    assert.deepEqual(await execd.locks(), []);
  });
}

test("a breakpoint whose code never came is named at the end", async (t) => {
  const { call } = await connect(t);
  const { output } = await call("launch", { program: twins("sums").Lua, breakpoints: ["smu"], ...LONG });
  assert.equal(output, "done\n[hsx] 'smu' was never loaded; check the name\n");
});

test("misspelt Lua names are pointed out, and an assignment gives its value", async (t) => {
  const { call } = await connect(t);
  const script = program(t, "a.lua", "local function add(price)\n  return price\nend\nadd(1)");
  const stop = await call("launch", { program: script, breakpoints: ["ad", "add"], ...LONG });
  assert.match(stop.unbound.join(), /^breakpoint 1: .*did you mean 'add'\?$/);
  assert.match((await call("evaluate", { expression: "prize" })).note, /no variable 'prize'/);
  const { value, note } = await call("evaluate", { expression: "price = 31" });
  assert.deepEqual([value, note], ["31", undefined]);
});

test("a planted bug is found by going back from the end", async (t) => {
  const { call, refusal } = await connect(t);
  await call("launch", { program: inRepository("tests/clients/programs/limit.mvasm") });
  assert.equal((await call("run")).exit_code, 0);
  const { initial, changes } = await call("history", { expression: "limit" });
  assert.deepEqual([initial, changes.length, changes[0].function], ["7", 1, "clear"]);

  const write = await call("reverse", { expression: "limit" });
  assert.deepEqual([write.reason, currentLine(write)], ["write", "ST [R1], R3"]);
  assert.equal(write.position, changes[0].position - 1);
  assert.deepEqual((await call("bookmark", { name: "bug" })).bookmarks, [`bug at ${write.position}`]);
  assert.equal(currentLine(await call("reverse", { kind: "out" })), "CALL clear");
  assert.equal(currentLine(await call("reverse", { kind: "over", count: 2 })), "LDI32 R1, samples");
  assert.equal((await call("reverse")).reason, "history_start");
  assert.equal((await call("goto", { to: "bug" })).position, write.position);
  await call("evaluate", { expression: "r3 = 9" });
  const ended = await call("run");
  assert.equal(ended.exit_code, 9);
  assert.equal((await call("goto", { to: "end" })).reason, "history_end");
  assert.match(await refusal("goto", { position: 9999 }), /outside history/);

  await call("end");
  await call("launch", { program: STOCK });
  assert.match(await refusal("reverse"), /keeps no history/);
});
