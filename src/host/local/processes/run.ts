import { closeSync } from "node:fs";
import type { Env } from "../../../base/env.ts";
import type { Exit } from "../../commands.ts";
import { type Owned, spawnOwned } from "./owned.ts";
import { openPipe } from "./pipe.ts";

/** How long output may stay open after the exit before whoever holds it is ended, and then before it is given up. */
const DRAIN_MS = 200;

/** A program, ready to start. */
export interface Launch {
  argv: string[];
  cwd: string;
  env: Env;
  isWrapper?: boolean;
  input?: string;
}

interface RunOptions {
  home: string;
  signal: AbortSignal;
  /** No limit if absent. */
  timeoutMs?: number;
  /** Gets standard output and error, in the order written. If it throws, the program is ended. */
  onOutput(chunk: Uint8Array): void;
}

/** Runs a program until it exits, times out or is aborted. Resolves once its processes are gone. */
export async function runToEnd({ argv, input, ...launch }: Launch, options: RunOptions): Promise<Exit> {
  if (options.signal.aborted) return { exitCode: null, timedOut: false };
  const { readFd, writeFd } = openPipe();
  try {
    let owned: Owned<"ignore" | Uint8Array, number, number>;
    try {
      owned = spawnOwned(argv, {
        ...launch,
        home: options.home,
        stdio: [input ? Buffer.from(input) : "ignore", writeFd, writeFd],
      });
    } finally {
      closeSync(writeFd);
    }
    return await supervise(owned, Bun.file(readFd).stream(), options);
  } finally {
    closeSync(readFd);
  }
}

async function supervise(
  owned: Owned<"ignore" | Uint8Array, number, number>,
  output: ReadableStream<Uint8Array>,
  { signal, timeoutMs, onOutput }: RunOptions,
): Promise<Exit> {
  const reader = output.getReader();
  const drained = (async () => {
    for (let next = await reader.read(); !next.done; next = await reader.read()) onOutput(next.value);
  })();
  const cutShort = Promise.withResolvers<"aborted" | "timedOut">();
  const abort = () => cutShort.resolve("aborted");
  signal.addEventListener("abort", abort);
  const timer = timeoutMs === undefined ? undefined : setTimeout(cutShort.resolve, timeoutMs, "timedOut");
  drained.catch(cutShort.reject);
  let isClean = false;
  try {
    const end = await Promise.race([owned.process.exited, cutShort.promise]);
    if (typeof end === "string") return { exitCode: null, timedOut: end === "timedOut" };
    const exitCode = await owned.exited;
    isClean = await settlesWithin(drained, DRAIN_MS);
    return { exitCode, timedOut: false };
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", abort);
    if (!isClean)
      await owned
        .end()
        .then(() => settlesWithin(drained, DRAIN_MS))
        .finally(() => reader.cancel());
  }
}

function settlesWithin(work: Promise<void>, limitMs: number): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, limitMs, false);
    work.then(() => resolve(true), reject).finally(() => clearTimeout(timer));
  });
}
