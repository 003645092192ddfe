// Only the terminal's own sixteen colours are used, so that light and dark themes both read well.
import type { Tone } from "../../view/labels.ts";

export type Style = (text: string) => string;

function attribute(on: number, off: number): Style {
  return (text) => text && `\x1b[${on}m${text}\x1b[${off}m`;
}

function colour(code: number): Style {
  const paint = attribute(code, 39);
  return (text) => (process.env.NO_COLOR ? text : paint(text));
}

export const plain: Style = (text) => text;
export const bold = attribute(1, 22);
export const dim = attribute(2, 22);
export const italic = attribute(3, 23);
export const underline = attribute(4, 24);
export const strikethrough = attribute(9, 29);
export const red = colour(31);
export const green = colour(32);
export const yellow = colour(33);
export const blue = colour(34);
export const magenta = colour(35);
export const cyan = colour(36);

export const TONES: Record<Tone, Style> = { busy: cyan, attention: yellow, good: green, bad: red, plain };

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
export const SPIN_MS = 100;

export function spinner(): string {
  return cyan(SPINNER.charAt(Math.floor(Date.now() / SPIN_MS) % SPINNER.length));
}
