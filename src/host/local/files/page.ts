// One page of numbered lines, cut from text that arrives in chunks.
import { Refusal } from "../../../base/refusal.ts";
import { plural } from "../../../base/text.ts";
import { PAGE_CHARS_MAX, type Range } from "../../files.ts";

export async function pageOf(chunks: AsyncIterable<string> | Iterable<string>, range: Range): Promise<string> {
  const text = await textFrom(chunks, range);
  if (text === "") return "[Empty.]";
  const lines = text.split(/\r?\n/);
  if (lines.at(-1) === "") lines.pop();
  const rows: string[] = [];
  let chars = 0;
  for (const line of lines) {
    const number = range.offset + rows.length;
    if (rows.length === 0 && line.length > PAGE_CHARS_MAX) return startOfLongLine(line, range);
    const row = `${number}\t${line}`;
    chars += row.length + 1;
    if (rows.length === range.limit || (rows.length > 0 && chars > PAGE_CHARS_MAX)) {
      rows.push(`[More follows. Go on with offset=${number}.]`);
      break;
    }
    rows.push(row);
  }
  return rows.join("\n");
}

function startOfLongLine(line: string, { offset, column }: Range): string {
  const part = line.slice(0, PAGE_CHARS_MAX).replace(/[\ud800-\udbff]$/, "");
  const next = `Go on with offset=${offset} column=${column + part.length}, or skip the rest with offset=${offset + 1}.`;
  return `${offset}\t${part.toWellFormed()}\n[The line is longer. ${next}]`;
}

/** The text from `range` on: all that is left, or more than a page and a line end. What comes before is not kept. */
async function textFrom(chunks: AsyncIterable<string> | Iterable<string>, { offset, column }: Range): Promise<string> {
  let line = 1;
  let charsToSkip = column - 1;
  let endsInLine = false;
  let text = "";
  for await (const chunk of chunks) {
    if (chunk !== "") endsInLine = !chunk.endsWith("\n");
    let at = 0;
    while (line < offset && at < chunk.length) {
      const end = chunk.indexOf("\n", at);
      if (end !== -1) line++;
      at = end === -1 ? chunk.length : end + 1;
    }
    const skipped = chunk.slice(at, at + charsToSkip);
    if (skipped.includes("\n")) break;
    charsToSkip -= skipped.length;
    text += chunk.slice(at + skipped.length);
    if (text.length > PAGE_CHARS_MAX + 2) break;
  }
  if (text !== "" || (offset === 1 && column === 1)) return text;
  if (line === offset && column > 1) {
    throw new Refusal("past_end", `Line ${offset} ends before column ${column}. Go on with offset=${offset + 1}.`);
  }
  const lines = plural(endsInLine ? line : line - 1, "line");
  throw new Refusal("past_end", `Offset ${offset} is past the end, which comes after ${lines}. Use a lower one.`);
}
