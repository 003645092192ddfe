// Where a call can write. A change anywhere else, while it ran, was made by someone else.
import { basename, dirname, join, relative } from "node:path";
import { isInside } from "../base/files.ts";
import type { Workspace } from "../core/store/workspace.ts";
import { resolveLinks } from "../host/local/links.ts";
import type { Access } from "../permissions/access.ts";
import { writtenPaths } from "../permissions/written-paths.ts";
import { withinAny } from "./snapshots/disk.ts";

/** Files and folders, from the top of a workspace. Null means all of it. */
export type Bounds = string[] | null;

export function boundsOf(accesses: Access[], { root, directory, paths }: Workspace, hasSandbox: boolean): Bounds {
  const writtenBy = (access: Access): string[] => {
    if (access.kind === "read") return [];
    if (access.kind === "edit") return [access.path];
    if (access.kind === "use") return [root];
    const confinedTo = hasSandbox && !access.unsandboxed ? paths : undefined;
    return writtenPaths(access.command, directory) ?? confinedTo ?? [root];
  };
  const written = accesses.flatMap(writtenBy);
  if (written.includes(root)) return null;
  // A write goes through a link, and `rm` takes the link itself.
  const real = written.flatMap((path) => [resolveLinks(path), join(resolveLinks(dirname(path)), basename(path))]);
  if (real.some((path) => isInside(root, path))) return null;
  return unionOf([real.filter((path) => isInside(path, root)).map((path) => relative(root, path))]);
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
