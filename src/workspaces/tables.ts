import { type Sql, Table } from "../core/store/table.ts";

/** Where an agent works. Paths are absolute, with symlinks resolved. */
export interface Workspace {
  /** `worktree` is one of the agent's own. An agent that shares its parent's worktree is `shared`. */
  kind: "shared" | "worktree";
  /** Where its commands start. */
  directory: string;
  /** The top of the checkout or worktree that holds `directory`. Outside its parent's, `directory` itself. */
  root: string;
  /** The main checkout; outside git, the tree's folder. */
  checkout: string;
  /** If set, the only files and folders that it may edit. */
  paths?: string[];
  /** Where its rules' relative patterns begin, if not in `directory`: a child cannot be moved out from under a rule. */
  rulesFrom?: string;
  /** How many files differ from what its parent has taken. */
  unmerged: number;
  /** Of a worktree. */
  source?: Source;
}

/** What a worktree is a copy of, and so where its work is merged. */
export interface Source {
  /** The top of those files. */
  top: string;
  /** Their snapshot when the agent was started. */
  start: string;
  /** The snapshot that the next merge counts from. */
  base: string;
  /** The last conflicts that were handed back, and the agent's `attempt` that is to resolve them. */
  handedBack?: { conflicts: string[]; attempt: number };
}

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
  /** The files that were too large for `before`. They are not the span's work, even if `after` has them. */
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
  CREATE TABLE spans (
    id INTEGER PRIMARY KEY, rootId TEXT NOT NULL, turn INT NOT NULL, top TEXT NOT NULL,
    before TEXT NOT NULL, after TEXT, huge TEXT NOT NULL, taken TEXT NOT NULL, undone INT
  ) STRICT;
  CREATE INDEX spansByRoot ON spans (rootId);
  CREATE INDEX spansByTop ON spans (top);
  CREATE TABLE intents (
    id TEXT PRIMARY KEY, rootId TEXT NOT NULL, top TEXT NOT NULL, ours TEXT NOT NULL, result TEXT NOT NULL,
    purpose TEXT NOT NULL
  ) STRICT;`;

export class Spans extends Table<UndoInterval> {
  constructor(sql: Sql) {
    super(sql, { name: "spans", json: ["huge", "taken"] });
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

export class Intents extends Table<PendingWrite> {
  constructor(sql: Sql) {
    super(sql, { name: "intents", json: ["purpose"] });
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

export function workspaceTables(sql: Sql) {
  const inRoot = "SELECT id FROM agents WHERE (busySince IS NOT NULL OR untidy) AND workspace ->> 'root' = ?";
  return {
    spans: new Spans(sql),
    intents: new Intents(sql),
    /** The unfinished agents, of any tree, whose workspace has this top. */
    unfinishedIn: (top: string) => sql.prepare<{ id: string }>(inRoot).all(top),
  };
}
