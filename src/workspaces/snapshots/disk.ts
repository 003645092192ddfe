// Small things that snapshots and copies both need of the file system.
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { entryAt, ifReachable, textAt } from "../../base/files.ts";
import { hasCode } from "../../base/refusal.ts";

const STEPS_PER_TURN = 100;
/** What a write leaves beside its file when it is killed. */
export const DRAFT = /^\.coppice-[0-9a-f-]{36}\.tmp$/;

/** Writes by way of a draft, so that `path` is never seen half written. */
export function writeWhole(path: string, data: string | Uint8Array): void {
  const draft = `${path}.draft`;
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileSync(draft, data);
  renameSync(draft, path);
}

/** What `writeWhole` was given as JSON. Undefined if there is no such file. */
export function readStored<Value>(path: string): Value | undefined {
  const text = textAt(path);
  return text ? JSON.parse(text) : undefined;
}

/** For a listing, whose JSON takes megabytes in a large project. */
export function writeCompressed(path: string, value: unknown): void {
  writeWhole(path, Bun.zstdCompressSync(JSON.stringify(value), { level: 1 }));
}

/** Undefined if there is no such file, or a power cut has left it empty, cut short or filled with zeros. */
export function readCompressed<Value>(path: string): Value | undefined {
  if (!entryAt(path)?.size) return undefined;
  try {
    return JSON.parse(Bun.zstdDecompressSync(readFileSync(path)).toString());
  } catch (error) {
    if (hasCode(error, "ERR_ZSTD")) return undefined;
    throw error;
  }
}

/** Empty if there is no such folder. */
export function namesIn(folder: string): string[] {
  return ifReachable(() => readdirSync(folder)) ?? [];
}

/** Only while nothing is writing there, as at boot. */
export function removeDrafts(folder: string): void {
  for (const name of namesIn(folder)) if (DRAFT.test(name)) rmSync(join(folder, name), { force: true });
}

/** `a/b/c` gives `a` and `a/b`. */
export function foldersAbove(path: string): string[] {
  return [...path.matchAll(/\//g)].map((slash) => path.slice(0, slash.index));
}

/** Joins relative paths, of which the top is "". */
export function below(folder: string, name: string): string {
  return folder ? `${folder}/${name}` : name;
}

/** A test for whether a relative path is one of `paths`, or lies below one. */
export function withinAny(paths: Iterable<string>): (path: string) => boolean {
  const set = new Set(paths);
  return (path) => set.size > 0 && (set.has(path) || foldersAbove(path).some((folder) => set.has(folder)));
}

/**
 * Synchronous calls are several times cheaper for small files. A long run of them awaits what this returns, and so
 * lets the rest of the daemon have its turn.
 */
export function takingTurns(): () => Promise<void> | undefined {
  let steps = 0;
  return () => (++steps % STEPS_PER_TURN === 0 ? new Promise(setImmediate) : undefined);
}
