// Looking at the file system, where finding nothing is an answer and not an error.
import { promises as fs, lstatSync, readFileSync, type Stats, statSync } from "node:fs";
import { isAbsolute, join, relative } from "node:path";
import { hasCode } from "./refusal.ts";

const UNREACHABLE = ["ENOENT", "ENOTDIR", "EACCES", "EPERM", "ELOOP", "ENAMETOOLONG", "ERR_INVALID_ARG_VALUE"] as const;

/** Whether `path` is `folder` or lies below it. Both are normal, and both absolute or both relative. */
export function isInside(path: string, folder: string): boolean {
  return path.startsWith(folder) && (path.length === folder.length || path[folder.length] === "/" || folder === "/");
}

/** Makes `path` absolute and leaves its `..` in, since where that leads depends on the symlinks before it. */
export function fromFolder(folder: string, path: string): string {
  return isAbsolute(path) ? path : `${folder}/${path}`;
}

/** What `look` gives, or undefined if its path leads nowhere or through a folder that we may not enter. */
export function ifReachable<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch (error) {
    if (hasCode(error, ...UNREACHABLE)) return undefined;
    throw error;
  }
}

/** What is at `path`, without following a last symlink. Undefined if nothing can be seen there. */
export function entryAt(path: string): Stats | undefined {
  return ifReachable(() => lstatSync(path, { throwIfNoEntry: false }));
}

/** What `path` leads to. Undefined if nothing can be seen there. */
export function targetAt(path: string): Stats | undefined {
  return ifReachable(() => statSync(path, { throwIfNoEntry: false }));
}

/** Like `targetAt`, for a caller that must tell a missing file from one that is out of reach: only the first is no error. */
export async function statIfAny(path: string): Promise<Stats | undefined> {
  try {
    return await fs.stat(path);
  } catch (error) {
    if (hasCode(error, "ENOENT")) return undefined;
    throw error;
  }
}

/** The trimmed text of a regular file. Anything else, such as a pipe that would block, counts as absent. */
export function textAt(path: string): string | undefined {
  return entryAt(path)?.isFile() ? readFileSync(path, "utf8").trim() : undefined;
}

/** The copy in `to` of a path in `from`. */
export function twinOf(path: string, from: string, to: string): string {
  return join(to, relative(from, path));
}

/** Rewrites the paths in `text` that lie in the folder `from`. */
export function replaceFolder(text: string, from: string, to: string): string {
  return text.replace(new RegExp(`(?<![\\w.-])${RegExp.escape(from)}(?![\\w.-])`, "g"), () => to);
}
