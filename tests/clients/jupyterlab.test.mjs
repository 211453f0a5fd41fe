// JupyterLab's own debugger, in headless Chromium, on each of the three kernels.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import readline from "node:readline";
import { test } from "node:test";

import { withPage } from "./support/browser.mjs";
import { environment, HSX, scratch, setting } from "./support/world.mjs";

const CELLS = {
  python: "def double(n):\n    twice = n * 2\n    return twice\n\nprint('got', double(21))",
  lua: "function double(n)\n  local twice = n * 2\n  return twice\nend\nprint('got ' .. double(21))",
  machine:
    "double:  ;@local n reg R1\n    ADD R0, R1, R1  ;@local twice reg R0\n    RET\n.entry main\nmain:\n    LDI R1, 21\n    CALL double\n    RET",
};

function notebookOf(kernel) {
  const cell = { cell_type: "code", id: "a", metadata: {}, outputs: [], execution_count: null, source: CELLS[kernel] };
  const kernelspec = { name: `hsx-${kernel}`, display_name: kernel };
  return JSON.stringify({ nbformat: 4, nbformat_minor: 5, metadata: { kernelspec }, cells: [cell] });
}

async function withLab(t, files, use) {
  const [home, python] = [scratch(t, files), setting("HSX_PYTHON")];
  const quiet = path.join(home, ".CONFIG/lab/user-settings/@jupyterlab/apputils-extension");
  fs.mkdirSync(quiet, { recursive: true });
  fs.writeFileSync(path.join(quiet, "notification.jupyterlab-settings"), '{"fetchNews": "false"}');
  const folders = ["CONFIG", "DATA", "RUNTIME"].map((kind) => [`JUPYTER_${kind}_DIR`, path.join(home, `.${kind}`)]);
  const env = { ...environment(t), ...Object.fromEntries(folders), HOME: home };
  execFileSync(HSX, ["kernel", "install", "--python", python], { env });
  const offline = [
    "news_url=None",
    "extension_manager=readonly",
    "check_for_updates_class=jupyterlab.NeverCheckForUpdate",
  ];
  const words = [
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    "--port=0",
    ...offline.map((it) => `--LabApp.${it}`),
  ];
  const lab = spawn(python, ["-m", "jupyterlab", ...words], { env, cwd: home, stdio: ["ignore", "ignore", "pipe"] });
  const exit = once(lab, "exit");
  try {
    for await (const line of readline.createInterface(lab.stderr)) {
      const [, url, token] = line.match(/(http:\/\/127\.0\.0\.1:[1-9]\d*\/lab)(\?token=\w+)/) ?? [];
      if (url) {
        lab.stderr.resume();
        return await use((file) => `${url}/workspaces/${path.parse(file).name}/tree/${file}${token}`);
      }
    }
    throw new Error("JupyterLab has ended without listening");
  } finally {
    lab.kill();
    await exit;
  }
}

async function debug(page, kernel) {
  await page.locator('.jp-Notebook-ExecutionIndicator[data-status="idle"]').waitFor();
  await page.getByRole("button", { name: "Enable Debugger" }).click();
  const gutter = page.locator(".jp-Notebook .cm-gutter.cm-breakpoint-gutter");
  await gutter.waitFor();
  const line = await page.locator(".jp-Notebook .cm-line").nth(1).boundingBox();
  const { x, width } = await gutter.boundingBox();
  await page.mouse.click(x + width / 2, line.y + line.height / 2);
  await page.locator(".jp-DebuggerBreakpoint").waitFor({ state: "attached" });

  await page.locator(".jp-Notebook .cm-line").first().click();
  await page.keyboard.press("Control+Enter");
  const variable = (name, value) =>
    page.locator(".jp-DebuggerVariables-body").getByRole("treeitem", { name: new RegExp(`^${name}\\W+${value}`) });
  await page.locator(".jp-DebuggerCallstack-body").getByText("double").waitFor();
  await variable("n", 21).waitFor();
  await page.keyboard.press("F10");
  await variable("twice", 42).waitFor();
  await page.screenshot({ path: path.join(setting("HSX_BUILD"), `../screenshots/jupyterlab-${kernel}.png`) });
  await page.keyboard.press("F9");
  await page
    .locator(".jp-OutputArea-output")
    .getByText(/(got|code) 42/)
    .waitFor();
}

test("JupyterLab stops at a breakpoint, shows variables, steps and continues", async (t) => {
  const files = Object.fromEntries(Object.keys(CELLS).map((kernel) => [`${kernel}.ipynb`, notebookOf(kernel)]));
  await withLab(t, files, async (urlOf) => {
    for (const kernel of Object.keys(CELLS)) {
      await t.test(kernel, () =>
        withPage(urlOf(`${kernel}.ipynb`), (page) =>
          debug(page, kernel).catch(async (failure) => {
            await page.screenshot({ path: path.join(setting("HSX_BUILD"), `../screenshots/failure-${kernel}.png`) });
            throw failure;
          }),
        ),
      );
    }
  });
});
