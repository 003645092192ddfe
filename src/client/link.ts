import { type Clock, systemClock } from "../base/clock.ts";
import { hasCode, Refusal } from "../base/refusal.ts";
import type { Wire } from "../base/socket.ts";
import type { WireError } from "../base/wire.ts";
import { type ClientLine, type DaemonLine, LINE_CHARS_MAX, lineSplitter, tooLarge } from "../base/wire.ts";
import type { Runtime } from "./runtime.ts";

const CHECK_MS = 5000;
const SILENCE_MS_MAX = 20_000;
/** No call has this id, so the answer is dropped. */
const PING: ClientLine = { id: -1, ping: true };

const LOST: WireError = {
  code: "daemon_lost",
  message: "The daemon went away. Nothing is lost: the next command starts another, which goes on.",
};

/** One connection to one daemon. When it is lost, every call that is open gets the error `daemon_lost`. */
export class Link {
  private readonly listeners = new Map<number, (line: DaemonLine) => void>();
  private cancelCheck: (() => void) | undefined;
  /** How many checks in a row have found that nothing came. */
  private silentChecks = 0;
  isOpen = true;

  private constructor(
    private readonly wire: Wire,
    private readonly path: string,
    private readonly clock: Clock,
  ) {}

  /** Resolves with undefined if nothing listens there. */
  static async open(runtime: Runtime, path: string, clock = systemClock): Promise<Link | undefined> {
    let opened: Link | undefined;
    try {
      await runtime.connect(path, (wire) => {
        const link = new Link(wire, path, clock);
        opened = link;
        const split = lineSplitter((text) => link.receive(JSON.parse(text)));
        const onText = (chunk: string) => {
          link.silentChecks = 0;
          split(chunk);
        };
        return { onText, onClose: () => link.lose(LOST) };
      });
    } catch (error) {
      if (hasCode(error, "EINVAL", "ENAMETOOLONG")) {
        throw new Refusal("bad_home", `${path} is too long for a socket. Set COPPICE_HOME to a shorter path.`);
      }
      if (!hasCode(error, "ENOENT", "ENOTDIR", "ECONNREFUSED", "ECONNRESET", "EAGAIN")) throw error;
    }
    return opened;
  }

  private receive(line: DaemonLine): void {
    this.listeners.get(line.id)?.(line);
  }

  private lose(error: WireError): void {
    this.isOpen = false;
    this.cancelCheck?.();
    for (const id of this.listeners.keys()) this.receive({ id, error });
  }

  /** While calls are open, tells a daemon that has nothing to say yet from one that is stopped or stuck. */
  private checkLater(): void {
    this.cancelCheck = this.clock.after(CHECK_MS, () => {
      if (++this.silentChecks * CHECK_MS < SILENCE_MS_MAX) {
        if (this.silentChecks === 1) void this.wire.write(`${JSON.stringify(PING)}\n`);
        return this.checkLater();
      }
      const step =
        "It may be suspended, or the machine overloaded. Try again, or end the process that `lsof -t` names for that path: nothing is lost, and the next command starts another.";
      this.lose({
        code: "daemon_stuck",
        message: `The daemon at ${this.path} has not answered for ${SILENCE_MS_MAX / 1000} s. ${step}`,
      });
      this.wire.end();
    });
  }

  /** Sends a call and yields its events. Returns its value. Leaving early, or an abort, cancels it. */
  async *exchange(request: ClientLine, signal?: AbortSignal): AsyncGenerator<unknown, unknown> {
    const text = `${JSON.stringify(request)}\n`;
    if (text.length > LINE_CHARS_MAX) throw tooLarge();
    const lines: DaemonLine[] = this.isOpen ? [] : [{ id: request.id, error: LOST }];
    let wake: (() => void) | undefined;
    let isAnswered = false;
    const onAbort = () => wake?.();
    if (this.listeners.size === 0) {
      this.silentChecks = 0;
      this.checkLater();
    }
    this.listeners.set(request.id, (line) => {
      lines.push(line);
      wake?.();
    });
    signal?.addEventListener("abort", onAbort);
    try {
      signal?.throwIfAborted();
      if (this.isOpen) void this.wire.write(text);
      while (true) {
        const line = lines.shift();
        signal?.throwIfAborted();
        if (!line) {
          await new Promise<void>((resolve) => {
            wake = resolve;
          });
        } else if ("event" in line) {
          yield line.event;
        } else {
          isAnswered = true;
          if (line.error) throw new Refusal(line.error.code, line.error.message);
          return line.value;
        }
      }
    } finally {
      signal?.removeEventListener("abort", onAbort);
      this.listeners.delete(request.id);
      if (this.listeners.size === 0) this.cancelCheck?.();
      if (!isAnswered && this.isOpen) void this.wire.write(`${JSON.stringify({ id: request.id, cancel: true })}\n`);
    }
  }

  async ask(request: ClientLine, signal?: AbortSignal): Promise<unknown> {
    const exchange = this.exchange(request, signal);
    while (true) {
      const { done, value } = await exchange.next();
      if (done) return value;
    }
  }

  close(): void {
    this.isOpen = false;
    this.cancelCheck?.();
    this.wire.end();
  }
}
