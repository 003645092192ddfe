import type { Reply, Result } from "../../base/message.ts";
import type { Mail } from "./mail.ts";
import type { Outcome } from "./outcome.ts";
import { type Sql, Table } from "./table.ts";

/** The reply that an agent is writing. */
export interface Draft {
  text: string;
  reasoning: string;
}

export type EntryBody =
  | Reply
  | Result
  | { kind: "mail"; mail: Mail }
  /** How a run ended. For people; the agent's own model is not shown it. */
  | { kind: "end"; outcome: Outcome }
  /** A fork's first entry: it continues that agent's history, up to and including `throughSeq`. */
  | { kind: "fork"; agentId: string; throughSeq: number }
  /** Stands in for every entry before `tailSeq`. `kept` is what survives word for word: the brief and the roster. */
  | { kind: "compaction"; summary: string; kept: string; tailSeq: number }
  /** What it had written of a reply when its run was cut off. For people, like `end`. */
  | ({ kind: "partial" } & Draft)
  /** A line for people from an engine, such as a workflow's log. A warning is also shown where no transcript is. */
  | { kind: "log"; text: string; isWarning?: true };

/** Entries are only ever appended. `AGENT#SEQ` is the address of one. */
export interface Entry<Body extends EntryBody = EntryBody> {
  agentId: string;
  /** Counts from 1, with no gaps. A fork counts on from where it left its parent. */
  seq: number;
  at: number;
  body: Body;
}

interface Row extends Entry {
  kind: EntryBody["kind"];
}

export const TRANSCRIPTS_SCHEMA = `
  CREATE TABLE entries (
    id INTEGER PRIMARY KEY, agentId TEXT NOT NULL, seq INT NOT NULL, at INT NOT NULL, kind TEXT NOT NULL, body TEXT NOT NULL
  ) STRICT;
  CREATE UNIQUE INDEX entriesByAgent ON entries (agentId, seq);
  CREATE INDEX compactions ON entries (agentId, seq) WHERE kind = 'compaction';`;

export class Transcripts extends Table<Row> {
  constructor(sql: Sql) {
    super(sql, { name: "entries", json: ["body"] });
  }

  append<Body extends EntryBody>(agentId: string, at: number, body: Body): Entry<Body> {
    const seq = (body.kind === "fork" ? body.throughSeq : this.lastSeq(agentId)) + 1;
    this.insert({ agentId, seq, at, kind: body.kind, body });
    this.sql.touched.add(agentId);
    return { agentId, seq, at, body };
  }

  lastSeq(agentId: string): number {
    const statement = this.sql.prepare<{ seq: number | null }>("SELECT max(seq) seq FROM entries WHERE agentId = ?");
    return statement.get(agentId)?.seq ?? 0;
  }

  lastSeqBefore(agentId: string, time: number): number {
    return this.first("WHERE agentId = ? AND at < ? ORDER BY seq DESC", agentId, time)?.seq ?? 0;
  }

  at(agentId: string, seq: number): Entry | undefined {
    return this.first("WHERE agentId = ? AND seq = ?", agentId, seq);
  }

  /** The first `limit` entries after `seq`, in order. */
  after(agentId: string, seq: number, limit = -1): Entry[] {
    return this.all("WHERE agentId = ? AND seq > ? ORDER BY seq LIMIT ?", agentId, seq, limit);
  }

  /** The last `limit` entries before `seq`, in order. */
  before(agentId: string, seq: number, limit: number): Entry[] {
    return this.all("WHERE agentId = ? AND seq < ? ORDER BY seq DESC LIMIT ?", agentId, seq, limit).reverse();
  }

  warningsAfter(agentId: string, seq: number): Entry[] {
    return this.all(
      "WHERE agentId = ? AND seq > ? AND kind = 'log' AND body ->> 'isWarning' ORDER BY seq",
      agentId,
      seq,
    );
  }

  between(agentId: string, fromSeq: number, throughSeq: number): Entry[] {
    return this.all("WHERE agentId = ? AND seq BETWEEN ? AND ? ORDER BY seq", agentId, fromSeq, throughSeq);
  }

  lastReply(agentId: string): Entry<Reply> | undefined {
    return this.first("WHERE agentId = ? AND kind = 'reply' ORDER BY seq DESC", agentId) as Entry<Reply> | undefined;
  }

  /** Where its latest outcome stands, or zero. */
  lastEndSeq(agentId: string): number {
    return this.first("WHERE agentId = ? AND kind = 'end' ORDER BY seq DESC", agentId)?.seq ?? 0;
  }

  /** Latest first. */
  lastFromUser(agentId: string, limit: number) {
    const clause = "WHERE agentId = ? AND kind = 'mail' AND body ->> '$.mail.kind' = 'user' ORDER BY seq DESC LIMIT ?";
    return this.all(clause, agentId, limit) as Entry[] as Entry<{ kind: "mail"; mail: Mail & { kind: "user" } }>[];
  }

  /** The agents that the forks in its transcript name. */
  forkedFrom(agentId: string): string[] {
    const forks = this.all("WHERE agentId = ? AND kind = 'fork'", agentId);
    return forks.flatMap(({ body }) => (body.kind === "fork" ? body.agentId : []));
  }

  lastCompaction(agentId: string, throughSeq: number): Entry | undefined {
    const clause = "INDEXED BY compactions WHERE agentId = ? AND kind = 'compaction' AND seq <= ? ORDER BY seq DESC";
    return this.first(clause, agentId, throughSeq);
  }
}
