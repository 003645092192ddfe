import { closeSync, existsSync, ftruncateSync, mkdirSync, openSync, writeSync } from "node:fs";
import type { Env } from "../../base/env.ts";
import type { CommandRequest, CommandResult, Exit, ServiceWatcher } from "../commands.ts";
import { mountingAt } from "./overlay.ts";
import { FreePorts } from "./ports/free-ports.ts";
import type { Joining, Loopbacks } from "./ports/loopbacks.ts";
import { Capture } from "./processes/capture.ts";
import { type RunOptions, runToEnd } from "./processes/run.ts";
import { SHELL_PRELUDE } from "./sandbox/bubblewrap.ts";
import { Launchers } from "./sandbox/launchers.ts";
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

interface Supervision {
  signal: AbortSignal;
  onOutput?(chunk: Uint8Array): void;
  watcher?: ServiceWatcher;
  onLeader(pid: number): void;
}

/** Runs commands in bash. */
export class Shell {
  /** Where bash is, for each environment in use. */
  private readonly programs = new WeakMap<Env, string>();
  private readonly launchers = new Launchers();
  private readonly freePorts = new FreePorts();
  /** Loaded by the first background command. */
  private loopbacks: Loopbacks | undefined;

  constructor(private readonly sandbox: Sandbox) {}

  async run(request: CommandRequest, { signal, onOutput, watcher, onLeader }: Supervision): Promise<CommandResult> {
    const { temp, home, logPath } = request;
    if (!existsSync(temp)) mkdirSync(temp, { recursive: true, mode: 0o700 });
    using log = logPath === undefined ? undefined : openLog(logPath);
    const capture = new Capture(OUTPUT_SIDE_BYTES);
    const keep = (chunk: Uint8Array) => {
      capture.add(chunk);
      log?.add(chunk);
      onOutput?.(chunk);
    };
    const options = { home, signal, onOutput: keep };
    const launch = ({ launcher, onStart }: Joining) =>
      this.launch(request, launcher, {
        ...options,
        onStart(processes) {
          onLeader(processes.leader);
          onStart?.(processes);
        },
      });
    if (request.isBackground) this.loopbacks ??= new (loopbacksModule().Loopbacks)();
    const isInside = hasPrivateLoopback(request);
    const exit = await (this.loopbacks?.run(request, { isInside, watcher }, launch) ?? launch({ launcher: [] }));
    return { ...exit, output: capture.text() };
  }

  release(temp: string): Promise<void> {
    if (!this.loopbacks?.isInUse(temp)) this.freePorts.release(temp);
    return this.launchers.release(temp);
  }

  private async launch(request: CommandRequest, launcher: string[], options: RunOptions): Promise<Exit> {
    const { command, input, directory, temp, env, sandbox: policy, mount } = request;
    const bash = this.programs.getOrInsertComputed(env, findBash);
    const port: Env = hasPrivateLoopback(request) ? {} : { PORT: String(this.freePorts.of(request)) };
    const confined = policy && (await this.sandbox.confine(request, policy, launcher));
    const launch = {
      argv: [...(confined?.argv ?? []), ...(mount ? mountingAt(mount.root, mount.at) : []), bash],
      cwd: directory,
      env: { ...env, ...UNATTENDED, ...confined?.env, ...port, PWD: directory, TMPDIR: temp },
      isWrapper: confined?.mounted !== undefined,
    };
    if (confined?.mounted && input === undefined) return this.launchers.run(request, launch, confined, options);
    using _ = confined;
    // The last word is how the shell names itself in its messages.
    const argv = [...launch.argv, "-c", launch.isWrapper ? SHELL_PRELUDE + command : command, "bash"];
    return await runToEnd({ ...launch, argv, input }, options);
  }
}

function loopbacksModule(): typeof import("./ports/loopbacks.ts") {
  return require("./ports/loopbacks.ts");
}

function hasPrivateLoopback({ sandbox }: CommandRequest): boolean {
  return process.platform === "linux" && sandbox !== undefined && !sandbox.network;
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
