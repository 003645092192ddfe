import { closeSync, existsSync, ftruncateSync, mkdirSync, openSync, writeSync } from "node:fs";
import type { Env } from "../../base/env.ts";
import type { CommandRequest, CommandResult } from "../commands.ts";
import { Capture } from "./processes/capture.ts";
import { runToEnd } from "./processes/run.ts";
import type { Sandbox } from "./sandbox/sandbox.ts";

const OUTPUT_SIDE_BYTES = 512 * 1024;
const LOG_BYTES_MAX = 32 * 1024 * 1024;

/** Nobody is there to page, edit or type a password. */
const UNATTENDED = {
  TERM: "dumb",
  NO_COLOR: "1",
  PAGER: "cat",
  GIT_PAGER: "cat",
  EDITOR: "true",
  VISUAL: "true",
  GIT_EDITOR: "true",
  GIT_SEQUENCE_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  GCM_INTERACTIVE: "never",
  SSH_ASKPASS_REQUIRE: "never",
  DEBIAN_FRONTEND: "noninteractive",
  PIP_NO_INPUT: "1",
  PYTHONUNBUFFERED: "1",
};

/** Runs commands in bash. */
export class Shell {
  /** Where bash is, for each environment in use. */
  private readonly programs = new WeakMap<Env, string>();

  constructor(private readonly sandbox: Sandbox) {}

  async run(
    request: CommandRequest,
    signal: AbortSignal,
    onOutput?: (chunk: Uint8Array) => void,
  ): Promise<CommandResult> {
    const { command, directory, temp, env, home, timeoutMs, sandbox: policy, logPath } = request;
    if (!existsSync(temp)) mkdirSync(temp, { recursive: true, mode: 0o700 });
    using log = logPath === undefined ? undefined : openLog(logPath);
    const shell = [this.programs.getOrInsertComputed(env, findBash), "-c"];
    using confined = policy && (await this.sandbox.confine(shell, request, policy));
    const launch = {
      // The last word is how the shell names itself in its messages.
      argv: [...(confined?.argv ?? [...shell, command]), "bash"],
      cwd: directory,
      env: { ...env, ...UNATTENDED, ...confined?.env, PWD: directory, TMPDIR: temp },
      isWrapper: confined?.isWrapper,
      input: request.input,
    };
    const capture = new Capture(OUTPUT_SIDE_BYTES);
    const keep = (chunk: Uint8Array) => {
      capture.add(chunk);
      log?.add(chunk);
      onOutput?.(chunk);
    };
    const exit = await runToEnd(launch, { home, signal, timeoutMs, onOutput: keep });
    return { ...exit, output: capture.text() };
  }
}

function findBash(env: Env): string {
  return Bun.which("bash", { PATH: env.PATH }) ?? "bash";
}

/** A log that starts over when it is full, so that a chatty service cannot fill the disk. */
function openLog(path: string): Disposable & { add(chunk: Uint8Array): void } {
  // Exclusive, since commands can write this folder and might have put a link there.
  const fd = openSync(path, "ax", 0o600);
  let bytes = 0;
  return {
    add(chunk) {
      if (bytes > LOG_BYTES_MAX) {
        ftruncateSync(fd);
        bytes = writeSync(fd, `[The log passed ${LOG_BYTES_MAX} bytes and was started again.]\n`);
      }
      bytes += writeSync(fd, chunk);
    },
    [Symbol.dispose]: () => closeSync(fd),
  };
}
