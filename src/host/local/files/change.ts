// Shows a change to one file, or makes it.
import { unlink } from "node:fs/promises";
import { statIfAny } from "../../../base/files.ts";
import { Refusal } from "../../../base/refusal.ts";
import { type Changed, type ChangeRequest, shownPath } from "../../files.ts";
import type { Planner } from "./planner.ts";
import { replaceFile } from "./replace-file.ts";

/** `target` is where the request's path leads. The caller has that file's turn. */
export async function changeFile(
  target: string,
  request: ChangeRequest,
  planner: Planner,
  signal: AbortSignal,
): Promise<Changed> {
  const name = shownPath(request);
  const stats = await statIfAny(target);
  if (stats && !stats.isFile()) {
    throw new Refusal("not_a_file", `${name} is a folder, pipe or device. Name a regular file.`);
  }
  const { change } = request;
  const from = change.kind === "patch" ? change.from : undefined;
  if (from && stats) throw new Refusal("bad_input", `${name} exists already. Delete it first, or update it.`);
  const source = from ? await statIfAny(from) : stats;
  const sourceBytes = source?.isFile() ? source.size : undefined;
  const { content, ...changed } = await planner.plan({ request, source: from ?? target, sourceBytes }, signal);
  if (!request.dryRun) {
    signal.throwIfAborted();
    if (content === undefined) await unlink(target);
    else await replaceFile(target, content, stats, request.writer, source);
  }
  return changed;
}
