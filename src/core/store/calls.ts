import type { Call, Output } from "../../base/message.ts";
import { type Sql, Table } from "./table.ts";

/** A call as it was performed, and what came of it. */
export interface HeldOutput {
  call: Call;
  output: Output;
  edits: string[];
  /** It was held together with its tool's changes to the store, so it is the result even if its review is cut short. */
  isCommitted?: boolean;
}

/** A tool call with no result yet. One that is asking is `planned` and has a request; one that is done has no row. */
export interface OpenCall {
  agentId: string;
  callId: string;
  tool: string;
  state: "planned" | "started";
  /** Set while its output waits to be reviewed. */
  held?: HeldOutput | null;
}

export const CALLS_SCHEMA = `
  CREATE TABLE calls (
    agentId TEXT NOT NULL, callId TEXT NOT NULL, tool TEXT NOT NULL, state TEXT NOT NULL, held TEXT,
    PRIMARY KEY (agentId, callId)
  ) STRICT, WITHOUT ROWID;`;

export class Calls extends Table<OpenCall> {
  constructor(sql: Sql) {
    super(sql, { name: "calls", json: ["held"] });
  }

  add(call: OpenCall): void {
    this.insert(call);
  }

  of(agentId: string): OpenCall[] {
    return this.all("WHERE agentId = ?", agentId);
  }

  any(agentId: string): boolean {
    return this.exists("WHERE agentId = ?", agentId);
  }

  markStarted(agentId: string, callId: string): void {
    this.set({ state: "started" }, "WHERE agentId = ? AND callId = ?", agentId, callId);
  }

  hold(agentId: string, callId: string, held: HeldOutput): void {
    this.set({ held }, "WHERE agentId = ? AND callId = ?", agentId, callId);
  }

  /** Returns false if the call was not open. */
  remove(agentId: string, callId: string): boolean {
    return this.delete("WHERE agentId = ? AND callId = ?", agentId, callId) > 0;
  }
}
