import type { Image } from "../../base/message.ts";
import type { Outcome } from "./outcome.ts";
import { type Sql, Table } from "./table.ts";

export interface Sender {
  id: string;
  name: string | null;
  title: string;
}

export type Mail =
  /** `turn` is when the user spoke, by which the turn's undo points are known. Format 1 did not keep it. */
  | { kind: "user"; text: string; turn?: number; images?: Image[] }
  | { kind: "brief"; from: Sender; text: string }
  | { kind: "message"; from: Sender; relation: "parent" | "child" | "sibling" | "other"; text: string }
  | { kind: "outcome"; from: Sender; outcome: Outcome }
  /** A command that the user ran in its folder, with the output. The code is null if it was ended early. */
  | { kind: "command"; command: string; exitCode: number | null; text: string }
  | { kind: "job"; jobId: string; text: string }
  /**
   * An `introduction` tells a new agent the date and its place. It is not news to a person.
   * An objection sends it back to work when it meant to finish. `instructions` names the file that the text is from.
   */
  | { kind: "notice"; text: string; introduction?: true; isObjection?: true; instructions?: string };

/** Mail that has been accepted and not yet read. Reading moves it to the transcript. */
export interface Unread {
  /** Never reused, and rises with time. */
  id: number;
  agentId: string;
  /** If false, it waits to be read with whatever next makes its recipient call a model. */
  wakes: boolean;
  mail: Mail;
}

export const MAIL_SCHEMA = `
  CREATE TABLE mailbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT, agentId TEXT NOT NULL, wakes INT NOT NULL, mail TEXT NOT NULL
  ) STRICT;
  CREATE INDEX mailboxByAgent ON mailbox (agentId);`;

export class Mailbox extends Table<Unread> {
  /** Of the mailboxes that have been written to since they were read, so that a send does not count one again. */
  private readonly sizes = new Map<string, number>();

  constructor(sql: Sql) {
    super(sql, { name: "mailbox", json: ["mail"], booleans: ["wakes"] });
    sql.caches.push(this.sizes);
  }

  put(unread: Omit<Unread, "id">): void {
    const size = this.size(unread.agentId);
    this.insert(unread);
    this.sizes.set(unread.agentId, size + 1);
    this.sql.touched.add(unread.agentId);
  }

  of(agentId: string): Unread[] {
    return this.all("WHERE agentId = ? ORDER BY id", agentId);
  }

  /** The last `limit` that are not notices, in order. */
  latest(agentId: string, limit: number): Unread[] {
    return this.all(
      "WHERE agentId = ? AND mail ->> 'kind' != 'notice' ORDER BY id DESC LIMIT ?",
      agentId,
      limit,
    ).reverse();
  }

  /** Changes whenever the mailbox does, and costs little to ask for. */
  versionOf(agentId: string): string {
    const ids = "SELECT count(*) size, max(id) last FROM mailbox WHERE agentId = ?";
    return JSON.stringify(this.sql.prepare(ids).get(agentId));
  }

  size(agentId: string): number {
    return this.sizes.get(agentId) ?? this.count("WHERE agentId = ?", agentId);
  }

  wakes(agentId: string): boolean {
    return this.exists("WHERE agentId = ? AND wakes", agentId);
  }

  remove(agentId: string, id: number): void {
    this.delete("WHERE agentId = ? AND id = ?", agentId, id);
    this.sizes.delete(agentId);
    this.sql.touched.add(agentId);
  }

  removeThrough(agentId: string, id: number): void {
    this.delete("WHERE agentId = ? AND id <= ?", agentId, id);
    this.sizes.delete(agentId);
  }
}
