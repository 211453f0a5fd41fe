// VS Code's test client on a real `hsx dap`. A test fails if any message breaks the schema, or if
// it leaves a stop or an end unread.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";

import { DebugClient } from "@vscode/debugadapter-testsupport";

import { complaint } from "./schema.mjs";
import { environment, HSX, lineOf, PATIENCE } from "./world.mjs";

export class Editor extends DebugClient {
  messages = [];
  largestBytes = 0;
  errors = "";
  #unread = [];
  #complaints = [];

  constructor(t, flags = [], env = {}) {
    super(HSX, "dap", "hsx");
    this.adapter = spawn(HSX, ["dap", ...flags], { env: { ...environment(t), ...env } });
    this.exit = once(this.adapter, "close");
    this.adapter.stderr.on("data", (text) => (this.errors += text));
    this.adapter.stdin.on("error", () => {});
    this.connect(this.adapter.stdout, this.adapter.stdin);
    t.after(async () => {
      this.adapter.stdin.end();
      await this.exit;
      assert.deepEqual(this.#complaints, []);
      assert.doesNotMatch(this.errors, /panicked/);
      assert.deepEqual(
        this.#unread.filter(({ event }) => ["stopped", "exited", "terminated"].includes(event)),
        [],
      );
    });
  }

  dispatch(text) {
    const message = JSON.parse(text);
    this.messages.push(message);
    this.largestBytes = Math.max(this.largestBytes, Buffer.byteLength(text));
    const misnumbered =
      message.seq !== this.messages.length && `message ${this.messages.length} has seq ${message.seq}`;
    this.#complaints.push(...[complaint(message), misnumbered].filter(Boolean));
    this.#unread.push(...(message.event ? [message] : []));
    super.dispatch(text);
    this.emit("message");
  }

  async until(find) {
    const signal = AbortSignal.timeout(PATIENCE);
    while (!find()) {
      await once(this, "message", { signal }).catch(() =>
        assert.fail(`nothing came after ${JSON.stringify(this.messages.slice(-4))}`),
      );
    }
    return find();
  }

  /** The oldest unread event with one of these names. Its body gains the name as `event`. */
  async next(...names) {
    const found = await this.until(() => this.#unread.find(({ event }) => names.includes(event)));
    this.#unread.splice(this.#unread.indexOf(found), 1);
    return { event: found.event, ...found.body };
  }

  events(name) {
    return this.messages.filter(({ event }) => event === name).map(({ body }) => body);
  }

  output(category = "stdout") {
    return this.events("output")
      .filter((body) => body.category === category)
      .map((body) => body.output)
      .join("");
  }

  async ask(command, args) {
    return (await this.send(command, args)).body;
  }

  /** The response to a request that has to fail. */
  async refusal(command, args) {
    const response = await new Promise((resolve) => this.doSend(command, args, resolve));
    assert.equal(response.success, false, `${command} gave ${JSON.stringify(response.body)}`);
    return { message: response.message, text: response.body.error.format };
  }

  async initialize(more) {
    const supports = { supportsInvalidatedEvent: true, supportsMemoryEvent: true, supportsVariablePaging: true };
    this.capabilities = await this.ask("initialize", { adapterID: "hsx", pathFormat: "path", ...supports, ...more });
    await this.next("initialized");
    return this;
  }

  /** Each is a line, the text on one, or an object with such a `line`. */
  async breakAt(path, ...wanted) {
    const breakpoints = wanted.map((it) => (typeof it === "object" ? it : { line: it }));
    const numbered = breakpoints.map((it) => ({
      ...it,
      line: typeof it.line === "string" ? lineOf(path, it.line) : it.line,
    }));
    return (await this.ask("setBreakpoints", { source: { path }, breakpoints: numbered })).breakpoints;
  }

  /** Sends a request that runs the program. Gives its stop with the top `frame`, or its `exitCode`. */
  async go(command, more) {
    await this.ask(command, { threadId: this.threadId, ...more });
    return this.outcome();
  }

  async outcome() {
    const event = await this.next("stopped", "exited", "terminated");
    if (event.event === "exited") {
      await this.next("terminated");
    } else if (event.event === "stopped") {
      this.threadId = event.threadId;
      [this.frame] = await this.stack({ levels: 1 });
      return { ...event, frame: this.frame, line: this.frame?.line };
    }
    return event;
  }

  async stack(more) {
    return (await this.ask("stackTrace", { threadId: this.threadId, ...more })).stackFrames;
  }

  async scope(name, frameId = this.frame.id) {
    return (await this.ask("scopes", { frameId })).scopes.find((scope) => scope.name === name);
  }

  async children(parent, more) {
    return (await this.ask("variables", { variablesReference: parent.variablesReference, ...more })).variables;
  }

  async child(parent, name) {
    return (await this.children(parent)).find((variable) => variable.name === name);
  }

  evaluate(expression, context = "watch", more = {}) {
    return this.ask("evaluate", { expression, context, frameId: this.frame?.id, ...more });
  }

  async value(expression, context) {
    return (await this.evaluate(expression, context)).result;
  }

  async set(parent, name, value) {
    return (await this.ask("setVariable", { variablesReference: parent.variablesReference, name, value })).value;
  }
}

export function valuesOf(variables) {
  return Object.fromEntries(variables.map(({ name, value }) => [name, value]));
}

/** An editor whose program waits for `configurationDone`. */
export async function launch(t, configuration, request = "launch") {
  const editor = await new Editor(t).initialize();
  await editor.ask(request, typeof configuration === "string" ? { program: configuration } : configuration);
  return editor;
}

/** An editor whose program has stopped at the first of these breakpoints. */
export async function stoppedAt(t, program, ...breakpoints) {
  const editor = await launch(t, program);
  await editor.breakAt(program, ...breakpoints);
  assert.equal((await editor.go("configurationDone")).reason, "breakpoint");
  return editor;
}
