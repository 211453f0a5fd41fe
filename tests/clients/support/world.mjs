// The build under test, its programs, and the servers that it attaches to.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import readline from "node:readline";
import { setImmediate } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

/** Only something that hangs takes this long. `HSX_PATIENCE` is in seconds. */
export const PATIENCE = Number(process.env.HSX_PATIENCE ?? 60) * 1000;

export function setting(name) {
  assert.ok(process.env[name], `${name} is not set; run these tests with 'cargo xtask clients'`);
  return process.env[name];
}

export const HSX = path.join(setting("HSX_BUILD"), "hsx");

export function inRepository(...parts) {
  return path.join(fileURLToPath(new URL("../../..", import.meta.url)), ...parts);
}

export const LOGGER = inRepository("examples/mailbox/logger.mvasm");
export const SENSOR = inRepository("examples/mailbox/sensor.mvasm");
export const STOCK = inRepository("examples/lua/stock.lua");

/** The conformance suite's programs, which do the same in each language and mark the same places. */
export function twins(name) {
  const folder = inRepository("crates/hsx/tests/conformance/programs");
  return { HSX: path.join(folder, `hsx/${name}.mvasm`), Lua: path.join(folder, `lua/${name}.lua`) };
}

export function lineOf(file, text) {
  const index = fs
    .readFileSync(file, "utf8")
    .split("\n")
    .findIndex((line) => line.includes(text));
  assert.notEqual(index, -1, `${file} has no ${text}`);
  return index + 1;
}

/** A folder with these files, which goes with the test. */
export function scratch(t, files = {}, prefix = "hsx ") {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), prefix)));
  t.after(() => fs.rmSync(folder, { recursive: true, force: true }));
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), text);
  }
  return folder;
}

export function program(t, name, text) {
  return path.join(scratch(t, { [name]: text }), name);
}

export function environment(t) {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("HSX_"));
  return { ...Object.fromEntries(inherited), HSX_HOME: scratch(t) };
}

/** For a state that no event tells of. */
export async function eventually(what, isSo) {
  const deadline = Date.now() + PATIENCE;
  while (!(await isSo())) {
    assert.ok(Date.now() < deadline, `it never came about that ${what}`);
    await setImmediate();
  }
}

/** A process that nobody has waited for yet counts as gone. */
export function isAlive(pid) {
  try {
    return !/^\d+ \(.*\) Z/.test(fs.readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

/** Lua that prints the id of its own process. */
export const PRINT_PID = 'print(io.open("/proc/self/stat"):read("n"))';

async function serve(t, file, words, env) {
  const child = spawn(file, words, { env, stdio: ["ignore", "pipe", "ignore"] });
  t.after(() => child.kill("SIGKILL"));
  const [exit, lines] = [once(child, "exit"), readline.createInterface(child.stdout)];
  const [greeting] = await once(lines, "line");
  return { child, exit, lines, port: Number(greeting.match(/\d+$/)[0]) };
}

export async function executive(t, ...words) {
  const env = environment(t);
  const server = await serve(t, HSX, ["execd", "--listen", "0", ...words], env);
  const shell = async (...command) => {
    const { stdout } = await promisify(execFile)(HSX, ["shell", "--port", server.port, "--json", ...command], { env });
    return JSON.parse(stdout);
  };
  return {
    ...server,
    shell,
    tasks: async () => (await shell("ps")).tasks.tasks,
    locks: async () => (await shell("session", "list")).sessions.flatMap((session) => session.pid_locks),
  };
}

/** Where another machine reaches an executive. */
export async function relay(t, { port }) {
  const env = environment(t);
  const place = ["--listen-host", "127.0.0.1", "--listen"];
  const server = await serve(t, HSX, ["relay", ...place, "0", "--port", port], env);
  const { stdout } = await promisify(execFile)(HSX, ["relay", "address", ...place, server.port], { env });
  return { host: stdout.trim(), tokenFile: path.join(env.HSX_HOME, "relay/owner.token") };
}

/** A supervisor with a VM that runs the program. `kill` waits until the component is back. */
export async function bench(t, program) {
  const holders = [0, 1].map(() => net.createServer().listen(0, "127.0.0.1"));
  await Promise.all(holders.map((it) => once(it, "listening")));
  const [port, vmPort] = holders.map((it) => it.address().port);
  const env = environment(t);
  const settings = `exec.port = ${port}\nvm = { port = ${vmPort}, programs = [${JSON.stringify(program)}] }`;
  fs.writeFileSync(path.join(env.HSX_HOME, "manager.toml"), `${settings}\ntimeouts.start = 60\nhealth.timeout = 60`);
  await Promise.all(holders.map((it) => once(it.close(), "close")));

  const child = spawn(HSX, ["manager", "supervise"], { env, stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => child.kill("SIGKILL"));
  const [lines, pids] = [readline.createInterface(child.stdout)[Symbol.asyncIterator](), {}];
  const started = async (wanted) => {
    for (;;) {
      const [, component, pid] = (await lines.next()).value.match(/(\w+): (?:re)?started \(pid (\d+)/) ?? [];
      pids[component] = Number(pid);
      if (component === wanted) return;
    }
  };
  await started("exec");
  return { port, kill: (component) => process.kill(pids[component], "SIGKILL") && started(component) };
}

export const TOKEN = "the tests' token";

/** The example game, whose rules are in a chunk named `rules`. */
export function luaHost(t, ...words) {
  return serve(t, path.join(setting("HSX_BUILD"), "examples/host"), ["0", ...words], {
    ...environment(t),
    HSX_TOKEN: TOKEN,
  });
}
