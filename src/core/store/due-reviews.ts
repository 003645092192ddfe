import type { Call, Output } from "../../base/message.ts";
import { type Sql, Table } from "./table.ts";

/** A call whose result had to be stored before its interceptor could see it. The row goes once that has. */
export interface DueReview {
  id: string;
  agentId: string;
  call: Call;
  output: Output;
}

export const DUE_REVIEWS_SCHEMA = `
  CREATE TABLE dueReviews (id TEXT PRIMARY KEY, agentId TEXT NOT NULL, call TEXT NOT NULL, output TEXT NOT NULL) STRICT;`;

export class DueReviews extends Table<DueReview> {
  constructor(sql: Sql) {
    super(sql, { name: "dueReviews", json: ["call", "output"] });
  }

  add(review: Omit<DueReview, "id">): DueReview {
    const due = { ...review, id: crypto.randomUUID() };
    this.insert(due);
    return due;
  }

  list(): DueReview[] {
    return this.all("ORDER BY rowid");
  }

  remove(id: string): void {
    this.delete("WHERE id = ?", id);
  }
}
