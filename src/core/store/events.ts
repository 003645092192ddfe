import type { State } from "./agents.ts";
import type { Mail } from "./mail.ts";
import { type Sql, Table } from "./table.ts";

/** The record of who ran when, and who wrote to whom. Each is written by the transition that it describes. */
export interface Event {
  rootId: string;
  agentId: string;
  at: number;
  body:
    | { type: "state"; state: State }
    | { type: "mail"; kind: Mail["kind"]; from: string | null }
    /** A new daemon has taken the tree up. The last one is known to have run until `aliveAt`. */
    | { type: "restart"; aliveAt: number };
}

export const EVENTS_SCHEMA = `
  CREATE TABLE events (rootId TEXT NOT NULL, agentId TEXT NOT NULL, at INT NOT NULL, body TEXT NOT NULL) STRICT;
  CREATE INDEX eventsByRoot ON events (rootId);`;

export class Events extends Table<Event> {
  constructor(sql: Sql) {
    super(sql, { name: "events", json: ["body"] });
  }

  add(event: Event): void {
    this.insert(event);
  }

  /** The last `limit` events of a tree, in order. */
  inTree(rootId: string, limit: number): Event[] {
    return this.all("WHERE rootId = ? ORDER BY rowid DESC LIMIT ?", rootId, limit).reverse();
  }
}
