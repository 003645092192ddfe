import { type Sql, Table } from "../core/store/table.ts";
import { featureTable } from "../core/store/tables.ts";
import type { HandedBack } from "../core/store/workspace.ts";

import type { Ref } from "./copies/refs.ts";
import type { Bounds } from "./write-bounds.ts";

/** A merge moved a child's base. */
export interface BaseMove {
  agentId: string;
  from: string;
  to: string;
  /** It was not merged itself, but shares work with a child that was. */
  isSibling?: true;
}

/** A stretch in which a tree changed the user's files, between two snapshots. Undo takes back all those of a turn. */
export interface UndoInterval {
  id: number;
  rootId: string;
  /** When the user spoke, or merged. */
  turn: number;
  /** The top of the files that the tree was started in, where its turns are undone. */
  project: string;
  /** The top of the files that changed: the project, or another folder that a child was given. */
  top: string;
  before: string;
  /** Null while the stretch lasts. */
  after: string | null;
  /** The only files that its snapshots are about. Null for a command, which may change any. */
  paths: string[] | null;
  /** Where its commands could write. What changed elsewhere is not the turn's. */
  bounds: Bounds;
  /** The agents whose commands ran, each with its `endedSeq` then and where those could write. */
  by: Record<string, { seq: number; bounds: Bounds }>;
  /** The files that others are known to have changed meanwhile. */
  excluded: string[];
  /** The branches, tags and stashes that it deleted. While it lasts, all that there were. */
  refs: Ref[];
  taken: BaseMove[];
  /** Null unless it is undone. The highest was undone last. */
  undone: number | null;
}

/** What a child is asked to resolve. */
export interface Resolving extends Omit<HandedBack, "attempt"> {
  /** Where each conflict begins, in the child's files. */
  markers?: { path: string; line: number }[];
  byUser: boolean;
  /** The child's count of stops when the merge was asked for. */
  stops: number;
}

/** Why files are being written, and so what to record once they are. */
export type WritePurpose =
  | {
      kind: "merge";
      merged: { agentId: string; marked?: string[] }[];
      taken: BaseMove[];
      files: string[];
      byUser: boolean;
    }
  | ({ kind: "handBack"; agentId: string; base: string } & Resolving)
  | { kind: "undo" | "redo"; intervalIds: number[]; files: string[] };

/** A change to working files that has begun. It is stored first, so that the next daemon can finish it. */
export interface PendingWrite {
  id: string;
  rootId: string;
  top: string;
  /** Snapshots of the files concerned, before and after. */
  ours: string;
  result: string;
  purpose: WritePurpose;
}

export const WORKSPACES_SCHEMA = `
  CREATE TABLE undoIntervals (
    id INTEGER PRIMARY KEY, rootId TEXT NOT NULL, turn INT NOT NULL, project TEXT NOT NULL, top TEXT NOT NULL,
    before TEXT NOT NULL, after TEXT, paths TEXT, bounds TEXT, by TEXT NOT NULL, excluded TEXT NOT NULL,
    refs TEXT NOT NULL, taken TEXT NOT NULL, undone INT
  ) STRICT;
  CREATE INDEX undoIntervalsByRoot ON undoIntervals (rootId);
  CREATE INDEX undoIntervalsByProject ON undoIntervals (project);
  CREATE INDEX openUndoIntervals ON undoIntervals (top) WHERE after IS NULL;
  CREATE TABLE pendingWrites (
    id TEXT PRIMARY KEY, rootId TEXT NOT NULL, top TEXT NOT NULL, ours TEXT NOT NULL, result TEXT NOT NULL,
    purpose TEXT NOT NULL
  ) STRICT;
  CREATE TABLE format1Rows (id INTEGER PRIMARY KEY, checkout TEXT NOT NULL, row TEXT NOT NULL) STRICT;`;

type NewInterval = Pick<UndoInterval, "rootId" | "turn" | "top" | "before" | "after"> & Partial<UndoInterval>;

/** Commands of several agents ran in it. */
export function isShared({ by }: Pick<UndoInterval, "by">): boolean {
  return Object.keys(by).length > 1;
}

export class UndoIntervals extends Table<UndoInterval> {
  constructor(sql: Sql) {
    super(sql, { name: "undoIntervals", json: ["paths", "bounds", "by", "excluded", "refs", "taken"] });
  }

  add(interval: NewInterval): UndoInterval {
    this.insert({
      project: interval.top,
      paths: null,
      bounds: null,
      by: {},
      excluded: [],
      refs: [],
      taken: [],
      ...interval,
    });
    return this.first("WHERE id = last_insert_rowid()") as UndoInterval;
  }

  update(id: number, patch: Partial<UndoInterval>): void {
    this.set(patch, "WHERE id = ?", id);
  }

  remove(id: number): void {
    this.delete("WHERE id = ?", id);
  }

  /** Those that have not ended, oldest first. */
  open(): UndoInterval[] {
    return this.all("WHERE after IS NULL").sort((a, b) => a.id - b.id);
  }

  /** The latest in `project` that is older than `id`. */
  before(project: string, id: number): UndoInterval | undefined {
    return this.first("WHERE project = ? AND id < ? ORDER BY id DESC", project, id);
  }

  /** Those of a tree in which commands of `agentId` ran since its outcome at `seq`. Oldest first. */
  by(rootId: string, agentId: string, seq: number): UndoInterval[] {
    return this.all("WHERE rootId = ? AND by ->> ? >= ? ORDER BY id", rootId, `$."${agentId}".seq`, seq);
  }

  /** Oldest first. */
  in(project: string): UndoInterval[] {
    return this.all("WHERE project = ? ORDER BY id", project);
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
