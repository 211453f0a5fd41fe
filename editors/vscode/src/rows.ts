// A tree view of rows that are fetched from the active session.

import * as vscode from "vscode";

import type { SessionWatcher } from "./sessions";

export interface Row {
  /** Unique in the view, so that a row stays open or selected across refreshes. */
  id: string;
  label: string;
  description?: string;
  icon?: string;
  children?: Row[];
  isOpen?: boolean;
  /** Where a click leads. */
  place?: { path: string; line: number };
}

/** A program's text must not become an icon, which VS Code spells $(name). */
export function plain(text: string): string {
  return text.replaceAll("$(", "$\u200b(");
}

export function hex(value: number, digits: number): string {
  return `0x${value.toString(16).padStart(digits, "0")}`;
}

export abstract class RowView implements vscode.TreeDataProvider<Row>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view: vscode.TreeView<Row>;
  private readonly listeners: vscode.Disposable;
  private rows: Row[] = [];

  constructor(
    id: string,
    protected readonly sessions: SessionWatcher,
  ) {
    this.view = vscode.window.createTreeView(id, { treeDataProvider: this });
    const refresh = (): void => void this.refresh();
    this.listeners = vscode.Disposable.from(sessions.onDidChange(refresh), this.view.onDidChangeVisibility(refresh));
  }

  protected abstract fetch(session: vscode.DebugSession): Promise<Row[]>;

  protected async refresh(): Promise<void> {
    const session = this.sessions.session;
    let rows: Row[] = [];
    try {
      rows = session && this.view.visible ? await this.fetch(session) : [];
      this.view.message = undefined;
    } catch (error) {
      this.view.message = error instanceof Error ? error.message : String(error);
    }
    // A redraw would close a tooltip that is being read.
    if (JSON.stringify(rows) !== JSON.stringify(this.rows)) {
      this.rows = rows;
      this.changed.fire();
    }
  }

  getChildren(row?: Row): Row[] {
    return row ? (row.children ?? []) : this.rows;
  }

  getTreeItem({ id, label, description, icon, children, isOpen, place }: Row): vscode.TreeItem {
    const { None, Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
    const selection = place && new vscode.Range(place.line - 1, 0, place.line - 1, 0);
    return {
      id,
      label: plain(label),
      description: description && plain(description),
      tooltip: description ? `${label}: ${description}` : label,
      iconPath: icon ? new vscode.ThemeIcon(icon) : undefined,
      collapsibleState: children?.length ? (isOpen ? Expanded : Collapsed) : None,
      command: place && {
        title: "Open",
        command: "vscode.open",
        arguments: [vscode.Uri.file(place.path), { selection, preserveFocus: true }],
      },
    };
  }

  dispose(): void {
    [this.listeners, this.view, this.changed].forEach((part): void => void part.dispose());
  }
}
