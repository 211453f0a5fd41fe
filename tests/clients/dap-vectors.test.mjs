// The Lua vectors, as their README describes them.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";

import { launch, valuesOf } from "./support/editor.mjs";
import { inRepository } from "./support/world.mjs";

const FOLDER = inRepository("tests/vectors/lua");
const ESCAPES = { n: "\n", r: "\r", t: "\t", '"': '"', "\\": "\\" };

function bytesOf(literal) {
  const pieces = literal.match(/^"(.*)"$/)[1].match(/\\x..|\\.|[^\\]+/g) ?? [];
  const read = (piece) =>
    piece.startsWith("\\x")
      ? Buffer.from(piece.slice(2), "hex")
      : Buffer.from(piece[0] === "\\" ? ESCAPES[piece[1]] : piece);
  return Buffer.concat(pieces.map(read)).toString("hex");
}

function pick(values, wanted) {
  return Object.fromEntries(Object.keys(wanted).map((name) => [name, values[name]]));
}

async function checkChildren(editor, { path, has, named_values, indexed, start, count, values }) {
  let parent = await editor.child(await editor.scope("Locals"), path[0]);
  for (const name of path.slice(1)) {
    parent = (await editor.children(parent, { filter: "named" })).find((child) => child.name === name);
  }
  const named = await editor.children(parent, { filter: "named" });
  assert.deepEqual(pick(valuesOf(named), has ?? {}), has ?? {});
  named_values && assert.deepEqual(named.map((child) => child.value).sort(), named_values.toSorted());
  indexed !== undefined && assert.equal(parent.indexedVariables, indexed);
  values &&
    assert.deepEqual(
      (await editor.children(parent, { filter: "indexed", start, count })).map((child) => child.value),
      values,
    );
}

async function checkStop(editor, stop, step, file) {
  assert.deepEqual([stop.frame?.source.path, stop.line], [path.join(FOLDER, step.file ?? file), step.line]);
  const lines = (await editor.stack()).filter((frame) => frame.source).map((frame) => frame.line);
  assert.deepEqual(lines.slice(0, step.frames?.length ?? 0), step.frames ?? []);
  step.function && assert.equal(stop.frame.name.split(/[.:]/).at(-1), step.function);
  const locals = valuesOf(await editor.children(await editor.scope("Locals")));
  assert.deepEqual(pick(locals, step.locals ?? {}), step.locals ?? {});
  for (const [name, hex] of Object.entries(step.bytes ?? {})) {
    assert.equal(bytesOf(locals[name]), hex);
  }
  for (const children of [step.children ?? []].flat()) {
    await checkChildren(editor, children);
  }
  for (const [expression, result] of Object.entries(step.eval ?? {})) {
    assert.equal(await editor.value(expression), result);
  }
}

for (const vector of JSON.parse(fs.readFileSync(path.join(FOLDER, "cases.json"), "utf8"))) {
  test(`vector ${vector.name}`, async (t) => {
    const program = path.join(FOLDER, vector.file);
    const editor = await launch(t, { program, cwd: path.dirname(program) });
    const files = new Set();
    const replaceAll = async (breakpoints) => {
      breakpoints.forEach(({ file = vector.file }) => files.add(file));
      for (const each of files) {
        await editor.breakAt(path.join(FOLDER, each), ...breakpoints.filter(({ file = vector.file }) => file === each));
      }
    };
    await replaceAll(vector.breakpoints);
    let stop;
    for (const step of vector.steps) {
      editor.largestBytes = 0;
      if (step.do === "setBreakpoints") {
        await replaceAll(step.breakpoints);
        continue;
      }
      stop = await editor.go(step.do === "launch" ? "configurationDone" : step.do);
      step.exit ? assert.equal(stop.event, "exited") : await checkStop(editor, stop, step, vector.file);
      assert.ok(editor.largestBytes <= (step.max_reply_bytes ?? Infinity));
    }
    assert.deepEqual([editor.output(), stop.exitCode], [vector.expect_stdout, vector.expect_exit]);
  });
}
