// What is known of a worktree. Writing it is the step that makes a change to the worktree count.
import { join } from "node:path";
import { readStored, writeWhole } from "../snapshots/disk.ts";
import type { Skip } from "../snapshots/listing.ts";

export interface WorktreeRecord {
  /** The top of the user's folder that it is a copy of, perhaps by way of other worktrees. */
  project: string;
  /** The name of its top folder, if the project has had another since. */
  name?: string;
  /** Its latest snapshot. */
  saved: string;
  /** The commit that its repository began at. */
  head?: string;
  /** When its files were last made. Absent while it is freed. */
  madeAt?: number;
  /** What was too large to copy, or unreadable. */
  omitted: [path: string, Skip][];
  /** What was copied and is too large to save, each as `describeUnsaved` gives it. */
  given?: string[];
  /** The folders in `copies/history` that its repositories read objects from. Its commands see no others. */
  borrowed?: string[];
  /** Of an overlay, its lower layer. */
  frozen?: string;
  /** The overlay has not been mounted since `saved`, so that is what it holds. */
  isSealed?: boolean;
  /** It was made with a repository. One that has lost it was deleted by hand, whatever has been written since. */
  hasRepository?: boolean;
  /** An agent has run in it, so it may hold work. */
  wasUsed?: boolean;
  /** Its `setup` has succeeded since its files were made. */
  isSetUp?: boolean;
  /** When a person last opened or edited it. Such a one is an ordinary folder, and is not freed just for being done. */
  openedAt?: number;
  /** What it held has been given up, so its next files are a new copy, and its work is counted from those. */
  isVoid?: boolean;
  /** The contents, by id, that its host has written to files such as `.env`, which may therefore go back there. */
  fromHost?: string[];
  /** Its mirror has files that are too large for a snapshot, and that have yet to be brought here. */
  hasLargeFilesOnHost?: boolean;
  /** Its owner's check may run on its host, which is not the parent's. */
  isCheckAllowed?: boolean;
  /** Of a root whose changes are thrown away: the user's turn for which it was copied. */
  turn?: number;
}

export function readRecord(folder: string): WorktreeRecord | undefined {
  return readStored(join(folder, "record.json"));
}

export function writeRecord(folder: string, record: WorktreeRecord): void {
  writeWhole(join(folder, "record.json"), JSON.stringify(record));
}
