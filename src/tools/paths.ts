// How the file tools take a path from a model, show one to it, and tell it why one cannot be used.

import type { Stats } from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { z } from "zod";
import { statIfAny } from "../base/files.ts";
import { hasCode, messageOf, Refusal } from "../base/refusal.ts";
import { expandHome } from "../config/lookup.ts";
import type { ToolContext } from "../core/calls/tool.ts";
import { asCommandsSee } from "../permissions/sandbox.ts";
import { nearest } from "./nearest.ts";

/** Text that the system takes as a path or an argument. */
export const argument = z.string().refine((text) => !text.includes("\0"), "must not contain a NUL character");

export function absolute(path: string, { scope, env }: ToolContext): string {
  return asCommandsSee(resolve(scope.directory, expandHome(path, env)), scope);
}

/** Relative to the agent's folder if it is inside, else whole. */
export function shown(path: string, { scope }: ToolContext): string {
  if (path === scope.directory) return ".";
  return path.startsWith(`${scope.directory}/`) ? path.slice(scope.directory.length + 1) : path;
}

/** The file or folder at `path`. Anything else could block or never end when read. */
export async function existing(path: string, context: ToolContext): Promise<Stats> {
  const stats = await statIfAny(path);
  if (!stats) throw await notFound(path, context);
  if (stats.isFile() || stats.isDirectory()) return stats;
  throw new Refusal("not_a_file", `${shown(path, context)} is a pipe, socket or device. Name a regular file.`);
}

export async function notFound(path: string, context: ToolContext): Promise<Refusal> {
  let missing = path;
  while (!(await statIfAny(dirname(missing)))) missing = dirname(missing);
  const folder = dirname(missing);
  const name = basename(missing);
  const names = (await readdir(folder)).sort();
  const near = nearest(name, names, 3).map((index) => shown(join(folder, names[index] ?? ""), context));
  const next = near.length > 0 ? `Near names: ${near.join(", ")}` : "Look for it with glob.";
  const cause = names.includes(name) ? "leads through a broken symlink" : "does not exist";
  return new Refusal("not_found", `${shown(path, context)} ${cause}. ${next}`);
}

/** Runs `work`, and turns what the file system refuses into a refusal. */
export async function explaining<T>(path: string, context: ToolContext, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof Error && "syscall" in error)) throw error;
    const next = hasCode(error, "ENOSPC", "EDQUOT") ? "Free some space first." : "Check the path and its permissions.";
    throw new Refusal("file_error", `Cannot use ${shown(path, context)}: ${messageOf(error)}. ${next}`);
  }
}
