import { CachedTable, type Sql } from "./table.ts";

/** What all the agents under one root have in common. */
export interface Tree {
  /** Its root's id. */
  id: string;
  /** Where the user started it. */
  folder: string;
  /** The blob that holds its client's environment, with each secret replaced by a digest. */
  env: string;
  /** Until the user next speaks, what a rule says to ask is approved. */
  auto: boolean;
  /** Until the user next speaks, nobody can be asked, so requests are denied at once. */
  unattended: boolean;
  /** Agents started since the user last spoke. */
  started: number;
  /** When the user last spoke to it. */
  spokenAt: number;
  /** When a daemon was last known to be running it. */
  aliveAt: number;
  /** The JSON Schema that the answer now owed to the user must match, and how many answers have missed it. */
  wantedAnswer: { schema: Record<string, unknown>; misses: number } | null;
}

export const TREES_SCHEMA = `
  CREATE TABLE trees (
    id TEXT PRIMARY KEY, folder TEXT NOT NULL, env TEXT NOT NULL, auto INT NOT NULL, unattended INT NOT NULL,
    started INT NOT NULL, spokenAt INT NOT NULL, aliveAt INT NOT NULL, wantedAnswer TEXT
  ) STRICT;
  CREATE INDEX treesByFolder ON trees (folder, spokenAt);
  CREATE INDEX treesByTime ON trees (spokenAt);`;

const NEWEST_FIRST = "ORDER BY spokenAt DESC, rowid DESC LIMIT ?";

export class Trees extends CachedTable<Tree> {
  constructor(sql: Sql) {
    super(sql, { name: "trees", json: ["wantedAnswer"], booleans: ["auto", "unattended"] });
  }

  /** Newest first. Without a folder, those of every folder. */
  latest(folder: string | undefined, limit = -1): Tree[] {
    return folder ? this.all(`WHERE folder = ? ${NEWEST_FIRST}`, folder, limit) : this.all(NEWEST_FIRST, limit);
  }
}
