import type { Draft } from "../store/transcripts.ts";

/** Remembers which agents have changed, not how, so a reader that falls behind costs no memory and misses nothing. */
export class Subscription implements Disposable {
  private changed = new Set<string>();
  private wake: (() => void) | undefined;

  constructor(
    private readonly signal: AbortSignal,
    private readonly leave: () => void,
  ) {
    signal.addEventListener("abort", this.onAbort);
  }

  private readonly onAbort = () => this.wake?.();

  mark(agentId: string): void {
    this.changed.add(agentId);
    this.wake?.();
    this.wake = undefined;
  }

  /** The agents that have changed since the last call, once there are any. Throws when the signal aborts. */
  async next(): Promise<Set<string>> {
    if (this.changed.size === 0 && !this.signal.aborted) {
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
    this.signal.throwIfAborted();
    return this.take();
  }

  /** The same without waiting, so perhaps none. */
  take(): Set<string> {
    const changed = this.changed;
    this.changed = new Set();
    return changed;
  }

  [Symbol.dispose](): void {
    this.signal.removeEventListener("abort", this.onAbort);
    this.leave();
  }
}

const EVERY_AGENT = "*";

/** Tells subscribers of commits, and holds what is shown without being stored: activities and drafts. */
export class Feed {
  private readonly subscriptions = new Map<string, Set<Subscription>>();
  private readonly activities = new Map<string, { text: string; held: boolean }>();
  private readonly drafts = new Map<string, Draft>();

  /** Without an agent, to every agent; only a subscription to one agent hears of each change to its draft. */
  subscribe(signal: AbortSignal, agentId = EVERY_AGENT): Subscription {
    const group = this.subscriptions.getOrInsertComputed(agentId, () => new Set());
    const subscription = new Subscription(signal, () => {
      group.delete(subscription);
      if (group.size === 0) this.subscriptions.delete(agentId);
    });
    group.add(subscription);
    return subscription;
  }

  /** Resolves with the first value that `probe` gives, trying it now and after each change. */
  async until<Value>(signal: AbortSignal, agentId: string | undefined, probe: () => Value | undefined): Promise<Value> {
    using changes = this.subscribe(signal, agentId);
    while (true) {
      const value = probe();
      if (value !== undefined) return value;
      await changes.next();
    }
  }

  touch(agentId: string): void {
    this.mark(EVERY_AGENT, agentId);
    this.mark(agentId, agentId);
  }

  activityOf(agentId: string): string | null {
    return this.activities.get(agentId)?.text ?? null;
  }

  isHeld(agentId: string): boolean {
    return this.activities.get(agentId)?.held ?? false;
  }

  show(agentId: string, activity: string | null, held?: "held"): void {
    if (activity === this.activityOf(agentId)) return;
    if (activity === null) this.activities.delete(agentId);
    else this.activities.set(agentId, { text: activity, held: held !== undefined });
    this.touch(agentId);
  }

  /** A new object means that the earlier text is void. */
  draftOf(agentId: string): Readonly<Draft> | undefined {
    return this.drafts.get(agentId);
  }

  draft(agentId: string, kind: keyof Draft, text: string): void {
    this.drafts.getOrInsertComputed(agentId, emptyDraft)[kind] += text;
    this.mark(agentId, agentId);
  }

  /** Returns the draft that there was. */
  clearDraft(agentId: string): Draft | undefined {
    const draft = this.drafts.get(agentId);
    if (this.drafts.delete(agentId)) this.mark(agentId, agentId);
    return draft;
  }

  private mark(key: string, agentId: string): void {
    const group = this.subscriptions.get(key);
    if (group) for (const subscription of group) subscription.mark(agentId);
  }
}

function emptyDraft(): Draft {
  return { text: "", reasoning: "" };
}
