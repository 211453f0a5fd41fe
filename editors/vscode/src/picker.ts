// Choosing a task to attach to.

import { execFile } from "node:child_process";
import * as vscode from "vscode";

import { environmentOf } from "./adapter";
import type { Configuration } from "./configuration";
import { explainMissingHsx, findHsx } from "./executable";
import { plain } from "./rows";

interface Task {
  pid: number;
  leader?: number;
  /** An executive has the one, and a Lua host the other. */
  app_name?: string;
  name?: string;
  program: string;
  state: string;
}

type Reply = { status: "ok"; result: { tasks: { tasks: Task[] } } } | { status: "error"; error: string };

function listTasks(hsx: string, configuration: Configuration): Promise<Task[]> {
  // VS Code asks for a pid before it fills in the other variables.
  const resolved = (value: string | number): string =>
    String(value).replace(/\$\{env:(.*?)\}/g, (_, name: string): string => process.env[name] ?? "");
  const { host = "127.0.0.1", port = 9998, token } = configuration;
  const words = ["dbg", `--host=${resolved(host)}`, `--port=${resolved(port)}`, "--observer", "--json", "-c", "ps"];
  const env = { ...process.env, ...environmentOf(configuration), ...(token ? { HSX_TOKEN: resolved(token) } : {}) };
  return new Promise((resolve, reject): void => {
    execFile(hsx, words, { env, timeout: 20_000, maxBuffer: 64 << 20 }, (failure, output, errors): void => {
      try {
        const reply = JSON.parse(output) as Reply;
        return reply.status === "ok" ? resolve(reply.result.tasks.tasks) : reject(new Error(reply.error));
      } catch {
        reject(new Error(errors || failure?.message));
      }
    });
  });
}

/** Gives nothing if the user backs out, which cancels the session. */
export async function pickPid(configuration: Configuration): Promise<string | undefined> {
  const folder = vscode.workspace.workspaceFolders?.[0];
  const hsx = findHsx(folder);
  if (!hsx) {
    void explainMissingHsx(folder);
    return undefined;
  }
  const tasks = await listTasks(hsx, configuration);
  const items = tasks
    .filter((task): boolean => task.leader === undefined && task.state !== "returned")
    .map((task): vscode.QuickPickItem & Task => ({
      ...task,
      label: `${task.pid}  ${plain(task.app_name ?? task.name ?? "")}`,
      description: task.state.replace("waiting_mbx", "waiting for a message"),
      detail: plain(task.program),
    }));
  if (items.length === 0) {
    throw new Error('The executive has no task to attach to. Load one with "hsx shell load PROGRAM".');
  }
  const chosen = await vscode.window.showQuickPick(items, { placeHolder: "The task to debug", matchOnDetail: true });
  return chosen?.pid.toString();
}
