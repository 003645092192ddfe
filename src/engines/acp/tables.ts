import type { Outcome } from "../../core/store/outcome.ts";
import { type Sql, Table } from "../../core/store/table.ts";
import { featureTable } from "../../core/store/tables.ts";

/** The conversation that an ACP worker keeps for an agent, and how much of the agent's mail has reached it. */
export interface AcpSession {
  agentId: string;
  /** The worker's id for it. */
  sessionId: string;
  /** The session is known to hold, or to have been told of, all mail up to this entry. */
  heardSeq: number;
  /** The last entry of the latest prompt. While it is past `heardSeq`, that prompt may or may not have arrived. */
  sentSeq: number;
  /** No prompt is known to have reached it, so it has yet to be told its role and the history. */
  fresh: boolean;
  /** The agent's `attempt` when it was last prompted. A run that finds its own here was cut off. */
  attempt: number | null;
  /** How that run's last turn ended, so that a crash before the outcome costs no further turn. */
  ending: Pick<Outcome, "status" | "cause" | "report" | "text"> | null;
  /** What the agent had spent when the worker's running cost stood at zero. */
  usdBefore: number;
}

export const ACP_SCHEMA = `
  CREATE TABLE acpSessions (
    agentId TEXT PRIMARY KEY, sessionId TEXT NOT NULL, heardSeq INT NOT NULL, sentSeq INT NOT NULL, fresh INT NOT NULL,
    attempt INT, ending TEXT, usdBefore REAL NOT NULL
  ) STRICT;`;

export class AcpSessions extends Table<AcpSession> {
  constructor(sql: Sql) {
    super(sql, { name: "acpSessions", json: ["ending"], booleans: ["fresh"] });
  }

  find(agentId: string): AcpSession | undefined {
    return this.first("WHERE agentId = ?", agentId);
  }

  get(agentId: string): AcpSession {
    const session = this.find(agentId);
    if (!session) throw new Error(`Agent ${agentId} has no ACP session.`);
    return session;
  }

  put(session: AcpSession): void {
    this.insert(session, "REPLACE");
  }

  update(agentId: string, patch: Partial<AcpSession>): void {
    this.set(patch, "WHERE agentId = ?", agentId);
  }
}

export const acpSessionsIn = featureTable((sql) => new AcpSessions(sql));
