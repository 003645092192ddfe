// Where a call can write. A change anywhere else, while it ran, was made by someone else.
import { relative } from "node:path";
import type { Env } from "../base/env.ts";
import { entryAt, isInside } from "../base/files.ts";
import type { Workspace } from "../core/store/workspace.ts";
import { resolveLinks } from "../host/local/links.ts";
import type { Access } from "../permissions/access.ts";
import { withinAny } from "./snapshots/disk.ts";
import { writtenPaths } from "./written-paths.ts";

/** Files and folders, from the top of a workspace. Null means all of it. */
export type Bounds = string[] | null;

export function boundsOf(accesses: Access[], workspace: Workspace, shell: { env: Env; isSandboxed: boolean }): Bounds {
  const { root, directory, paths } = workspace;
  const writtenBy = (access: Access): string[] => {
    if (access.kind === "read") return [];
    if (access.kind === "edit") return [access.path];
    // That includes an ACP worker's command, whose shell has its own aliases and may be in any folder.
    if (access.kind === "use" || access.unsandboxed) return [root];
    const named = writtenPaths(access.command, directory, shell.env);
    if (named?.every(leadsNowhereElse)) return named;
    return (shell.isSandboxed && paths) || [root];
  };
  const written = accesses.flatMap(writtenBy);
  if (written.includes(root)) return null;
  const real = written.map((path) => resolveLinks(path));
  if (real.some((path) => isInside(root, path))) return null;
  return unionOf([real.filter((path) => isInside(path, root)).map((path) => relative(root, path))]);
}

/** A write goes through a link of either kind, and a folder may hold some. */
function leadsNowhereElse(path: string): boolean {
  const entry = entryAt(path);
  return !entry || (entry.isFile() && entry.nlink === 1);
}

/** Sorted, so that equal bounds compare equal. */
export function unionOf(all: Bounds[]): Bounds {
  return all.every((bounds) => bounds !== null) ? [...new Set(all.flat())].sort() : null;
}

/** Some disks take a name in any letter case or Unicode form. */
export function withinBounds(bounds: Bounds): (path: string) => boolean {
  if (bounds === null) return () => true;
  const fold = (path: string) => path.normalize().toLowerCase();
  const isWithin = withinAny(bounds.map(fold));
  return (path) => isWithin(fold(path));
}
