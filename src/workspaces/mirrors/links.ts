// The connections to hosts: one for each machine, made when it is first needed and again after it is lost.
import { unlessAborted } from "../../base/abort.ts";
import { type Clock, sleep } from "../../base/clock.ts";
import { Queues } from "../../base/queues.ts";
import { hasCode, messageOf, Refusal } from "../../base/refusal.ts";
import { ChannelClosed, Multiplexer } from "../../host/remote/channels.ts";
import type { Connection, Connector } from "../../host/remote/connector.ts";
import type { Remove } from "../../host/remote/requests.ts";

/** How long a machine that cannot be reached is tried again, before the calls that wait for it fail. */
const RETRY_MINUTES = 10;
const PAUSE_MS = { first: 250, max: 5000 };
const REMOVAL_MS_MAX = 15_000;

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

  /** Deletes a mirror's files. If the connection was lost, it makes one try at another, and keeps none. */
  async remove(mirror: string): Promise<void> {
    const connector = this.connector();
    if (!connector.keepsFiles) return;
    const signal = AbortSignal.timeout(REMOVAL_MS_MAX);
    const shared = this.line?.channels.isOpen ? this.line : undefined;
    let line = shared;
    try {
      line ??= lineOver(await connector.connect(this.key, () => undefined, signal));
      using channel = line.channels.open({ kind: "remove", mirror, folder: line.connection.folder } satisfies Remove);
      await unlessAborted(channel.receive(), signal);
    } catch (error) {
      const wasCut = signal.aborted || error instanceof ChannelClosed;
      throw wasCut ? new Refusal("host_unreachable", messageOf(error)) : error;
    } finally {
      if (!shared) line?.channels.end("its mirror was deleted");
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
