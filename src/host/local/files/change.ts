// Plans a change to one file, then shows it or makes it.
import { isUtf8 } from "node:buffer";
import type { Stats } from "node:fs";
import { readFile } from "node:fs/promises";
import { diffOf } from "../../../base/diff.ts";
import { statIfAny } from "../../../base/files.ts";
import { Refusal } from "../../../base/refusal.ts";
import { plural } from "../../../base/text.ts";
import { type Changed, type ChangeRequest, shownPath } from "../../files.ts";
import { notFound } from "./errors.ts";
import { replaceFile } from "./replace-file.ts";
import { LOADED_MB_MAX, substitute } from "./substitute.ts";

const DIFF_CHARS_MAX = 1_000_000;

type Content = Buffer | "missing" | "too large";

/** `target` is where the request's path leads. The caller has that file's turn. */
export async function changeFile(target: string, request: ChangeRequest, signal: AbortSignal): Promise<Changed> {
  const name = shownPath(request);
  const stats = await statIfAny(target);
  if (stats && !stats.isFile()) {
    throw new Refusal("not_a_file", `${name} is a folder, pipe or device. Name a regular file.`);
  }
  const current = await load(target, stats);
  const { content, summary } = await plan(current, request);
  const isText = typeof current !== "string" && !current.includes(0);
  const diff = await diffOf(name, isText ? current.toString() : "", content);
  const note = stats && !isText ? `Replaces ${stats.size} bytes that are not shown.\n` : "";
  if (!request.dryRun) {
    signal.throwIfAborted();
    await replaceFile(target, content, stats, request.writer);
  }
  return { summary, diff: note + bounded(diff) };
}

async function load(target: string, stats: Stats | undefined): Promise<Content> {
  if (!stats) return "missing";
  return stats.size > LOADED_MB_MAX * 1e6 ? "too large" : readFile(target);
}

/** Decides the file's new content, and what to tell the model. */
async function plan(current: Content, request: ChangeRequest): Promise<{ content: string; summary: string }> {
  const { change } = request;
  const name = shownPath(request);
  if (change.kind === "write") {
    const size = plural(Buffer.byteLength(change.content), "byte");
    return { content: change.content, summary: `${current === "missing" ? "Created" : "Replaced"} ${name} (${size}).` };
  }
  if (current === "missing") throw await notFound(request);
  if (current === "too large") {
    throw new Refusal("file_too_large", `${name} is over ${LOADED_MB_MAX} MB. Change it with bash.`);
  }
  if (!isUtf8(current) || current.includes(0)) {
    throw new Refusal("not_utf8", `${name} is not UTF-8 text, so it was left alone. Change or convert it with bash.`);
  }
  const { content, where } = substitute(current.toString(), change);
  return { content, summary: `Edited ${name}: ${where}.` };
}

function bounded(diff: string): string {
  if (diff.length <= DIFF_CHARS_MAX) return diff;
  return `${diff.slice(0, DIFF_CHARS_MAX).toWellFormed()}\n[${diff.length - DIFF_CHARS_MAX} more characters are not shown.]\n`;
}
