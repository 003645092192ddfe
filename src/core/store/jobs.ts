import { type Sql, Table } from "./table.ts";

/** A background command that has not ended. Removing the row is what ends it. */
export interface Job {
  id: string;
  agentId: string;
  kind: "job" | "service";
  command: string;
  /** Where a person opens a service. */
  urls: string[];
  /** A service that ended with an earlier daemon. The row stays only so that a person sees that it is gone. */
  isLost: boolean;
}

/** A service as parents and people are shown it. */
export type ServiceSummary = Pick<Job, "id" | "command" | "urls">;

export function summaryOfService({ id, command, urls }: Job): ServiceSummary {
  return { id, command, urls };
}

export const JOBS_SCHEMA = `
  CREATE TABLE jobs (
    id TEXT PRIMARY KEY, agentId TEXT NOT NULL, kind TEXT NOT NULL, command TEXT NOT NULL,
    urls TEXT NOT NULL DEFAULT '[]', isLost INT NOT NULL DEFAULT 0
  ) STRICT;
  CREATE INDEX jobsByAgent ON jobs (agentId);`;

export class Jobs extends Table<Job> {
  constructor(sql: Sql) {
    super(sql, { name: "jobs", json: ["urls"], booleans: ["isLost"] });
  }

  add(job: Job): void {
    this.insert(job);
    this.sql.touched.add(job.agentId);
  }

  find(id: string): Job | undefined {
    return this.first("WHERE id = ? AND NOT isLost", id);
  }

  of(agentId: string): Job[] {
    return this.all("WHERE agentId = ? AND NOT isLost ORDER BY rowid", agentId);
  }

  /** Lost ones too. */
  servicesOf(agentId: string): Job[] {
    return this.all("WHERE agentId = ? AND kind = 'service' ORDER BY rowid", agentId);
  }

  /** Those of every agent that are not lost. */
  services(): Job[] {
    return this.all("WHERE kind = 'service' AND NOT isLost ORDER BY rowid");
  }

  anyOwed(agentId: string): boolean {
    return this.exists("WHERE agentId = ? AND kind = 'job'", agentId);
  }

  update(job: Job, patch: Partial<Pick<Job, "urls" | "isLost">>): void {
    this.set(patch, "WHERE id = ?", job.id);
    this.sql.touched.add(job.agentId);
  }

  remove(job: Job): void {
    this.delete("WHERE id = ?", job.id);
    this.sql.touched.add(job.agentId);
  }
}
