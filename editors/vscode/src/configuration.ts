// Debugging a file without a launch.json.

import * as fs from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";

import { explainMissingHsx, findHsx } from "./executable";

/** The keys that the extension reads. The adapter reads the rest. */
export interface Configuration extends vscode.DebugConfiguration {
  host?: string;
  port?: number | string;
  token?: string;
  env?: Record<string, string | number | null>;
  adapterArgs?: unknown[];
}

/** A C file is debugged through the image beside it if there is one, and is else compiled. */
function configurationFor(uri: vscode.Uri | undefined): Configuration | undefined {
  if (uri?.scheme !== "file") {
    return undefined;
  }
  const { dir, base, name, ext } = path.parse(uri.fsPath);
  const language = vscode.workspace.textDocuments.find((open): boolean => open.uri.fsPath === uri.fsPath)?.languageId;
  const lua = language === "lua" || /^\.luac?$/i.test(ext);
  const program = lua || /^\.(c|mvasm|hxe|hxo|hsxr|py)$/i.test(ext) ? uri.fsPath : path.join(dir, `${name}.hxe`);
  return fs.existsSync(program) ? { type: "hsx", request: "launch", name: base, program, cwd: dir, lua } : undefined;
}

function explainNoProgram(): undefined {
  void vscode.window.showErrorMessage(
    "hsx debugs a saved .lua, .py, .c or .mvasm file, or a source with its .hxe image beside it. " +
      'Open one, or name a "program" in launch.json.',
  );
}

export const configurationProvider: vscode.DebugConfigurationProvider = {
  resolveDebugConfiguration(folder, given): vscode.DebugConfiguration | undefined {
    if (!findHsx(folder)) {
      void explainMissingHsx(folder);
      return undefined;
    }
    if (given.request) {
      // The Python tools' configurations say "launch" for a pid, and Stop would then kill the task.
      return given.pid === undefined ? given : { ...given, request: "attach" };
    }
    const made = configurationFor(vscode.window.activeTextEditor?.document.uri);
    return made ? { ...given, ...made } : explainNoProgram();
  },
};

export const fileConfigurations: vscode.DebugConfigurationProvider = {
  provideDebugConfigurations(): vscode.DebugConfiguration[] {
    const current = configurationFor(vscode.window.activeTextEditor?.document.uri);
    const attach = { type: "hsx", request: "attach", name: "Attach to a task", pid: "${command:pickPid}" };
    return current ? [current, attach] : [attach];
  },
};

export async function debugFile(uri = vscode.window.activeTextEditor?.document.uri): Promise<void> {
  const configuration = configurationFor(uri);
  if (!uri || !configuration) {
    return explainNoProgram();
  }
  await vscode.debug.startDebugging(vscode.workspace.getWorkspaceFolder(uri), configuration);
}
