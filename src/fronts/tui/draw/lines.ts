// The screen is a list of lines, made afresh for each frame from only what is visible.
import { type TuiMouseEvent, visibleWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { plural, printable } from "../../../base/text.ts";
import { dim, plain, type Style } from "./style.ts";

export interface Line {
  /** Styled, and safe to print. */
  text: string;
  click?: (event: TuiMouseEvent) => void;
}

export const BLANK: Line = { text: "" };

export function linesOf(texts: readonly string[], click?: Line["click"]): Line[] {
  return texts.map((text) => ({ text, click }));
}

/** Parts side by side, each with its own click. */
export function beside(parts: Line[], separator: string): Line {
  return {
    text: parts.map(({ text }) => text).join(separator),
    click(event) {
      let end = 0;
      for (const part of parts) {
        end += visibleWidth(part.text + separator);
        if (event.x < end) return part.click?.(event);
      }
    },
  };
}

export function fit(text: string, width: number): string {
  return visibleWidth(text) <= width ? text : Bun.sliceAnsi(text, 0, Math.max(0, width), "…");
}

/** Exactly `width` columns. */
export function cell(text: string, width: number): string {
  const fitted = fit(text, width);
  return fitted + " ".repeat(Math.max(0, width - visibleWidth(fitted)));
}

/** One text at each edge. The left one gives way. */
export function spread(left: string, right: string, width: number): string {
  return right ? `${cell(left, width - visibleWidth(right) - 2)}  ${right}` : fit(left, width);
}

/** A line across the screen, with a label from its fourth column and an aside at its end. */
export function rule(label: string, width: number, style: Style = dim, aside = ""): string {
  const end = aside && ` ${aside} ${style("──")}`;
  const start = `${style("──")} ${fit(label, width - 6 - visibleWidth(end))} `;
  return start + style("─".repeat(Math.max(0, width - visibleWidth(start + end)))) + end;
}

export function dotted(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join(dim(" · "));
}

/** Keys, each with what it does. */
export function hints(keys: Record<string, string | false | undefined>): string {
  return dotted(...Object.entries(keys).map(([key, does]) => does && `${key} ${dim(does)}`));
}

/** Raw text as safe lines of at most `width` columns. */
export function wrap(text: string, width: number, style: Style = plain): string[] {
  return wrapTextWithAnsi(printable(text).replaceAll("\t", "   "), Math.max(1, width)).map(style);
}

/** Puts `first` before the first line, and `rest` before the others. */
export function hang(first: string, lines: readonly string[], rest = " ".repeat(visibleWidth(first))): string[] {
  return lines.map((line, index) => (index === 0 ? first : rest) + line);
}

const LINE_CHARS_MAX = 500;

/** The first lines that `draw` makes of a text, and how many are left out. A long text costs no more than a short one. */
export function fold(text: string, linesMax: number, draw: (text: string) => readonly string[]): readonly string[] {
  const head = text.slice(0, linesMax * LINE_CHARS_MAX);
  const lines = draw(head);
  const left = lines.length - linesMax + text.slice(head.length).split("\n").length - 1;
  if (left <= 1 && head.length === text.length) return lines;
  return [...lines.slice(0, linesMax), dim(`… ${plural(Math.max(1, left), "more line")} (ctrl+o)`)];
}

/** Exactly `height` lines. */
export function filled(lines: Line[], height: number): Line[] {
  return Array.from({ length: Math.max(0, height) }, (_, index) => lines[index] ?? BLANK);
}
