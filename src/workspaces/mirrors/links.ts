// The connections to hosts: one for each machine, made when it is first needed and again after it is lost.
import { unlessAborted } from "../../base/abort.ts";
import { type Clock, sleep } from "../../base/clock.ts";
import { Queues } from "../../base/queues.ts";
import { hasCode, messageOf } from "../../base/refusal.ts";
import { Multiplexer } from "../../host/remote/channels.ts";
import type { Connection, Connector } from "../../host/remote/connector.ts";

/** How long a machine that cannot be reached is tried again, before the calls that wait for it fail. */
export const RETRY_MINUTES = 10;
const PAUSE_MS = { first: 250, max: 5000 };

export interface Line {
  connection: Connection;
  channels: Multiplexer;
}

/** The way to one machine, which the mirrors on it share. */
export class Link {
  /** Mirrors are made one at a time, so that each is spared what the last one sent. */
  readonly queues = new Queues();
  readonly users = new Set<unknown>();
  private line: Line | undefined;
  private attempt: { line: Promise<Line>; controller: AbortController } | undefined;
  private readonly waiting = new Set<(reason: string) => void>();
  private reason: string | undefined;

  constructor(
    private readonly connector: () => Connector,
    readonly key: string,
    private readonly clock: Clock,
  ) {}

  async connect(onWaiting: (reason: string) => void, signal: AbortSignal): Promise<Line> {
    if (this.line?.channels.isOpen) return this.line;
    this.attempt ??= this.begin();
    this.waiting.add(onWaiting);
    if (this.reason) onWaiting(this.reason);
    try {
      return await unlessAborted(this.attempt.line, signal);
    } finally {
      this.waiting.delete(onWaiting);
    }
  }

  /** Gives the machine back, if no mirror uses it. */
  async release(): Promise<void> {
    if (this.users.size > 0) return;
    this.attempt?.controller.abort();
    this.attempt = undefined;
    await this.queues.run("machine", () => {
      this.line?.channels.end("its machine was given back");
      return this.connector().release(this.key);
    });
  }

  private begin() {
    const controller = new AbortController();
    const line = this.queues.run("machine", () => this.keepTrying(controller.signal));
    const attempt = { line, controller };
    void Promise.allSettled([line]).then(() => {
      if (this.attempt === attempt) this.attempt = this.reason = undefined;
    });
    return attempt;
  }

  private async keepTrying(signal: AbortSignal): Promise<Line> {
    const tell = (reason: string) => {
      this.reason = reason;
      for (const onWaiting of this.waiting) onWaiting(reason);
    };
    const deadline = this.clock.now() + RETRY_MINUTES * 60_000;
    for (let pauseMs = PAUSE_MS.first; ; pauseMs = Math.min(2 * pauseMs, PAUSE_MS.max)) {
      signal.throwIfAborted();
      try {
        this.line = lineOver(await this.connector().connect(this.key, tell, signal));
        return this.line;
      } catch (error) {
        if (!hasCode(error, "host_unreachable") || this.clock.now() > deadline) throw error;
        tell(messageOf(error));
      }
      await sleep(this.clock, pauseMs, signal);
    }
  }
}

function lineOver(connection: Connection): Line {
  const channels = new Multiplexer(connection.output, connection.input);
  for (const stream of [connection.input, connection.output]) stream.on("error", () => connection.close());
  void connection.closed.then((reason) => channels.end(reason));
  void channels.ended.then(() => connection.close());
  return { connection, channels };
}
