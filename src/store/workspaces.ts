import type { Sql } from "./table.ts";

/** Where an agent works. Paths are absolute, with symlinks resolved. */
export interface Workspace {
  kind: "shared" | "worktree";
  /** Where its commands start. */
  directory: string;
  /** The top of the checkout or worktree that holds `directory`. */
  root: string;
  /** The main checkout; outside git, the tree's folder. */
  checkout: string;
  /** If set, the only files and folders that it may edit. */
  paths?: string[];
  /** How many files differ from what its parent has taken. */
  unmerged: number;
}

export const WORKSPACES_SCHEMA = "";

export function workspaceTables(_sql: Sql) {
  return {};
}
