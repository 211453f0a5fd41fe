// The view of tasks, mailboxes and values.

import type * as vscode from "vscode";

import { hex, type Row, RowView } from "./rows";
import type { SessionWatcher } from "./sessions";

interface Task {
  pid: number;
  name: string;
  activity: string;
  place?: string;
  isDebugged: boolean;
}

interface Mailbox {
  id: number;
  target: string;
  built_in: boolean;
  capacity: number;
  bytes_used: number;
  depth: number;
  waiters: number[];
  messages: { sender: number; data: string }[];
}

interface Value {
  oid: number;
  name?: string;
  value: string;
  unit?: string;
  owner: number;
}

interface Overview {
  tasks: Task[];
  mailboxes?: Mailbox[];
  values?: Value[];
}

function taskRow({ pid, name, activity, place, isDebugged }: Task): Row {
  const description = place ? `${activity}, ${place}` : activity;
  return { id: `task ${pid}`, label: `${pid} ${name}`, description, icon: isDebugged ? "debug" : "circle-outline" };
}

/** As text if it is that, and otherwise as bytes. */
function payload(data: string): string {
  const text = Buffer.from(data, "hex").toString();
  return /^[ -~\t\r\n]*$/.test(text) ? JSON.stringify(text) : data.replace(/..(?!$)/g, "$& ");
}

function mailboxRow({ id, target, capacity, bytes_used, depth, waiters, messages }: Mailbox): Row {
  const waiting = waiters.length > 0 ? `, awaited by task ${waiters.join(", ")}` : "";
  return {
    id: `mailbox ${id}`,
    label: target,
    description: `${depth} queued, ${bytes_used} of ${capacity} bytes${waiting}`,
    icon: "mail",
    children: messages.map(({ sender, data }, index): Row => ({
      id: `message ${id} ${index}`,
      label: payload(data),
      description: sender === 0 ? "from the host" : `from task ${sender}`,
    })),
  };
}

function valueRow({ oid, name, value, unit, owner }: Value): Row {
  const label = `${name ?? hex(oid, 4)} = ${value} ${unit ?? ""}`.trim();
  return { id: `value ${oid}`, label, description: `task ${owner}`, icon: "symbol-variable" };
}

export class ExecutiveView extends RowView {
  constructor(sessions: SessionWatcher) {
    super("hsx.executive", sessions);
  }

  protected async fetch(session: vscode.DebugSession): Promise<Row[]> {
    const { tasks, mailboxes = [], values = [] } = (await session.customRequest("executiveOverview")) as Overview;
    // Each task is given four, which are mostly idle.
    const inUse = mailboxes.filter(
      (mailbox): boolean => !mailbox.built_in || mailbox.depth + mailbox.waiters.length > 0,
    );
    const groups = { Tasks: tasks.map(taskRow), Mailboxes: inUse.map(mailboxRow), Values: values.map(valueRow) };
    return Object.entries(groups)
      .filter(([, children]): boolean => children.length > 0)
      .map(([label, children]): Row => ({ id: label, label, children, isOpen: true }));
  }
}
