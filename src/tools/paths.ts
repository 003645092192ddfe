// How the file tools take a path from a model, and show one to it.
import { join, resolve } from "node:path";
import { z } from "zod";
import { isInside } from "../base/files.ts";
import { expandHome } from "../config/lookup.ts";
import { type FileRequest, shownPath } from "../host/files.ts";
import type { PermissionContext } from "../permissions/access.ts";
import { directoryAsSeen, inOwnFiles, isInOriginal, worktreeAround } from "../permissions/paths.ts";

export const UNREADABLE_NOTE = "[Some files or folders could not be opened.]";

/** Text that the system takes as a path or an argument. */
export const argument = z.string().refine((text) => !text.includes("\0"), "must not contain a NUL character");

/** The file on the host that a model means by `path`. */
export async function locate(path: string, context: PermissionContext): Promise<FileRequest> {
  const { scope, env } = context;
  const meant = inOwnFiles(resolve(directoryAsSeen(scope), expandHome(path, env)), scope);
  const worktree = worktreeAround(meant, scope);
  if (worktree && worktree !== scope.root && scope.relatives().includes(worktree)) await scope.openRelative?.(worktree);
  return { path: await asCommandsSee(await followingLinks(meant, context), context), directory: scope.directory };
}

/** A symlink may name the project's path too, as may another name of the project. */
async function followingLinks(path: string, { host, scope }: PermissionContext): Promise<string> {
  if (!scope.isMounted) return path;
  const real = (await host.resolvePaths({ paths: [path] })).paths[0]?.real ?? path;
  return isInOriginal(real, scope) ? inOwnFiles(real, scope) : path;
}

/** What goes before the names of a folder's files, so that they read as the agent would give them. */
export function prefixOf(folder: FileRequest): string {
  const name = shownPath(folder);
  return name === "." ? "" : join(name, "/");
}

/**
 * Where a command's /tmp is its agent's temporary folder, a model expects the file tools to find the same files there.
 * What the host's own /tmp holds, perhaps the project, keeps its name.
 */
async function asCommandsSee(path: string, { host, scope }: PermissionContext): Promise<string> {
  const [top] = /^\/tmp\/[^/]+/.exec(path) ?? [];
  if (!top || !scope.sandbox || isInside(scope.temp, top) || isInside(scope.root, top)) return path;
  const [{ replacesTmp }, { paths }] = await Promise.all([host.sandboxStatus(), host.resolvePaths({ paths: [top] })]);
  return replacesTmp && !paths[0]?.exists ? scope.temp + path.slice("/tmp".length) : path;
}
