import { hang, wrap } from "./lines.ts";
import { bold, dim, green, plain, red, type Style } from "./style.ts";

export interface DiffLine {
  kind: "file" | "gap" | "note" | "+" | "-" | " ";
  text: string;
  /** In the old file for a removed line, otherwise in the new. */
  number?: number;
}

const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;
const STYLES: Record<DiffLine["kind"], Style> = { file: bold, gap: dim, note: dim, "+": green, "-": red, " ": plain };

/** Reads a unified diff, which may be cut short. What is neither a hunk nor a header is kept as a note. */
export function readDiff(patch: string): DiffLine[] {
  const lines: DiffLine[] = [];
  let [before, beforeEnd, after, afterEnd] = [0, 0, 0, 0];
  let isGit = false;
  for (const text of patch.replace(/\n$/, "").split(/\r?\n/)) {
    const kind = text.charAt(0);
    const hunk = HUNK.exec(text);
    if ((before < beforeEnd || after < afterEnd) && (kind === "+" || kind === "-" || kind === " ")) {
      lines.push({ kind, text: text.slice(1), number: kind === "-" ? before : after });
      if (kind !== "+") before++;
      if (kind !== "-") after++;
    } else if (hunk) {
      [before, after] = [Number(hunk[1]), Number(hunk[3])];
      [beforeEnd, afterEnd] = [before + Number(hunk[2] ?? 1), after + Number(hunk[4] ?? 1)];
      if (lines.at(-1)?.number !== undefined) lines.push({ kind: "gap", text: "    ⋮" });
    } else if (text.startsWith("diff --git ")) {
      isGit = true;
      lines.push({ kind: "file", text: text.slice(11).replace(/^a\/(.*) b\/\1$/, "$1") });
    } else if (text.startsWith("+++ ") && !isGit) {
      lines.push({ kind: "file", text: text.slice(4) });
    } else if (!/^(--- |\+\+\+ |index )/.test(text)) {
      lines.push({ kind: "note", text });
    }
  }
  return lines;
}

export function drawDiffLine({ kind, text, number }: DiffLine, width: number): string[] {
  const style = STYLES[kind];
  if (number === undefined) return wrap(text, width, style);
  const gutter = `${String(number).padStart(4)} `;
  return hang(`${dim(gutter)}${style(kind)} `, wrap(text, width - gutter.length - 2, style));
}

export function drawDiff(patch: string, width: number, { names = true } = {}): string[] {
  return readDiff(patch).flatMap((line) => (line.kind === "file" && !names ? [] : drawDiffLine(line, width)));
}
