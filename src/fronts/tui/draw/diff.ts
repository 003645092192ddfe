import { parsePatch } from "../../view/patch.ts";
import { hang, wrap } from "./lines.ts";
import { bold, dim, green, plain, red, type Style } from "./style.ts";

export interface DiffLine {
  kind: "file" | "gap" | "note" | "+" | "-" | " ";
  text: string;
  /** In the old file for a removed line, otherwise in the new. */
  number?: number;
}

const STYLES: Record<DiffLine["kind"], Style> = { file: bold, gap: dim, note: dim, "+": green, "-": red, " ": plain };

const SIGNS = { added: "+", removed: "-", kept: " " } as const;

/** A unified diff as one list. The line numbers say where a hunk is, so only the gap between two is marked. */
export function readDiff(patch: string): DiffLine[] {
  return parsePatch(patch).flatMap(({ path, lines }) => [
    ...(path ? [{ kind: "file", text: path } as const] : []),
    ...lines.flatMap(({ kind, text, before, after }, index): DiffLine | [] => {
      if (kind !== "note") return { kind: SIGNS[kind], text, number: after ?? before };
      if (!text.startsWith("@@ ")) return { kind, text };
      return lines[index - 1] && lines[index - 1]?.kind !== "note" ? { kind: "gap", text: "    ⋮" } : [];
    }),
  ]);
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
