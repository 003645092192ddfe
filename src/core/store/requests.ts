import type { Authority } from "../../base/profile.ts";
import { type Sql, Table } from "./table.ts";

export type Ask =
  | {
      kind: "permission";
      tool: string;
      /** Why a person is asked, in one line. */
      reason: string;
      /** The exact command or diff. */
      detail: string;
      /** What "always" would allow from now on. */
      grants: Authority["granted"];
      /** `--auto` does not approve it. */
      personOnly: boolean;
    }
  | { kind: "question"; text: string; options: string[] };

export type Answer =
  { kind: "once" } | { kind: "always" } | { kind: "no"; reason?: string } | { kind: "text"; text: string };

/** An answered request stays until its call has a result, so that a restart does not ask again. */
export interface Request {
  id: string;
  agentId: string;
  rootId: string;
  /** The call that asks, or any key that is unique among its agent's requests. */
  callId: string;
  ask: Ask;
  answer: Answer | null;
  createdAt: number;
}

export const REQUESTS_SCHEMA = `
  CREATE TABLE requests (
    id TEXT PRIMARY KEY, agentId TEXT NOT NULL, rootId TEXT NOT NULL, callId TEXT NOT NULL,
    ask TEXT NOT NULL, answer TEXT, createdAt INT NOT NULL
  ) STRICT;
  CREATE INDEX requestsByAgent ON requests (agentId);`;

export class Requests extends Table<Request> {
  constructor(sql: Sql) {
    super(sql, { name: "requests", json: ["ask", "answer"] });
  }

  add(request: Request): void {
    this.insert(request);
    this.sql.touched.add(request.agentId);
  }

  find(id: string): Request | undefined {
    return this.first("WHERE id = ?", id);
  }

  of(agentId: string): Request[] {
    return this.all("WHERE agentId = ? ORDER BY rowid", agentId);
  }

  /** Oldest first, across all trees. */
  unanswered(): Request[] {
    return this.all("WHERE answer IS NULL ORDER BY rowid");
  }

  markAnswered(request: Request, answer: Answer): void {
    this.set({ answer }, "WHERE id = ?", request.id);
    this.sql.touched.add(request.agentId);
  }

  removeFor(agentId: string, callId: string): void {
    this.delete("WHERE agentId = ? AND callId = ?", agentId, callId);
  }

  removeAll(agentId: string): void {
    this.delete("WHERE agentId = ?", agentId);
  }
}
