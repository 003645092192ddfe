// Applies a patch's hunks by their content. Lines that stay keep their bytes, and new ones take their neighbour's end.
import { Refusal } from "../../../base/refusal.ts";
import { oneLine } from "../../../base/text.ts";
import type { Hunk } from "../../files.ts";
import { bomOf } from "./substitute.ts";

const LINES_QUOTED_MAX = 12;
/** From the strictest, so that a loose match never wins over an exact one. */
const FORMS = [(line: string) => line, (line: string) => line.trimEnd(), (line: string) => line.trim()];
/** Hunks that match exactly take about one for each line. Loose ones, and lines that repeat, can take far more. */
const COMPARISONS_MAX = 50_000_000;
const CHARS_IN_A_COMPARISON = 100;

export function applyHunks(original: string, hunks: Hunk[], name: string): string {
  const bom = bomOf(original);
  const raw: string[] = original.slice(bom.length).match(/[^\n]*\n|[^\n]+/g) ?? [];
  const lines = raw.map((line) => line.replace(/\r?\n$/, ""));
  const endNear = (at: number) => /\r?\n$/.exec(raw[at] ?? "")?.[0];
  const endAt = (at: number) => endNear(at) ?? endNear(at - 1) ?? endNear(at - 2) ?? "\n";
  const isUnended = raw.length > 0 && !endNear(raw.length - 1);
  if (isUnended) raw[raw.length - 1] += endAt(raw.length - 1);

  const search = new LineSearch(lines, name);
  let content = bom;
  let at = 0;
  for (const hunk of hunks) {
    const start = startOf(hunk, search, at);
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

function startOf({ anchors, lines: marked, atEnd }: Hunk, search: LineSearch, cursor: number): number {
  const { lines, name } = search;
  let from = cursor;
  for (const anchor of anchors) {
    const at = search.find([anchor], from) ?? search.findPart(anchor, from) ?? -1;
    // Models name one function again for each hunk inside it.
    if (at === -1 && search.findPart(anchor, 0) === undefined) throw miss(name, [anchor]);
    from = Math.max(from, at + 1);
  }
  const old = marked.filter(({ mark }) => mark !== "+").map(({ text }) => text);
  if (old.length === 0) return anchors.length > 0 && !atEnd ? from : lines.length;
  if (atEnd) from = Math.max(from, lines.length - old.length);
  // The anchor may be repeated as the hunk's first line.
  const repeatsAnchor = from > cursor && !atEnd && old[0]?.trim() === lines[from - 1]?.trim();
  const start = search.find(old, repeatsAnchor ? from - 1 : from);
  if (start === undefined) throw miss(name, old);
  return start;
}

/** Searches one file's lines, and refuses once all searches together have taken too many comparisons. */
class LineSearch {
  private comparisons = 0;
  private readonly linesByForm = new Map<unknown, string[]>();

  constructor(
    readonly lines: string[],
    readonly name: string,
  ) {}

  /** Where the lines `wanted` first stand together. */
  find(wanted: string[], from: number): number | undefined {
    for (const form of FORMS) {
      const lines = this.linesByForm.getOrInsertComputed(form, () => this.lines.map(form));
      const forms = wanted.map(form);
      for (let start = from; start + forms.length <= lines.length; start++) {
        let matched = 0;
        while (matched < forms.length && this.counted(lines[start + matched]) === forms[matched]) matched++;
        if (matched === forms.length) return start;
      }
    }
    return undefined;
  }

  /** The first line that has `part` in it. */
  findPart(part: string, from: number): number | undefined {
    for (let at = from; at < this.lines.length; at++) if (this.counted(this.lines[at]).includes(part)) return at;
    return undefined;
  }

  private counted(line = ""): string {
    this.comparisons += 1 + line.length / CHARS_IN_A_COMPARISON;
    if (this.comparisons <= COMPARISONS_MAX) return line;
    const next = "Send fewer hunks at once, each with a few distinctive lines, copied exactly.";
    throw new Refusal("bad_input", `It takes too long to place this patch in ${this.name}. ${next}`);
  }
}

function miss(name: string, wanted: string[]): Refusal {
  const quoted = wanted.slice(0, LINES_QUOTED_MAX).map((line) => oneLine(line, 200));
  const next = "Read the file again, copy its lines exactly, and give hunks in the file's order.";
  return new Refusal("edit_miss", `These lines are not in ${name}:\n${quoted.join("\n")}\n${next}`);
}
