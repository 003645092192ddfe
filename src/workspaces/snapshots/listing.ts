// What a scan saw in a folder. It spares the next snapshot reading, and the next copy writing, what has not changed.
import { constants, type Stats } from "node:fs";
import { below } from "./disk.ts";

/** Why no snapshot holds something. */
export type Skip = "cache" | "too large" | "unreadable";

/** A file, a symlink or a folder. Listings share the entries that are equal, and are stored as JSON. */
export interface FileEntry {
  name: string;
  mode: number;
  /** Of a folder, the bytes that a snapshot of it holds. */
  size: number;
  mtimeMs: number;
  ctimeMs: number;
  ino: number;
  /** It was seen so soon after a change that another could have left its times as they are. */
  isRacy?: boolean;
  /** Its object in the snapshot store, once it is there. */
  id?: string;
  skipped?: Skip;
  /** Of a folder, by name. Those of a skipped one are up to date only after a deep scan. */
  children?: FileEntry[];
  /** Of a folder, how many entries below it a snapshot holds. */
  count?: number;
}

const TICK_MS = 20;
/** FAT keeps times in steps of two seconds. */
const COARSE_TICK_MS = 2000;

export function entryOf(name: string, { mode, size, mtimeMs, ctimeMs, ino }: Stats): FileEntry {
  const entry: FileEntry = { name, mode, size, mtimeMs, ctimeMs, ino };
  if (Math.abs(Date.now() - ctimeMs) < (ctimeMs % 1000 === 0 ? COARSE_TICK_MS : TICK_MS)) entry.isRacy = true;
  return entry;
}

type Stamp = Pick<FileEntry, "mode" | "size" | "mtimeMs" | "ctimeMs" | "ino">;

export function hasSameStamp(a: Stamp, b: Stamp): boolean {
  return (
    a.ctimeMs === b.ctimeMs && a.mtimeMs === b.mtimeMs && a.size === b.size && a.ino === b.ino && a.mode === b.mode
  );
}

/** Whether a file is surely still as `seen`. */
export function isUnchanged(seen: FileEntry, now: Stamp): boolean {
  return !seen.isRacy && hasSameStamp(seen, now);
}

export function isLink({ mode }: { mode: number }): boolean {
  return (mode & constants.S_IFMT) === constants.S_IFLNK;
}

export function byName(folder: FileEntry | undefined): Map<string, FileEntry> {
  return new Map(folder?.children?.map((child) => [child.name, child]));
}

/** `folder` itself if these are the children that it has, so that its id is kept. */
export function withChildren(folder: FileEntry, children: FileEntry[]): FileEntry {
  const isSame = folder.children?.length === children.length && children.every((c, at) => c === folder.children?.[at]);
  return isSame ? folder : { ...folder, children, id: undefined };
}

/** The entries below `folder` that `wanted` picks, with their paths. Skipped folders are not entered. */
export function find(
  folder: FileEntry,
  wanted: (entry: FileEntry, parent: FileEntry) => unknown,
): [string, FileEntry][] {
  const found: [string, FileEntry][] = [];
  const visit = (parent: FileEntry, path: string) => {
    for (const child of parent.children ?? []) {
      if (wanted(child, parent)) found.push([below(path, child.name), child]);
      if (child.children && !child.skipped) visit(child, below(path, child.name));
    }
  };
  visit(folder, "");
  return found;
}

export interface Weight {
  entries: number;
  bytes: number;
}

/** How much must be written to get `wanted` where `present` is. Skipped entries count too. */
export function weigh(wanted: FileEntry, present?: FileEntry, total: Weight = { entries: 0, bytes: 0 }): Weight {
  if (wanted === present || (present && !wanted.children && isUnchanged(present, wanted))) return total;
  if (!wanted.children || !present) total.entries++;
  if (!wanted.children) total.bytes += wanted.size;
  const there = wanted.children && byName(present);
  for (const child of wanted.children ?? []) weigh(child, there?.get(child.name), total);
  return total;
}
