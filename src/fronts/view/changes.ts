// How an agent's changes are put to a person, and a person's comments to the agent, the same in every front.

import { type FilePatch, type FileSummary, type PatchLine, parsePatch } from "../../base/patch.ts";
import { firstOf, oneLine, plural } from "../../base/text.ts";
import type { AgentView, AnswerOf, Calls } from "../../client/api.ts";

export type Changes = AnswerOf<"diff">;
export type Review = AnswerOf<"review">;

const FILES_NAMED_MAX = 10;
const QUOTED_LINES_MAX = 40;
const QUOTED_CHARS_MAX = 300;

/** Every file of `changes`, with what the patch has of its lines. */
export function filesOf({ files, patch }: Pick<Changes, "files" | "patch">): FilePatch[] {
  const parsed = Map.groupBy(parsePatch(patch), ({ path }) => path);
  return files.map((file) => ({ ...file, lines: parsed.get(file.path)?.flatMap(({ lines }) => lines) ?? [] }));
}

function describeModes([before, after]: [string, string]): string {
  const isLink = (mode: string) => mode === "120000";
  if (isLink(before) !== isLink(after)) return isLink(after) ? "now a link" : "no longer a link";
  return `mode ${before.slice(-3)} → ${after.slice(-3)}`;
}

/** What has happened to a file that its count of lines does not say. */
export function labelsOf({ status, from, binary, modes, lineEnds }: FileSummary): string[] {
  return [
    status === "added" && "new",
    status === "deleted" && "deleted",
    from && `renamed from ${oneLine(from, 400)}`,
    binary && "binary",
    modes && describeModes(modes),
    lineEnds && `line ends → ${lineEnds}`,
  ].flatMap((label) => label || []);
}

export function describeCount({ kind, files }: Changes): string {
  const count = `${plural(files.length, "file")} changed`;
  return {
    work: `${count}, not yet merged.`,
    scratch: `${count} in a scratch copy. An agent of this type is never merged.`,
    turn: `${count} by the last turn that changed your files.`,
  }[kind];
}

export function describeNothing({ kind, warnings }: Review): string {
  if (kind === "turn") return "No turn has changed your files.";
  if (warnings.length > 0) return "It has changed only files that a merge leaves out.";
  return kind === "scratch" ? "It has changed nothing." : "It has changed nothing, or its work is merged already.";
}

export function namesOf(files: string[]): string {
  return firstOf(files, FILES_NAMED_MAX, (path) => oneLine(path, 200));
}

export function describeConflict({ cause, files }: NonNullable<Review["conflict"]>): string {
  const names = namesOf(files);
  return {
    edits: `It conflicts with newer changes in ${names}.`,
    markers: `It has left conflict markers in ${names}.`,
    undecided: `It has not finished resolving its conflicts in ${names}.`,
    obstacle: `A merge would overwrite ${names}, which cannot be saved. Move that away first.`,
  }[cause];
}

/** What to know before merging. */
export function noticesOf({ conflict, warnings }: Review): string[] {
  return conflict ? [describeConflict(conflict), ...warnings] : warnings;
}

/** The daemon refuses if the work is no longer what `review` describes. */
export function mergeShown(calls: Calls, { id, workId }: Pick<Review, "id" | "workId">, onConflict?: "handBack") {
  return calls.call("merge", { target: id, shown: { [id]: workId }, onConflict });
}

export interface Comment {
  path: string;
  /** The lines that it is about. With none, it is about the file. */
  lines: PatchLine[];
  text: string;
}

export function describeLocation({ path, lines }: Omit<Comment, "text">): string {
  const present = lines.flatMap(({ after }) => after ?? []);
  const numbers = present.length > 0 ? present : lines.flatMap(({ before }) => before ?? []);
  const name = oneLine(path, 4096);
  if (numbers.length === 0) return name;
  const range = numbers.length === 1 ? `line ${numbers[0]}` : `lines ${numbers[0]}-${numbers.at(-1)}`;
  return `${name}, ${present.length > 0 ? "" : "removed "}${range}`;
}

/** One message. It quotes the lines, since their numbers may have moved by the time that it is read. */
export function messageOfComments(comments: Comment[]): string {
  const signs = { added: "+", removed: "-", kept: " ", note: "" };
  const quote = ({ kind, text }: PatchLine) => `> ${signs[kind]}${text.slice(0, QUOTED_CHARS_MAX).toWellFormed()}`;
  const parts = comments.map((comment) => {
    const quoted = comment.lines.slice(0, QUOTED_LINES_MAX).map(quote);
    return [`${describeLocation(comment)}:`, ...quoted, comment.text.trim()].join("\n");
  });
  const opening = `I have ${plural(comments.length, "comment")} on your changes. Lines after ">" are quoted from the diff.`;
  return [opening, ...parts].join("\n\n");
}

/** A closed agent takes no mail, so it is resumed with the message. */
export async function sendReview(calls: Calls, { id, state }: AgentView, input: { text: string; key?: string }) {
  if (state === "closed") await calls.call("resume", { target: id, text: input.text });
  else await calls.call("send", { to: id, ...input });
}
