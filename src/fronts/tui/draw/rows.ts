// How each kind of transcript row looks, folded and unfolded.
import type { Call, Result } from "../../../base/message.ts";
import { oneLine, plural } from "../../../base/text.ts";
import { isTerminalOutput, type RowBody, type Status } from "../../view/transcript.ts";
import { drawDiff } from "./diff.ts";
import { fit, fold, hang, wrap } from "./lines.ts";
import { markdown } from "./markdown.ts";
import { bold, cyan, dim, green, italic, plain, red, strikethrough, TONES } from "./style.ts";

export interface RowLayout {
  width: number;
  unfolded: boolean;
}

type RowOf<Kind> = Extract<RowBody, { kind: Kind }>;

const FOLDED_LINES = { user: 16, status: 8, command: 30, output: 3, diff: 12 };
/** Tools whose output is for the model. Folded, they show only its size. */
const LOOKUPS = new Set(["read", "glob", "grep", "webfetch", "recall", "skill", "agent_list"]);

function folded(text: string, kind: keyof typeof FOLDED_LINES, layout: RowLayout, draw: (text: string) => string[]) {
  return layout.unfolded ? draw(text) : fold(text, FOLDED_LINES[kind], draw);
}

export function drawUser({ text, images }: Omit<RowOf<"user">, "kind">, layout: RowLayout): string[] {
  const attached = images?.length ? [dim(`[${plural(images.length, "image")}]`)] : [];
  const words = folded(text, "user", layout, (head) => wrap(head, layout.width - 2, bold));
  return hang(cyan("❯ "), [...words, ...attached]);
}

export function drawReply(lines: string[]): string[] {
  return hang("● ", lines);
}

export function drawReasoning(text: string, { width, unfolded }: RowLayout): string[] {
  const style = (line: string) => dim(italic(line));
  const lines = unfolded ? wrap(text.trim(), width - 2, style) : [fit(style(oneLine(text, width)), width - 2)];
  return hang(dim("∴ "), lines);
}

export function drawStatus(
  { heading, tone, text, literal, cause, facts, minor, byUser }: Status,
  layout: RowLayout,
): string[] {
  const width = layout.width - 2;
  const isShown = text && (layout.unfolded || !minor);
  const draw = (head: string) => (literal ? wrap(Bun.stripANSI(head), width) : markdown(head, width));
  const why = cause ? folded(cause, "status", layout, (head) => wrap(head, width, TONES[tone])) : [];
  const claim = isShown ? folded(text, byUser ? "command" : "status", layout, draw) : [];
  const seen = facts?.flatMap((fact) => wrap(fact, width - 13, dim)) ?? [];
  const title = `${TONES[tone]("◆")} ${(minor ? dim : bold)(TONES[tone](oneLine(heading, 400)))}`;
  return [
    fit(title, layout.width),
    ...hang(dim("│ "), [...why, ...claim, ...hang(dim("Coppice saw: "), seen)], dim("│ ")),
  ];
}

/** `pending` is the mark of a call that has no result yet. */
export function drawCall({ call, summary, result }: RowOf<"call">, layout: RowLayout, pending: string): string[] {
  const failed = result?.isError || (result?.exitCode !== undefined && result.exitCode !== 0);
  const mark = result ? (failed ? red("✗") : green("●")) : pending;
  const title = fit(`${mark} ${summary.replace(/^\S+/, bold)}`, layout.width);
  const inner = { ...layout, width: layout.width - 4 };
  const input = layout.unfolded && !result?.diff ? drawInput(call, inner.width) : [];
  const output = result ? drawResult(result, inner) : [];
  return [title, ...hang(dim("  │ "), input, dim("  │ ")), ...hang(dim("  └ "), output)];
}

function drawInput({ input }: Call, width: number): string[] {
  return Object.entries(typeof input === "object" ? { ...input } : { input }).flatMap(([name, value]) =>
    wrap(`${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`, width),
  );
}

function drawResult({ tool, text, diff, isError }: Result, layout: RowLayout): readonly string[] {
  const { width, unfolded } = layout;
  const output = (isTerminalOutput(tool) ? Bun.stripANSI(text) : text).trimEnd() || "(no output)";
  if (diff) {
    const changes = folded(diff, "diff", layout, (head) => drawDiff(head, width, { names: tool === "apply_patch" }));
    return [...wrap(output, width, dim), ...changes];
  }
  if (!isError && tool === "todo") return output.split("\n").flatMap((item) => drawTodo(item, width));
  const count = output.split("\n").length;
  if (!isError && !unfolded && LOOKUPS.has(tool) && count > 1) return [dim(plural(count, "line"))];
  return folded(output, "output", layout, (head) => wrap(head, width, isError ? red : dim));
}

function drawTodo(item: string, width: number): string[] {
  const text = item.replace(/^\[.\] /, "");
  if (item.startsWith("[x]"))
    return hang(
      green("✓ "),
      wrap(text, width - 2, (line) => dim(strikethrough(line))),
    );
  const isCurrent = item.startsWith("[>]");
  return hang(isCurrent ? cyan("▸ ") : dim("○ "), wrap(text, width - 2, isCurrent ? bold : plain));
}
