// The daemon's record, kept current across lost connections.
import { sleep, systemClock } from "../../base/clock.ts";
import { hasCode, messageOf } from "../../base/refusal.ts";
import type { Calls, RequestView, TranscriptEvent, TreeEvent } from "../../client/api.ts";
import { isBusy, type SeenAgent } from "./labels.ts";
import { Rows, type UnreadRow, unreadRows } from "./transcript.ts";

const RECONNECT_MS = 300;
const RETRY_MS = 3000;

interface RetryOptions {
  signal?: AbortSignal;
  onLost?: () => void;
}

/** Runs `attempt` again whenever it ends by losing the daemon, so it must be safe to repeat. */
export async function retryOnDaemonLoss<Value>(
  attempt: () => Promise<Value>,
  { signal, onLost }: RetryOptions = {},
): Promise<Value> {
  while (true) {
    try {
      return await attempt();
    } catch (error) {
      if (!hasCode(error, "daemon_lost", "daemon_leaving")) throw error;
      onLost?.();
      await sleep(systemClock, RECONNECT_MS, signal);
    }
  }
}

/** As `retryOnDaemonLoss`, for following agents. They wait out a full disk, which ends any read that was ahead of it. */
export async function retryOnOutage<Value>(
  read: () => Promise<Value>,
  options: RetryOptions & { onDiskFull?: (message: string) => void } = {},
): Promise<Value> {
  for (let isFirst = true; ; isFirst = false) {
    try {
      return await retryOnDaemonLoss(read, options);
    } catch (error) {
      if (!hasCode(error, "disk_full")) throw error;
      if (isFirst) options.onDiskFull?.(messageOf(error));
      await sleep(systemClock, RETRY_MS, options.signal);
    }
  }
}

/** Whether the daemon or its disk is in trouble, so that the same read may work later. */
export function mayPass(error: unknown): boolean {
  return hasCode(error, "disk_full", "daemon_died", "daemon_stuck", "fault");
}

/** For a read that nobody would ask for again. Each error goes to `onError`, and one that `mayPass` is waited out. */
export async function readUntilDone(
  read: () => Promise<unknown>,
  onError: (error: unknown) => void,
  signal?: AbortSignal,
): Promise<void> {
  while (!signal?.aborted) {
    try {
      return void (await retryOnDaemonLoss(read, { signal }));
    } catch (error) {
      if (!signal?.aborted) onError(error);
      if (!mayPass(error)) return;
      await sleep(systemClock, RETRY_MS, signal);
    }
  }
}

export abstract class Live {
  /** `lost` until the first event of the next connection. */
  link: "connecting" | "live" | "lost" = "connecting";

  /** Keeps it current until `signal` aborts, calling `onChange` after each change. Rejects with any other refusal. */
  async keep(signal: AbortSignal, onChange: () => void): Promise<void> {
    const read = async () => {
      for await (const _ of this.updates(signal)) {
        this.link = "live";
        onChange();
      }
    };
    const onLost = () => {
      if (this.link === "lost") return;
      this.link = "lost";
      this.onLost?.();
      onChange();
    };
    try {
      await retryOnDaemonLoss(read, { signal, onLost });
    } catch (error) {
      if (signal.aborted) return;
      onLost();
      throw error;
    }
  }

  protected onLost?(): void;

  protected abstract updates(signal: AbortSignal): AsyncGenerator<void>;
}

/** The agents and requests of the tree that holds `target`; without one, the busy and changed agents of every tree. */
export class LiveTree extends Live {
  /** Oldest first. A view that changes is replaced, so a front can cache by identity. */
  readonly agents = new Map<string, SeenAgent>();
  requests: RequestView[] = [];

  constructor(
    private readonly calls: Calls,
    private readonly target?: string,
  ) {
    super();
  }

  protected async *updates(signal: AbortSignal): AsyncGenerator<void> {
    let isFirst = true;
    for await (const event of this.calls.stream("watch", { target: this.target }, signal)) {
      if (isFirst) this.agents.clear();
      isFirst = false;
      yield this.apply(event);
    }
  }

  protected override onLost(): void {
    const lostAt = Date.now();
    for (const agent of this.agents.values()) if (isBusy(agent)) this.agents.set(agent.id, { ...agent, lostAt });
  }

  private apply({ agents, requests }: TreeEvent): void {
    for (const agent of agents) this.agents.set(agent.id, agent);
    this.requests = requests;
  }
}

export const NO_DRAFT = { text: "", reasoning: "" };

/** The reply being written, once it has the piece that an event brings. */
export function extendDraft(draft: typeof NO_DRAFT, piece: NonNullable<TranscriptEvent["draft"]>): typeof NO_DRAFT {
  const kept = piece.reset ? NO_DRAFT : draft;
  return { text: kept.text + piece.text, reasoning: kept.reasoning + piece.reasoning };
}

/** One agent's transcript: its last page at first, earlier ones on demand, and the reply being written. */
export class LiveTranscript extends Live {
  draft = NO_DRAFT;
  /** The mail that waits for it, oldest first. */
  unread: UnreadRow[] = [];
  private entries: TranscriptEvent["entries"] = [];
  private built = new Rows();

  constructor(
    private readonly calls: Calls,
    readonly agentId: string,
  ) {
    super();
  }

  get rows(): Rows["rows"] {
    return this.built.rows;
  }

  /** 0 while it is empty. */
  get lastSeq(): number {
    return this.entries.at(-1)?.seq ?? 0;
  }

  get hasEarlier(): boolean {
    const first = this.entries[0];
    return first !== undefined && first.seq > 1 && first.body.kind !== "fork";
  }

  async loadEarlier(): Promise<void> {
    const before = this.entries[0]?.seq;
    const earlier = await this.calls.call("transcript", { target: this.agentId, before });
    if (before !== this.entries[0]?.seq) return;
    this.entries = [...earlier, ...this.entries];
    this.built = new Rows();
    this.built.add(this.entries);
  }

  protected async *updates(signal: AbortSignal): AsyncGenerator<void> {
    for await (const { entries, draft, unread } of this.calls.stream(
      "follow",
      { target: this.agentId, after: this.entries.at(-1)?.seq },
      signal,
    )) {
      this.entries.push(...entries);
      this.built.add(entries);
      if (unread) this.unread = unreadRows(unread);
      if (draft) this.draft = extendDraft(this.draft, draft);
      yield;
    }
  }
}
