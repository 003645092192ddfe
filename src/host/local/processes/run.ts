import { closeSync } from "node:fs";
import type { Env } from "../../../base/env.ts";
import type { Exit } from "../../commands.ts";
import { type Owned, type Processes, spawnOwned } from "./owned.ts";
import { openPipe } from "./pipe.ts";

/** How long output may stay open after the exit before whoever holds it is ended, and then before it is given up. */
export const DRAIN_MS = 200;

/** A program, ready to start. */
export interface Launch {
  argv: string[];
  cwd: string;
  env: Env;
  isWrapper?: boolean;
  input?: string;
}

export interface RunOptions {
  home: string;
  signal: AbortSignal;
  /** Gets standard output and error, in the order written. If it throws, the program is ended. */
  onOutput(chunk: Uint8Array): void;
  onStart?(processes: Processes): void;
}

/** Runs a program until it exits or is aborted. Resolves once its processes are gone. */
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
    options.onStart?.(owned);
    return await supervise(owned, Bun.file(readFd).stream(), options);
  } finally {
    closeSync(readFd);
  }
}

async function supervise(
  owned: Owned<"ignore" | Uint8Array, number, number>,
  output: ReadableStream<Uint8Array>,
  options: RunOptions,
): Promise<Exit> {
  const { onOutput } = options;
  const reader = output.getReader();
  const drained = (async () => {
    for (let next = await reader.read(); !next.done; next = await reader.read()) onOutput(next.value);
  })();
  let isClean = false;
  try {
    const exited = drained.then(() => owned.process.exited);
    const cut = await unlessCutShort(Promise.race([owned.process.exited, exited]), options);
    if (cut) return cut;
    const exitCode = await owned.exited;
    isClean = await settlesWithin(drained, DRAIN_MS);
    return { exitCode, timedOut: false, ...((owned.leftProcesses || !isClean) && { leftProcesses: true }) };
  } finally {
    if (!isClean)
      await owned
        .end()
        .then(() => settlesWithin(drained, DRAIN_MS))
        .finally(() => reader.cancel());
  }
}

/** Waits for `work`. If an abort comes first, says how the command has ended. */
export async function unlessCutShort(work: Promise<unknown>, { signal }: RunOptions): Promise<Exit | undefined> {
  const cutShort = Promise.withResolvers<Exit | undefined>();
  const abort = () => cutShort.resolve({ exitCode: null, timedOut: false });
  signal.addEventListener("abort", abort);
  work.then(() => cutShort.resolve(undefined), cutShort.reject);
  try {
    return await cutShort.promise;
  } finally {
    signal.removeEventListener("abort", abort);
  }
}

export function settlesWithin(work: Promise<unknown>, limitMs: number): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, limitMs, false);
    work.then(() => resolve(true), reject).finally(() => clearTimeout(timer));
  });
}
