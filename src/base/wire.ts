// What clients and the daemon say to each other over the socket: one JSON value a line.

import type { Build } from "./build.ts";
import type { Env } from "./env.ts";
import { Refusal } from "./refusal.ts";
import type { RefusalCode } from "./refusal-codes.ts";

export const LINE_CHARS_MAX = 64_000_000;

/** A client's first line. A daemon that is older than `build` answers by leaving. */
export interface Hello {
  build: Build;
  folder: string;
  env: Env;
}

export type ClientLine =
  | { id: 0; hello: Hello }
  | { id: number; operation: string; input: unknown }
  | { id: number; cancel: true }
  | { id: number; ping: true };

export interface WireError {
  code: RefusalCode;
  message: string;
}

/** Each call gets any number of events, then one value or error. */
export type DaemonLine = { id: number; event?: unknown; value?: unknown; error?: WireError };

/** The one line that a new daemon prints: that it listens, that another holds the lock, or why it cannot start. */
export type Greeting = { listening: boolean; error?: undefined } | { error: WireError };

/** Returns a function to feed chunks to. It calls `onLine` with each whole line. */
export function lineSplitter(onLine: (line: string) => void, charsMax = Infinity): (chunk: string) => void {
  let partial = "";
  return (chunk) => {
    const lines = chunk.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? "";
    for (const line of lines) onLine(line);
    if (partial.length > charsMax) throw tooLarge();
  };
}

export function tooLarge(): Refusal {
  return new Refusal("too_large", `A request may have at most ${LINE_CHARS_MAX} characters. Send less.`);
}
