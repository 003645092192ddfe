// A shell that stays in a Linux sandbox and runs one command after another, since making a sandbox costs several times
// what a short command does. It has only the rights of its commands, so one that tampers with it gains nothing.
import { closeSync } from "node:fs";
import { hasCode } from "../../../base/refusal.ts";
import { shellQuoted } from "../../../base/text.ts";
import type { Exit } from "../../commands.ts";
import { type Owned, spawnOwned } from "../processes/owned.ts";
import { openPipe } from "../processes/pipe.ts";
import { OOM_SCORE_MAX } from "../processes/priority.ts";
import { DRAIN_MS, type Launch, type RunOptions, settlesWithin, unlessCutShort } from "../processes/run.ts";
import { SHELL_PRELUDE } from "./bubblewrap.ts";

/**
 * Reads a token and a command, runs the command in a subshell, kills all that it left, and ends its output with a
 * trailer: NUL, the token, the exit code, and whether anything was left. `kill -1` means the whole sandbox, hence the
 * first test. It is one line, so that bash counts a command's lines from 1.
 */
const SCRIPT = [
  `[ $$ = 1 ] || exit; ${SHELL_PRELUDE}`,
  // The daemon would find this process only at its first reading, and a command can fill the memory sooner.
  `echo ${OOM_SCORE_MAX} 2>/dev/null >/proc/self/oom_score_adj;`,
  "while IFS= read -rd '' coppice_token && IFS= read -rd '' coppice_command; do",
  '(set +p; SECONDS=0; eval "unset coppice_{token,command,code,left}; $coppice_command") </dev/null 2>&1;',
  "coppice_code=$? coppice_left=0;",
  "while kill -KILL -1; do coppice_left=1; read -rt 0.002; done;",
  `printf '\\0%s%03d%d' "$coppice_token" $coppice_code $coppice_left;`,
  "done 2>/dev/null",
].join(" ");
/** What could tell a subshell from a new bash: `$$`, bash's own variables, other lines or files, and start-up settings. */
const NEEDS_NEW_SHELL = /\n|\$\{?[$_-]|BASH|SHLVL|PPID|\b(source|eval|trap)\b|(^|[\s;&|(])\.\s/;
const STARTUP_VARIABLE = /^(BASH_ENV|BASH_FUNC_.*|BASHOPTS|SHELLOPTS)$/;
const STATUS_BYTES = 4;
const NOTHING: Buffer = Buffer.alloc(0);

export class Launcher {
  readonly owned: Owned<"pipe", number, number>;
  private readonly readFd: number;
  private readonly reader;
  private readonly hasStartup: boolean;
  private ending: Promise<void> | undefined;
  private reading: Promise<unknown> = Promise.resolve();

  /** `argv` starts bash as process 1 of a sandbox. */
  constructor({ argv, ...launch }: Launch, home: string) {
    this.hasStartup = Object.keys(launch.env).some((name) => STARTUP_VARIABLE.test(name));
    const { readFd, writeFd } = openPipe();
    try {
      // The user's start-up files and shell options are for the commands.
      const shell = [...argv, "--norc", "-p", "-c", SCRIPT, "bash"];
      this.owned = spawnOwned(shell, { ...launch, home, stdio: ["pipe", writeFd, writeFd] });
    } catch (error) {
      closeSync(readFd);
      throw error;
    } finally {
      closeSync(writeFd);
    }
    this.readFd = readFd;
    this.reader = Bun.file(readFd).stream().getReader();
  }

  get isAlive(): boolean {
    return !this.ending && this.owned.process.exitCode === null && this.owned.process.signalCode === null;
  }

  /** One at a time. Resolves once the command's processes are gone. Cutting it short ends the launcher too. */
  async run(command: string, options: RunOptions): Promise<Exit> {
    if (options.signal.aborted) return { exitCode: null, timedOut: false };
    options.onStart?.(this.owned);
    const token = crypto.randomUUID();
    const reading = this.readToTrailer(Buffer.from(`\0${token}`), options.onOutput);
    this.reading = reading;
    try {
      const cut = await unlessCutShort(
        Promise.all([reading, this.send(`${token}\0${this.lineFor(command)}\0`)]),
        options,
      );
      if (!cut) return await reading;
      await this.end();
      return cut;
    } catch (error) {
      await this.end();
      throw error;
    }
  }

  /** Ends a launcher that has no command, without the search for its processes that `end` makes. */
  close(): Promise<void> {
    return this.finish(async () => {
      await this.owned.process.stdin.end();
      if (!(await settlesWithin(this.owned.exited, DRAIN_MS))) await this.owned.end();
    });
  }

  /** Starting bash takes as long as a short command, so a plain one is left to the subshell. */
  private lineFor(command: string): string {
    const whole = SHELL_PRELUDE + command;
    if (!this.hasStartup && !NEEDS_NEW_SHELL.test(command)) return whole;
    return `exec "$BASH" -c ${shellQuoted(whole)} bash`;
  }

  private end(): Promise<void> {
    return this.finish(async () => {
      await this.owned.end();
      await settlesWithin(Promise.allSettled([this.reading]), DRAIN_MS);
    });
  }

  private finish(endProcesses: () => Promise<void>): Promise<void> {
    this.ending ??= endProcesses()
      .finally(() => this.reader.cancel())
      .finally(() => closeSync(this.readFd));
    return this.ending;
  }

  private async send(text: string): Promise<void> {
    const { stdin } = this.owned.process;
    try {
      await Promise.all([stdin.write(text), stdin.flush()]);
    } catch (error) {
      // The sandbox did not start, and its output says why.
      if (!hasCode(error, "EPIPE", "ECONNRESET")) throw error;
    }
  }

  private async readToTrailer(start: Buffer, onOutput: RunOptions["onOutput"]): Promise<Exit> {
    /** What may be the first part of the trailer. */
    let held = NOTHING;
    for (let next = await this.reader.read(); !next.done; next = await this.reader.read()) {
      const bytes = Buffer.concat([held, next.value]);
      const tail = bytes.subarray(Math.max(bytes.lastIndexOf(0), 0));
      held = tail.subarray(0, start.length).equals(start.subarray(0, tail.length)) ? tail : NOTHING;
      if (bytes.length > held.length) onOutput(bytes.subarray(0, bytes.length - held.length));
      if (held.length < start.length + STATUS_BYTES) continue;
      const status = held.toString("latin1", start.length);
      return {
        exitCode: Number(status.slice(0, 3)),
        timedOut: false,
        ...(status[3] === "1" && { leftProcesses: true }),
      };
    }
    if (held.length > 0) onOutput(held);
    return { exitCode: await this.owned.exited, timedOut: false };
  }
}
