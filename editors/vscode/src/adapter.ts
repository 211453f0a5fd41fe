// Starting `hsx dap`.

import * as vscode from "vscode";

import type { Configuration } from "./configuration";
import { findHsx } from "./executable";

/** What a configuration adds for the adapter, which may take a token or a home from there. */
export function environmentOf(configuration: Configuration): Record<string, string> {
  const own = Object.entries(configuration.env ?? {}).filter(
    ([name, value]): boolean => name.startsWith("HSX_") && value !== null,
  );
  return Object.fromEntries(own.map(([name, value]): [string, string] => [name, String(value)]));
}

export const adapterFactory: vscode.DebugAdapterDescriptorFactory = {
  createDebugAdapterDescriptor(session: vscode.DebugSession): vscode.DebugAdapterExecutable {
    const configuration: Configuration = session.configuration;
    const cwd = session.workspaceFolder?.uri.fsPath;
    const env = { ...environmentOf(configuration), ...(cwd ? { HSX_WORKSPACE_ROOT: cwd } : {}) };
    const words = ["dap", ...(configuration.adapterArgs ?? []).map(String)];
    return new vscode.DebugAdapterExecutable(findHsx(session.workspaceFolder) ?? "hsx", words, { cwd, env });
  },
};
