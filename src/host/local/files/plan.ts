// Works out a change to one file, and writes nothing.
import { isUtf8 } from "node:buffer";
import { lstat, readFile } from "node:fs/promises";
import { diffOf } from "../../../base/diff.ts";
import { Refusal } from "../../../base/refusal.ts";
import { plural } from "../../../base/text.ts";
import { type Changed, type ChangeRequest, shownPath } from "../../files.ts";
import { notFound } from "./errors.ts";
import { applyHunks } from "./hunks.ts";
import { inStyleOf, LOADED_MB_MAX, substituteEach } from "./substitute.ts";

type Content = Buffer | "missing" | "too large";

export interface PlanRequest {
  request: ChangeRequest;
  /** The file that the new content starts from, and its size if there is one. */
  source: string;
  sourceBytes: number | undefined;
}

export interface Plan extends Changed {
  /** Absent if the file is to go. */
  content?: Uint8Array<ArrayBuffer>;
}

export async function planChange({ request, source, sourceBytes }: PlanRequest): Promise<Plan> {
  const name = shownPath(request);
  const from = request.change.kind === "patch" ? request.change.from : undefined;
  const current = await load(source, sourceBytes);
  const { content, summary } = await contentAfter(current, { ...request, path: from ?? request.path }, name);
  const isText = typeof current !== "string" && !current.includes(0);
  const diff = await diffOf(name, isText && !from ? current.toString() : "", content ?? "");
  const note = current !== "missing" && !isText ? `Replaces ${sourceBytes} bytes that are not shown.\n` : "";
  const bytes = content === undefined ? undefined : new TextEncoder().encode(content);
  return { summary, diff: note + diff, hadContent: Boolean(sourceBytes), content: bytes };
}

async function load(path: string, bytes: number | undefined): Promise<Content> {
  if (bytes === undefined) return "missing";
  return bytes > LOADED_MB_MAX * 1e6 ? "too large" : readFile(path);
}

/** Decides what becomes of the content of the request's file, and what to tell the model. No content is no file. */
async function contentAfter(
  current: Content,
  request: ChangeRequest,
  name: string,
): Promise<{ content?: string; summary: string }> {
  const { change } = request;
  if (change.kind === "write") return rewrite(current, change.content, name);
  // Claude Code and Gemini CLI make a file by replacing nothing in it.
  if (current === "missing" && change.kind === "edit" && change.replacements[0]?.old === "") {
    return rewrite(current, substituteEach("", change.replacements).content, name);
  }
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
  const { content, where } = substituteEach(current.toString(), change.replacements);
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
