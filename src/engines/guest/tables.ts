import { type Sql, Table } from "../../core/store/table.ts";
import { featureTable } from "../../core/store/tables.ts";

/** The programs that hold a guest's conversation: OpenCode with the plugin, and any MCP client. */
export const HARNESSES = ["opencode", "mcp"] as const;
export type Harness = (typeof HARNESSES)[number];

/**
 * The outside conversation that a root with the guest engine stands for. The three `host` fields describe its harness,
 * and no machine. Their names are part of the guest operations' public input.
 */
export interface Guest {
  rootId: string;
  host: Harness;
  /** The program that holds the conversation, as it names itself. */
  client: string;
  /** The harness's id for it. Null once the conversation has taken up another tree. */
  conversation: string | null;
  /** The process that last spoke for it. While that lives, no other gets its mail. */
  pid: number;
  /** The harness's id for the user's latest turn. */
  turn: string | null;
  /** The conversation's own model, as `provider/model`. */
  hostModel: string | null;
  /** The OpenCode binary. */
  hostCommand: string | null;
  /** The harness has acknowledged all mail in the root's transcript up to this entry. */
  acknowledgedSeq: number;
  /** The last entry that is mail, and the last that is mail to wake for. */
  mailSeq: number;
  wakingSeq: number;
}

/** A guest's call, kept so that repeating it after a lost connection does not repeat its effect. */
export interface GuestCall {
  agentId: string;
  callId: string;
  /** The entry that holds its result. Null if it has only started. */
  resultSeq: number | null;
}

export const GUESTS_SCHEMA = `
  CREATE TABLE guests (
    rootId TEXT PRIMARY KEY, host TEXT NOT NULL, client TEXT NOT NULL, conversation TEXT, pid INT NOT NULL, turn TEXT,
    hostModel TEXT, hostCommand TEXT, acknowledgedSeq INT NOT NULL, mailSeq INT NOT NULL, wakingSeq INT NOT NULL,
    UNIQUE (host, conversation)
  ) STRICT;
  CREATE TABLE guestCalls (
    agentId TEXT NOT NULL, callId TEXT NOT NULL, resultSeq INT, PRIMARY KEY (agentId, callId)
  ) STRICT, WITHOUT ROWID;`;

export class Guests extends Table<Guest> {
  constructor(sql: Sql) {
    super(sql, { name: "guests" });
  }

  of(rootId: string): Guest | undefined {
    return this.first("WHERE rootId = ?", rootId);
  }

  find({ host, conversation }: { host: Harness; conversation: string }): Guest | undefined {
    return this.first("WHERE host = ? AND conversation = ?", host, conversation);
  }

  /** Newest first. */
  inFolder(host: Harness, folder: string): Guest[] {
    const clause = "WHERE host = ? AND rootId IN (SELECT id FROM trees WHERE folder = ?) ORDER BY rowid DESC";
    return this.all(clause, host, folder);
  }

  add(guest: Guest): void {
    this.insert(guest);
  }

  update(rootId: string, patch: Partial<Guest>): void {
    this.set(patch, "WHERE rootId = ?", rootId);
  }
}

export class GuestCalls extends Table<GuestCall> {
  constructor(sql: Sql) {
    super(sql, { name: "guestCalls" });
  }

  find(agentId: string, callId: string): GuestCall | undefined {
    return this.first("WHERE agentId = ? AND callId = ?", agentId, callId);
  }

  put(call: GuestCall): void {
    this.insert(call, "REPLACE");
  }
}

export const guestsIn = featureTable((sql) => new Guests(sql));
export const guestCallsIn = featureTable((sql) => new GuestCalls(sql));
