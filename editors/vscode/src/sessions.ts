// Which session and task the views show, and when they are out of date.

import * as vscode from "vscode";

/** An executive changes without a word to the editor, as does any program that is running. */
const REFRESH_MS = 1000;

interface AdapterMessage {
  event?: string;
  body?: { capabilities?: { supportsDisassembleRequest?: boolean } };
}

export class SessionWatcher implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  /** The sessions whose program is HSX, and not a script. */
  private readonly machines = new Set<string>();
  private timer: NodeJS.Timeout | undefined;
  private readonly listeners = vscode.Disposable.from(
    vscode.debug.onDidChangeActiveDebugSession((): void => this.update()),
    vscode.debug.onDidChangeActiveStackItem((): void => this.update()),
    vscode.debug.registerDebugAdapterTrackerFactory("hsx", {
      createDebugAdapterTracker: (session): vscode.DebugAdapterTracker => ({
        onDidSendMessage: (message: AdapterMessage): void => this.note(session, message),
        onWillStopSession: (): void => this.note(session, { event: "terminated" }),
      }),
    }),
  );

  get session(): vscode.DebugSession | undefined {
    const active = vscode.debug.activeDebugSession;
    return active && this.machines.has(active.id) ? active : undefined;
  }

  get threadId(): number | undefined {
    return vscode.debug.activeStackItem?.threadId;
  }

  private note(session: vscode.DebugSession, { event, body }: AdapterMessage): void {
    if (event === "capabilities" && body?.capabilities?.supportsDisassembleRequest) {
      this.machines.add(session.id);
    } else if (event === "capabilities" || event === "terminated") {
      this.machines.delete(session.id);
    } else if (event !== "stopped") {
      return;
    }
    this.update();
  }

  private update(): void {
    clearInterval(this.timer);
    this.timer = this.session && setInterval((): void => this.changed.fire(), REFRESH_MS);
    void vscode.commands.executeCommand("setContext", "hsx.isMachine", this.session !== undefined);
    this.changed.fire();
  }

  dispose(): void {
    clearInterval(this.timer);
    this.listeners.dispose();
    this.changed.dispose();
  }
}
