// Files by path, each as its content and mode, and how two such sets differ.
import { constants } from "node:fs";
import { isLink } from "./listing.ts";
import type { TreeItem } from "./objects.ts";

export interface Version {
  id: string;
  /** As in `stat`. Usual permissions are those of git: 644 or 755. */
  mode: number;
}

/** By path from the top. */
export type Files = Map<string, Version>;

/** One file that differs. A rename is a deletion and an addition. */
export interface Change {
  path: string;
  before?: Version;
  after?: Version;
}

const USUAL_PERMISSIONS = new Set([0o644, 0o664, 0o666 & ~process.umask()]);

export function gitModeOf(file: { mode: number }): TreeItem["mode"] {
  if (isLink(file)) return "120000";
  return file.mode & constants.S_IXUSR ? "100755" : "100644";
}

/** Whether git's mode does not say enough about it, as of a private `.env`. */
export function hasUnusualMode(file: { mode: number }): boolean {
  return !isLink(file) && !USUAL_PERMISSIONS.has(file.mode & 0o666);
}

export function versionOf(id: string, file: { mode: number }): Version {
  return { id, mode: hasUnusualMode(file) ? file.mode & 0o170777 : Number.parseInt(gitModeOf(file), 8) };
}

export function isSameVersion(a: Version | undefined, b: Version | undefined): boolean {
  return a?.id === b?.id && a?.mode === b?.mode;
}

export function kindOf({ before, after }: Change): "added" | "modified" | "deleted" {
  if (!before) return "added";
  return after ? "modified" : "deleted";
}

export function difference(from: Files, to: Files): Change[] {
  return [...new Set([...from.keys(), ...to.keys()])]
    .sort()
    .map((path) => ({ path, before: from.get(path), after: to.get(path) }))
    .filter(({ before, after }) => !isSameVersion(before, after));
}

/** One side of `changes`. */
export function sideOf(changes: Change[], side: "before" | "after"): Files {
  return new Map(changes.flatMap((change) => (change[side] ? [[change.path, change[side]] as const] : [])));
}

export function reversed(changes: Change[]): Change[] {
  return changes.map(({ path, before, after }) => ({ path, before: after, after: before }));
}

export function pathsOf(some: { path: string }[]): string[] {
  return some.map(({ path }) => path);
}

/** The same for two pieces of work exactly if they make the same changes. */
export function workIdOf(changes: Change[]): string {
  const lines = changes.map(({ path, before, after }) =>
    JSON.stringify([path, before?.id, before?.mode, after?.id, after?.mode]),
  );
  return new Bun.CryptoHasher("sha1").update(lines.sort().join("\n")).digest("hex");
}
