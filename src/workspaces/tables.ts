import { type Sql, Table } from "../core/store/table.ts";
import { featureTable } from "../core/store/tables.ts";

/** A merge moved a child's base. */
export interface Taken {
  agentId: string;
  from: string;
  to: string;
}

/** A stretch in which a tree changed the user's files, between two snapshots. Undo takes back all those of a turn. */
export interface UndoInterval {
  id: number;
  rootId: string;
  /** When the user spoke, or merged. */
  turn: number;
  top: string;
  before: string;
  /** Null while the stretch lasts. */
  after: string | null;
  /** The files that were too large for `before`. They are not the interval's work, even if `after` has them. */
  huge: string[];
  taken: Taken[];
  /** Null unless it is undone. The highest was undone last. */
  undone: number | null;
}

/** Why files are being written, and so what to record once they are. */
export type Purpose =
  | { kind: "merge"; taken: Taken; byUser: boolean }
  | { kind: "handBack"; agentId: string; base: string; conflicts: string[]; byUser: boolean }
  | { kind: "undo" | "redo"; spanIds: number[]; files: string[] };

/** A change to working files that has begun. It is stored first, so that the next daemon can finish it. */
export interface PendingWrite {
  id: string;
  rootId: string;
  top: string;
  /** The snapshots of the files before and after. */
  ours: string;
  result: string;
  purpose: Purpose;
}

export const WORKSPACES_SCHEMA = `
  CREATE TABLE undoIntervals (
    id INTEGER PRIMARY KEY, rootId TEXT NOT NULL, turn INT NOT NULL, top TEXT NOT NULL,
    before TEXT NOT NULL, after TEXT, huge TEXT NOT NULL, taken TEXT NOT NULL, undone INT
  ) STRICT;
  CREATE INDEX undoIntervalsByRoot ON undoIntervals (rootId);
  CREATE INDEX undoIntervalsByTop ON undoIntervals (top);
  CREATE TABLE pendingWrites (
    id TEXT PRIMARY KEY, rootId TEXT NOT NULL, top TEXT NOT NULL, ours TEXT NOT NULL, result TEXT NOT NULL,
    purpose TEXT NOT NULL
  ) STRICT;`;

export class UndoIntervals extends Table<UndoInterval> {
  constructor(sql: Sql) {
    super(sql, { name: "undoIntervals", json: ["huge", "taken"] });
  }

  add(interval: Omit<UndoInterval, "id" | "undone">): void {
    this.insert(interval);
  }

  update(id: number, patch: Partial<UndoInterval>): void {
    this.set(patch, "WHERE id = ?", id);
  }

  remove(id: number): void {
    this.delete("WHERE id = ?", id);
  }

  open(rootId: string): UndoInterval | undefined {
    return this.first("WHERE rootId = ? AND after IS NULL", rootId);
  }

  /** Oldest first. */
  in(top: string): UndoInterval[] {
    return this.all("WHERE top = ? ORDER BY id", top);
  }
}

export class PendingWrites extends Table<PendingWrite> {
  constructor(sql: Sql) {
    super(sql, { name: "pendingWrites", json: ["purpose"] });
  }

  add(pending: PendingWrite): void {
    this.insert(pending);
  }

  remove(id: string): void {
    this.delete("WHERE id = ?", id);
  }

  unfinished(): PendingWrite[] {
    return this.all("ORDER BY rowid");
  }
}

export const undoIntervalsIn = featureTable((sql) => new UndoIntervals(sql));
export const pendingWritesIn = featureTable((sql) => new PendingWrites(sql));
