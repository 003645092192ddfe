import { createConnection, type Socket } from "node:net";
import { hasCode, Refusal } from "../base/refusal.ts";
import { type ClientLine, type DaemonLine, LINE_CHARS_MAX, lineSplitter, tooLarge } from "../base/wire.ts";

const LOST = {
  code: "daemon_lost",
  message: "The daemon went away. Nothing is lost: the next command starts another, which goes on.",
};

/** One connection to one daemon. When it is lost, every call that is open gets the error `daemon_lost`. */
export class Link {
  private readonly listeners = new Map<number, (line: DaemonLine) => void>();
  isOpen = true;
  /** Resolves when the connection has ended. */
  readonly ended: Promise<void>;

  private constructor(private readonly socket: Socket) {
    const onLine = (text: string) => {
      const line: DaemonLine = JSON.parse(text);
      this.listeners.get(line.id)?.(line);
    };
    socket.setEncoding("utf8").on("data", lineSplitter(onLine));
    this.ended = new Promise((resolve) => {
      socket.on("close", () => {
        this.isOpen = false;
        for (const [id, listener] of this.listeners) listener({ id, error: LOST });
        resolve();
      });
    });
  }

  /** Resolves with undefined if nothing listens there. */
  static open(path: string): Promise<Link | undefined> {
    return new Promise((resolve, reject) => {
      const socket = createConnection(path, () => resolve(new Link(socket)));
      // Once it is connected, an error is followed by `close`, which tells the callers.
      socket.on("error", (error) =>
        hasCode(error, "ENOENT", "ECONNREFUSED", "ECONNRESET", "EAGAIN") ? resolve(undefined) : reject(error),
      );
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
    this.listeners.set(request.id, (line) => {
      lines.push(line);
      wake?.();
    });
    signal?.addEventListener("abort", onAbort);
    try {
      signal?.throwIfAborted();
      if (this.isOpen) this.socket.write(text);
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
      if (!isAnswered && this.isOpen) this.socket.write(`${JSON.stringify({ id: request.id, cancel: true })}\n`);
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
    this.socket.destroy();
  }
}
