import { once } from "node:events";
import { PassThrough } from "node:stream";
import type { Refusal } from "../../../base/refusal.ts";
import type { Connection } from "../connector.ts";
import { type Exit, type LocalSide, type Started, startProgram } from "./local-side.ts";

/** A login may print a banner, and a machine that is not to be trusted may print for ever. */
const NOISE_CHARS_MAX = 1 << 20;
const SILENCE_MS_MAX = 120_000;
const CLOSE_GRACE_MS = 5000;

/** How to reach a `bash` on another machine. */
export interface ShellRoute {
  argv: string[];
  /** What it means that the program ended early. */
  refusalFor(exit: Exit): Refusal;
}

/**
 * A `bash` elsewhere that reads its commands from standard input. So nothing passes through a login shell's quoting, and
 * one login or `exec` serves to look around, to install the host program and then to become it.
 */
export class RemoteShell implements Disposable {
  private readonly started: Started;
  private readonly mark = `coppice-${crypto.randomUUID()}`;
  private readonly silence: NodeJS.Timeout;
  private readonly onAbort = () => this.started.child.kill();
  private unread = "";
  private failure?: string;
  private isHandedOver = false;

  constructor(
    local: LocalSide,
    private readonly route: ShellRoute,
    private readonly signal: AbortSignal,
  ) {
    signal.throwIfAborted();
    this.started = startProgram(local, route.argv);
    signal.addEventListener("abort", this.onAbort);
    this.silence = setTimeout(() => this.giveUp("It has stopped answering."), SILENCE_MS_MAX);
    this.started.child.stdin.write(`answer() { printf '\\n%s %s\\n' ${this.mark} "$*"; }\n`);
  }

  /** Runs a script, up to where it calls `answer WORDS`, and gives those. */
  ask(script: string): Promise<string> {
    // Bash reads all of a group before it runs any, so what follows it is left for the commands to read.
    this.started.child.stdin.write(`{\n${script}\n}\n`);
    return this.nextAnswer();
  }

  /** Gives bytes to the script that is running, and waits for its next answer. */
  async feed(bytes: AsyncIterable<Uint8Array>): Promise<string> {
    const { child, exited } = this.started;
    for await (const chunk of bytes) {
      this.silence.refresh();
      if (child.stdin.write(chunk)) continue;
      const drained = new Promise<void>((resolve) => child.stdin.once("drain", resolve));
      if (await Promise.race([drained, exited])) break;
    }
    return this.nextAnswer();
  }

  /** For work on this side that may take longer than the other side may be silent. */
  async whileIdle<Value>(work: Promise<Value>): Promise<Value> {
    const alive = setInterval(() => this.silence.refresh(), SILENCE_MS_MAX / 2);
    return work.finally(() => clearInterval(alive));
  }

  /** After a script has answered and gone on to `exec` a program: that program's streams. */
  handOver(): Pick<Connection, "input" | "output" | "closed" | "close"> {
    const { child, exited } = this.started;
    this.isHandedOver = true;
    const output = new PassThrough();
    if (this.unread) output.write(Buffer.from(this.unread, "latin1"));
    child.stdout.pipe(output);
    return {
      input: child.stdin,
      output,
      closed: exited.then(({ complaint }) => complaint || "The connection was closed."),
      close() {
        child.stdin.end();
        // Over a dead link the end of the input never arrives.
        const impatience = setTimeout(() => child.kill("SIGKILL"), CLOSE_GRACE_MS).unref();
        void exited.then(() => clearTimeout(impatience));
      },
    };
  }

  [Symbol.dispose](): void {
    clearTimeout(this.silence);
    this.signal.removeEventListener("abort", this.onAbort);
    if (!this.isHandedOver) this.started.child.kill();
  }

  private async nextAnswer(): Promise<string> {
    const { child, exited } = this.started;
    const pattern = new RegExp(`\n${this.mark} ([^\n]*)\n`);
    this.silence.refresh();
    for (let exit: Exit | undefined; ; ) {
      const chunk: Buffer | null = child.stdout.read();
      if (chunk) this.unread += chunk.toString("latin1");
      const found = pattern.exec(this.unread);
      if (found) {
        this.unread = this.unread.slice(found.index + found[0].length);
        return Buffer.from(found[1] ?? "", "latin1").toString();
      }
      if (this.unread.length > NOISE_CHARS_MAX) this.giveUp("It prints too much at login.");
      if (chunk && !this.failure) continue;
      if (exit) {
        this.signal.throwIfAborted();
        throw this.route.refusalFor({ ...exit, complaint: this.failure ?? exit.complaint });
      }
      const waiting = new AbortController();
      const readable = once(child.stdout, "readable", { signal: waiting.signal }).then(() => undefined);
      exit = await Promise.race(this.failure ? [exited, readable.then(() => exited)] : [readable, exited]);
      waiting.abort();
    }
  }

  private giveUp(why: string): void {
    this.failure ??= why;
    this.started.child.kill("SIGKILL");
  }
}
