// The view of a task's last instructions, newest first.

import * as vscode from "vscode";

import { hex, type Row, RowView } from "./rows";
import type { SessionWatcher } from "./sessions";

const SHOWN = 256;

interface TraceRecord {
  seq: number;
  pc: number;
  opcode: number;
  instruction?: string;
  source?: { name: string; path?: string };
  line?: number;
  regs?: number[];
  changed_regs?: string[];
  mem_access?: { op: string; address: number };
}

interface Trace {
  enabled?: boolean;
  records: TraceRecord[];
}

function row(record: TraceRecord, index: number): Row {
  const { pc, opcode, instruction, source, line, regs = [], changed_regs = [], mem_access } = record;
  const changes = changed_regs.flatMap((name): string[] => {
    const value = regs[Number(name.slice(1))];
    return value === undefined ? [] : [`${name}=${value | 0}`];
  });
  // The first record has no earlier one to differ from, and so lists every register.
  const effects = changes.length < regs.length ? changes : [];
  const access = mem_access ? [`${mem_access.op} ${hex(mem_access.address, 4)}`] : [];
  const where = source ? [`${source.name}:${line}`] : [];
  return {
    id: `${record.seq} ${index}`,
    label: `${hex(pc, 4)}  ${instruction ?? hex(opcode, 8)}`,
    description: [...effects, ...access, ...where].join(", "),
    place: source?.path && line ? { path: source.path, line } : undefined,
  };
}

export class TraceView extends RowView {
  constructor(sessions: SessionWatcher) {
    super("hsx.trace", sessions);
  }

  async setEnabled(enabled: boolean): Promise<void> {
    await this.sessions.session?.customRequest("traceControl", { threadId: this.sessions.threadId, enabled });
    await this.refresh();
  }

  protected async fetch(session: vscode.DebugSession): Promise<Row[]> {
    const asked = { threadId: this.sessions.threadId, limit: SHOWN };
    const { enabled, records } = (await session.customRequest("traceRecords", asked)) as Trace;
    await vscode.commands.executeCommand("setContext", "hsx.isTracing", enabled === true);
    return records.map(row).reverse();
  }
}
