// What the user gives other than by arguments: a pipe, or lines typed at the terminal.

import { closeSync, fstatSync, openSync } from "node:fs";
import { systemClock, within } from "../../base/clock.ts";
import { hasCode } from "../../base/refusal.ts";
import { usageError } from "./command.ts";
import { note } from "./output.ts";

const PIPED_BYTES_MAX = 2_000_000;
const SILENT_MS = 1000;

/**
 * What is piped in, if anything. Programs often hand their children a pipe that they never write or close, so one that
 * is `optional` is given up on, with a note, if it is a socket and stays silent. A shell's pipe is never a socket.
 */
export async function readPiped({ optional }: { optional: boolean }): Promise<string> {
  const stats = fstatSync(0);
  if (!stats.isFIFO() && !stats.isFile() && !stats.isSocket()) return "";
  const reader = Bun.stdin.stream().getReader();
  let next = reader.read();
  if (!(await within(systemClock, SILENT_MS, next))) {
    const givesUp = optional && stats.isSocket();
    note(
      givesUp
        ? "Standard input is silent, so it is ignored."
        : "Reading standard input. Add </dev/null if there is none.",
    );
    if (givesUp) return "";
  }
  const chunks: Uint8Array[] = [];
  for (let bytes = 0, read = await next; !read.done; read = await next) {
    chunks.push(read.value);
    bytes += read.value.length;
    if (bytes > PIPED_BYTES_MAX)
      throw usageError(
        `More than ${PIPED_BYTES_MAX} bytes are piped in. Put them in a file, and name it in the prompt.`,
      );
    next = reader.read();
  }
  return new TextDecoder().decode(Buffer.concat(chunks)).trimEnd();
}

/** Whether there is a person to ask. Standard input may be a pipe all the same. */
export function hasTerminal(): boolean {
  try {
    if (!process.stderr.isTTY) return false;
    closeSync(openSync("/dev/tty", "r"));
    return true;
  } catch (error) {
    if (hasCode(error, "ENXIO", "ENOENT", "EACCES")) return false;
    throw error;
  }
}

/** Reads one line from the terminal. Resolves with undefined if `signal` aborts or input ends. */
export async function askLine(
  prompt: string,
  { signal, secret = false }: { signal?: AbortSignal; secret?: boolean } = {},
): Promise<string | undefined> {
  const [{ createInterface }, { ReadStream }] = await Promise.all([import("node:readline"), import("node:tty")]);
  const input = process.stdin.isTTY ? process.stdin : new ReadStream(openSync("/dev/tty", "r"));
  if (secret) process.stderr.write(prompt);
  const lines = createInterface({ input, output: secret ? undefined : process.stderr, terminal: true, signal });
  try {
    return await new Promise((resolve) => {
      lines.on("SIGINT", () => process.kill(process.pid, "SIGINT")).on("close", resolve);
      lines.question(prompt, resolve);
    });
  } finally {
    lines.close();
    if (input !== process.stdin) input.destroy();
    if (secret || signal?.aborted) note("");
  }
}

/** Asks for a yes or a no. An empty line gives `byDefault`, and the end of input is a no. */
export async function askYesNo(question: string, { byDefault = false } = {}): Promise<boolean> {
  const typed = (await askLine(`${question} ${byDefault ? "[Y/n]" : "[y/N]"} `))?.trim();
  return typed === "" ? byDefault : /^y(es)?$/i.test(typed ?? "");
}
