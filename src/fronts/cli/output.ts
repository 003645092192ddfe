import { writeSync } from "node:fs";
import { isatty } from "node:tty";
import { hasCode } from "../../base/refusal.ts";
import { printable } from "../../base/text.ts";
import type { Tone } from "../view/labels.ts";

export const STDOUT = 1;
export const STDERR = 2;

/** Synchronous, so that nothing is lost at exit and the streams module is never loaded. */
export function write(fd: number, text: string): void {
  let rest = Buffer.from(text);
  while (rest.length > 0) {
    try {
      rest = rest.subarray(writeSync(fd, rest));
    } catch (error) {
      // As for any filter, a reader that has had enough ends the program.
      if (hasCode(error, "EPIPE")) process.exit(141);
      if (!hasCode(error, "EAGAIN")) throw error;
      Bun.sleepSync(1);
    }
  }
}

export const print = (text: string) => write(STDOUT, `${text}\n`);
export const note = (text: string) => write(STDERR, `${text}\n`);

/** JSON leaves DEL and the C1 controls as they are, and a terminal would obey them. */
export function printJson(value: unknown): void {
  print(JSON.stringify(value).replace(/[\u007f-\u009f]/g, (control) => `\\u00${control.charCodeAt(0).toString(16)}`));
}

/** A model's words: exact for a program, and harmless for a terminal. */
export function printAnswer(text: string): void {
  print(isatty(STDOUT) ? printable(text) : text);
}

/** Prints a command's data as JSON or for a person. */
export function report<Data>(asJson: boolean | undefined, data: Data, describe: (data: Data) => string): undefined {
  if (asJson) printJson(data);
  else print(describe(data));
}

const CODES = { busy: 36, attention: 33, good: 32, bad: 31, plain: 39, dim: 2, bold: 1 };

export type Paint = (style: Tone | "dim" | "bold", text: string) => string;

export function paintFor(fd: number): Paint {
  const colours = isatty(fd) && !process.env.NO_COLOR && process.env.TERM !== "dumb";
  return (style, text) => (colours && text ? `\x1b[${CODES[style]}m${text}\x1b[0m` : text);
}

/** Pads each column to its widest cell. */
export function table(rows: string[][]): string[] {
  const widths: number[] = [];
  for (const row of rows)
    for (const [index, cell] of row.entries()) widths[index] = Math.max(widths[index] ?? 0, Bun.stringWidth(cell));
  return rows.map((row) =>
    row
      .map((cell, index) => cell + " ".repeat((widths[index] ?? 0) - Bun.stringWidth(cell)))
      .join("  ")
      .trimEnd(),
  );
}

export function indent(text: string, by = "  "): string {
  return text.replace(/^(?=.)/gm, by);
}
