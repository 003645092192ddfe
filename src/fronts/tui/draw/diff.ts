import { type FilePatch, parsePatch } from "../../../base/patch.ts";
import { labelsOf } from "../../view/changes.ts";
import { hang, wrap } from "./lines.ts";
import { bold, dim, green, plain, red, type Style, yellow } from "./style.ts";

export interface DiffLine {
  kind: "file" | "gap" | "note" | "notice" | "+" | "-" | " ";
  text: string;
  /** In the old file for a removed line, otherwise in the new. */
  number?: number;
}

const STYLES: Record<DiffLine["kind"], Style> = {
  file: bold,
  gap: dim,
  note: dim,
  notice: yellow,
  "+": green,
  "-": red,
  " ": plain,
};

const SIGNS = { added: "+", removed: "-", kept: " " } as const;

/** One file as a list. The line numbers say where a hunk is, so only the gap between two is marked. */
export function linesOfFile(file: FilePatch): DiffLine[] {
  const { path, lines } = file;
  return [
    ...(path ? [{ kind: "file", text: [path, ...labelsOf(file)].join(" · ") } as const] : []),
    ...lines.flatMap(({ kind, text, revealed, before, after }, index): DiffLine | [] => {
      if (kind !== "note") return { kind: SIGNS[kind], text: revealed ?? text, number: after ?? before };
      if (!text.startsWith("@@ ")) return { kind, text };
      return lines[index - 1] && lines[index - 1]?.kind !== "note" ? { kind: "gap", text: "    ⋮" } : [];
    }),
  ];
}

export function readDiff(patch: string): DiffLine[] {
  return parsePatch(patch).flatMap(linesOfFile);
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
