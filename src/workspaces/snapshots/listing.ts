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
  if (isInTickOf(ctimeMs, Date.now())) entry.isRacy = true;
  return entry;
}

/** Whether the disk that gave a file `ctimeMs` may be unable to tell that from `timeMs`. */
export function isInTickOf(ctimeMs: number, timeMs: number): boolean {
  return Math.abs(timeMs - ctimeMs) < (ctimeMs % 1000 === 0 ? COARSE_TICK_MS : TICK_MS);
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

/**
 * Makes `summarize` run once for each folder. Listings share their folders, so after a change only those above it are
 * looked into again. Saving gives files their `id` or `skipped`, so a summary that uses those is only for saved listings.
 */
export function oncePerFolder<Summary>(summarize: (folder: FileEntry) => Summary): (folder: FileEntry) => Summary {
  const known = new WeakMap<FileEntry, Summary>();
  return (folder) => known.getOrInsertComputed(folder, summarize);
}

type Found = readonly (readonly [path: string, FileEntry])[];

/** A search for the entries below a folder that `wanted` picks. Skipped folders are not entered. */
export function finder(wanted: (entry: FileEntry, parent: FileEntry) => unknown): (folder: FileEntry) => Found {
  const search = (folder: FileEntry): Found => {
    const found: [string, FileEntry][] = [];
    for (const child of folder.children ?? []) {
      if (wanted(child, folder)) found.push([child.name, child]);
      if (!child.children || child.skipped) continue;
      for (const [path, entry] of find(child)) found.push([below(child.name, path), entry]);
    }
    return found;
  };
  const searchSaved = oncePerFolder(search);
  const find = (folder: FileEntry) => (folder.id ? searchSaved(folder) : search(folder));
  return find;
}

/** By folder, the last one that it was found to be like. */
const alike = new WeakMap<FileEntry, FileEntry>();

/** Whether all in `now` is surely as in `seen`. They share no entries if one of them was read from the disk. */
export function isAlike(seen: FileEntry | undefined, now: FileEntry): boolean {
  if (!seen || !now.children) return seen !== undefined && isUnchanged(seen, now);
  if (seen === now || alike.get(now) === seen) return true;
  const isSame =
    seen.mode === now.mode &&
    seen.children?.length === now.children.length &&
    now.children.every((child, at) => child.name === seen.children?.[at]?.name && isAlike(seen.children[at], child));
  if (isSame) alike.set(now, seen);
  return isSame;
}

export interface Weight {
  entries: number;
  bytes: number;
}

/** How much must be written to get `wanted` where `present` is. Skipped entries count too. */
export function weigh(wanted: FileEntry, present?: FileEntry): Weight {
  if (isAlike(present, wanted)) return { entries: 0, bytes: 0 };
  if (!wanted.children) return { entries: 1, bytes: wanted.size };
  return present ? weighFolder(wanted, present) : weighWhole(wanted);
}

const weighWhole = oncePerFolder(weighFolder);

function weighFolder(wanted: FileEntry, present?: FileEntry): Weight {
  const there = byName(present);
  const total = { entries: present ? 0 : 1, bytes: 0 };
  for (const child of wanted.children ?? []) {
    const { entries, bytes } = weigh(child, there.get(child.name));
    total.entries += entries;
    total.bytes += bytes;
  }
  return total;
}
