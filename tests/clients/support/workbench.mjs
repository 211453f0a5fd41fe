// VS Code with the packaged extension, as code-server in headless Chromium.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import readline from "node:readline";

import { withPage } from "./browser.mjs";
import { environment, scratch, setting } from "./world.mjs";

const SETTINGS = {
  "workbench.startupEditor": "none",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.colorTheme": "Default Dark Modern",
  "chat.disableAIFeatures": true,
  "git.enabled": false,
  "editor.minimap.enabled": false,
};

async function serve(t, pathToHsx) {
  const program = setting("HSX_CODE_SERVER");
  // Its start script splits arguments at spaces.
  const home = scratch(
    t,
    { "data/User/settings.json": JSON.stringify({ ...SETTINGS, "hsx.path": pathToHsx }) },
    "hsx-",
  );
  // Its own folder has the Node.js that it needs.
  const PATH = [path.dirname(program), process.env.PATH].join(path.delimiter);
  const env = { ...environment(t), PATH, HOME: home, EXTENSIONS_GALLERY: "{}" };
  const folders = ["--user-data-dir", path.join(home, "data"), "--extensions-dir", path.join(home, "extensions")];
  execFileSync(program, [...folders, "--install-extension", setting("HSX_VSIX")], { env });

  const quiet = ["--disable-telemetry", "--disable-update-check", "--disable-workspace-trust", "--disable-proxy"];
  const words = [...folders, ...quiet, "--auth", "none", "--bind-addr", "127.0.0.1:0"];
  const server = spawn(program, words, { env, detached: true, stdio: ["ignore", "pipe", "ignore"] });
  const exit = once(server, "exit");
  const stop = async () => {
    process.kill(-server.pid, "SIGKILL");
    await exit;
  };
  for await (const line of readline.createInterface(server.stdout)) {
    const [url] = line.match(/http:\/\/127\.0\.0\.1:\d+/) ?? [];
    if (url) {
      server.stdout.resume();
      return { url, stop };
    }
  }
  throw new Error("code-server has ended without listening");
}

/** Gives `use` the editor on a folder. */
export async function withWorkbench(t, folder, pathToHsx, use) {
  const { url, stop } = await serve(t, pathToHsx);
  try {
    await withPage(`${url}/?folder=${encodeURIComponent(folder)}`, async (page) => {
      const workbench = new Workbench(page);
      await use(workbench).catch(async (failure) => {
        await workbench.screenshot("failure");
        throw failure;
      });
    });
  } finally {
    await stop();
  }
}

class Workbench {
  constructor(page) {
    this.page = page;
  }

  async choose(text) {
    await this.page.locator(".quick-input-list .monaco-list-row", { hasText: text }).first().click();
  }

  async command(title) {
    await this.page.keyboard.press("F1");
    await this.page.locator(".quick-input-box input").fill(`>${title}`);
    await this.choose(title);
  }

  async open(name) {
    await this.command("View: Show Explorer");
    await this.page.locator(".explorer-folders-view .monaco-list-row", { hasText: name }).dblclick();
    await this.page.locator(`.editor-instance .monaco-editor[data-uri$="${name}"] .view-line`).first().waitFor();
    // Until the extension's button is there, F9 does nothing.
    await this.page.locator('.editor-actions [aria-label*="Debug This File"]').first().waitFor();
  }

  line(text) {
    return this.page.locator(".editor-instance .view-line", { hasText: text }).first();
  }

  async breakAt(text) {
    const dot = this.page.locator(".editor-instance .codicon-debug-breakpoint").first();
    // Nothing shows when VS Code has learnt that this language takes breakpoints, and until then it drops the key.
    for (let tries = 6; ; tries--) {
      await this.line(text).click();
      await this.page.keyboard.press("F9");
      try {
        return await dot.waitFor({ timeout: 10_000 });
      } catch (error) {
        if (tries === 1) throw error;
      }
    }
  }

  pane(title) {
    return this.page.locator(".pane", { has: this.page.locator(".pane-header .title", { hasText: title }) });
  }

  /** Waits for a row of a view. */
  async row(title, text) {
    const row = this.pane(title).locator(".monaco-list-row", { hasText: text }).first();
    await row.waitFor();
    return row;
  }

  async setOpen(title, isOpen) {
    const header = this.pane(title).locator(".pane-header");
    if ((await header.getAttribute("aria-expanded")) !== String(isOpen)) {
      await header.locator(".title").click();
    }
  }

  async endSession() {
    await this.page.keyboard.press("Shift+F5");
    await this.page.locator(".debug-toolbar").waitFor({ state: "hidden" });
  }

  async screenshot(name) {
    const folder = path.join(setting("HSX_BUILD"), "../screenshots");
    fs.mkdirSync(folder, { recursive: true });
    await this.page.screenshot({ path: path.join(folder, `${name}.png`) });
  }
}
