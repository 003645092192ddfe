// Replaces text as a model sees it, with LF and no BOM, in a file that keeps its own line ends and BOM.
import { Refusal } from "../../../base/refusal.ts";
import type { Replacement } from "../../files.ts";
import { explainMiss } from "./miss.ts";

/** The largest file that is read whole in order to change it. */
export const LOADED_MB_MAX = 16;
const MATCHES_MAX = 50_000;
const LINES_NAMED_MAX = 10;

/** Makes each replacement in what the last one left. */
export function substituteEach(original: string, replacements: Replacement[]): { content: string; where: string } {
  let content = original;
  const descriptions = replacements.map((replacement, index) => {
    try {
      const made = substitute(content, replacement);
      if (made.content.length - original.length > LOADED_MB_MAX * 1e6) throw tooMuchGrowth();
      content = made.content;
      return made.where;
    } catch (error) {
      if (!(error instanceof Refusal) || replacements.length === 1) throw error;
      const which = `Edit ${index + 1} of ${replacements.length} failed, so none was made.`;
      throw new Refusal(error.code, `${which} ${error.message}`);
    }
  });
  return { content, where: descriptions.join("; ") };
}

function tooMuchGrowth(): Refusal {
  return new Refusal("file_too_large", `The file would grow by over ${LOADED_MB_MAX} MB. Change it with bash.`);
}

export function substitute(original: string, call: Replacement): { content: string; where: string } {
  const bom = bomOf(original);
  const raw = original.slice(bom.length);
  const [text, old, replacement] = [withLf(raw), withLf(call.old), withLf(call.new)];
  if (old === "" && raw === "") return { content: bom + call.new, where: "it was empty" };
  if (old === "") throw new Refusal("edit_empty", "`old` is empty. Give the text to replace, or use write.");
  if (old === replacement) throw new Refusal("edit_same", "`old` and `new` are the same. Give the changed text.");

  const starts = matchesOf(text, old);
  const [first] = starts;
  if (first === undefined) throw new Refusal("edit_miss", explainMiss(text, old, replacement));
  if (!call.all) requireUnique(text, starts.length > 1 ? starts : [first, text.indexOf(old, first + 1)]);
  if (starts.length * (replacement.length - old.length) > LOADED_MB_MAX * 1e6) throw tooMuchGrowth();

  const rawOffset = rawOffsets(raw);
  const lineEndAt = lineEnds(raw);
  let content = bom;
  let copied = 0;
  for (const start of starts) {
    const [from, to] = [rawOffset(start), rawOffset(start + old.length)];
    content += raw.slice(copied, from) + withEndsOf(raw.slice(from, to), replacement, lineEndAt(from));
    copied = to;
  }
  return { content: content + raw.slice(copied), where: describe(text, starts) };
}

/** New content for a whole file. A model sees neither a BOM nor a CR, so only one that it writes is its wish. */
export function inStyleOf(original: string, content: string): string {
  const bom = bomOf(content) ? "" : bomOf(original);
  if (content.includes("\r\n") || !original.includes("\r\n")) return bom + content;
  const isMostlyCrlf = original.split("\r\n").length >= original.split(/(?<!\r)\n/).length;
  return bom + withEndsOf(original.slice(bom.length), content, isMostlyCrlf ? "\r\n" : "\n");
}

export function bomOf(text: string): string {
  return text.startsWith("\ufeff") ? "\ufeff" : "";
}

function withLf(text: string): string {
  return text.replaceAll("\r\n", "\n");
}

function matchesOf(text: string, old: string): number[] {
  const starts: number[] = [];
  for (let at = text.indexOf(old); at !== -1; at = text.indexOf(old, at + old.length)) {
    if (starts.push(at) > MATCHES_MAX) {
      throw new Refusal("edit_ambiguous", `\`old\` has over ${MATCHES_MAX} matches. Make it longer, or use bash.`);
    }
  }
  return starts;
}

/** `starts` may end in the -1 of a search for an overlapping match. */
function requireUnique(text: string, starts: number[]): void {
  if (starts.at(-1) === -1) return;
  const next = "Add lines around it to pick one, or set `all`.";
  throw new Refusal("edit_ambiguous", `\`old\` has ${describe(text, starts)}. ${next}`);
}

function describe(text: string, starts: number[]): string {
  let line = 1;
  const lines = starts.slice(0, LINES_NAMED_MAX).map((start, index) => {
    line += text.slice(starts[index - 1] ?? 0, start).split("\n").length - 1;
    return line;
  });
  if (starts.length === 1) return `1 match, at line ${line}`;
  return `${starts.length} matches, at lines ${lines.join(", ")}${starts.length > lines.length ? " and more" : ""}`;
}

/** Maps rising offsets in `withLf(raw)` to offsets in `raw`. */
function rawOffsets(raw: string): (offset: number) => number {
  let dropped = 0;
  let next = raw.indexOf("\r\n");
  return (offset) => {
    for (; next !== -1 && next < offset + dropped; next = raw.indexOf("\r\n", next + 2)) dropped++;
    return offset + dropped;
  };
}

/** Maps rising offsets in `raw` to the end of their line. A last line without one takes that of the line before. */
function lineEnds(raw: string): (offset: number) => string {
  const last = raw.lastIndexOf("\n");
  let newline = -1;
  return (offset) => {
    if (newline < offset) newline = offset > last ? last : raw.indexOf("\n", offset);
    return raw[newline - 1] === "\r" ? "\r\n" : "\n";
  };
}

/** A line that stays keeps its end. A changed one takes the end of the line in its place, and an added one `usual`. */
function withEndsOf(replaced: string, replacement: string, usual: string): string {
  const oldLines = replaced.split("\n").slice(0, -1);
  const endOf = (line: string | undefined) => (line === undefined ? usual : line.endsWith("\r") ? "\r\n" : "\n");
  const byText = Map.groupBy(oldLines.toReversed(), (line) => line.replace(/\r$/, ""));
  const lines = replacement.split("\n");
  const rest = lines.pop() ?? "";
  return lines.map((line, index) => line + endOf(byText.get(line)?.pop() ?? oldLines[index])).join("") + rest;
}
