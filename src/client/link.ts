import { hasCode, Refusal } from "../base/refusal.ts";
import type { Wire } from "../base/socket.ts";
import type { WireError } from "../base/wire.ts";
import { type ClientLine, type DaemonLine, LINE_CHARS_MAX, lineSplitter, tooLarge } from "../base/wire.ts";
import type { Runtime } from "./runtime.ts";

const LOST: WireError = {
  code: "daemon_lost",
  message: "The daemon went away. Nothing is lost: the next command starts another, which goes on.",
};

/** One connection to one daemon. When it is lost, every call that is open gets the error `daemon_lost`. */
export class Link {
  private readonly listeners = new Map<number, (line: DaemonLine) => void>();
  isOpen = true;

  private constructor(private readonly wire: Wire) {}

  /** Resolves with undefined if nothing listens there. */
  static async open(runtime: Runtime, path: string): Promise<Link | undefined> {
    let opened: Link | undefined;
    try {
      await runtime.connect(path, (wire) => {
        const link = new Link(wire);
        opened = link;
        return { onText: lineSplitter((text) => link.receive(JSON.parse(text))), onClose: () => link.lose() };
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

  private lose(): void {
    this.isOpen = false;
    for (const id of this.listeners.keys()) this.receive({ id, error: LOST });
  }

  /** Sends a call and yields its events. Returns its value. Leaving early, or an abort, cancels it. */
  async *exchange(request: ClientLine, signal?: AbortSignal): AsyncGenerator<unknown, unknown> {
    const text = `${JSON.stringify(request)}\n`;
    if (text.length > LINE_CHARS_MAX) throw tooLarge();
    const lines: DaemonLine[] = this.isOpen ? [] : [{ id: request.id, error: LOST }];
    let wake: (() => void) | undefined;
    let isAnswered = false;
    const onAbort = () => wake?.();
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
    this.wire.end();
  }
}
