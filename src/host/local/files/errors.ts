// Tells a model why a path cannot be used.
import type { Stats } from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { statIfAny } from "../../../base/files.ts";
import { nearest } from "../../../base/near.ts";
import { hasCode, messageOf, Refusal } from "../../../base/refusal.ts";
import { type FileRequest, shownPath } from "../../files.ts";

/** The file or folder that is asked for. Anything else could block or never end when read. */
export async function statFileOrFolder(request: FileRequest): Promise<Stats> {
  const stats = await statIfAny(request.path);
  if (!stats) throw await notFound(request);
  if (stats.isFile() || stats.isDirectory()) return stats;
  throw new Refusal("not_a_file", `${shownPath(request)} is a pipe, socket or device. Name a regular file.`);
}

export async function notFound({ path, directory }: FileRequest): Promise<Refusal> {
  let missing = path;
  while (!(await statIfAny(dirname(missing)))) missing = dirname(missing);
  const folder = dirname(missing);
  const name = basename(missing);
  const names = (await readdir(folder)).sort();
  const near = nearest(name, names, 3).map((index) => shownPath({ path: join(folder, names[index] ?? ""), directory }));
  const next = near.length > 0 ? `Near names: ${near.join(", ")}` : "Look for it with glob.";
  const cause = names.includes(name) ? "leads through a broken symlink" : "does not exist";
  return new Refusal("not_found", `${shownPath({ path, directory })} ${cause}. ${next}`);
}

/** Runs `work`, and turns what the file system refuses into a refusal. */
export async function explainingErrors<T>(request: FileRequest, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof Error && "syscall" in error)) throw error;
    const next = hasCode(error, "ENOSPC", "EDQUOT") ? "Free some space first." : "Check the path and its permissions.";
    throw new Refusal("file_error", `Cannot use ${shownPath(request)}: ${messageOf(error)}. ${next}`);
  }
}
