// Finding the hsx program, and saying what to do without it.

import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";

const INSTALL = "cargo install --locked --path crates/hsx";

function isProgram(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

function setting(folder: vscode.WorkspaceFolder | undefined): string {
  return vscode.workspace.getConfiguration("hsx", folder).get("path", "").trim();
}

export function findHsx(folder: vscode.WorkspaceFolder | undefined): string | undefined {
  const name = setting(folder) || "hsx";
  const root = folder?.uri.fsPath ?? os.homedir();
  // An editor that is started from the desktop often lacks the shell's PATH.
  const cargo = path.join(process.env.CARGO_HOME ?? path.join(os.homedir(), ".cargo"), "bin");
  const folders = [...(process.env.PATH ?? "").split(path.delimiter), cargo].filter((entry): boolean =>
    path.isAbsolute(entry),
  );
  const expanded = name.replace(/^~(?=[\\/])/, os.homedir).replaceAll("${workspaceFolder}", (): string => root);
  const candidates = /[\\/]/.test(expanded)
    ? [path.resolve(root, expanded)]
    : folders.map((entry): string => path.join(entry, expanded));
  return candidates.flatMap((file): string[] => [file, `${file}.exe`]).find(isProgram);
}

export async function explainMissingHsx(folder: vscode.WorkspaceFolder | undefined): Promise<void> {
  const named = setting(folder);
  const problem = named ? `The setting hsx.path is "${named}", which is not a program.` : "hsx is not on the PATH.";
  const advice = `Install it by running "${INSTALL}" in its checkout, or give its path in the setting hsx.path.`;
  const [settings, copy] = ["Open Settings", "Copy the Command"];
  const choice = await vscode.window.showErrorMessage(`${problem} ${advice}`, settings, copy);
  if (choice === settings) {
    await vscode.commands.executeCommand("workbench.action.openSettings", "hsx.path");
  } else if (choice === copy) {
    await vscode.env.clipboard.writeText(INSTALL);
  }
}
