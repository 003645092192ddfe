import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { entryAt } from "../base/files.ts";

/** Changes whenever the file does. Empty if there is none. */
export function stampOf(path: string): string {
  const stat = entryAt(path);
  return stat && !stat.isDirectory() ? `${stat.ino} ${stat.size} ${stat.mtimeMs} ${stat.ctimeMs}` : "";
}

/** Writes by way of `temporary`, so that `path` is never seen half written. */
export function writeWhole(path: string, data: string | Uint8Array, temporary: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(temporary, data);
  renameSync(temporary, path);
}

export async function removeAll(path: string): Promise<void> {
  if (entryAt(path)) await rm(path, { recursive: true, force: true });
}

/** Everything but folders at or below `path`, relative to `top`. Symlinks are not followed. */
export async function filesAt(top: string, path: string, skip?: (path: string) => boolean): Promise<string[]> {
  const stat = entryAt(join(top, path));
  if (!stat || skip?.(path)) return [];
  if (!stat.isDirectory()) return [path];
  const names = await readdir(join(top, path));
  return (await Promise.all(names.map((name) => filesAt(top, join(path, name), skip)))).flat();
}

/** `a/b/c` gives `a` and `a/b`. */
export function foldersAbove(path: string): string[] {
  return [...path.matchAll(/\//g)].map((slash) => path.slice(0, slash.index));
}
