import { accessSync, constants, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { entryAt } from "../../base/files.ts";
import { hasCode } from "../../base/refusal.ts";

/** Whether we may not read `path`, or look into it if it is a folder. `entryAt` takes what is behind a lock for absent. */
export function isLocked(path: string): boolean {
  try {
    accessSync(path, entryAt(path)?.isDirectory() ? constants.R_OK | constants.X_OK : constants.R_OK);
    return false;
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR")) return false;
    if (hasCode(error, "EACCES", "EPERM", "ELOOP", "ENAMETOOLONG")) return true;
    throw error;
  }
}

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

/** Everything but folders at or below `path`, relative to `top`. Symlinks are not followed, and a locked folder counts as a file. */
export async function listFiles(top: string, path: string, skip?: (path: string) => boolean): Promise<string[]> {
  const stat = entryAt(join(top, path));
  if (!stat || skip?.(path)) return [];
  if (!stat.isDirectory() || isLocked(join(top, path))) return [path];
  const names = await readdir(join(top, path));
  return (await Promise.all(names.map((name) => listFiles(top, join(path, name), skip)))).flat();
}

/** `a/b/c` gives `a` and `a/b`. */
export function foldersAbove(path: string): string[] {
  return [...path.matchAll(/\//g)].map((slash) => path.slice(0, slash.index));
}
