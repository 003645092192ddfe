import { type Sql, Table } from "./table.ts";

export const TRUST_SCHEMA = "CREATE TABLE trust (project TEXT PRIMARY KEY, hash TEXT NOT NULL) STRICT;";

/** For each project, the version of its own settings that the user approved. */
export class Trust extends Table<{ project: string; hash: string }> {
  constructor(sql: Sql) {
    super(sql, { name: "trust" });
  }

  hashOf(project: string): string | undefined {
    return this.first("WHERE project = ?", project)?.hash;
  }

  put(project: string, hash: string): void {
    this.insert({ project, hash }, "REPLACE");
  }

  remove(project: string): void {
    this.delete("WHERE project = ?", project);
  }
}
