// Reading through a cache that a stat call checks, so that every spawn can afford to look at the disk.

import { isUtf8 } from "node:buffer";
import { mkdirSync, readdirSync, readFileSync, realpathSync, renameSync, type Stats, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { targetAt } from "../base/files.ts";
import { hasCode, messageOf, Refusal } from "../base/refusal.ts";

const FILE_BYTES_MAX = 1 << 20;
const CACHE_ENTRIES_MAX = 20_000;
const WALK_DEPTH_MAX = 5;
const WALK_FOLDERS_MAX = 5_000;
/** File times are coarse: a file this fresh could change again and keep its stamp. */
const SETTLE_MS = 20;

/** Wraps `load` so that it runs again only when the path changes. Callers share the result and must not alter it. */
export function cachedByStat<T>(load: (path: string, stats: Stats) => T): (path: string) => T | undefined {
  const cache = new Map<string, { stamp: string; value: T }>();
  return (path) => {
    const stats = targetAt(path);
    if (!stats) return undefined;
    const stamp = `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;
    const known = cache.get(path);
    if (known?.stamp === stamp) return known.value;
    const settled = Date.now() - stats.ctimeMs > SETTLE_MS;
    const value = load(path, stats);
    if (cache.size >= CACHE_ENTRIES_MAX) cache.clear();
    if (settled) cache.set(path, { stamp, value });
    return value;
  };
}

/** A file's text, with no byte order mark and with Unix line ends, or why there is none. */
export function readText(path: string, stats: Stats, bytesMax = FILE_BYTES_MAX): { text: string; problem?: string } {
  if (!stats.isFile()) return { text: "", problem: "it is not a regular file" };
  if (stats.size > bytesMax) return { text: "", problem: `it is larger than ${bytesMax >> 20} MiB; shorten it` };
  try {
    const bytes = readFileSync(path);
    return { text: new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n"), problem: encodingProblem(bytes) };
  } catch (error) {
    return { text: "", problem: `it cannot be read (${messageOf(error)})` };
  }
}

export function encodingProblem(bytes: Buffer): string | undefined {
  return isUtf8(bytes) && !bytes.includes(0) ? undefined : "it is not UTF-8; save it as UTF-8";
}

export const loadText = cachedByStat(readText);

const listFolder = cachedByStat((path, stats) => {
  try {
    const entries = stats.isDirectory() ? readdirSync(path, { withFileTypes: true }) : [];
    return entries
      .filter(({ name }) => !name.startsWith(".") && name !== "node_modules")
      .map((entry) => ({ path: join(path, entry.name), isFile: entry.isFile() }))
      .sort((a, b) => (a.path < b.path ? -1 : 1));
  } catch (error) {
    if (hasCode(error, "EACCES", "EPERM", "ENOENT")) return [];
    throw error;
  }
});

/** The files below `top` whose paths match, shallowest first. Links are followed, within bounds that end any loop. */
export function findFiles(top: string, wanted: RegExp, depthMax = WALK_DEPTH_MAX): string[] {
  const found: string[] = [];
  const queue = [{ folder: top, depth: 0 }];
  for (const { folder, depth } of queue) {
    for (const { path, isFile } of listFolder(folder) ?? []) {
      if (wanted.test(path)) found.push(path);
      else if (!isFile && depth < depthMax && queue.length < WALK_FOLDERS_MAX) {
        queue.push({ folder: path, depth: depth + 1 });
      }
    }
  }
  return found;
}

export function badSettings(path: string, problem: string): Refusal {
  return new Refusal("bad_settings", `${path}: ${problem}.`);
}

/** Replaces a file that may hold keys: all at once, and for its owner's eyes only. */
export function writePrivately(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  // A link into a dotfiles repository stays a link.
  const target = targetAt(path) ? realpathSync(path) : path;
  const draft = `${target}.${crypto.randomUUID()}`;
  writeFileSync(draft, text, { mode: 0o600, flush: true });
  renameSync(draft, target);
}
