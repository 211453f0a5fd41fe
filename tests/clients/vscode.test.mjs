// The extension in a real VS Code. Its screenshots go to target/screenshots.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";

import { withWorkbench } from "./support/workbench.mjs";
import { eventually, executive, HSX, inRepository, scratch, STOCK } from "./support/world.mjs";

test("VS Code debugs Lua and HSX", async (t) => {
  const [folder, installed] = ["examples", "hsx"].map((name) => path.join(scratch(t), name));
  fs.cpSync(inRepository("examples/mailbox"), folder, { recursive: true });
  fs.copyFileSync(STOCK, path.join(folder, "stock.lua"));
  const execd = await executive(t, ...["logger", "sensor"].map((name) => path.join(folder, `${name}.mvasm`)));

  await withWorkbench(t, folder, installed, async (code) => {
    const { page } = code;
    await page.locator(".explorer-folders-view .monaco-list-row").first().waitFor();

    // Without hsx, F5 says how to get it.
    await code.open("stock.lua");
    await code.breakAt("self.sold = self.sold");
    await page.keyboard.press("F5");
    await page.locator(".notification-list-item", { hasText: /is not a program.*cargo install/ }).waitFor();
    await code.screenshot("missing");
    await code.command("Notifications: Clear All Notifications");

    // With it, F5 needs no launch.json.
    fs.symlinkSync(HSX, installed);
    await page.keyboard.press("F5");
    await code.row("Variables", /left\s*=\s*28/);
    await code.row("Call Stack", "Stock:take");
    await page.keyboard.press("F5");
    await code.row("Variables", /item\s*=\s*"nut"/);
    await code.screenshot("lua");
    await page.keyboard.press("F5");
    await page.locator(".exception-widget", { hasText: "attempt to perform arithmetic on a nil value" }).waitFor();
    await code.row("Variables", /item\s*=\s*"washer"/);
    await code.screenshot("error");
    await code.endSession();

    // Assembly is highlighted.
    await code.open("logger.mvasm");
    const colours = () =>
      code
        .line("MOV R8, R1")
        .locator("span span")
        .evaluateAll((spans) => new Set(spans.map((span) => span.className)).size);
    await eventually("an instruction, a register and a comment differ", async () => (await colours()) >= 4);
    await code.breakAt("LDI32 R2, total");

    // A task is picked, and the views follow it. As with the Python tools, a launch with a pid attaches.
    const attach = { type: "hsx", request: "launch", name: "Attach", pid: "${command:pickPid}", port: execd.port };
    fs.mkdirSync(path.join(folder, ".vscode"));
    fs.writeFileSync(path.join(folder, ".vscode/launch.json"), JSON.stringify({ configurations: [attach] }));
    await code.command("View: Show Run and Debug");
    await page.locator(".start-debug-action-item", { hasText: "Attach" }).waitFor();
    await page.keyboard.press("F5");
    await code.choose("1 logger");
    await code.row("Call Stack", "main");
    await Promise.all(["Watch", "Loaded Scripts"].map((title) => code.setOpen(title, false)));
    await code.setOpen("HSX Executive", true);
    await code.setOpen("HSX Trace", true);
    await code.pane("HSX Trace").getByRole("button", { name: "Start Tracing" }).last().click();
    await code.pane("HSX Trace").getByText("once the task has run").waitFor();
    await page.keyboard.press("F5");
    await code.row("Variables", /reading\s*=\s*18/);
    await code.row("HSX Executive", "app:readings");
    assert.match(await (await code.row("HSX Trace", "CALL")).innerText(), /logger\.mvasm:22/);
    await code.screenshot("hsx");

    // The toolbar goes back to the call, and replay comes to the breakpoint again.
    await page.locator(".debug-toolbar .codicon-debug-step-back").click();
    await code.row("Variables", /handle\s*=\s*4/);
    await code.screenshot("back");
    await page.keyboard.press("F5");
    await code.row("Variables", /reading\s*=\s*18/);

    await (await code.row("Call Stack", "record")).click({ button: "right" });
    await page.getByRole("menuitem", { name: "Open Disassembly View" }).hover();
    await page.keyboard.press("Enter");
    await page
      .locator(".disassembly-view .monaco-list-row", { hasText: /LDI32\sR2,.*total/ })
      .first()
      .waitFor();
    await code.screenshot("disassembly");
    await code.endSession();
    await eventually("the task is free", async () => (await execd.locks()).length === 0);
    assert.equal((await execd.tasks())[0].trace, false);
  });
});
