// Plans a change to one file, then shows it or makes it.
import { isUtf8 } from "node:buffer";
import type { Stats } from "node:fs";
import { lstat, readFile, unlink } from "node:fs/promises";
import { diffOf } from "../../../base/diff.ts";
import { statIfAny } from "../../../base/files.ts";
import { Refusal } from "../../../base/refusal.ts";
import { plural } from "../../../base/text.ts";
import { type Changed, type ChangeRequest, shownPath } from "../../files.ts";
import { notFound } from "./errors.ts";
import { applyHunks } from "./hunks.ts";
import { replaceFile } from "./replace-file.ts";
import { inStyleOf, LOADED_MB_MAX, substitute } from "./substitute.ts";

const DIFF_CHARS_MAX = 1_000_000;

type Content = Buffer | "missing" | "too large";

/** `target` is where the request's path leads. The caller has that file's turn. */
export async function changeFile(target: string, request: ChangeRequest, signal: AbortSignal): Promise<Changed> {
  const name = shownPath(request);
  const stats = await statIfAny(target);
  if (stats && !stats.isFile()) {
    throw new Refusal("not_a_file", `${name} is a folder, pipe or device. Name a regular file.`);
  }
  const { change } = request;
  const from = change.kind === "patch" ? change.from : undefined;
  if (from && stats) throw new Refusal("bad_input", `${name} exists already. Delete it first, or update it.`);
  const source = from ? await statIfAny(from) : stats;
  const current = await load(from ?? target, source);
  const { content, summary } = await plan(current, { ...request, path: from ?? request.path }, name);
  const isText = typeof current !== "string" && !current.includes(0);
  const diff = await diffOf(name, isText && !from ? current.toString() : "", content ?? "");
  const note = stats && !isText ? `Replaces ${stats.size} bytes that are not shown.\n` : "";
  if (!request.dryRun) {
    signal.throwIfAborted();
    if (content === undefined) await unlink(target);
    else await replaceFile(target, content, stats, request.writer, source);
  }
  return { summary, diff: note + bounded(diff) };
}

async function load(target: string, stats: Stats | undefined): Promise<Content> {
  if (!stats?.isFile()) return "missing";
  return stats.size > LOADED_MB_MAX * 1e6 ? "too large" : readFile(target);
}

/** Decides what becomes of the content of the request's file, and what to tell the model. No content is no file. */
async function plan(
  current: Content,
  request: ChangeRequest,
  name: string,
): Promise<{ content?: string; summary: string }> {
  const { change } = request;
  if (change.kind === "write") return rewrite(current, change.content, name);
  if (current === "missing") throw await notFound(request);
  if (change.kind === "delete") {
    // The change was judged for the file that the link leads to.
    if ((await lstat(request.path)).isSymbolicLink()) {
      throw new Refusal("not_a_file", `${name} is a symlink. Remove or move it with bash.`);
    }
    return { summary: `Deleted ${name}.` };
  }
  const source = shownPath(request);
  if (current === "too large") {
    throw new Refusal("file_too_large", `${source} is over ${LOADED_MB_MAX} MB. Change it with bash.`);
  }
  if (!isUtf8(current) || current.includes(0)) throw notUtf8(source);
  if (change.kind === "patch") {
    const content = applyHunks(current.toString(), change.hunks, source);
    return { content, summary: `${change.from ? "Created" : "Edited"} ${name}.` };
  }
  const { content, where } = substitute(current.toString(), change);
  return { content, summary: `Edited ${name}: ${where}.` };
}

function rewrite(current: Content, given: string, name: string): { content: string; summary: string } {
  if (typeof current !== "string" && isInOtherEncoding(current)) throw notUtf8(name);
  const content = typeof current === "string" || current.includes(0) ? given : inStyleOf(current.toString(), given);
  const size = plural(Buffer.byteLength(content), "byte");
  const kept = content === given ? "" : " It keeps its own line ends and BOM; only bash changes those.";
  return { content, summary: `${current === "missing" ? "Created" : "Replaced"} ${name} (${size}).${kept}` };
}

/** Text such as Latin-1, or UTF-16 with its BOM, as opposed to UTF-8 or binary data. */
function isInOtherEncoding(bytes: Buffer): boolean {
  return ["fffe", "feff"].includes(bytes.toString("hex", 0, 2)) || !(isUtf8(bytes) || bytes.includes(0));
}

function notUtf8(name: string): Refusal {
  return new Refusal("not_utf8", `${name} is not UTF-8 text, so it was left alone. Change or convert it with bash.`);
}

function bounded(diff: string): string {
  if (diff.length <= DIFF_CHARS_MAX) return diff;
  return `${diff.slice(0, DIFF_CHARS_MAX).toWellFormed()}\n[${diff.length - DIFF_CHARS_MAX} more characters are not shown.]\n`;
}
