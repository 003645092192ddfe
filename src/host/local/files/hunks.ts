// Applies a patch's hunks by their content. Lines that stay keep their bytes, and new ones take their neighbour's end.
import { Refusal } from "../../../base/refusal.ts";
import { oneLine } from "../../../base/text.ts";
import type { Hunk } from "../../files.ts";
import { bomOf } from "./substitute.ts";

const LINES_QUOTED_MAX = 12;
/** From the strictest, so that a loose match never wins over an exact one. */
const COMPARISONS = [(line: string) => line, (line: string) => line.trimEnd(), (line: string) => line.trim()];

export function applyHunks(original: string, hunks: Hunk[], name: string): string {
  const bom = bomOf(original);
  const raw: string[] = original.slice(bom.length).match(/[^\n]*\n|[^\n]+/g) ?? [];
  const lines = raw.map((line) => line.replace(/\r?\n$/, ""));
  const endNear = (at: number) => /\r?\n$/.exec(raw[at] ?? "")?.[0];
  const endAt = (at: number) => endNear(at) ?? endNear(at - 1) ?? endNear(at - 2) ?? "\n";
  const isUnended = raw.length > 0 && !endNear(raw.length - 1);
  if (isUnended) raw[raw.length - 1] += endAt(raw.length - 1);

  let content = bom;
  let at = 0;
  for (const hunk of hunks) {
    const start = startOf(hunk, lines, at, name);
    content += raw.slice(at, start).join("");
    at = start;
    for (const { mark, text } of hunk.lines) {
      if (mark === "+") content += text + endAt(Math.max(at - 1, 0));
      else if (mark === " ") content += raw[at++];
      else at++;
    }
  }
  content += raw.slice(at).join("");
  return isUnended ? content.replace(/\r?\n$/, "") : content;
}

function startOf({ anchors, lines: marked, atEnd }: Hunk, lines: string[], cursor: number, name: string): number {
  let from = cursor;
  for (const anchor of anchors) {
    const exact = find([anchor], lines, from);
    const at = exact ?? lines.findIndex((line, index) => index >= from && line.includes(anchor));
    // Models name one function again for each hunk inside it.
    if (at === -1 && !lines.slice(0, from).some((line) => line.includes(anchor))) throw miss(name, [anchor]);
    from = Math.max(from, at + 1);
  }
  const old = marked.filter(({ mark }) => mark !== "+").map(({ text }) => text);
  if (old.length === 0) return anchors.length > 0 && !atEnd ? from : lines.length;
  if (atEnd) from = Math.max(from, lines.length - old.length);
  // The anchor may be repeated as the hunk's first line.
  const repeatsAnchor = from > cursor && !atEnd && old[0]?.trim() === lines[from - 1]?.trim();
  const start = find(old, lines, repeatsAnchor ? from - 1 : from);
  if (start === undefined) throw miss(name, old);
  return start;
}

function find(wanted: string[], lines: string[], from: number): number | undefined {
  for (const form of COMPARISONS) {
    const forms = wanted.map(form);
    for (let start = from; start + forms.length <= lines.length; start++) {
      if (forms.every((line, index) => form(lines[start + index] ?? "") === line)) return start;
    }
  }
  return undefined;
}

function miss(name: string, wanted: string[]): Refusal {
  const quoted = wanted.slice(0, LINES_QUOTED_MAX).map((line) => oneLine(line, 200));
  const next = "Read the file again, copy its lines exactly, and give hunks in the file's order.";
  return new Refusal("edit_miss", `These lines are not in ${name}:\n${quoted.join("\n")}\n${next}`);
}
