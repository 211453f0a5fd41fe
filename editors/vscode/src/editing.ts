// Commands that change the program: VS Code has Restart Frame and Jump to Cursor of its own.

import * as vscode from "vscode";

function activeSession(): vscode.DebugSession | undefined {
  const session = vscode.debug.activeDebugSession;
  return session?.type === "hsx" ? session : undefined;
}

export async function reload(): Promise<void> {
  const session = activeSession();
  if (session) {
    await vscode.workspace.saveAll(false);
    await session.customRequest("reload", {});
  }
}

/** From the frame that is selected in the call stack. */
export async function forceReturn(): Promise<void> {
  const [session, item] = [activeSession(), vscode.debug.activeStackItem];
  if (!session || !(item instanceof vscode.DebugStackFrame)) {
    return;
  }
  const expression = await vscode.window.showInputBox({ prompt: "The value to return. Leave it empty for none." });
  if (expression !== undefined) {
    await session.customRequest("forceReturn", { frameId: item.frameId, expression });
  }
}
