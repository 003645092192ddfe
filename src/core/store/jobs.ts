import { type Sql, Table } from "./table.ts";

/** A background command that has not ended. Removing the row is what ends it. */
export interface Job {
  id: string;
  agentId: string;
  kind: "job" | "service";
  command: string;
}

export const JOBS_SCHEMA = `
  CREATE TABLE jobs (id TEXT PRIMARY KEY, agentId TEXT NOT NULL, kind TEXT NOT NULL, command TEXT NOT NULL) STRICT;
  CREATE INDEX jobsByAgent ON jobs (agentId);`;

export class Jobs extends Table<Job> {
  constructor(sql: Sql) {
    super(sql, { name: "jobs" });
  }

  add(job: Job): void {
    this.insert(job);
  }

  find(id: string): Job | undefined {
    return this.first("WHERE id = ?", id);
  }

  of(agentId: string): Job[] {
    return this.all("WHERE agentId = ? ORDER BY rowid", agentId);
  }

  anyOwed(agentId: string): boolean {
    return this.exists("WHERE agentId = ? AND kind = 'job'", agentId);
  }

  remove(job: Job): void {
    this.delete("WHERE id = ?", job.id);
    this.sql.touched.add(job.agentId);
  }
}
