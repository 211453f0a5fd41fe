// Wires hsx into VS Code. All debugging is done by `hsx dap`.

import * as vscode from "vscode";

import { adapterFactory } from "./adapter";
import { configurationProvider, debugFile, fileConfigurations } from "./configuration";
import { forceReturn, reload } from "./editing";
import { ExecutiveView } from "./executive";
import { pickPid } from "./picker";
import { SessionWatcher } from "./sessions";
import { TraceView } from "./trace";

export function activate(context: vscode.ExtensionContext): void {
  const sessions = new SessionWatcher();
  const trace = new TraceView(sessions);
  const dynamic = vscode.DebugConfigurationProviderTriggerKind.Dynamic;
  context.subscriptions.push(
    sessions,
    trace,
    new ExecutiveView(sessions),
    vscode.debug.registerDebugAdapterDescriptorFactory("hsx", adapterFactory),
    vscode.debug.registerDebugConfigurationProvider("hsx", configurationProvider),
    vscode.debug.registerDebugConfigurationProvider("hsx", fileConfigurations, dynamic),
    vscode.commands.registerCommand("hsx.debugFile", debugFile),
    vscode.commands.registerCommand("hsx.pickPid", pickPid),
    vscode.commands.registerCommand("hsx.reload", reload),
    vscode.commands.registerCommand("hsx.forceReturn", forceReturn),
    vscode.commands.registerCommand("hsx.startTrace", (): Promise<void> => trace.setEnabled(true)),
    vscode.commands.registerCommand("hsx.stopTrace", (): Promise<void> => trace.setEnabled(false)),
  );
}
